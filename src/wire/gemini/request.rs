//! Reads and edits the entries of a Gemini request. A part has no type: its key tells what it is.

use super::fields::{field, is_named, parts};
use crate::domain::Role;
use crate::wire::content::{MessageBuilder, Side, TextSlot};
use crate::wire::json::{JsonKind, JsonRef};

pub(super) fn read_entry<'a>(entry: JsonRef<'a>, message: &mut MessageBuilder<'a>) -> Option<Role> {
    let role = match entry.get("role").escaped() {
        "model" | "assistant" => Role::Assistant,
        "" | "user" | "function" | "tool" if results(entry).next().is_some() => Role::Tool,
        "" | "user" => Role::User,
        _ => return None,
    };
    parts(entry).for_each(|part| read_part(part, message));
    Some(role)
}

fn read_part<'a>(part: JsonRef<'a>, message: &mut MessageBuilder<'a>) {
    if part.get("thought").is_true() && part.get("text").is_string() {
        // Clients send a thought back or leave it out, so it stays out of the digest.
        return message.size.add_all(part.get("text"));
    }
    for (key, value) in part.members().filter(|(_, value)| !value.is_null()) {
        let is = |name| is_named(key, name);
        if is("text") {
            message.add_text(value);
        } else if is("functionCall") {
            message.add_named_call(value.get("id"), value.get("name"), value.get("args"));
        } else if is("functionResponse") {
            let response = value.get("response");
            let result = lone_string(response).unwrap_or(response);
            message.add_named_result(value.get("id"), value.get("name"), result, response);
            parts(value).for_each(|media| read_part(media, message));
        } else if is("inlineData") || is("fileData") {
            message.add_blob(field(value, "mimeType").escaped(), value.get("data").or(field(value, "fileUri")));
        } else if !is("thought") && !is("thoughtSignature") {
            message.add_opaque(value);
        }
    }
}

/// Text goes inside a result and not beside it, since an entry of results must hold just as many parts as were calls.
pub(super) fn text_slot(entry: JsonRef<'_>, role: Role, side: Side) -> Option<TextSlot<'_>> {
    let mut texts = parts(entry).map(|part| part.get("text")).filter(|text| text.text_len() > 0);
    let text = if side == Side::Start { texts.next() } else { texts.last() }.map(TextSlot::String);
    let list = entry.get("parts");
    match role {
        Role::User => text.or((list.kind() == JsonKind::Array).then_some(TextSlot::Blocks(list))),
        Role::Tool => text.or_else(|| slot_in(results(entry).last()?)),
        Role::Assistant | Role::System => None,
    }
}

pub(super) fn result_slot(entry: JsonRef<'_>, nth: usize) -> Option<TextSlot<'_>> {
    slot_in(results(entry).nth(nth)?)
}

fn results(entry: JsonRef<'_>) -> impl Iterator<Item = JsonRef<'_>> {
    parts(entry).map(|part| field(part, "functionResponse")).filter(|result| !result.is_null())
}

fn slot_in(result: JsonRef<'_>) -> Option<TextSlot<'_>> {
    let response = result.get("response");
    let object = (response.kind() == JsonKind::Object).then_some(TextSlot::Object(response));
    lone_string(response).map(TextSlot::String).or(object)
}

/// A result has to be an object, so plain text comes as its only member, such as `output`.
fn lone_string(response: JsonRef<'_>) -> Option<JsonRef<'_>> {
    let mut members = response.members();
    let (key, value) = members.next().filter(|_| members.next().is_none())?;
    let is_wrapper = matches!(key.escaped(), "output" | "result" | "content" | "response" | "text" | "error");
    (is_wrapper && value.is_string()).then_some(value)
}
