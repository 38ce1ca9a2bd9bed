//! Ollama's own `/api/chat`.

mod answer;
mod request;

use http::StatusCode;
use serde_json::{Value, json};

use super::answer::AnswerBuilder;
use super::background::BackgroundPrompt;
use super::content::{HeadBuilder, HistoryRules, ImageCost, MessageBuilder, Patch, Side, TextSlot};
use super::dialect::{Dialect, RequestSettings, Resemblance, RouteKind};
use super::endpoint::Endpoint;
use super::follow_up::{BodyExtension, FollowUp, with_cap};
use super::json::JsonRef;
use super::openai;
use crate::domain::{Caching, Role};

const ENDPOINT: Endpoint = Endpoint {
    default_upstream: "ollama",
    path: "/api/chat",
    base_url_has_version: false,
    has_two_cap_fields: false,
    window_option: Some("num_ctx"),
    key_header: openai::KEY_HEADER,
    required_headers: &[],
    client_header: None,
    end_of_stream: None,
};

const HISTORY: HistoryRules = HistoryRules {
    key: "messages",
    prompt_keys: &[],
    may_be_string: false,
    // Its content is always a string.
    text_block_start: "",
    joins_assistant_entries: false,
    signs_thinking_blocks: false,
    system_follows_user: false,
    ignores_compacted: false,
    image_cost: |_| ImageCost::Patches { side: 32, max_tokens: 1024 },
};

pub(super) struct OllamaDialect;

impl Dialect for OllamaDialect {
    fn endpoint(&self) -> &'static Endpoint {
        &ENDPOINT
    }

    fn route(&self, segments: [&str; 3]) -> Option<RouteKind> {
        matches!(segments, [_, "api", "chat"]).then_some(RouteKind::Call)
    }

    fn error_body(&self, _status: StatusCode, message: &str) -> Value {
        json!({"error": message})
    }

    fn background_body(&self, prompt: &BackgroundPrompt) -> Value {
        let mut body = json!({
            "model": prompt.model,
            "messages": [{"role": "system", "content": prompt.instructions}, {"role": "user", "content": prompt.input}],
            "options": {"num_predict": prompt.max_output_tokens},
            "stream": false,
            // Thinking is on by default, and would use up the cap.
            "think": false,
        });
        if let Some(schema) = prompt.schema {
            body["format"] = schema.clone();
        }
        body
    }

    fn takes_follow_up(&self, body: JsonRef) -> bool {
        !body.get("format").is_id_or_object()
    }

    fn extend_body(&self, body: JsonRef, follow_up: &FollowUp) -> BodyExtension {
        let cap = ("num_predict", follow_up.cap(body, JsonRef::NULL));
        BodyExtension {
            entries: follow_up.entries(),
            set: vec![("options", with_cap(body.get("options"), &["stop"], cap)), ("stream", false.into())],
            removed: &[],
        }
    }

    fn resemblance(&self, body: JsonRef) -> Option<Resemblance> {
        request::has_ollama_fields(body).then_some(Resemblance::Certain)
    }

    fn history_rules(&self) -> &'static HistoryRules {
        &HISTORY
    }

    fn read_settings<'a>(&self, body: JsonRef<'a>) -> RequestSettings<'a> {
        let option = |name| body.get("options").get(name).count().filter(|&tokens| tokens > 0);
        RequestSettings {
            stream: body.get("stream").raw() != "false",
            reply_tokens: option("num_predict"),
            window: option("num_ctx"),
            ..RequestSettings::read_common(body, Caching::Automatic)
        }
    }

    fn read_head(&self, body: JsonRef, head: &mut HeadBuilder) {
        head.add_tools(body.get("tools"));
    }

    fn read_entry<'a>(&self, entry: JsonRef<'a>, message: &mut MessageBuilder<'a>) -> Option<Role> {
        request::read_entry(entry, message)
    }

    fn text_slot<'a>(&self, entry: JsonRef<'a>, role: Role, _side: Side) -> Option<TextSlot<'a>> {
        let content = entry.get("content");
        (matches!(role, Role::User | Role::Tool) && content.is_string()).then_some(TextSlot::String(content))
    }

    fn result_slot<'a>(&self, _entry: JsonRef<'a>, _nth: usize) -> Option<TextSlot<'a>> {
        None
    }

    fn strip_thinking(&self, _entry: JsonRef) -> Option<Vec<Patch>> {
        Some(Vec::new())
    }

    fn read_answer(&self, answer: &mut AnswerBuilder, body: JsonRef) {
        answer::read_line(answer, body);
    }

    fn read_event(&self, answer: &mut AnswerBuilder, _name: &str, event: JsonRef) {
        answer::read_line(answer, event);
    }
}
