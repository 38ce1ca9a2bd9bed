//! Reads a request of any format into a `History`, and keeps what is needed to rewrite it.

mod blocks;
mod caller;
mod digest;
mod draft;
mod guess;
mod head;
mod items;
mod links;
mod media;
mod message;
mod place;
mod splice;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use bytes::Bytes;
use bytestring::ByteString;
pub use guess::guess_format;
pub(super) use items::name_and_arguments;

use super::json::{Kind, MAX_DEPTH, MAX_NODES, ScanError, Tape, Value};
use crate::domain::{Caching, Format, History, Message};
use caller::Caller;
use draft::MessageBuilder;
use links::{Link, Linker};

const MAX_MESSAGES: usize = 200_000;

/// Why a body is no history that Tersa can work on. It never quotes the body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("the body is not UTF-8")]
    NotUtf8,
    #[error("the body is not JSON, from byte {at} on")]
    NotJson { at: usize },
    #[error("the body nests more than {MAX_DEPTH} deep")]
    TooDeep,
    #[error("the body has more than {MAX_NODES} JSON keys and values, or is over 4 GiB")]
    TooManyNodes,
    #[error("the body has no history, or only a system prompt")]
    NoHistory,
    #[error("the body has more than one history")]
    DuplicateHistory,
    #[error("the history has more than {MAX_MESSAGES} messages")]
    TooManyMessages,
    #[error("entry {position} of the history is not an object")]
    NotAnObject { position: usize },
    #[error("entry {position} of the history has no known role")]
    UnknownRole { position: usize },
}

impl From<ScanError> for Unreadable {
    fn from(error: ScanError) -> Self {
        match error {
            ScanError::Syntax { at } => Self::NotJson { at },
            ScanError::TooDeep => Self::TooDeep,
            ScanError::TooLarge => Self::TooManyNodes,
        }
    }
}

#[derive(Clone)]
pub struct Request {
    pub history: History,
    /// Empty where the path names the model.
    pub model: String,
    /// The end user that the body names.
    pub user: Option<String>,
    /// The session that Claude Code names.
    pub session: Option<String>,
    pub stream: bool,
    /// The body points to a history that the provider stores, so `history` is not all of it and may be empty.
    pub provider_holds_history: bool,
    body: Arc<Body>,
}

/// What the client sent, shared by a request and its truncations.
struct Body {
    source: ByteString,
    tape: Tape,
    /// How many entries of the history belong to the system prompt.
    leading: usize,
    links: Vec<Link>,
}

pub fn parse(format: Format, body: Bytes) -> Result<Request, Unreadable> {
    let source = ByteString::from_utf8(body).map_err(|_| Unreadable::NotUtf8)?;
    let mut tape = Tape::default();
    let root = tape.scan(&source)?;
    let provider_holds_history = provider_holds_history(format, root);
    let leading = entries(format, root).take_while(|&entry| head::is_instruction(entry)).count();
    let Reading { mut messages, links, marked } = match read_history(format, &source, root, leading) {
        Err(_) if provider_holds_history => Reading::default(),
        other => other?,
    };
    let floor = links::settle(format, &mut messages, &links);
    let (head_tokens, head_digest) = head::measure(format, root, entries(format, root).take(leading));
    let model_digest = xxhash_rust::xxh3::xxh3_64(root.get("model").escaped().as_bytes());
    let unmarked = match format {
        Format::Messages => Caching::Unmarked,
        _ if root.get("prompt_cache_options").get("ttl").is("12h") => Caching::AutomaticForHalfADay,
        _ => Caching::Automatic,
    };
    let caching = draft::with_marker(marked, root).unwrap_or(unmarked);
    let caps = ["max_completion_tokens", "max_output_tokens", "max_tokens"];
    let reply_tokens = caps.into_iter().find_map(|key| root.get(key).count().filter(|&cap| cap > 0));
    let Caller { user, session } = Caller::of(root);
    Ok(Request {
        history: History { format, messages, model_digest, head_tokens, head_digest, reply_tokens, caching, floor },
        model: root.get("model").decode().into_owned(),
        user,
        session,
        stream: root.get("stream").is_true(),
        provider_holds_history,
        body: Arc::new(Body { source, tape, leading, links }),
    })
}

impl Request {
    /// The request as it was when it had only its first `messages` messages.
    ///
    /// It keeps `caching`, since a client that marks its newest message marked the newest one then too.
    pub fn truncated(&self, messages: usize) -> Request {
        let mut messages: Vec<Message> = self.history.messages.iter().take(messages).cloned().collect();
        let floor = links::settle(self.history.format, &mut messages, &self.body.links);
        Request {
            history: History { messages, floor, ..self.history },
            model: self.model.clone(),
            user: self.user.clone(),
            session: self.session.clone(),
            body: Arc::clone(&self.body),
            ..*self
        }
    }
}

/// Shows no content and no user, so that a stray `{:?}` cannot put them in the log.
impl std::fmt::Debug for Request {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Request({:?}, {} messages)", self.history.format, self.history.messages.len())
    }
}

fn history_key(format: Format) -> &'static str {
    if format == Format::Responses { "input" } else { "messages" }
}

/// The history with its leading system messages. A plain string as `input` is one entry.
fn entries(format: Format, root: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    let history = root.get(history_key(format));
    history.items().chain((format == Format::Responses && history.is_string()).then_some(history))
}

fn provider_holds_history(format: Format, root: Value) -> bool {
    let names = |key| root.get(key).text_len() > 0 || root.get(key).kind() == Kind::Object;
    match format {
        Format::Chat => false,
        Format::Responses => {
            names("previous_response_id") || names("conversation") || entries(format, root).any(items::is_reference)
        }
        Format::Messages => names("thread"),
    }
}

#[derive(Default)]
struct Reading {
    messages: Vec<Message>,
    links: Vec<Link>,
    /// What the messages' cache markers ask for.
    marked: Option<Caching>,
}

fn read_history(format: Format, source: &ByteString, root: Value, leading: usize) -> Result<Reading, Unreadable> {
    if root.members().filter(|(key, _)| key.is(history_key(format))).count() > 1 {
        return Err(Unreadable::DuplicateHistory);
    }
    let count = match entries(format, root).count() {
        all if all > MAX_MESSAGES => return Err(Unreadable::TooManyMessages),
        all if all == leading => return Err(Unreadable::NoHistory),
        all => all - leading,
    };
    let bare_input = root.get(history_key(format)).is_string();
    let (mut messages, mut links) = (Vec::with_capacity(count), Vec::with_capacity(count));
    let mut linker = Linker::new(format, count);
    let mut draft = MessageBuilder::new(format, source);
    for (position, entry) in entries(format, root).enumerate().skip(leading) {
        if entry.kind() != Kind::Object && !bare_input {
            return Err(Unreadable::NotAnObject { position });
        }
        let role = if format == Format::Responses { draft.item(entry) } else { draft.message(entry) };
        let role = role.ok_or(Unreadable::UnknownRole { position })?;
        let mut message = draft.finish(role);
        message.takes_text = place::for_end(format, role, entry).is_some();
        links.push(linker.link(&mut message, draft.ties.drain(..)));
        messages.push(message);
    }
    Ok(Reading { messages, links, marked: draft.marked })
}
