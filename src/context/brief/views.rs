//! The working set: the latest output about whatever the agent keeps returning to.

use foldhash::{HashMap, HashSet};

use super::{ByteBudget, FoldedHistory, joined_quotes, ranked};
use crate::context::cues;
use crate::context::index::Value;
use crate::domain::{Item, Part, Place, Role, TextSpan};

const CALL_BYTES: usize = 100;
/// Output is taken or left in blocks, since a lone line says little.
const BLOCK_LINES: usize = 6;
/// What a run or an edit printed is less often needed again than what the agent went to look at.
const SIDE_OUTPUT: f32 = 0.3;
/// Output from further back is too likely to be stale.
const MAX_CONSIDERED: usize = 80;

pub(super) fn choose(folded: &FoldedHistory<'_>, budget: &mut ByteBudget) -> Vec<Item> {
    let history = folded.history;
    if budget.bytes < 4 * CALL_BYTES {
        return Vec::new();
    }
    let heat = heat(folded);
    let values_in = |place: Place| {
        folded.index.values(history, place.message).iter().filter(move |value| value.quote.part() == place.part)
    };
    let warmth = |value: &Value| heat.get(&value.digest).copied().unwrap_or(0.0);

    let mut seen = HashSet::default();
    let mut candidates = Vec::new();
    let answered = folded.exchanges.iter().rev().filter_map(|exchange| Some((exchange.call, exchange.result?)));
    for (call, result) in answered.take(MAX_CONSIDERED) {
        let (Some(Part::Call { name, arguments, .. }), Some(output)) = (history.part(call), history.part(result))
        else {
            continue;
        };
        let (name, arguments) = (name.start(64), arguments.start(4 * CALL_BYTES));
        let looks = if cues::only_reads(&name, &arguments) { 1.0 } else { SIDE_OUTPUT };
        if cues::says_unchanged(output)
            || !seen.insert((name, arguments))
            || !folded.is_folded(result.message)
            || output.failed()
        {
            continue;
        }
        let weight =
            values_in(call).map(warmth).fold(0.0, f32::max).powf(0.3) * looks * folded.recency(result.message, 20.0);
        let mut values = values_in(result).peekable();
        let parts = folded.index.lines(history, result.message).chunk_by(|a, b| a.quote.1 == b.quote.1);
        for block in parts
            .filter(|lines| weight > 0.0 && lines[0].quote.part() == result.part)
            .flat_map(|lines| lines.chunks(BLOCK_LINES))
        {
            let end = block[block.len() - 1].quote.3;
            let mentioned: f32 = std::iter::from_fn(|| values.next_if(|value| value.quote.2 < end)).map(warmth).sum();
            candidates.push((weight * (1.0 + mentioned.sqrt()), (call, block)));
        }
    }

    let in_tail = folded.shown.iter().filter(|&&number| history.messages[number].role == Role::Tool);
    let mut shown: HashSet<u64> =
        in_tail.flat_map(|&number| folded.index.lines(history, number)).map(|line| line.digest).collect();
    let mut views: Vec<(Place, Vec<TextSpan>)> = Vec::new();
    for (call, block) in ranked(candidates) {
        let Some(quote) = unseen_part(block, &shown) else { continue };
        let view = views.iter_mut().find(|view| view.0 == call);
        if budget.try_take_line(quote.range().len() + if view.is_some() { 0 } else { CALL_BYTES }) {
            shown.extend(block.iter().map(|line| line.digest));
            match view {
                Some(view) => view.1.push(quote),
                None => views.push((call, vec![quote])),
            }
        }
    }
    views.sort_unstable_by_key(|(call, _)| (call.message, call.part));
    views.into_iter().map(|(call, quotes)| Item::View(folded.start(call, CALL_BYTES), joined_quotes(quotes))).collect()
}

/// The block from its first line that the prompt does not show yet to its last.
fn unseen_part(block: &[Value], shown: &HashSet<u64>) -> Option<TextSpan> {
    let mut unseen = block.iter().filter(|line| !shown.contains(&line.digest)).map(|line| line.quote);
    let first = unseen.next()?;
    Some(TextSpan(first.0, first.1, first.2, unseen.next_back().unwrap_or(first).3))
}

/// How much the model has lately been naming each identifier, in its calls above all.
fn heat(folded: &FoldedHistory<'_>) -> HashMap<u64, f32> {
    let history = folded.history;
    let mut heat = HashMap::default();
    let recent = history.messages.iter().enumerate().rev().filter(|(_, message)| message.role == Role::Assistant);
    for (number, message) in recent.take(3 * MAX_CONSIDERED) {
        for value in folded.index.values(history, number) {
            let weight = if matches!(message.parts[value.quote.part()], Part::Call { .. }) { 1.0 } else { 0.5 };
            *heat.entry(value.digest).or_default() += weight * folded.recency(number, 12.0);
        }
    }
    heat
}
