//! A summary by rule: the model's own most telling sentences, from what no written summary covers.

use foldhash::HashSet;

use super::{ByteBudget, FoldedHistory, joined_quotes, ranked};
use crate::domain::{Item, Part, Role};

const MAX_CONSIDERED: usize = 40;

pub(super) fn choose(folded: &FoldedHistory<'_>, covered: usize, budget: &mut ByteBudget) -> Vec<Item> {
    let history = folded.history;
    let spoken = folded.folded.iter().rev().copied().filter(|&number| history.messages[number].role == Role::Assistant);
    let mut candidates = Vec::new();
    for (age, number) in spoken.take(MAX_CONSIDERED).enumerate().filter(|&(age, number)| age == 0 || number >= covered)
    {
        let message = &history.messages[number];
        let values = folded.index.values(history, number);
        let pieces = folded.index.pieces(history, number).list.iter();
        let pieces: Vec<_> =
            pieces.filter(|piece| matches!(message.parts[piece.quote.part()], Part::Text(_))).take(200).collect();
        for (place, piece) in pieces.iter().enumerate() {
            let quote = piece.quote;
            let named = values
                .iter()
                .filter(|value| value.quote.1 == quote.1 && quote.range().contains(&value.quote.range().start));
            // An answer's point is at its start or its end, and the first kept message may reply to that end.
            let weight = match (place == 0, place + 1 == pieces.len()) {
                (_, true) if age == 0 => 8.0,
                _ if piece.is_question => 0.2,
                (true, _) => 1.5,
                (_, true) => 1.0,
                _ => 0.5,
            };
            let score = weight * (1.0 + named.take(3).count() as f32 / 2.0) * folded.recency(number, 8.0);
            candidates.push((score, *piece));
        }
    }
    let mut texts = HashSet::default();
    let fresh = ranked(candidates).filter(|piece| texts.insert(piece.digest)).map(|piece| piece.quote);
    let chosen = fresh.filter(|quote| budget.try_take_line(quote.range().len())).collect();
    joined_quotes(chosen).into_iter().map(Item::Excerpt).collect()
}
