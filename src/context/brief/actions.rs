//! Tool calls with their outcomes, so that nothing is done twice. Changes and failures outrank reads.

use foldhash::HashSet;

use super::{ByteBudget, FoldedHistory, ranked};
use crate::context::cues;
use crate::domain::{Item, Part, Place, TextSpan};

const ARGUMENT_BYTES: usize = 260;
/// Enough for an error, a confirmation or a record. The start of a long text that was read says nothing, and is left out.
const OUTCOME_BYTES: usize = 140;
/// Older calls could not win a place anyway.
const MAX_CONSIDERED: usize = 400;

pub(super) fn choose(folded: &FoldedHistory<'_>, budget: &mut ByteBudget) -> Vec<Item> {
    let history = folded.history;
    let mut seen = HashSet::default();
    let mut candidates = Vec::new();
    let exchanges = folded.exchanges.iter().rev().filter(|exchange| folded.is_folded(exchange.call.message));
    for exchange in exchanges.take(MAX_CONSIDERED) {
        let Some(Part::Call { name, arguments, .. }) = history.part(exchange.call) else { continue };
        let (name, arguments) = (name.start(64), arguments.start(ARGUMENT_BYTES));
        let failed = exchange.result.and_then(|place| history.part(place)).is_some_and(Part::failed);
        let reads = cues::only_reads(&name, &arguments);
        let call = folded.start(exchange.call, ARGUMENT_BYTES);
        let is_listing = |place: Place| {
            let start = history.part(place).map(|part| part.start(OUTCOME_BYTES + 1)).unwrap_or_default();
            start.len() > OUTCOME_BYTES && !start.starts_with(['{', '['])
        };
        let result = exchange
            .result
            .map(|place| folded.start(place, if reads && !failed && is_listing(place) { 0 } else { OUTCOME_BYTES }));
        // What was looked up says more than the start of what came back, so a read's outcome waits for spare room.
        let spare = result.filter(|_| reads && !failed).map_or(0, |quote| quote.range().len());
        let bytes = name.len() + call.range().len() + result.map_or(0, |quote| quote.range().len()) - spare;
        // A read that was repeated needs only its last outcome; a change that was repeated happened twice.
        if seen.insert((name, arguments, failed)) || !(reads || failed) {
            let weight = match (failed, reads) {
                (false, true) => 1.0,
                (true, true) => 2.0,
                (_, false) => 4.0,
            };
            candidates.push((weight * folded.recency(call.message(), 30.0), (call, result, failed, bytes, spare)));
        }
    }
    let mut chosen: Vec<_> = ranked(candidates).filter(|&(.., bytes, _)| budget.try_take_line(bytes)).collect();
    for (_, result, _, _, spare) in &mut chosen {
        if !budget.try_take(*spare) {
            *result = result.map(|quote| TextSpan(quote.0, quote.1, 0, 0));
        }
    }
    chosen.sort_unstable();
    chosen.into_iter().map(|(call, result, failed, ..)| Item::Action(call, result, failed)).collect()
}
