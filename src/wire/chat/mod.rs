//! OpenAI's Chat Completions, which most other servers speak too.

mod answer;
mod follow_up;
mod request;

use http::StatusCode;
use serde_json::{Value, json};

use super::answer::AnswerBuilder;
use super::background::BackgroundPrompt;
use super::content::{HeadBuilder, HistoryRules, MessageBuilder, Patch, Side, TextSlot};
use super::dialect::{Dialect, RequestSettings, Resemblance, RouteKind};
use super::endpoint::Endpoint;
use super::follow_up::{BodyExtension, FollowUp};
use super::json::{JsonKind, JsonRef};
use super::openai;
use crate::domain::Role;

const ENDPOINT: Endpoint = Endpoint {
    default_upstream: openai::UPSTREAM,
    path: "/v1/chat/completions",
    base_url_has_version: true,
    has_two_cap_fields: true,
    window_option: None,
    key_header: openai::KEY_HEADER,
    required_headers: &[],
    client_header: None,
    end_of_stream: Some(b"[DONE]"),
};

const HISTORY: HistoryRules = HistoryRules {
    key: "messages",
    prompt_keys: &["system", "instructions"],
    may_be_string: false,
    text_block_start: r#"{"type":"text","text":"#,
    joins_assistant_entries: false,
    signs_thinking_blocks: false,
    system_follows_user: false,
    ignores_compacted: false,
    image_cost: openai::image_cost,
};

pub(super) struct ChatDialect;

impl Dialect for ChatDialect {
    fn endpoint(&self) -> &'static Endpoint {
        &ENDPOINT
    }

    fn route(&self, segments: [&str; 3]) -> Option<RouteKind> {
        matches!(segments, [_, "chat", "completions"]).then_some(RouteKind::Call)
    }

    fn error_body(&self, status: StatusCode, message: &str) -> Value {
        openai::error_body(status, message)
    }

    fn background_body(&self, prompt: &BackgroundPrompt) -> Value {
        let system = json!({"role": "system", "content": prompt.instructions});
        let mut body = json!({
            "model": prompt.model,
            "messages": [system, {"role": "user", "content": prompt.input}],
            prompt.cap_field.name(): prompt.max_output_tokens,
        });
        if let Some(schema) = prompt.schema {
            let json_schema = json!({"name": openai::SCHEMA_NAME, "schema": schema, "strict": true});
            body["response_format"] = json!({"type": "json_schema", "json_schema": json_schema});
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
        if body.get(HISTORY.key).kind() != JsonKind::Array {
            return None;
        }
        Some(if request::has_chat_fields(body) { Resemblance::Certain } else { Resemblance::Possible })
    }

    fn history_rules(&self) -> &'static HistoryRules {
        &HISTORY
    }

    fn read_settings<'a>(&self, body: JsonRef<'a>) -> RequestSettings<'a> {
        RequestSettings::read_common(body, openai::unmarked_caching(body))
    }

    fn read_head(&self, body: JsonRef, head: &mut HeadBuilder) {
        head.add_common_fields(body);
    }

    fn read_entry<'a>(&self, entry: JsonRef<'a>, message: &mut MessageBuilder<'a>) -> Option<Role> {
        request::read_entry(entry, message)
    }

    fn text_slot<'a>(&self, entry: JsonRef<'a>, role: Role, side: Side) -> Option<TextSlot<'a>> {
        if role == Role::Tool && request::is_tool_message(entry) {
            TextSlot::at_end(entry.get("content"))
        } else {
            TextSlot::in_message(entry, role, side)
        }
    }

    fn result_slot<'a>(&self, entry: JsonRef<'a>, nth: usize) -> Option<TextSlot<'a>> {
        TextSlot::in_nth_result(entry, nth)
    }

    fn strip_thinking(&self, entry: JsonRef) -> Option<Vec<Patch>> {
        request::strip_thinking(entry)
    }

    fn read_answer(&self, answer: &mut AnswerBuilder, body: JsonRef) {
        answer::read_whole(answer, body);
    }

    fn read_event(&self, answer: &mut AnswerBuilder, _name: &str, event: JsonRef) {
        answer::read_chunk(answer, event);
    }
}
