//! Tells the format of a recorded request, which has no path to go by.

use super::blocks::is_thinking;
use super::head::is_instruction;
use crate::domain::Format;
use crate::wire::json::{Kind, Tape, Value};

/// None if the body has no history. A plain chat is valid as both Chat and Messages, and goes by its model.
pub fn guess_format(body: &[u8]) -> Option<Format> {
    let mut tape = Tape::default();
    let root = tape.scan(str::from_utf8(body).ok()?).ok()?;
    if root.get("messages").kind() != Kind::Array {
        return matches!(root.get("input").kind(), Kind::Array | Kind::String).then_some(Format::Responses);
    }
    let claude = root.get("model").escaped().starts_with("claude") && !root.get("max_tokens").is_null();
    Some(if !shows_chat(root) && (claude || shows_messages(root)) { Format::Messages } else { Format::Chat })
}

fn shows_chat(root: Value) -> bool {
    let messages = root.get("messages");
    let uses_tools = |message: Value| {
        matches!(message.get("role").escaped(), "tool" | "function") || !message.get("tool_calls").is_null()
    };
    messages.items().next().is_some_and(is_instruction)
        || messages.items().any(uses_tools)
        || root.get("tools").items().any(|tool| !tool.get("function").is_null())
}

fn shows_messages(root: Value) -> bool {
    let mut blocks = root.get("messages").items().flat_map(|message| message.get("content").items());
    !root.get("system").or(root.get("anthropic_version")).is_null()
        || root.get("tools").items().any(|tool| !tool.get("input_schema").is_null())
        || blocks.any(|block| {
            let name = block.type_name();
            is_thinking(name) || name.ends_with("tool_use") || matches!(name, "tool_result" | "image" | "document")
        })
}
