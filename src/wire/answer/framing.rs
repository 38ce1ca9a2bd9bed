//! Cuts an answer's bytes into documents, in the way that its content type says.

use http::HeaderMap;
use http::header::CONTENT_TYPE;

use super::sse::{MAX_HELD_BYTES, SseEvent, SseSplitter};

/// How the documents of an answer are delimited. Formats share framings, and one format can have several.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// One JSON document.
    Whole,
    /// Server-sent events.
    Events,
}

impl Framing {
    /// The framing of an answer with these headers. One with no content type is taken for a stream.
    pub fn of(headers: &HeaderMap) -> Self {
        match headers.get(CONTENT_TYPE) {
            Some(kind) if !kind.as_bytes().starts_with(b"text/event-stream") => Self::Whole,
            _ => Self::Events,
        }
    }
}

pub(super) enum Frame<'a> {
    Whole(&'a [u8]),
    Event(SseEvent<'a>),
}

/// Holds the start of a frame until the rest has come.
pub(super) enum FrameSplitter {
    Whole(Vec<u8>),
    Events(SseSplitter),
    TooLong,
}

impl FrameSplitter {
    pub(super) fn new(framing: Framing) -> Self {
        match framing {
            Framing::Whole => Self::Whole(Vec::new()),
            Framing::Events => Self::Events(SseSplitter::default()),
        }
    }

    pub(super) fn feed(&mut self, chunk: &[u8], mut emit: impl FnMut(Frame)) {
        match self {
            Self::Whole(body) if body.len() + chunk.len() > MAX_HELD_BYTES => *self = Self::TooLong,
            Self::Whole(body) => body.extend_from_slice(chunk),
            Self::Events(events) => events.feed(chunk, &mut |event| emit(Frame::Event(event))),
            Self::TooLong => {}
        }
    }

    pub(super) fn finish(mut self, mut emit: impl FnMut(Frame)) {
        match &self {
            Self::Whole(body) => emit(Frame::Whole(body)),
            // Some servers leave out the blank line after the last event.
            Self::Events(_) => self.feed(b"\n\n", emit),
            Self::TooLong => {}
        }
    }
}
