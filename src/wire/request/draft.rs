//! A message while it is being read: its parts, size and digest so far.

use std::mem::take;

use bytestring::ByteString;
use smallvec::SmallVec;

use super::digest::{Digest, Tag};
use super::links::Tie;
use super::media::Size;
use crate::domain::{Caching, Format, Message, Part, Role, Text};
use crate::text::estimate_tokens;
use crate::wire::json::Value;

/// The role and the delimiters around each message.
const FRAMING_TOKENS: u32 = 4;

pub(super) struct MessageBuilder<'a> {
    pub(super) format: Format,
    source: &'a ByteString,
    pub(super) parts: SmallVec<[Part; 1]>,
    pub(super) size: Size,
    pub(super) thinking_tokens: u32,
    pub(super) digest: Digest,
    pub(super) pinned: bool,
    pub(super) ties: Vec<Tie<'a>>,
    /// What the cache markers of all messages so far ask for.
    pub(super) marked: Option<Caching>,
    /// The strings of the result that is being read.
    pub(super) strings: Vec<Value<'a>>,
}

impl<'a> MessageBuilder<'a> {
    pub(super) fn new(format: Format, source: &'a ByteString) -> Self {
        Self {
            format,
            source,
            parts: SmallVec::new(),
            size: Size::default(),
            thinking_tokens: 0,
            digest: Digest::default(),
            pinned: false,
            ties: Vec::new(),
            marked: None,
            strings: Vec::new(),
        }
    }

    /// Hands over the message and starts the next. The flags that depend on its neighbours are not set yet.
    pub(super) fn finish(&mut self, role: Role) -> Message {
        self.digest.mix(Tag::Role, role as u128);
        let thinking_tokens = take(&mut self.thinking_tokens);
        Message {
            role,
            parts: take(&mut self.parts),
            tokens: take(&mut self.size).tokens().saturating_add(thinking_tokens).saturating_add(FRAMING_TOKENS),
            thinking_tokens,
            digest: take(&mut self.digest).0,
            joined: false,
            pinned: take(&mut self.pinned),
            takes_text: false,
        }
    }

    pub(super) fn text(&mut self, string: Value) {
        if string.text_len() > 0 {
            self.size.text += string.text_len();
            self.digest.add(Tag::Text, string.escaped());
            self.parts.push(Part::Text(self.share(string)));
        }
    }

    pub(super) fn thinking(&mut self, string: Value) {
        let tokens = estimate_tokens(string.text_len()).max(1);
        self.thinking_tokens = self.thinking_tokens.saturating_add(tokens);
    }

    pub(super) fn call(&mut self, id: Value<'a>, name: Value, arguments: Value) {
        self.ties.push(Tie::Calls(id.escaped()));
        self.digest.add(Tag::Call, id.escaped());
        self.digest.add(Tag::Name, name.escaped());
        self.size.text += name.text_len();
        let arguments = if arguments.is_string() || arguments.is_null() {
            self.size.text += arguments.text_len();
            self.digest.add(Tag::Text, arguments.escaped());
            self.share(arguments)
        } else {
            let mut sorted = String::with_capacity(arguments.span().len());
            arguments.write_sorted(&mut sorted);
            self.size.text += sorted.len();
            self.digest.add(Tag::Object, &sorted);
            Text::plain(sorted)
        };
        self.parts.push(Part::Call { id: self.share(id), name: self.share(name), arguments });
    }

    /// Makes one result of `strings`, a line each. `holder` is the block or item, which may say that it failed.
    pub(super) fn close_result(&mut self, id: Value<'a>, holder: Value) {
        let flagged = holder.get("is_error").is_true()
            || holder.get("status").is("failed")
            || !holder.get("error").is_null()
            || holder.get("content").type_name().ends_with("_error");
        self.ties.push(Tie::Answers(id.escaped()));
        self.digest.add(if flagged { Tag::Failed } else { Tag::Result }, id.escaped());
        let text = match self.strings[..] {
            [] => Text::default(),
            [only] => self.share(only),
            _ => Text::escaped(self.strings.iter().map(|line| line.escaped()).collect::<Vec<_>>().join("\\n").into()),
        };
        for string in self.strings.drain(..) {
            self.size.text += string.text_len();
            self.digest.add(Tag::Text, string.escaped());
        }
        self.parts.push(Part::Result { id: self.share(id), text, flagged });
    }

    /// Counts and digests what has no part of its own.
    pub(super) fn opaque(&mut self, value: Value) {
        self.size.add_all(self.format, value);
        self.digest.add_value(value);
    }

    pub(super) fn note_marker(&mut self, holder: Value) {
        self.marked = with_marker(self.marked, holder);
    }

    fn share(&self, string: Value) -> Text {
        match string.escaped() {
            "" => Text::default(),
            text if string.has_escapes() => Text::escaped(self.source.slice_ref(text)),
            text => Text::plain(self.source.slice_ref(text)),
        }
    }
}

/// What the markers ask for, once that of `holder` is counted in. The longest life wins.
pub(super) fn with_marker(marked: Option<Caching>, holder: Value) -> Option<Caching> {
    match holder.get("cache_control") {
        marker if marker.is_null() => marked,
        marker if marker.get("ttl").is("1h") => Some(Caching::MarkedForAnHour),
        _ => marked.or(Some(Caching::Marked)),
    }
}
