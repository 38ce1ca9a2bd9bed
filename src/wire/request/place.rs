//! Finds where in a message text can be added.
//!
//! It goes inside text that is already there. That reads the same whether the client sends a string or a block,
//! which some switch between from call to call, and a cache marker on the block covers it.

use super::blocks::is_text;
use crate::domain::{Format, Role};
use crate::wire::json::{Kind, Value};

#[derive(Clone, Copy)]
pub(super) enum Place<'a> {
    String(Value<'a>),
    /// A new text block in this list.
    Blocks(Value<'a>),
}

/// The start of a user's message.
pub(super) fn for_start(entry: Value<'_>) -> Option<Place<'_>> {
    let content = user_content(entry);
    match texts(content).find(|text| text.text_len() > 0) {
        Some(text) => Some(Place::String(text)),
        None => end_of(content),
    }
}

/// The end of a user's message or of a tool's result.
pub(super) fn for_end(format: Format, role: Role, entry: Value<'_>) -> Option<Place<'_>> {
    match (role, format) {
        (Role::Assistant | Role::System, _) => None,
        (Role::User, _) => end_of(user_content(entry)),
        (Role::Tool, _) if entry.get("role").is("user") => after_results(entry.get("content")),
        (Role::Tool, Format::Responses) => match entry.type_name() {
            // The output of a built-in tool has a fixed shape.
            "function_call_output" | "custom_tool_call_output" => end_of(entry.get("output")),
            _ => None,
        },
        (Role::Tool, _) => end_of(entry.get("content")),
    }
}

fn user_content(entry: Value<'_>) -> Value<'_> {
    if entry.is_string() { entry } else { entry.get("content") }
}

fn after_results(blocks: Value<'_>) -> Option<Place<'_>> {
    let is_spoken = |block: Value| is_text(block.type_name()) && block.get("text").text_len() > 0;
    let last = blocks.items().filter(|&block| block.type_name() == "tool_result" || is_spoken(block)).last()?;
    if is_spoken(last) {
        return Some(Place::String(last.get("text")));
    }
    let content = last.get("content");
    // The provider refuses a result that mixes these with text.
    let exclusive = content.items().any(|block| matches!(block.type_name(), "tool_reference" | "search_result"));
    end_of(content).filter(|_| !exclusive)
}

fn end_of(content: Value<'_>) -> Option<Place<'_>> {
    match content.kind() {
        Kind::String => Some(Place::String(content)),
        Kind::Array => {
            let last = texts(content).max_by_key(|text| text.text_len() > 0);
            Some(last.map_or(Place::Blocks(content), Place::String))
        }
        _ => None,
    }
}

fn texts(blocks: Value<'_>) -> impl Iterator<Item = Value<'_>> {
    blocks
        .items()
        .filter(|block| is_text(block.type_name()))
        .map(|block| block.get("text"))
        .filter(|text| text.is_string())
}
