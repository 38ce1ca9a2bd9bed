//! Anthropic's Messages. Its content blocks are read in `content`, since gateways carry them in the other formats too.

mod answer;
mod follow_up;

use http::StatusCode;
use serde_json::{Value, json};

use super::answer::AnswerBuilder;
use super::background::BackgroundPrompt;
use super::content::{
    HeadBuilder, HistoryRules, ImageCost, MessageBuilder, Patch, Side, TextSlot, is_thinking, remove_members,
};
use super::dialect::{Dialect, RequestSettings, Resemblance, RouteKind};
use super::endpoint::Endpoint;
use super::follow_up::{BodyExtension, FollowUp};
use super::json::{JsonKind, JsonRef};
use super::model_path::is_arn;
use crate::domain::{Caching, Role};

const VERSION_HEADER: &str = "anthropic-version";

const ENDPOINT: Endpoint = Endpoint {
    default_upstream: "anthropic",
    path: "/v1/messages",
    base_url_has_version: false,
    has_two_cap_fields: false,
    window_option: None,
    key_header: ("x-api-key", ""),
    required_headers: &[(VERSION_HEADER, "2023-06-01")],
    client_header: Some(VERSION_HEADER),
    end_of_stream: None,
};

const HISTORY: HistoryRules = HistoryRules {
    key: "messages",
    prompt_keys: &["system", "instructions"],
    may_be_string: false,
    text_block_start: r#"{"type":"text","text":"#,
    joins_assistant_entries: true,
    signs_thinking_blocks: true,
    system_follows_user: true,
    ignores_compacted: true,
    image_cost: |_| ImageCost::Patches { side: 28, max_tokens: 4784 },
};

pub(super) struct MessagesDialect;

impl Dialect for MessagesDialect {
    fn endpoint(&self) -> &'static Endpoint {
        &ENDPOINT
    }

    fn route(&self, segments: [&str; 3]) -> Option<RouteKind> {
        match segments {
            // OpenAI's Assistants API, which adds one message to a thread that it holds.
            ["threads", _, "messages"] => None,
            [.., "messages"] => Some(RouteKind::Call),
            [_, "messages", "count_tokens"] => Some(RouteKind::Count),
            // Vertex, and then Bedrock. There the path names the model, and it may be another maker's.
            ["anthropic", "models", "count-tokens:rawPredict"] => Some(RouteKind::Count),
            ["anthropic", "models", last] => {
                (last.ends_with(":rawPredict") || last.ends_with(":streamRawPredict")).then_some(RouteKind::Call)
            }
            ["model", id, "invoke" | "invoke-with-response-stream"] => may_be_claude(id).then_some(RouteKind::Call),
            _ => None,
        }
    }

    fn error_body(&self, status: StatusCode, message: &str) -> Value {
        let kind = match status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            413 => "request_too_large",
            429 => "rate_limit_error",
            ..500 => "invalid_request_error",
            503 | 529 => "overloaded_error",
            504 => "timeout_error",
            _ => "api_error",
        };
        json!({"type": "error", "error": {"type": kind, "message": message}})
    }

    fn background_body(&self, prompt: &BackgroundPrompt) -> Value {
        let mut body = json!({
            "model": prompt.model,
            "system": prompt.instructions,
            "messages": [{"role": "user", "content": prompt.input}],
            "max_tokens": prompt.max_output_tokens,
        });
        if let Some(schema) = prompt.schema {
            body["output_config"] = json!({"format": {"type": "json_schema", "schema": schema}});
        }
        body
    }

    fn takes_follow_up(&self, body: JsonRef) -> bool {
        follow_up::is_possible(body)
    }

    fn extend_body(&self, body: JsonRef, follow_up: &FollowUp) -> BodyExtension {
        follow_up::extension(body, follow_up)
    }

    fn resemblance(&self, body: JsonRef) -> Option<Resemblance> {
        // A plain chat is valid as Chat too, so it goes by its model.
        let asks_claude = body.get("model").escaped().starts_with("claude") && !body.get("max_tokens").is_null();
        let has_history = body.get(HISTORY.key).kind() == JsonKind::Array;
        (has_history && (asks_claude || has_anthropic_fields(body))).then_some(Resemblance::Likely)
    }

    fn history_rules(&self) -> &'static HistoryRules {
        &HISTORY
    }

    fn read_settings<'a>(&self, body: JsonRef<'a>) -> RequestSettings<'a> {
        RequestSettings {
            provider_holds_history: body.get("thread").is_id_or_object(),
            asks_for_compaction: body.get("compaction").is_id_or_object(),
            ..RequestSettings::read_common(body, Caching::Unmarked)
        }
    }

    fn read_head(&self, body: JsonRef, head: &mut HeadBuilder) {
        head.add_common_fields(body);
    }

    fn read_entry<'a>(&self, entry: JsonRef<'a>, message: &mut MessageBuilder<'a>) -> Option<Role> {
        message.read_role_and_content(entry)
    }

    fn text_slot<'a>(&self, entry: JsonRef<'a>, role: Role, side: Side) -> Option<TextSlot<'a>> {
        TextSlot::in_message(entry, role, side)
    }

    fn result_slot<'a>(&self, entry: JsonRef<'a>, nth: usize) -> Option<TextSlot<'a>> {
        TextSlot::in_nth_result(entry, nth)
    }

    fn strip_thinking(&self, entry: JsonRef) -> Option<Vec<Patch>> {
        remove_members(entry.get("content").items().map(|block| (block.span(), is_thinking(block.type_name()))))
    }

    fn read_answer(&self, answer: &mut AnswerBuilder, body: JsonRef) {
        answer::read_whole(answer, body);
    }

    fn read_event(&self, answer: &mut AnswerBuilder, name: &str, event: JsonRef) {
        answer::read_event(answer, name, event);
    }
}

/// Whether one of Bedrock's model ids is Claude's, or an ARN that does not tell.
fn may_be_claude(id: &str) -> bool {
    id.contains("anthropic") || id.contains("claude") || (is_arn(id) && !id.contains('.'))
}

fn has_anthropic_fields(body: JsonRef) -> bool {
    let mut blocks = HISTORY.entries(body).flat_map(|message| message.get("content").items());
    !body.get("system").or(body.get("anthropic_version")).is_null()
        || body.get("tools").items().any(|tool| !tool.get("input_schema").is_null())
        || blocks.any(|block| {
            let name = block.type_name();
            is_thinking(name) || name.ends_with("tool_use") || matches!(name, "tool_result" | "image" | "document")
        })
}
