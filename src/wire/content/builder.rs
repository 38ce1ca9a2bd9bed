//! A message while it is being read: its parts, size and digest so far.

use std::mem::take;

use bytestring::ByteString;
use smallvec::SmallVec;

use super::digest::{Digest, DigestTag};
use super::links::LinkHint;
use super::media::TokenCounter;
use super::rules::HistoryRules;
use crate::domain::{Caching, Message, Part, Role, Text};
use crate::text::estimate_tokens;
use crate::wire::json::JsonRef;

/// The cost of the role and the delimiters around each message.
const FRAMING_TOKENS: u32 = 4;

pub(crate) struct MessageBuilder<'a> {
    pub(super) rules: &'static HistoryRules,
    source: &'a ByteString,
    pub(super) parts: SmallVec<[Part; 1]>,
    pub(crate) size: TokenCounter,
    pub(crate) thinking_tokens: u32,
    pub(crate) digest: Digest,
    pub(crate) pinned: bool,
    pub(crate) hints: Vec<LinkHint<'a>>,
    /// What the cache markers of all messages so far ask for.
    pub(crate) marked: Option<Caching>,
    /// The strings of the result that is being read.
    pub(super) result_lines: Vec<JsonRef<'a>>,
}

impl<'a> MessageBuilder<'a> {
    pub(crate) fn new(rules: &'static HistoryRules, source: &'a ByteString) -> Self {
        Self {
            rules,
            source,
            parts: SmallVec::new(),
            size: TokenCounter::new(rules.image_cost),
            thinking_tokens: 0,
            digest: Digest::default(),
            pinned: false,
            hints: Vec::new(),
            marked: None,
            result_lines: Vec::new(),
        }
    }

    /// Hands over the message and starts the next. The flags that depend on its neighbours are not set yet.
    pub(crate) fn finish(&mut self, role: Role) -> Message {
        self.digest.mix(DigestTag::Role, role as u128);
        let thinking_tokens = take(&mut self.thinking_tokens);
        Message {
            role,
            parts: take(&mut self.parts),
            tokens: self.size.take().saturating_add(thinking_tokens).saturating_add(FRAMING_TOKENS),
            thinking_tokens,
            digest: take(&mut self.digest).0,
            joined: false,
            pinned: take(&mut self.pinned),
            takes_text: false,
        }
    }

    pub(crate) fn add_text(&mut self, string: JsonRef) {
        if string.text_len() > 0 {
            self.size.text_bytes += string.text_len();
            self.digest.add(DigestTag::Text, string.escaped());
            self.parts.push(Part::Text(self.share(string)));
        }
    }

    pub(super) fn add_thinking(&mut self, string: JsonRef) {
        let tokens = estimate_tokens(string.text_len()).max(1);
        self.thinking_tokens = self.thinking_tokens.saturating_add(tokens);
    }

    pub(crate) fn add_call(&mut self, id: JsonRef<'a>, name: JsonRef, arguments: JsonRef) {
        self.hints.push(LinkHint::Call { id: id.escaped(), part: self.parts.len() });
        self.digest.add(DigestTag::Call, id.escaped());
        self.digest.add(DigestTag::Name, name.escaped());
        self.size.text_bytes += name.text_len();
        let arguments = if arguments.is_string() || arguments.is_null() {
            self.size.text_bytes += arguments.text_len();
            self.digest.add(DigestTag::Text, arguments.escaped());
            self.share(arguments)
        } else {
            self.add_sorted(arguments)
        };
        self.parts.push(Part::Call { id: self.share(id), name: self.share(name), arguments });
    }

    /// Counts and digests a value as JSON with its keys sorted, and returns that text.
    pub(super) fn add_sorted(&mut self, value: JsonRef) -> Text {
        let mut sorted = String::with_capacity(value.span().len());
        value.write_sorted(&mut sorted);
        self.size.text_bytes += sorted.len();
        self.digest.add(DigestTag::Object, &sorted);
        Text::plain(sorted)
    }

    /// Makes one result of `result_lines`. `holder` is the block or item, which may say that it failed.
    pub(crate) fn finish_result(&mut self, id: JsonRef<'a>, holder: JsonRef) {
        let flagged = holder.get("is_error").is_true()
            || holder.get("status").is("failed")
            || !holder.get("error").is_null()
            || holder.get("content").type_name().ends_with("_error");
        self.hints.push(LinkHint::Result { id: id.escaped(), part: self.parts.len() });
        self.digest.add(if flagged { DigestTag::Failed } else { DigestTag::Result }, id.escaped());
        let text = match self.result_lines[..] {
            [] => Text::default(),
            [only] => self.share(only),
            _ => Text::escaped(
                self.result_lines.iter().map(|line| line.escaped()).collect::<Vec<_>>().join("\\n").into(),
            ),
        };
        for string in self.result_lines.drain(..) {
            self.size.text_bytes += string.text_len();
            self.digest.add(DigestTag::Text, string.escaped());
        }
        self.parts.push(Part::Result { text, flagged, call: None });
    }

    /// Counts and digests what has no part of its own.
    pub(crate) fn add_opaque(&mut self, value: JsonRef) {
        self.size.add_all(value);
        self.digest.add_value(value);
    }

    /// Counts in the cache marker of a message or block, if it has one.
    pub(crate) fn note_marker(&mut self, holder: JsonRef) {
        self.marked = with_marker(self.marked, holder);
    }

    /// A string as a text that shares the body's bytes.
    fn share(&self, string: JsonRef) -> Text {
        match string.escaped() {
            "" => Text::default(),
            text if string.has_escapes() => Text::escaped(self.source.slice_ref(text)),
            text => Text::plain(self.source.slice_ref(text)),
        }
    }
}

/// What the markers ask for, once that of `holder` is counted in. The longest life wins.
pub(crate) fn with_marker(marked: Option<Caching>, holder: JsonRef) -> Option<Caching> {
    match holder.get("cache_control") {
        marker if marker.is_null() => marked,
        marker if marker.get("ttl").is("1h") => Some(Caching::MarkedForAnHour),
        _ => marked.or(Some(Caching::Marked)),
    }
}
