//! Pointers into the text of a history.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Place;

/// A byte range of the text of one part of one message. It is stored as four numbers, since a brief has hundreds.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(from = "[u32; 4]", into = "[u32; 4]")]
pub struct TextSpan {
    message: u32,
    part: u32,
    start: u32,
    end: u32,
}

impl TextSpan {
    pub fn new(message: usize, part: usize, range: Range<usize>) -> Self {
        Self { message: message as u32, part: part as u32, start: range.start as u32, end: range.end as u32 }
    }

    pub fn at(place: Place, range: Range<usize>) -> Self {
        Self::new(place.message, place.part, range)
    }

    pub fn message(self) -> usize {
        self.message as usize
    }

    pub fn place(self) -> Place {
        Place { message: self.message(), part: self.part as usize }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn len(self) -> usize {
        self.range().len()
    }

    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    pub fn contains(self, other: Self) -> bool {
        self.place() == other.place() && self.start <= other.start && other.end <= self.end
    }

    /// This span and `next` as one, if no more than `max_gap` bytes lie between them.
    pub fn joined(self, next: Self, max_gap: usize) -> Option<Self> {
        let follows = self.place() == next.place() && self.start <= next.start;
        (follows && next.start as usize <= self.end as usize + max_gap)
            .then(|| Self { end: self.end.max(next.end), ..self })
    }
}

impl From<[u32; 4]> for TextSpan {
    fn from([message, part, start, end]: [u32; 4]) -> Self {
        Self { message, part, start, end }
    }
}

impl From<TextSpan> for [u32; 4] {
    fn from(span: TextSpan) -> Self {
        [span.message, span.part, span.start, span.end]
    }
}
