//! Google's `generateContent`, on the Developer API and on Vertex.

mod answer;
mod fields;
mod follow_up;
mod request;

use http::StatusCode;
use serde_json::{Value, json};

use self::fields::{field, parts};
use super::answer::AnswerBuilder;
use super::background::BackgroundPrompt;
use super::content::{HeadBuilder, HistoryRules, ImageCost, MessageBuilder, Patch, Side, TextSlot};
use super::dialect::{Dialect, RequestSettings, Resemblance, RouteKind};
use super::endpoint::Endpoint;
use super::follow_up::{BodyExtension, FollowUp};
use super::json::{JsonKind, JsonRef};
use crate::domain::{Caching, Role};

const ENDPOINT: Endpoint = Endpoint {
    default_upstream: "gemini",
    path: "/v1beta/models/MODEL:generateContent",
    base_url_has_version: false,
    has_two_cap_fields: false,
    window_option: None,
    key_header: ("x-goog-api-key", ""),
    required_headers: &[],
    client_header: None,
    end_of_stream: None,
};

const HISTORY: HistoryRules = HistoryRules {
    key: "contents",
    prompt_keys: &["systemInstruction", "system_instruction"],
    may_be_string: false,
    text_block_start: r#"{"text":"#,
    // Google's SDKs keep each chunk of a streamed reply as an entry of its own.
    joins_assistant_entries: true,
    signs_thinking_blocks: false,
    system_follows_user: false,
    ignores_compacted: false,
    image_cost: |_| ImageCost::Flat(1120),
};

pub(super) struct GeminiDialect;

impl Dialect for GeminiDialect {
    fn endpoint(&self) -> &'static Endpoint {
        &ENDPOINT
    }

    fn route(&self, [_, folder, last]: [&str; 3]) -> Option<RouteKind> {
        match last.rsplit_once(':').filter(|_| matches!(folder, "models" | "tunedModels" | "endpoints"))? {
            (_, "generateContent" | "streamGenerateContent") => Some(RouteKind::Call),
            (_, "countTokens") => Some(RouteKind::Count),
            _ => None,
        }
    }

    fn error_body(&self, status: StatusCode, message: &str) -> Value {
        let name = match status.as_u16() {
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 => "NOT_FOUND",
            408 | 504 => "DEADLINE_EXCEEDED",
            ..500 => "INVALID_ARGUMENT",
            _ => "UNAVAILABLE",
        };
        json!({"error": {"code": status.as_u16(), "message": message, "status": name}})
    }

    fn background_body(&self, prompt: &BackgroundPrompt) -> Value {
        let mut config = json!({"maxOutputTokens": prompt.max_output_tokens});
        if let Some(schema) = prompt.schema {
            (config["responseMimeType"], config["responseJsonSchema"]) = ("application/json".into(), schema.clone());
        }
        json!({
            "systemInstruction": {"parts": [{"text": prompt.instructions}]},
            "contents": [follow_up::entry("user", prompt.input)],
            "generationConfig": config,
        })
    }

    fn takes_follow_up(&self, body: JsonRef) -> bool {
        follow_up::is_possible(body)
    }

    fn extend_body(&self, body: JsonRef, follow_up: &FollowUp) -> BodyExtension {
        follow_up::extension(body, follow_up)
    }

    fn resemblance(&self, body: JsonRef) -> Option<Resemblance> {
        (body.get(HISTORY.key).kind() == JsonKind::Array).then_some(Resemblance::Certain)
    }

    fn history_rules(&self) -> &'static HistoryRules {
        &HISTORY
    }

    fn read_settings<'a>(&self, body: JsonRef<'a>) -> RequestSettings<'a> {
        RequestSettings {
            reply_tokens: field(field(body, "generationConfig"), "maxOutputTokens").count().filter(|&cap| cap > 0),
            provider_holds_history: field(body, "cachedContent").is_id_or_object(),
            ..RequestSettings::read_common(body, Caching::Automatic)
        }
    }

    fn read_head(&self, body: JsonRef, head: &mut HeadBuilder) {
        head.add_tools(body.get("tools"));
        parts(field(body, "systemInstruction")).for_each(|part| head.add_text(part.get("text")));
    }

    fn read_entry<'a>(&self, entry: JsonRef<'a>, message: &mut MessageBuilder<'a>) -> Option<Role> {
        request::read_entry(entry, message)
    }

    fn text_slot<'a>(&self, entry: JsonRef<'a>, role: Role, side: Side) -> Option<TextSlot<'a>> {
        request::text_slot(entry, role, side)
    }

    fn result_slot<'a>(&self, entry: JsonRef<'a>, nth: usize) -> Option<TextSlot<'a>> {
        request::result_slot(entry, nth)
    }

    fn strip_thinking(&self, _entry: JsonRef) -> Option<Vec<Patch>> {
        // A thought signature does not cover the prompt before it, and a call that loses its own is refused.
        Some(Vec::new())
    }

    fn read_answer(&self, answer: &mut AnswerBuilder, body: JsonRef) {
        answer::read_whole(answer, body);
    }

    fn read_event(&self, answer: &mut AnswerBuilder, _name: &str, event: JsonRef) {
        answer::read_chunk(answer, event);
    }
}
