//! Reads the messages of an Ollama request.

use crate::domain::Role;
use crate::wire::content::MessageBuilder;
use crate::wire::json::{JsonKind, JsonRef};

pub(super) fn read_entry<'a>(entry: JsonRef<'a>, message: &mut MessageBuilder<'a>) -> Option<Role> {
    let role = if entry.get("role").is("tool") {
        let name = entry.get("tool_name").or(entry.get("name"));
        message.add_named_result(entry.get("tool_call_id"), name, entry.get("content"), entry);
        Role::Tool
    } else {
        message.read_role_and_content(entry)?
    };
    message.size.text_bytes += entry.get("thinking").text_len();
    entry.get("images").items().for_each(|image| message.add_blob("image", image));
    for call in entry.get("tool_calls").items() {
        let tool = call.get("function");
        message.add_named_call(call.get("id"), tool.get("name"), tool.get("arguments"));
    }
    Some(role)
}

/// Whether a body has messages, and something that sets it apart from Chat.
pub(super) fn has_ollama_fields(body: JsonRef) -> bool {
    let is_ollamas = |entry: JsonRef| {
        let mut arguments = entry.get("tool_calls").items().map(|call| call.get("function").get("arguments"));
        entry.get("images").items().any(JsonRef::is_string) || arguments.any(|given| given.kind() == JsonKind::Object)
    };
    let messages = body.get("messages");
    messages.kind() == JsonKind::Array
        && (body.has_any(&["options", "keep_alive", "think", "format"]) || messages.items().any(is_ollamas))
}
