//! Reads and edits the messages of a Chat request.

use crate::domain::Role;
use crate::wire::content::{DigestTag, MessageBuilder, Patch, is_instruction, remove_members};
use crate::wire::json::JsonRef;

pub(super) fn read_entry<'a>(entry: JsonRef<'a>, message: &mut MessageBuilder<'a>) -> Option<Role> {
    if is_tool_message(entry) {
        message.note_marker(entry);
        // The older `function` role has no ids, and pairs by name.
        message.add_result(entry.get("tool_call_id").or(entry.get("name")), entry.get("content"), entry);
        return Some(Role::Tool);
    }
    let role = message.read_role_and_content(entry)?;
    let speaker = entry.get("name");
    if speaker.text_len() > 0 {
        message.digest.add(DigestTag::Name, speaker.escaped());
    }
    message.add_text(entry.get("refusal"));
    if entry.members().any(|(key, value)| is_claudes_thinking(key, value)) {
        message.thinking_tokens = message.thinking_tokens.max(1);
    }
    message.size.text_bytes += entry.get("reasoning_content").or(entry.get("reasoning")).text_len();
    read_calls(entry, message);
    Some(role)
}

fn read_calls<'a>(entry: JsonRef<'a>, message: &mut MessageBuilder<'a>) {
    for call in entry.get("tool_calls").items() {
        message.note_marker(call);
        let tool = call.get("function").or(call.get("custom"));
        if tool.is_null() {
            message.add_opaque(call);
        } else {
            message.add_call(call.get("id"), tool.get("name"), tool.get("arguments").or(tool.get("input")));
        }
    }
    let legacy_call = entry.get("function_call");
    if !legacy_call.is_null() {
        message.add_call(legacy_call.get("name"), legacy_call.get("name"), legacy_call.get("arguments"));
    }
}

pub(super) fn is_tool_message(entry: JsonRef) -> bool {
    matches!(entry.get("role").escaped(), "tool" | "function")
}

pub(super) fn strip_thinking(entry: JsonRef) -> Option<Vec<Patch>> {
    remove_members(
        entry.members().map(|(key, value)| (key.span().start..value.span().end, is_claudes_thinking(key, value))),
    )
}

/// Whether a field of a Chat message is Claude's signed thinking, as gateways carry it. Other models' signatures
/// stand in the same field, and must stay.
fn is_claudes_thinking(key: JsonRef, value: JsonRef) -> bool {
    let by_claude = |detail: JsonRef| detail.get("format").escaped().starts_with("anthropic");
    (key.is("thinking_blocks") && value.items().next().is_some())
        || (key.is("reasoning_details") && value.items().any(by_claude))
}

/// Whether a body has something that only Chat allows.
pub(super) fn has_chat_fields(body: JsonRef) -> bool {
    let messages = body.get("messages");
    messages.items().next().is_some_and(is_instruction)
        || messages.items().any(|entry| is_tool_message(entry) || !entry.get("tool_calls").is_null())
        || body.get("tools").items().any(|tool| !tool.get("function").is_null())
}
