//! Cuts an answer's bytes into documents, in the way that its content type says.

use http::HeaderMap;
use http::header::CONTENT_TYPE;

use super::aws::AwsEventSplitter;
use super::sse::{MAX_HELD_BYTES, SseEvent, SseSplitter};

/// How the documents of an answer are delimited. Formats share framings, and one format can have several.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// One JSON document.
    Whole,
    /// Server-sent events.
    Events,
    /// One JSON document to a line.
    Lines,
    /// An AWS event stream.
    AwsEvents,
}

impl Framing {
    /// The framing of an answer with these headers. One with no content type is taken for a stream.
    pub fn of(headers: &HeaderMap) -> Self {
        let kind = headers.get(CONTENT_TYPE).map(|kind| kind.as_bytes().split(|&byte| byte == b';').next());
        match kind.flatten().map(<[u8]>::trim_ascii) {
            None | Some(b"text/event-stream") => Self::Events,
            Some(b"application/x-ndjson" | b"application/ndjson" | b"application/jsonl") => Self::Lines,
            Some(b"application/vnd.amazon.eventstream") => Self::AwsEvents,
            Some(_) => Self::Whole,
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
    Lines(Vec<u8>),
    AwsEvents(AwsEventSplitter),
    /// What was held grew too long, or was damaged.
    GivenUp,
}

impl FrameSplitter {
    pub(super) fn new(framing: Framing) -> Self {
        match framing {
            Framing::Whole => Self::Whole(Vec::new()),
            Framing::Events => Self::Events(SseSplitter::default()),
            Framing::Lines => Self::Lines(Vec::new()),
            Framing::AwsEvents => Self::AwsEvents(AwsEventSplitter::default()),
        }
    }

    pub(super) fn feed(&mut self, chunk: &[u8], mut emit: impl FnMut(Frame)) {
        match self {
            Self::Whole(held) | Self::Lines(held) if held.len() + chunk.len() > MAX_HELD_BYTES => *self = Self::GivenUp,
            Self::Whole(body) => body.extend_from_slice(chunk),
            Self::Events(events) => events.feed(chunk, &mut |event| emit(Frame::Event(event))),
            Self::Lines(line) => {
                for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
                    line.extend_from_slice(piece);
                    if piece.ends_with(b"\n") {
                        emit(Frame::Event(SseEvent { name: b"", data: line }));
                        line.clear();
                    }
                }
            }
            Self::AwsEvents(events) => {
                if events.feed(chunk, &mut |event| emit(Frame::Event(event))).is_none() {
                    *self = Self::GivenUp;
                }
            }
            Self::GivenUp => {}
        }
    }

    pub(super) fn finish(mut self, mut emit: impl FnMut(Frame)) {
        match &self {
            Self::Whole(body) => emit(Frame::Whole(body)),
            // Some servers leave out the blank line after the last event.
            Self::Events(_) | Self::Lines(_) => self.feed(b"\n\n", emit),
            Self::AwsEvents(_) | Self::GivenUp => {}
        }
    }
}
