//! Extends a Gemini request with a follow-up.

use serde_json::{Value, json};

use super::fields::{field, is_named, listed};
use crate::wire::follow_up::{BodyExtension, FollowUp, THINKING_TOKENS, with_cap};
use crate::wire::json::JsonRef;

const REMOVED_FROM_CONFIG: [&str; 5] =
    ["stopSequences", "stop_sequences", "candidateCount", "candidate_count", "max_output_tokens"];

pub(super) fn is_possible(body: JsonRef) -> bool {
    let config = field(body, "generationConfig");
    let mode = field(field(body, "toolConfig"), "functionCallingConfig").get("mode");
    let mut tools = listed(body.get("tools")).flat_map(JsonRef::members);
    !mode.escaped().eq_ignore_ascii_case("any")
        && tools.all(|(kind, tool)| tool.is_null() || is_named(kind, "functionDeclarations"))
        && matches!(field(config, "responseMimeType").escaped(), "" | "text/plain")
        && field(config, "responseModalities").items().all(|kind| kind.escaped().eq_ignore_ascii_case("text"))
        && ["responseSchema", "responseJsonSchema", "responseFormat"].iter().all(|name| field(config, name).is_null())
}

pub(super) fn extension(body: JsonRef, follow_up: &FollowUp) -> BodyExtension {
    let config = field(body, "generationConfig");
    // These models think unless a budget of zero says not to, and a budget of -1 leaves it to them.
    let budget = field(field(config, "thinkingConfig"), "thinkingBudget");
    let thinking = budget.count().filter(|_| !budget.raw().starts_with('-')).unwrap_or(THINKING_TOKENS);
    let cap = ("maxOutputTokens", follow_up.max_output_tokens.saturating_add(thinking).into());
    BodyExtension {
        entries: [entry("model", &follow_up.answer_text()), entry("user", follow_up.instruction)],
        set: vec![("generationConfig", with_cap(config, &REMOVED_FROM_CONFIG, cap))],
        removed: &["generation_config"],
    }
}

pub(super) fn entry(role: &str, text: &str) -> Value {
    json!({"role": role, "parts": [{"text": text}]})
}
