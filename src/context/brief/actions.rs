//! Tool calls with their outcomes, so that nothing is done twice. Changes and failures outrank reads.

use foldhash::HashSet;

use super::{Material, Purse, ranked};
use crate::context::cues;
use crate::domain::{Item, Part, Place, Quote};
use crate::text::clip;

const ARGUMENT_BYTES: usize = 260;
const READ_ARGUMENT_BYTES: usize = 180;
const OUTCOME_BYTES: usize = 60;
const FAILURE_BYTES: usize = 140;
/// Older calls could not win a place anyway.
const MOST_CONSIDERED: usize = 400;

pub(super) fn choose(material: &Material<'_>, purse: &mut Purse) -> Vec<Item> {
    let history = material.history;
    let start = |place: Place, max_bytes: usize| {
        let text = history.part(place).map(|part| part.start(max_bytes + 8)).unwrap_or_default();
        Quote::new(place.message, place.part, 0..clip(&text, max_bytes).len())
    };
    let mut seen = HashSet::default();
    let mut candidates = Vec::new();
    let folded = material.exchanges.iter().rev().filter(|exchange| material.is_folded(exchange.call.message));
    for exchange in folded.take(MOST_CONSIDERED) {
        let Some(Part::Call { name, arguments, .. }) = history.part(exchange.call) else { continue };
        let (name, arguments) = (name.start(64), arguments.start(ARGUMENT_BYTES));
        let failed = exchange.result.and_then(|place| history.part(place)).is_some_and(Part::failed);
        let reads = cues::only_reads(&name, &arguments);
        let call = start(exchange.call, if reads { READ_ARGUMENT_BYTES } else { ARGUMENT_BYTES });
        let result = exchange.result.map(|place| start(place, if failed { FAILURE_BYTES } else { OUTCOME_BYTES }));
        let bytes = name.len() + call.range().len() + result.map_or(0, |quote| quote.range().len()) + 6;
        // A read that was repeated needs only its last outcome; a change that was repeated happened twice.
        if seen.insert((name, arguments, failed)) || !(reads || failed) {
            let weight = match (failed, reads) {
                (false, true) => 1.0,
                (true, true) => 2.0,
                (_, false) => 4.0,
            };
            candidates.push((weight * material.recency(call.message(), 30.0), (call, result, failed, bytes)));
        }
    }
    let mut chosen: Vec<_> = ranked(candidates).filter(|&(.., bytes)| purse.buy_line(bytes)).collect();
    chosen.sort_unstable();
    chosen.into_iter().map(|(call, result, failed, _)| Item::Action(call, result, failed)).collect()
}
