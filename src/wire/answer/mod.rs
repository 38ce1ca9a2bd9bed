//! Reads a copy of a provider's answer as it passes, in bounded memory.

mod chat;
mod events;
mod messages;
mod reply;
mod responses;
#[cfg(test)]
mod tests;

use super::json::{Tape, Value};
use crate::domain::{Answer, Format};
use events::{Event, Events};
use reply::Reply;

/// The most that is held of a whole body or of one event. One that is longer is not read.
const MAX_HELD: usize = 8 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// One JSON document.
    Whole,
    /// Server-sent events.
    Events,
}

pub struct AnswerReader {
    input: Input,
    documents: Documents,
}

enum Input {
    Whole(Vec<u8>),
    Events(Events),
    TooLong,
}

impl AnswerReader {
    pub fn new(format: Format, framing: Framing) -> Self {
        let input = match framing {
            Framing::Whole => Input::Whole(Vec::new()),
            Framing::Events => Input::Events(Events::default()),
        };
        Self { input, documents: Documents { format, tape: Tape::default(), reply: Reply::default() } }
    }

    /// Chunks may split anywhere.
    pub fn feed(&mut self, chunk: &[u8]) {
        match &mut self.input {
            Input::Whole(body) if body.len() + chunk.len() > MAX_HELD => self.input = Input::TooLong,
            Input::Whole(body) => body.extend_from_slice(chunk),
            Input::Events(events) => events.feed(chunk, &mut |event| self.documents.event(event)),
            Input::TooLong => {}
        }
    }

    /// Whether a stream has had its last event. A whole body ends only with its transport.
    pub fn ended(&self) -> bool {
        self.documents.reply.ended()
    }

    pub fn finish(mut self) -> Answer {
        match &mut self.input {
            Input::Whole(body) => self.documents.whole(body),
            // Some servers leave out the blank line after the last event.
            Input::Events(events) => events.feed(b"\n\n", &mut |event| self.documents.event(event)),
            Input::TooLong => {}
        }
        self.documents.reply.finish()
    }
}

/// Hands each JSON document of an answer to the reader for its format.
struct Documents {
    format: Format,
    tape: Tape,
    reply: Reply,
}

impl Documents {
    fn whole(&mut self, body: &[u8]) {
        match (scan(&mut self.tape, body), self.format) {
            (None, _) => {}
            (Some(body), _) if !body.get("error").is_null() && body.get("output").is_null() => self.reply.fail(body),
            (Some(body), Format::Chat) => chat::whole(&mut self.reply, body),
            (Some(body), Format::Responses) => responses::whole(&mut self.reply, body),
            (Some(body), Format::Messages) => messages::whole(&mut self.reply, body),
        }
    }

    fn event(&mut self, event: Event) {
        if self.format == Format::Chat && event.data.trim_ascii() == b"[DONE]" {
            return self.reply.end();
        }
        let data = match scan(&mut self.tape, event.data) {
            Some(data) => data,
            // One that was too long to hold still has its name.
            None if event.data.is_empty() || event.name == b"error" => Value::NULL,
            None => return,
        };
        let name = match data.type_name() {
            "" => str::from_utf8(event.name).unwrap_or_default(),
            name => name,
        };
        match self.format {
            _ if name == "error" || !data.get("error").is_null() => self.reply.fail(data),
            Format::Chat => chat::chunk(&mut self.reply, data),
            Format::Responses => responses::event(&mut self.reply, name, data),
            Format::Messages => messages::event(&mut self.reply, name, data),
        }
    }
}

fn scan<'a>(tape: &'a mut Tape, bytes: &'a [u8]) -> Option<Value<'a>> {
    tape.scan(str::from_utf8(bytes).ok()?).ok()
}
