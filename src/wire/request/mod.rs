//! A request of any format, read into a `History`, with what is needed to rewrite it.

mod marker;
mod parse;
mod resend;
mod speakers;
mod splice;
#[cfg(test)]
mod tests;
mod tools;
mod writer;

use std::sync::Arc;

use bytestring::ByteString;
pub(crate) use parse::parse_at;
pub use parse::{RequestError, parse};

use super::content::{MessageLink, apply_links, is_instruction};
use super::formats::dialect;
use super::json::{JsonRef, Tape};
use crate::domain::{History, Message};

/// An opening is a few entries long, but a history may have no assistant message to end it.
const MAX_OPENING_ENTRIES: usize = 16;

#[derive(Clone)]
pub struct Request {
    pub history: History,
    /// From the path or the body. Empty if neither names one.
    pub model: String,
    /// The end user that the body names.
    pub user: Option<String>,
    /// The session that Claude Code names.
    pub session: Option<String>,
    pub stream: bool,
    /// The window that the request sets for itself.
    pub window: Option<u32>,
    /// The body points to a history that the provider stores, so `history` is not all of it and may be empty.
    pub provider_holds_history: bool,
    body: Arc<SourceBody>,
}

/// What the client sent, shared by a request and its truncations.
struct SourceBody {
    source: ByteString,
    tape: Tape,
    /// How many entries of the history belong to the system prompt.
    leading: usize,
    links: Vec<MessageLink>,
}

impl Request {
    /// The request as it was when it had only its first `messages` messages.
    ///
    /// It keeps `caching`, since a client that marks its newest message marked the newest one then too.
    pub fn truncated(&self, messages: usize) -> Request {
        let mut messages: Vec<Message> = self.history.messages.iter().take(messages).cloned().collect();
        let rules = dialect(self.history.format).history_rules();
        let floor = apply_links(rules, &mut messages, &self.body.links);
        let asks_for_compaction = self.history.asks_for_compaction && messages.len() == self.history.messages.len();
        Request {
            history: History { messages, floor, asks_for_compaction, ..self.history },
            model: self.model.clone(),
            user: self.user.clone(),
            session: self.session.clone(),
            body: Arc::clone(&self.body),
            ..*self
        }
    }

    /// The system prompt and the opening's system messages, each as its JSON, which can be searched with no copy.
    pub(crate) fn raw_instructions(&self) -> impl Iterator<Item = &str> {
        let prompts = dialect(self.history.format).history_rules().prompt_keys.iter().map(|key| self.root().get(key));
        let messages = self.opening().filter(|&entry| is_instruction(entry)).map(|entry| entry.get("content"));
        prompts.chain(messages).filter(|prompt| !prompt.is_null()).map(JsonRef::raw)
    }

    /// The opening's user messages, each as its JSON.
    pub(crate) fn raw_opening_turn(&self) -> impl Iterator<Item = &str> {
        self.opening().filter(|&entry| !is_instruction(entry)).map(JsonRef::raw)
    }

    /// The entries that come before anything of the model's.
    fn opening(&self) -> impl Iterator<Item = JsonRef<'_>> {
        self.entries()
            .take(MAX_OPENING_ENTRIES)
            .take_while(|&entry| is_instruction(entry) || entry.get("role").is("user"))
    }

    /// The entries of the history, with its leading system messages.
    fn entries(&self) -> impl Iterator<Item = JsonRef<'_>> {
        dialect(self.history.format).history_rules().entries(self.root())
    }

    fn root(&self) -> JsonRef<'_> {
        self.body.tape.root(&self.body.source)
    }
}

/// Shows no content and no user, so that a stray `{:?}` cannot put them in the log.
impl std::fmt::Debug for Request {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Request({:?}, {} messages)", self.history.format, self.history.messages.len())
    }
}
