//! OpenAI's Responses, whose history is a list of items: messages, reasoning, calls and outputs.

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
    path: "/v1/responses",
    base_url_has_version: true,
    has_two_cap_fields: false,
    window_option: None,
    key_header: openai::KEY_HEADER,
    required_headers: &[],
    client_header: None,
    end_of_stream: None,
};

const HISTORY: HistoryRules = HistoryRules {
    key: "input",
    prompt_keys: &["system", "instructions"],
    may_be_string: true,
    text_block_start: r#"{"type":"input_text","text":"#,
    joins_assistant_entries: true,
    signs_thinking_blocks: false,
    system_follows_user: false,
    ignores_compacted: false,
    image_cost: openai::image_cost,
};

pub(super) struct ResponsesDialect;

impl Dialect for ResponsesDialect {
    fn endpoint(&self) -> &'static Endpoint {
        &ENDPOINT
    }

    fn route(&self, segments: [&str; 3]) -> Option<RouteKind> {
        match segments {
            [.., "responses"] => Some(RouteKind::Call),
            [_, "responses", "input_tokens"] => Some(RouteKind::Count),
            _ => None,
        }
    }

    fn error_body(&self, status: StatusCode, message: &str) -> Value {
        openai::error_body(status, message)
    }

    fn background_body(&self, prompt: &BackgroundPrompt) -> Value {
        let mut body = json!({
            "model": prompt.model,
            "instructions": prompt.instructions,
            "input": [{"role": "user", "content": prompt.input}],
            "max_output_tokens": prompt.max_output_tokens,
            "store": false,
        });
        if let Some(schema) = prompt.schema {
            let format = json!({"type": "json_schema", "name": openai::SCHEMA_NAME, "schema": schema, "strict": true});
            body["text"] = json!({"format": format});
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
        let has_input = matches!(body.get(HISTORY.key).kind(), JsonKind::Array | JsonKind::String);
        (has_input && body.get("messages").kind() != JsonKind::Array).then_some(Resemblance::Certain)
    }

    fn history_rules(&self) -> &'static HistoryRules {
        &HISTORY
    }

    fn read_settings<'a>(&self, body: JsonRef<'a>) -> RequestSettings<'a> {
        let provider_holds_history = body.get("previous_response_id").is_id_or_object()
            || body.get("conversation").is_id_or_object()
            || HISTORY.entries(body).any(request::is_reference);
        let asks_for_compaction =
            HISTORY.entries(body).last().is_some_and(|item| item.type_name() == "compaction_trigger");
        RequestSettings {
            provider_holds_history,
            asks_for_compaction,
            ..RequestSettings::read_common(body, openai::unmarked_caching(body))
        }
    }

    fn read_head(&self, body: JsonRef, head: &mut HeadBuilder) {
        head.add_common_fields(body);
    }

    fn read_entry<'a>(&self, entry: JsonRef<'a>, message: &mut MessageBuilder<'a>) -> Option<Role> {
        request::read_item(entry, message)
    }

    fn text_slot<'a>(&self, entry: JsonRef<'a>, role: Role, side: Side) -> Option<TextSlot<'a>> {
        request::text_slot(entry, role, side)
    }

    fn result_slot<'a>(&self, entry: JsonRef<'a>, nth: usize) -> Option<TextSlot<'a>> {
        TextSlot::in_nth_result(entry, nth)
    }

    fn strip_thinking(&self, _entry: JsonRef) -> Option<Vec<Patch>> {
        // A reasoning item stays or goes with the item after it.
        Some(Vec::new())
    }

    fn read_answer(&self, answer: &mut AnswerBuilder, body: JsonRef) {
        answer::read_whole(answer, body);
    }

    fn read_event(&self, answer: &mut AnswerBuilder, name: &str, event: JsonRef) {
        answer::read_event(answer, name, event);
    }
}
