//! Extends a Responses request with a follow-up.

use crate::wire::follow_up::{BodyExtension, FollowUp, allows_text, is_plain_text};
use crate::wire::json::JsonRef;

pub(super) fn is_possible(body: JsonRef) -> bool {
    let has_client_tools = |holder: JsonRef| holder.get("tools").items().all(is_run_by_client);
    let allows_more = |item: JsonRef| match item.type_name() {
        // It must stay last.
        "compaction_trigger" => false,
        "additional_tools" | "tool_search_output" => has_client_tools(item),
        _ => true,
    };
    allows_text(body.get("tool_choice"))
        && is_plain_text(body.get("text").get("format"))
        && has_client_tools(body)
        && body.get("input").items().all(allows_more)
        // A stored prompt can bring any tool or schema.
        && body.get("prompt").is_null()
}

fn is_run_by_client(tool: JsonRef) -> bool {
    match tool.type_name() {
        "function" | "custom" | "namespace" | "local_shell" | "apply_patch" | "computer" | "computer_use_preview" => {
            true
        }
        "shell" => matches!(tool.get("environment").type_name(), "" | "local"),
        "tool_search" => tool.get("execution").is("client"),
        _ => false,
    }
}

pub(super) fn extension(body: JsonRef, follow_up: &FollowUp) -> BodyExtension {
    let cap = follow_up.cap(body, body.get("max_output_tokens"));
    BodyExtension {
        entries: follow_up.entries(),
        set: vec![("max_output_tokens", cap), ("store", false.into())],
        removed: &["stream", "stream_options", "background"],
    }
}
