//! Reads an entry that has a role: any of Chat and Messages, and a Responses message.

use super::digest::Tag;
use super::draft::MessageBuilder;
use super::links::Tie;
use crate::domain::{Format, Role};
use crate::wire::json::Value;

impl<'a> MessageBuilder<'a> {
    /// None if the role is unknown.
    pub(super) fn message(&mut self, message: Value<'a>) -> Option<Role> {
        let content = message.get("content");
        self.note_marker(message);
        let role = match message.get("role").escaped() {
            "user" => Role::User,
            "assistant" => Role::Assistant,
            "system" | "developer" => Role::System,
            "tool" | "function" if self.format == Format::Chat => {
                // The older `function` role has no ids, and pairs by name.
                self.result(message.get("tool_call_id").or(message.get("name")), content, message);
                return Some(Role::Tool);
            }
            _ => return None,
        };
        self.pinned |= role == Role::System;
        self.content(content);
        if self.format == Format::Chat {
            self.chat_fields(message);
        }
        let holds_results = self.ties.iter().any(|tie| matches!(tie, Tie::ClientResult));
        Some(if role == Role::User && holds_results { Role::Tool } else { role })
    }

    fn chat_fields(&mut self, message: Value<'a>) {
        let speaker = message.get("name");
        if speaker.text_len() > 0 {
            self.digest.add(Tag::Name, speaker.escaped());
        }
        self.text(message.get("refusal"));
        if message.members().any(|(key, value)| is_claudes_thinking(key, value)) {
            self.thinking_tokens = self.thinking_tokens.max(1);
        }
        self.size.text += message.get("reasoning_content").or(message.get("reasoning")).text_len();
        for call in message.get("tool_calls").items() {
            self.note_marker(call);
            let tool = call.get("function").or(call.get("custom"));
            if tool.is_null() {
                self.opaque(call);
            } else {
                self.call(call.get("id"), tool.get("name"), tool.get("arguments").or(tool.get("input")));
            }
        }
        let older = message.get("function_call");
        if !older.is_null() {
            self.call(older.get("name"), older.get("name"), older.get("arguments"));
        }
    }
}

/// Whether a field of a Chat message is Claude's signed thinking, as gateways carry it. Other models' signatures
/// stand in the same field, and must stay.
pub(super) fn is_claudes_thinking(key: Value, value: Value) -> bool {
    let by_claude = |detail: Value| detail.get("format").escaped().starts_with("anthropic");
    (key.is("thinking_blocks") && value.items().next().is_some())
        || (key.is("reasoning_details") && value.items().any(by_claude))
}
