//! What OpenAI's two formats, Chat and Responses, have in common.

use http::StatusCode;
use serde_json::{Value, json};

use super::answer::AnswerBuilder;
use super::content::ImageCost;
use super::json::JsonRef;
use crate::domain::{Caching, Usage};

pub(super) const UPSTREAM: &str = "openai";
pub(super) const KEY_HEADER: (&str, &str) = ("authorization", "Bearer ");
/// OpenAI requires a name for the schema of a structured answer.
pub(super) const SCHEMA_NAME: &str = "answer";
/// xAI states a cost in ticks.
const TICKS_PER_DOLLAR: f64 = 1e10;
/// No call costs more US dollars than this, and a greater number could overflow a sum.
const MAX_STATED_COST: f64 = 1e5;

pub(super) fn error_body(status: StatusCode, message: &str) -> Value {
    let kind = match status.as_u16() {
        401 => "authentication_error",
        403 => "permission_error",
        404 => "not_found_error",
        429 => "rate_limit_error",
        ..500 => "invalid_request_error",
        _ => "server_error",
    };
    json!({"error": {"message": message, "type": kind, "param": null, "code": null}})
}

pub(super) fn image_cost(detail: &str) -> ImageCost {
    match detail {
        "low" => ImageCost::Flat(85),
        "original" => ImageCost::Patches { side: 32, max_tokens: 10_000 },
        _ => ImageCost::Patches { side: 32, max_tokens: 2500 },
    }
}

pub(super) fn unmarked_caching(body: JsonRef) -> Caching {
    if body.get("prompt_cache_options").get("ttl").is("12h") {
        Caching::AutomaticForHalfADay
    } else {
        Caching::Automatic
    }
}

/// Reads the usage and the price signals of an answer or a chunk, in either format.
pub(super) fn read_billing(answer: &mut AnswerBuilder, holder: JsonRef) {
    if answer.signals.model.is_empty() {
        answer.signals.note_model(&holder.get("model").decode());
    }
    answer.signals.note_tier(holder.get("service_tier").escaped());
    let usage = holder.get("usage").or(holder.get("x_groq").get("usage"));
    if !usage.is_null() {
        read_usage(answer, usage);
        read_stated_cost(answer, usage);
    }
}

/// The input includes what the cache served.
fn read_usage(answer: &mut AnswerBuilder, usage: JsonRef) {
    let count = |value: JsonRef| value.count().unwrap_or(0);
    let input = count(usage.get("prompt_tokens").or(usage.get("input_tokens")));
    // Gemini and xAI count thinking only in the total.
    let beyond_input = if input > 0 { count(usage.get("total_tokens")).saturating_sub(input) } else { 0 };
    let output = count(usage.get("completion_tokens").or(usage.get("output_tokens"))).max(beyond_input);
    if input > 0 || output > 0 {
        let details = usage.get("prompt_tokens_details").or(usage.get("input_tokens_details"));
        let cached = count(details.get("cached_tokens")).max(count(usage.get("prompt_cache_hit_tokens")));
        let cache_read = cached.min(input);
        let written = details.get("cache_write_tokens").or(usage.get("cache_creation_input_tokens"));
        answer.usage = Usage { input, cache_read, cache_write: count(written).min(input - cache_read), output };
        let lives = details.get("cache_write_tokens_details");
        answer.signals.long_writes = (!lives.is_null()).then(|| (0, count(lives.get("ttl_12h_tokens"))));
    }
}

/// Reads the cost that OpenRouter, Perplexity or xAI states. A gateway does so in any format.
pub(super) fn read_stated_cost(answer: &mut AnswerBuilder, usage: JsonRef) {
    let amount = |value: JsonRef| value.raw().parse::<f64>().ok().filter(|amount| *amount >= 0.0);
    let charged = amount(usage.get("cost").get("total_cost").or(usage.get("cost")));
    let stated = if usage.get("is_byok").is_true() {
        // With the caller's own key at the provider, the gateway charges only its fee.
        amount(usage.get("cost_details").get("upstream_inference_cost")).map(|cost| cost + charged.unwrap_or(0.0))
    } else {
        charged.or_else(|| Some(amount(usage.get("cost_in_usd_ticks"))? / TICKS_PER_DOLLAR))
    };
    answer.signals.stated_cost = stated.filter(|cost| *cost <= MAX_STATED_COST).or(answer.signals.stated_cost);
}
