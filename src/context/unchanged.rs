//! Some tools answer a repeated read with "unchanged, see above". If "above" is folded, the note shows it again.

use super::cues;
use super::extract::ByteBudget;
use crate::domain::{Edit, Exchange, History, Item, Part, TextSpan};
use crate::text::clip;

/// The folded results that the newest ones refer to, as far as they fit in `room` tokens.
pub(super) fn results_referred_to(history: &History, edit: &Edit, room: u32) -> Vec<Item> {
    let is_stub = |part: &Part| matches!(part, Part::Result { .. }) && cues::says_unchanged(part);
    let new_from = history.new_from();
    let has_stub = || history.messages[new_from..].iter().flat_map(|message| &message.parts).any(is_stub);
    let Some(fold) = edit.fold.as_ref().filter(|_| has_stub()) else { return Vec::new() };
    let exchanges = history.exchanges(history.floor..history.messages.len());
    let asked = |exchange: &Exchange| match history.part(exchange.call) {
        Some(Part::Call { name, arguments, .. }) => Some((name.decode(), arguments.decode())),
        _ => None,
    };
    let output = |exchange: &Exchange| history.part(exchange.result?);
    let stubs = exchanges.iter().filter(|exchange| {
        exchange.result.is_some_and(|place| place.message >= new_from) && output(exchange).is_some_and(is_stub)
    });
    let mut budget = ByteBudget::of_tokens(room);
    let restore = |stub: &Exchange| {
        let wanted = asked(stub)?;
        let original = exchanges.iter().rev().find(|earlier| {
            output(earlier).is_some_and(|part| !is_stub(part)) && asked(earlier).as_ref() == Some(&wanted)
        })?;
        let place = original.result.filter(|place| fold.replaces(place.message))?;
        let title = TextSpan::at(original.call, 0..clip(&wanted.1, 100).len());
        let text = output(original)?.text();
        // Each line gains a mark in the margin.
        budget.try_take(text.len() + text.lines().count() + 300).then(|| Item::Source {
            title,
            lines: vec![TextSpan::at(place, 0..text.len())],
            numbered: false,
        })
    };
    stubs.take(16).filter_map(restore).collect()
}
