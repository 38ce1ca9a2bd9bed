//! Hands each document of an answer to the dialect of its format.

use http::HeaderMap;

use super::builder::AnswerBuilder;
use super::foreign;
use super::framing::{Frame, FrameSplitter, Framing};
use super::sse::SseEvent;
use crate::domain::{Answer, Format};
use crate::wire::formats::{dialect, endpoint};
use crate::wire::json::{JsonRef, Tape};

const TIER_HEADERS: [&str; 2] = ["x-gemini-service-tier", "x-amzn-bedrock-service-tier"];

/// Reads an answer from its chunks.
pub struct AnswerReader {
    splitter: FrameSplitter,
    frames: FrameReader,
}

impl AnswerReader {
    /// With no `format`, it looks only for the usage.
    pub fn new(format: impl Into<Option<Format>>, framing: Framing) -> Self {
        let frames = FrameReader { format: format.into(), tape: Tape::default(), answer: AnswerBuilder::default() };
        Self { splitter: FrameSplitter::new(framing), frames }
    }

    /// For the body that follows these headers, in which a cloud may state the tier that served the call.
    pub(crate) fn after(format: impl Into<Option<Format>>, headers: &HeaderMap) -> Self {
        let mut reader = Self::new(format, Framing::of(headers));
        let tiers = TIER_HEADERS.iter().filter_map(|name| headers.get(*name)?.to_str().ok());
        tiers.for_each(|tier| reader.frames.answer.signals.note_tier(tier));
        reader
    }

    /// Reads the next chunk. Chunks may split anywhere.
    pub fn feed(&mut self, chunk: &[u8]) {
        self.splitter.feed(chunk, |frame| self.frames.read(frame));
    }

    /// Whether a stream has had its last event. A whole body ends only with its transport.
    pub fn ended(&self) -> bool {
        self.frames.answer.ended()
    }

    pub fn finish(mut self) -> Answer {
        self.splitter.finish(|frame| self.frames.read(frame));
        self.frames.answer.finish()
    }
}

struct FrameReader {
    format: Option<Format>,
    tape: Tape,
    answer: AnswerBuilder,
}

impl FrameReader {
    fn read(&mut self, frame: Frame) {
        match frame {
            Frame::Whole(body) => self.read_whole(body),
            Frame::Event(event) => self.read_event(event),
        }
    }

    fn read_whole(&mut self, body: &[u8]) {
        let Some(body) = scan(&mut self.tape, body) else { return };
        if !body.get("error").is_null() && body.get("output").is_null() {
            self.answer.fail(body);
        } else if let Some(format) = self.format {
            dialect(format).read_answer(&mut self.answer, body);
        } else {
            foreign::read_usage(&mut self.answer, body);
        }
    }

    fn read_event(&mut self, event: SseEvent) {
        if self.format.and_then(|format| endpoint(format).end_of_stream) == Some(event.data.trim_ascii()) {
            return self.answer.end();
        }
        let data = match scan(&mut self.tape, event.data) {
            Some(data) => data,
            // An event that was too long to hold still has its name.
            None if event.data.is_empty() || event.name == b"error" => JsonRef::NULL,
            None => return,
        };
        let name = match data.type_name() {
            "" => str::from_utf8(event.name).unwrap_or_default(),
            name => name,
        };
        if name == "error" || !data.get("error").is_null() {
            self.answer.fail(data);
        } else if let Some(format) = self.format {
            dialect(format).read_event(&mut self.answer, name, data);
        } else {
            foreign::read_usage(&mut self.answer, data);
        }
    }
}

fn scan<'a>(tape: &'a mut Tape, bytes: &'a [u8]) -> Option<JsonRef<'a>> {
    tape.scan(str::from_utf8(bytes).ok()?).ok()
}
