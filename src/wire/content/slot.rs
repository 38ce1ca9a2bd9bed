//! Finds where in a message text can be added, and adds it.
//!
//! It goes inside text that is already there. That reads the same whether the client sends a string or a block,
//! which some switch between from call to call, and a cache marker on the block covers it.

use std::borrow::Cow;

use super::blocks::is_text;
use super::patch::Patch;
use super::rules::HistoryRules;
use crate::domain::Role;
use crate::wire::json::{JsonKind, JsonRef};

/// A blank line, as it stands in a JSON string.
const BLANK_LINE: &str = "\\n\\n";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Side {
    Start,
    End,
}

/// A value that can take more text.
#[derive(Clone, Copy)]
pub(crate) enum TextSlot<'a> {
    String(JsonRef<'a>),
    /// A list that is given a new text block.
    Blocks(JsonRef<'a>),
    /// A tool's result that is an object, which is given a new member.
    Object(JsonRef<'a>),
}

impl<'a> TextSlot<'a> {
    /// The slot in a message whose `content` holds the user's words or `tool_result` blocks.
    pub(crate) fn in_message(message: JsonRef<'a>, role: Role, side: Side) -> Option<Self> {
        match role {
            Role::Assistant | Role::System => None,
            Role::User if side == Side::Start => Self::at_start(message.get("content")),
            Role::User => Self::at_end(message.get("content")),
            Role::Tool => Self::after_results(message.get("content")),
        }
    }

    /// The slot at the end of a string or of a list of blocks.
    pub(crate) fn at_end(content: JsonRef<'a>) -> Option<Self> {
        match content.kind() {
            JsonKind::String => Some(Self::String(content)),
            JsonKind::Array => {
                let last = texts(content).max_by_key(|text| text.text_len() > 0);
                Some(last.map_or(Self::Blocks(content), Self::String))
            }
            _ => None,
        }
    }

    fn at_start(content: JsonRef<'a>) -> Option<Self> {
        texts(content).find(|text| text.text_len() > 0).map(Self::String).or_else(|| Self::at_end(content))
    }

    fn after_results(blocks: JsonRef<'a>) -> Option<Self> {
        let has_text = |block: JsonRef| is_text(block.type_name()) && block.get("text").text_len() > 0;
        let last = blocks.items().filter(|&block| block.type_name() == "tool_result" || has_text(block)).last()?;
        if has_text(last) {
            return Some(Self::String(last.get("text")));
        }
        Self::in_result(last)
    }

    /// The slot in the `nth` of a message's `tool_result` blocks.
    pub(crate) fn in_nth_result(message: JsonRef<'a>, nth: usize) -> Option<Self> {
        Self::in_result(message.get("content").items().filter(|block| block.type_name() == "tool_result").nth(nth)?)
    }

    fn in_result(block: JsonRef<'a>) -> Option<Self> {
        let content = block.get("content");
        // The provider refuses a result that mixes these with text.
        let exclusive = content.items().any(|block| matches!(block.type_name(), "tool_reference" | "search_result"));
        if exclusive { None } else { Self::at_end(content) }
    }

    /// Where its value starts in the body.
    pub(crate) fn position(self) -> usize {
        let (Self::String(value) | Self::Blocks(value) | Self::Object(value)) = self;
        value.span().start
    }

    pub(crate) fn is_empty(self) -> bool {
        match self {
            Self::String(string) => string.text_len() == 0,
            Self::Blocks(list) => list.items().next().is_none(),
            Self::Object(object) => object.members().next().is_none(),
        }
    }

    /// The patch that adds `escaped` at one side. None if it is empty.
    pub(crate) fn insert(self, rules: &HistoryRules, side: Side, escaped: &str) -> Option<Patch> {
        if escaped.is_empty() {
            return None;
        }
        let (span, added, separator) = match self {
            Self::String(string) => (string.span(), Cow::Borrowed(escaped), BLANK_LINE),
            Self::Blocks(list) => (list.span(), format!(r#"{}"{escaped}"}}"#, rules.text_block_start).into(), ","),
            Self::Object(object) => (object.span(), format!(r#""tersa":"{escaped}""#).into(), ","),
        };
        let separator = if self.is_empty() { "" } else { separator };
        Some(match side {
            Side::Start => Patch::insert(span.start + 1, [&added, separator].concat()),
            Side::End => Patch::insert(span.end - 1, [separator, &added].concat()),
        })
    }
}

/// Appends escaped text to escaped text, with a blank line between them.
pub(crate) fn append_paragraph(text: &mut String, more: &str) {
    if !text.is_empty() && !more.is_empty() {
        text.push_str(BLANK_LINE);
    }
    text.push_str(more);
}

fn texts(blocks: JsonRef<'_>) -> impl Iterator<Item = JsonRef<'_>> {
    blocks
        .items()
        .filter(|block| is_text(block.type_name()))
        .map(|block| block.get("text"))
        .filter(|text| text.is_string())
}
