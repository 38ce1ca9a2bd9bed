//! Ids and paths that would otherwise drop out of sight, ranked by how often and how lately they were used.

use foldhash::{HashMap, HashSet};

use super::{ByteBudget, FoldedHistory, ranked};
use crate::domain::{Item, Part, Role, TextSpan};

pub(super) fn choose<'a>(
    folded: &FoldedHistory<'_>,
    quoted: impl Iterator<Item = &'a Item>,
    budget: &mut ByteBudget,
) -> Option<Item> {
    let history = folded.history;
    let values_of = |number: usize| folded.index.values(history, number);
    let mut visible: HashSet<u64> =
        folded.shown.iter().flat_map(|&number| values_of(number)).map(|value| value.digest).collect();
    for quote in quoted.flat_map(Item::quotes) {
        let inside = values_of(quote.message()).iter().filter(|value| quote.contains(value.quote));
        visible.extend(inside.map(|value| value.digest));
    }

    let mut places: HashMap<u64, usize> = HashMap::default();
    let mut candidates: Vec<(f32, TextSpan)> = Vec::new();
    for &number in folded.folded.iter().rev() {
        let (message, values) = (&history.messages[number], values_of(number));
        let recency = folded.recency(number, 20.0);
        // One id among hundreds in a listing is unlikely to be the one that is wanted.
        let crowding = 1.0 / (1.0 + values.len() as f32 / 60.0);
        for value in values.iter().filter(|value| !visible.contains(&value.digest)) {
            let weight = match (&message.parts[value.quote.part()], message.role) {
                (Part::Call { .. }, _) => 3.0 * crowding,
                (Part::Result { .. }, _) => crowding,
                (_, Role::Assistant) => 1.5 * crowding,
                _ => 3.0 * crowding,
            };
            let at = *places.entry(value.digest).or_insert_with(|| {
                candidates.push((0.0, value.quote));
                candidates.len() - 1
            });
            candidates[at].0 += weight * recency / (value.quote.range().len() as f32 + 8.0).sqrt();
        }
    }
    let mut chosen: Vec<_> = ranked(candidates).filter(|quote| budget.try_take(quote.range().len() + 1)).collect();
    chosen.sort_unstable();
    (!chosen.is_empty()).then_some(Item::Values(chosen))
}
