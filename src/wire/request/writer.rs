//! Puts a new body together from ranges of the old one and new text.

use std::ops::Range;

use bytes::Bytes;

use crate::wire::content::Patch;
use crate::wire::json::JsonRef;

/// The new body as a list of pieces, so that it is allocated once and at its true size.
pub(super) struct BodyWriter<'a> {
    source: &'a str,
    /// What to copy, and what to write after it.
    pieces: Vec<(Range<usize>, String)>,
    /// Where the entry last written ends in the source.
    entry_end: Option<usize>,
}

impl<'a> BodyWriter<'a> {
    pub(super) fn new(source: &'a str, opening: Range<usize>) -> Self {
        Self { source, pieces: vec![(opening, String::new())], entry_end: None }
    }

    /// Writes the comma ahead of an entry. Entries that were neighbours keep the spacing that they had.
    pub(super) fn separate(&mut self, entry: JsonRef) {
        let Some(end) = self.entry_end.replace(entry.span().end) else { return };
        let between = end..entry.span().start;
        match self.source.get(between.clone()) {
            Some(text) if text.trim_ascii() == "," => self.copy(between),
            _ => self.write(",".to_owned()),
        }
    }

    /// Copies `span` with `patches` applied.
    pub(super) fn patch(&mut self, span: Range<usize>, mut patches: Vec<Patch>) {
        patches.sort_by_key(|patch| (patch.range.start, patch.range.end));
        let mut at = span.start;
        for Patch { range, text } in patches {
            self.copy(at..range.start);
            self.write(text);
            at = range.end;
        }
        self.copy(at..span.end);
    }

    pub(super) fn copy(&mut self, range: Range<usize>) {
        match self.pieces.last_mut() {
            Some((last, written)) if last.end == range.start && written.is_empty() => last.end = range.end,
            _ => self.pieces.push((range, String::new())),
        }
    }

    fn write(&mut self, text: String) {
        match self.pieces.last_mut() {
            Some((_, written)) if written.is_empty() => *written = text,
            Some((_, written)) => written.push_str(&text),
            None => {}
        }
    }

    pub(super) fn finish(self) -> Bytes {
        let mut body = String::with_capacity(self.pieces.iter().map(|(range, text)| range.len() + text.len()).sum());
        for (range, text) in &self.pieces {
            body.extend([&self.source[range.clone()], text]);
        }
        body.into()
    }
}
