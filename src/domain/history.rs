//! A conversation, the same whatever format it came in.

use std::borrow::Cow;
use std::ops::Range;

use smallvec::SmallVec;

use super::{Format, Passages, Text};

/// The messages after the leading system prompt, and what else of the request bears on a plan.
#[derive(Debug, Clone)]
pub struct History {
    pub format: Format,
    pub messages: Vec<Message>,
    /// The estimate for the system prompt and the tools, which are never edited.
    pub head_tokens: u32,
    /// Changes when the model does.
    pub model_digest: u64,
    /// Changes when the model, the tools or the system prompt do, since that empties the provider's cache.
    pub head_digest: u64,
    /// The cap that the client put on the reply.
    pub reply_tokens: Option<u32>,
    pub caching: Caching,
    /// The answer will be a summary that the client puts in place of this history.
    pub asks_for_compaction: bool,
    /// The messages before this one reach to the end of the provider's last compaction, and stay as they are.
    pub floor: usize,
    /// The model reads nothing that comes before the provider's last compaction.
    pub ignores_compacted: bool,
    /// A system message is only valid between a user's message and the assistant's.
    pub system_follows_user: bool,
}

/// What the request asks of the provider's prompt cache, for the history.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Caching {
    /// The provider decides.
    Automatic,
    AutomaticForHalfADay,
    /// The provider caches only at markers, and the history has none.
    Unmarked,
    Marked,
    MarkedForAnHour,
}

/// One message, or one item of a Responses request.
#[derive(Debug, Clone)]
pub struct Message {
    pub role: Role,
    /// What a model reads, in order. Thinking and empty text are left out, so part numbers are stable.
    pub parts: SmallVec<[Part; 1]>,
    /// The estimate for all of it, images and thinking included.
    pub tokens: u32,
    /// The share of `tokens` in signed thinking blocks; not zero if there is one.
    pub thinking_tokens: u32,
    /// Equal for equal content, whatever the key order, cache markers, thinking, or choice of string or blocks.
    pub digest: u128,
    /// It is only valid after the message before it, so no cut may fall between them.
    pub joined: bool,
    /// It holds state that the provider reads, such as a loaded tool or an open call, so it outlives any fold.
    pub pinned: bool,
    /// Text can be added to it without breaking a provider's rule.
    pub takes_text: bool,
}

/// Who a message is from. The order of the variants is part of stored digests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    /// Opens a turn.
    User,
    /// The model's words, reasoning and tool calls.
    Assistant,
    /// Holds tool results. In the Messages format the user's own words may follow them, as text parts.
    Tool,
    /// An instruction or setting in mid-conversation.
    System,
}

/// Where a part stands in a history.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub message: usize,
    pub part: usize,
}

/// One piece of a message's content.
#[derive(Debug, Clone)]
pub enum Part {
    Text(Text),
    Call {
        id: Text,
        name: Text,
        /// JSON, mostly. Where the request has an object here, its keys are sorted.
        arguments: Text,
    },
    Result {
        text: Text,
        /// The request says that it is an error.
        flagged: bool,
        /// The call that it answers, if the history has one.
        call: Option<Place>,
    },
    /// An image, a sound or a file.
    Media,
}

impl Part {
    /// The text that quotes point into: the words, the arguments or the result.
    pub fn text(&self) -> Cow<'_, str> {
        self.start(usize::MAX)
    }

    /// The first `max_bytes` or so of [`Part::text`].
    pub fn start(&self, max_bytes: usize) -> Cow<'_, str> {
        self.source().map_or(Cow::Borrowed(""), |text| text.start(max_bytes))
    }

    /// A reader for ranges of [`Part::text`].
    pub fn passages(&self) -> Option<Passages<'_>> {
        self.source().map(Text::passages)
    }

    fn source(&self) -> Option<&Text> {
        match self {
            Part::Text(text) | Part::Call { arguments: text, .. } | Part::Result { text, .. } => Some(text),
            Part::Media => None,
        }
    }
}

impl History {
    /// The model's words that message `reply` follows, if that is a user's message.
    pub fn answer_before(&self, reply: usize) -> Option<Place> {
        let messages = &self.messages;
        let message = messages[..reply].iter().rposition(|message| message.role != Role::System)?;
        let is_exchange = messages[reply].role == Role::User && messages[message].role == Role::Assistant;
        let (part, _) = messages[message].last_text().filter(|_| is_exchange)?;
        Some(Place { message, part })
    }

    pub fn part(&self, place: Place) -> Option<&Part> {
        self.messages.get(place.message)?.parts.get(place.part)
    }

    /// Where the messages after the last assistant message start: the only ones that are new.
    pub fn new_from(&self) -> usize {
        self.end_of_last_reply(self.messages.len()).unwrap_or(0)
    }

    /// The position after the last assistant message among the first `length`, if there is one.
    pub fn end_of_last_reply(&self, length: usize) -> Option<usize> {
        Some(self.messages.get(..length)?.iter().rposition(|message| message.role == Role::Assistant)? + 1)
    }

    /// Those of `numbers` whose messages hold words of the user's.
    pub fn user_turns(&self, numbers: Range<usize>) -> impl DoubleEndedIterator<Item = usize> {
        numbers.filter(|&number| self.messages[number].has_user_text())
    }

    /// How many messages come before the model's first. Zero if it has not spoken.
    pub fn opening_length(&self) -> usize {
        self.messages.iter().position(|message| message.role == Role::Assistant).unwrap_or(0)
    }

    /// The lengths at which this history was, or is now, sent to a model; longest first.
    pub fn call_lengths(&self) -> impl Iterator<Item = usize> {
        let answered =
            |&n: &usize| self.messages[n].role == Role::Assistant && self.messages[n - 1].role != Role::Assistant;
        [self.messages.len()].into_iter().chain((1..self.messages.len()).rev().filter(answered))
    }

    /// The last words of the model's before message `number`.
    pub fn reply_before(&self, number: usize) -> Cow<'_, str> {
        let reply = self.messages.iter().take(number).rfind(|message| message.role == Role::Assistant);
        reply.and_then(Message::last_text).map(|(_, words)| words.text()).unwrap_or_default()
    }

    /// The estimate for the messages as the client sent them.
    pub fn tokens(&self) -> u32 {
        self.messages.iter().fold(0, |sum, message| sum.saturating_add(message.tokens))
    }
}

impl Message {
    /// The last of its text parts, with its number.
    pub fn last_text(&self) -> Option<(usize, &Part)> {
        self.parts.iter().enumerate().rfind(|(_, part)| matches!(part, Part::Text(_)))
    }

    pub fn has_user_text(&self) -> bool {
        matches!(self.role, Role::User | Role::Tool) && self.parts.iter().any(|part| matches!(part, Part::Text(_)))
    }

    /// The text parts that are the user's words, with their numbers.
    pub fn user_texts(&self) -> impl Iterator<Item = (usize, Cow<'_, str>)> {
        let spoken = matches!(self.role, Role::User | Role::Tool);
        let texts = self.parts.iter().enumerate().filter(move |(_, part)| spoken && matches!(part, Part::Text(_)));
        texts.map(|(number, part)| (number, part.text()))
    }
}
