//! The working set: the latest output about whatever the agent keeps returning to.

use foldhash::{HashMap, HashSet};

use super::{Material, Purse, joined_quotes, ranked};
use crate::context::reading::Value;
use crate::domain::{Item, Part, Place, Quote, Role};
use crate::text::clip;

const CALL_BYTES: usize = 100;
/// Output from further back is too likely to be stale.
const MOST_CONSIDERED: usize = 80;

pub(super) fn choose(material: &Material<'_>, purse: &mut Purse) -> Vec<Item> {
    let history = material.history;
    if purse.bytes < 4 * CALL_BYTES {
        return Vec::new();
    }
    let heat = heat(material);
    let values_in = |place: Place| {
        material.readings.values(history, place.message).iter().filter(move |value| value.quote.part() == place.part)
    };
    let warmth = |value: &Value| heat.get(&value.digest).copied().unwrap_or(0.0);

    let mut seen = HashSet::default();
    let mut candidates = Vec::new();
    let answered = material.exchanges.iter().rev().filter_map(|exchange| Some((exchange.call, exchange.result?)));
    for (call, result) in answered.take(MOST_CONSIDERED) {
        let (Some(arguments), Some(output)) = (history.part(call), history.part(result)) else { continue };
        let is_latest = seen.insert(arguments.start(4 * CALL_BYTES));
        if !is_latest || !material.is_folded(result.message) || output.failed() {
            continue;
        }
        let subject = values_in(call).map(warmth).fold(0.0, f32::max);
        // A call that carries much text writes or runs something; a short one looks.
        let looks = if arguments.start(4 * CALL_BYTES).len() < 3 * CALL_BYTES { 1.0 } else { 0.3 };
        let mut values = values_in(result).peekable();
        let pieces = material.readings.pieces(history, result.message).list.iter();
        for piece in pieces.filter(|piece| piece.quote.part() == result.part) {
            let mentioned: f32 =
                std::iter::from_fn(|| values.next_if(|value| value.quote.2 < piece.quote.3)).map(warmth).sum();
            let score = subject.sqrt() * (1.0 + mentioned.sqrt()) * looks * material.recency(result.message, 20.0);
            if score > 0.0 {
                candidates.push((score, (call, piece)));
            }
        }
    }

    let shown = material.shown.iter().filter(|&&number| history.messages[number].role == Role::Tool);
    let mut texts: HashSet<u64> =
        shown.flat_map(|&number| &material.readings.pieces(history, number).list).map(|piece| piece.digest).collect();
    let mut views: Vec<(Place, Vec<Quote>)> = Vec::new();
    for (call, piece) in ranked(candidates).filter(|(_, piece)| texts.insert(piece.digest)) {
        let view = views.iter_mut().find(|view| view.0 == call);
        if purse.buy_line(piece.quote.range().len() + if view.is_some() { 0 } else { CALL_BYTES }) {
            match view {
                Some(view) => view.1.push(piece.quote),
                None => views.push((call, vec![piece.quote])),
            }
        }
    }
    views.sort_unstable_by_key(|(call, _)| (call.message, call.part));
    let view = |(call, quotes): (Place, Vec<Quote>)| {
        let arguments = history.part(call).map(|part| part.start(CALL_BYTES + 8)).unwrap_or_default();
        Item::View(Quote::new(call.message, call.part, 0..clip(&arguments, CALL_BYTES).len()), joined_quotes(quotes))
    };
    views.into_iter().map(view).collect()
}

/// How much the model has lately been naming each identifier, in its calls above all.
fn heat(material: &Material<'_>) -> HashMap<u64, f32> {
    let history = material.history;
    let mut heat = HashMap::default();
    let recent = history.messages.iter().enumerate().rev().filter(|(_, message)| message.role == Role::Assistant);
    for (number, message) in recent.take(3 * MOST_CONSIDERED) {
        for value in material.readings.values(history, number) {
            let weight = if matches!(message.parts[value.quote.part()], Part::Call { .. }) { 1.0 } else { 0.5 };
            *heat.entry(value.digest).or_default() += weight * material.recency(number, 12.0);
        }
    }
    heat
}
