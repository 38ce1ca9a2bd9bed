//! Extends a Chat request with a follow-up.

use crate::wire::background::CapField;
use crate::wire::follow_up::{BodyExtension, FollowUp, allows_text, is_plain_text};
use crate::wire::json::JsonRef;

/// Searches and servers that OpenAI, OpenRouter, xAI and gateways run themselves.
const PROVIDER_TOOLS: [&str; 4] = ["web_search_options", "plugins", "search_parameters", "mcp_servers"];
/// Ways to fix the answer's form besides `response_format`: speech, and the grammars of vLLM and llama.cpp.
const OWN_FORMS: [&str; 8] = [
    "audio",
    "structured_outputs",
    "guided_json",
    "guided_choice",
    "guided_regex",
    "guided_grammar",
    "grammar",
    "json_schema",
];
/// The first goes only along with `store`, without which OpenAI refuses it.
const REMOVED: [&str; 9] =
    ["metadata", "store", "stream", "stream_options", "stop", "n", "prediction", "max_tokens", "max_completion_tokens"];

pub(super) fn is_possible(body: JsonRef) -> bool {
    allows_text(body.get("tool_choice"))
        && allows_text(body.get("function_call"))
        && is_plain_text(body.get("response_format"))
        && body.get("tools").items().all(|tool| matches!(tool.type_name(), "" | "function" | "custom"))
        && !body.has_any(&PROVIDER_TOOLS)
        && !body.has_any(&OWN_FORMS)
}

pub(super) fn extension(body: JsonRef, follow_up: &FollowUp) -> BodyExtension {
    let mut entries = follow_up.entries();
    if body.get("messages").items().any(|message| !message.get("reasoning_content").is_null()) {
        // DeepSeek and its like refuse an assistant's message without the field.
        entries[0]["reasoning_content"] = " ".into();
    }
    let names = [CapField::MaxCompletionTokens, CapField::MaxTokens].map(CapField::name);
    let name = names.into_iter().find(|name| !body.get(name).is_null()).unwrap_or(follow_up.cap_field.name());
    BodyExtension {
        entries,
        set: vec![(name, follow_up.cap(body, body.get(name)))],
        removed: if body.get("store").is_true() { &REMOVED } else { &REMOVED[1..] },
    }
}
