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

/// Reads usage in the shape of either format. The input includes what the cache served.
pub(super) fn read_usage(answer: &mut AnswerBuilder, usage: JsonRef) {
    let count = |value: JsonRef| value.count().unwrap_or(0);
    let input = count(usage.get("prompt_tokens").or(usage.get("input_tokens")));
    let output = count(usage.get("completion_tokens").or(usage.get("output_tokens")));
    if input > 0 || output > 0 {
        let details = usage.get("prompt_tokens_details").or(usage.get("input_tokens_details"));
        let cached = count(details.get("cached_tokens")).max(count(usage.get("prompt_cache_hit_tokens")));
        let cache_read = cached.min(input);
        let written = details.get("cache_write_tokens").or(usage.get("cache_creation_input_tokens"));
        answer.usage = Usage { input, cache_read, cache_write: count(written).min(input - cache_read), output };
    }
}
