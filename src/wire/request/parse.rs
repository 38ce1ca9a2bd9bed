//! Reads a body with the dialect of its format.

use std::sync::Arc;

use bytes::Bytes;
use bytestring::ByteString;
use xxhash_rust::xxh3::xxh3_64;

use super::{Request, SourceBody};
use crate::domain::{Caching, Format, History, Message};
use crate::wire::content::{
    HeadBuilder, Linker, MessageBuilder, MessageLink, Side, apply_links, breakpoint, caches_only_at_breakpoints,
    is_instruction, with_marker,
};
use crate::wire::dialect::Dialect;
use crate::wire::formats::dialect;
use crate::wire::json::{JsonKind, JsonRef, MAX_DEPTH, MAX_NODES, ScanError, Tape};
use crate::wire::model_path::{ModelPath, is_arn};

const MAX_MESSAGES: usize = 200_000;

/// Why a body is no history that Tersa can work on. It never quotes the body.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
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

impl From<ScanError> for RequestError {
    fn from(error: ScanError) -> Self {
        match error {
            ScanError::Syntax { at } => Self::NotJson { at },
            ScanError::TooDeep => Self::TooDeep,
            ScanError::TooLarge => Self::TooManyNodes,
        }
    }
}

/// Reads a body that came with no path.
pub fn parse(format: Format, body: Bytes) -> Result<Request, RequestError> {
    parse_at(format, "", body)
}

pub(crate) fn parse_at(format: Format, path: &str, body: Bytes) -> Result<Request, RequestError> {
    let source = ByteString::from_utf8(body).map_err(|_| RequestError::NotUtf8)?;
    let mut tape = Tape::default();
    let root = tape.scan(&source)?;
    let dialect = dialect(format);
    let (rules, settings) = (dialect.history_rules(), dialect.read_settings(root));
    let path = ModelPath::of(path);
    // A count on Vertex names the model in its body.
    let in_path = path.as_ref().map(ModelPath::model).filter(|model| model != "count-tokens");
    let model = in_path.as_deref().unwrap_or(settings.model.escaped());
    if is_arn(model) && in_path.is_some() && root.get("anthropic_version").is_null() {
        return Err(RequestError::NoHistory);
    }

    let leading = rules.entries(root).take_while(|&entry| is_instruction(entry)).count();
    let ParsedEntries { mut messages, links, marked } = match read_entries(dialect, &source, root, leading) {
        Err(_) if settings.provider_holds_history => ParsedEntries::default(),
        other => other?,
    };
    let floor = apply_links(rules, &mut messages, &links);

    let mut head = HeadBuilder::new(rules, model);
    dialect.read_head(root, &mut head);
    rules.entries(root).take(leading).for_each(|entry| head.add_instruction(entry));
    let (head_tokens, head_digest) = head.finish();

    let has_no_breakpoint =
        caches_only_at_breakpoints(root) && rules.entries(root).skip(leading).all(|entry| breakpoint(entry).is_none());
    let unmarked_caching = if has_no_breakpoint { Caching::Unmarked } else { settings.unmarked_caching };
    let history = History {
        format,
        messages,
        head_tokens,
        model_digest: xxh3_64(model.as_bytes()),
        head_digest,
        reply_tokens: settings.reply_tokens,
        caching: with_marker(marked, root).unwrap_or(unmarked_caching),
        asks_for_compaction: settings.asks_for_compaction,
        floor,
        ignores_compacted: rules.ignores_compacted,
        system_follows_user: rules.system_follows_user,
    };
    Ok(Request {
        history,
        model: in_path.unwrap_or_else(|| settings.model.decode()).into_owned(),
        user: settings.ids.user,
        session: settings.ids.session,
        stream: settings.stream || path.is_some_and(|path| path.streams),
        window: settings.window,
        provider_holds_history: settings.provider_holds_history,
        body: Arc::new(SourceBody { source, tape, leading, links }),
    })
}

#[derive(Default)]
struct ParsedEntries {
    messages: Vec<Message>,
    links: Vec<MessageLink>,
    /// What the messages' cache markers ask for.
    marked: Option<Caching>,
}

/// Reads the entries of the history that come after the `leading` system messages.
fn read_entries(
    dialect: &dyn Dialect,
    source: &ByteString,
    root: JsonRef,
    leading: usize,
) -> Result<ParsedEntries, RequestError> {
    let rules = dialect.history_rules();
    if root.members().filter(|(key, _)| key.is(rules.key)).count() > 1 {
        return Err(RequestError::DuplicateHistory);
    }
    let count = match rules.entries(root).count() {
        all if all > MAX_MESSAGES => return Err(RequestError::TooManyMessages),
        all if all == leading => return Err(RequestError::NoHistory),
        all => all - leading,
    };
    let is_one_string = root.get(rules.key).is_string();
    let mut messages = Vec::with_capacity(count);
    let mut linker = Linker::new(rules, count);
    let mut builder = MessageBuilder::new(rules, source);
    for (position, entry) in rules.entries(root).enumerate().skip(leading) {
        if entry.kind() != JsonKind::Object && !is_one_string {
            return Err(RequestError::NotAnObject { position });
        }
        let role = dialect.read_entry(entry, &mut builder).ok_or(RequestError::UnknownRole { position })?;
        let mut message = builder.finish(role);
        message.takes_text = dialect.text_slot(entry, role, Side::End).is_some();
        linker.link(&mut message, builder.hints.drain(..));
        messages.push(message);
    }
    Ok(ParsedEntries { messages, links: linker.finish(), marked: builder.marked })
}
