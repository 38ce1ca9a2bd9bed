//! What must be shown along with an old line: the corrections that came after it, and the date that it counts from.

use super::cues::Cues;
use super::index::{HistoryIndex, Piece};
use crate::domain::{History, TextSpan};
use crate::text::Term;

/// A short correction that names nothing, such as "the other one", is about what was said this few messages before.
const NEARBY_MESSAGES: usize = 6;
const MAX_VAGUE_TERMS: usize = 5;
const MAX_CORRECTIONS: usize = 3;

pub(super) struct Dependencies<'a> {
    /// The user's sentences that correct or cancel something, oldest first.
    corrections: Vec<(&'a Piece, &'a [Term])>,
    dates: Vec<TextSpan>,
}

impl<'a> Dependencies<'a> {
    pub(super) fn new(history: &History, index: &'a HistoryIndex) -> Self {
        let (mut corrections, mut dates) = (Vec::new(), Vec::new());
        for number in history.user_turns(0..history.new_from()) {
            let pieces = index.pieces(history, number);
            let correcting = pieces.list.iter().filter(|piece| piece.states(Cues::CORRECTION));
            corrections.extend(correcting.map(|piece| (piece, pieces.terms(piece))));
            dates.extend(pieces.date);
        }
        Self { corrections, dates }
    }

    /// The latest corrections of what `message` said with `terms`, and of those corrections in turn.
    pub(super) fn corrections(&self, message: usize, terms: &'a [Term]) -> Vec<TextSpan> {
        let mut found: Vec<(usize, &[Term])> = vec![(message, terms)];
        let mut spans = Vec::new();
        let later = self.corrections.partition_point(|(piece, _)| piece.span.message() <= message);
        for &(piece, own) in &self.corrections[later..] {
            let corrects = |&(earlier, said): &(usize, &[Term])| {
                let shared = own.iter().filter(|term| said.contains(term)).count();
                let is_nearby = piece.span.message() <= earlier + NEARBY_MESSAGES;
                (shared > 0 && (is_nearby || shared * 3 >= own.len().min(said.len())))
                    || (is_nearby && own.len() <= MAX_VAGUE_TERMS)
            };
            if found[..1].iter().chain(found.last()).any(corrects) {
                found.push((piece.span.message(), own));
                spans.push(piece.span);
            }
        }
        spans.split_off(spans.len().saturating_sub(MAX_CORRECTIONS))
    }

    /// The date that was last given, up to `message`.
    pub(super) fn date(&self, message: usize) -> Option<TextSpan> {
        self.dates[..self.dates.partition_point(|date| date.message() <= message)].last().copied()
    }
}
