//! Extends a Messages request with a follow-up.

use crate::wire::follow_up::{BodyExtension, FollowUp, allows_text, is_plain_text};
use crate::wire::json::JsonRef;

/// How the dated types start of the tools that Anthropic defines and the client runs.
const CLIENT_TOOLS: [&str; 5] = ["custom", "bash_", "text_editor_", "computer_", "memory_"];

pub(super) fn is_possible(body: JsonRef) -> bool {
    let is_the_clients = |name: &str| name.is_empty() || CLIENT_TOOLS.iter().any(|start| name.starts_with(start));
    allows_text(body.get("tool_choice"))
        && is_plain_text(body.get("output_config").get("format").or(body.get("output_format")))
        && body.get("tools").items().all(|tool| is_the_clients(tool.type_name()))
        && body.get("mcp_servers").items().next().is_none()
        && !body.has_any(&["container", "compaction"])
}

pub(super) fn extension(body: JsonRef, follow_up: &FollowUp) -> BodyExtension {
    BodyExtension {
        entries: follow_up.entries(),
        set: vec![("max_tokens", follow_up.cap(body, body.get("max_tokens")))],
        removed: &["stream", "stop_sequences"],
    }
}
