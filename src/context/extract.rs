//! Shortens a text to a budget, with every cut marked.

use std::ops::Range;

use crate::domain::{Extract, Place, TextSpan};
use crate::text::clip;

/// What an entry costs besides its text: its number, its speaker and the line break.
pub(super) const ENTRY_BYTES: usize = 13;
/// What a mark of omission costs.
const MARK_BYTES: usize = 7;

/// Room that is being spent.
#[derive(Debug, Default)]
pub(super) struct ByteBudget(usize);

impl ByteBudget {
    pub(super) fn of_tokens(tokens: u32) -> Self {
        Self(tokens as usize * 4)
    }

    pub(super) fn of_bytes(bytes: usize) -> Self {
        Self(bytes)
    }

    pub(super) fn left(&self) -> usize {
        self.0
    }

    /// Takes `bytes`, or all that is left.
    pub(super) fn take(&mut self, bytes: usize) {
        self.0 = self.0.saturating_sub(bytes);
    }

    /// Takes `bytes` if they are there.
    pub(super) fn try_take(&mut self, bytes: usize) -> bool {
        let Some(left) = self.0.checked_sub(bytes) else { return false };
        self.0 = left;
        true
    }

    pub(super) fn give_back(&mut self, bytes: usize) {
        self.0 += bytes;
    }

    /// Lets `spend` use up to `max_bytes` of what is left.
    pub(super) fn lend<T>(&mut self, max_bytes: usize, spend: impl FnOnce(&mut Self) -> T) -> T {
        let lent = max_bytes.min(self.0);
        let mut part = Self(lent);
        let result = spend(&mut part);
        self.0 = self.0 - lent + part.0;
        result
    }
}

/// A stretch of one part's text.
#[derive(Clone)]
pub(super) struct Passage<'a> {
    pub(super) place: Place,
    /// The whole text of the part.
    pub(super) text: &'a str,
    pub(super) range: Range<usize>,
}

impl<'a> Passage<'a> {
    pub(super) fn all(place: Place, text: &'a str) -> Self {
        Self { place, text, range: 0..text.len() }
    }

    pub(super) fn as_str(&self) -> &'a str {
        &self.text[self.range.clone()]
    }

    /// An `extract` of some part of it, with what lies before and after that part marked as left out.
    pub(super) fn mark_cuts(&self, mut extract: Extract) -> Extract {
        let cut = |at: usize| TextSpan::at(self.place, at..at);
        if let Some(last) = extract.last().filter(|last| !last.is_empty() && last.range().end < self.range.end) {
            extract.push(cut(last.range().end));
        }
        if let Some(first) = extract.first().filter(|first| !first.is_empty() && first.range().start > self.range.start)
        {
            extract.insert(0, cut(first.range().start));
        }
        extract
    }

    pub(super) fn whole(&self) -> Extract {
        vec![TextSpan::at(self.place, self.range.clone())]
    }

    /// Its first `head` and last `tail` bytes or so, cut between words. All of it if that would save little.
    pub(super) fn ends(&self, head: usize, tail: usize) -> Extract {
        let (text, Range { start, end }) = (self.as_str(), self.range.clone());
        if text.len() <= (head + tail) * 9 / 8 + MARK_BYTES {
            return self.whole();
        }
        let from = text.ceil_char_boundary(text.len() - tail);
        let near = &text[from..text.floor_char_boundary(from + tail / 2)];
        // The end reads best from the start of a line or a sentence.
        let boundary = ["\n", ". ", " "].iter().find_map(|gap| Some(near.find(gap)? + gap.len()));
        let head = clip(text, head).trim_end().trim_end_matches('\\');
        vec![
            TextSpan::at(self.place, start..start + head.len()),
            TextSpan::at(self.place, start + from + boundary.unwrap_or(0)..end),
        ]
    }
}

/// The spans in the order of the conversation, with those made one that no more than `max_gap` bytes part.
pub(super) fn joined_spans(mut spans: Vec<TextSpan>, max_gap: usize) -> Vec<TextSpan> {
    spans.sort_unstable();
    spans.dedup_by(|next, last| last.joined(*next, max_gap).map(|joined| *last = joined).is_some());
    spans
}

/// About what an extract adds to a prompt. Each line gains a mark in the margin.
pub(super) fn extract_bytes(extract: &[TextSpan]) -> usize {
    let text: usize = extract.iter().map(|span| span.len()).sum();
    text + text / 48 + extract.len().saturating_sub(1) * MARK_BYTES
}
