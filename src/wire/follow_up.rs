//! A question of Tersa's that follows a prompt and its answer. Each dialect says how it extends a body.

use serde_json::{Map, Value, json};

use super::background::CapField;
use super::json::JsonRef;
use crate::domain::Answer;
use crate::text::estimate_tokens;

/// Added to the output cap where the model thinks and the request sets no budget for that.
pub(super) const THINKING_TOKENS: u32 = 4096;

#[derive(Clone, Copy)]
pub(crate) struct FollowUp<'a> {
    /// What the model answered to the prompt.
    pub answer: &'a Answer,
    pub instruction: &'a str,
    /// For the text alone.
    pub max_output_tokens: u32,
    /// For a Chat request that names no cap itself.
    pub cap_field: CapField,
}

/// How a body changes to ask a follow-up. Every other member stays as it was sent, since the cache may depend on it.
pub(super) struct BodyExtension {
    /// For the end of the history. They carry no cache marker, since the client may have used all that are allowed.
    pub(super) entries: [Value; 2],
    pub(super) set: Vec<(&'static str, Value)>,
    pub(super) removed: &'static [&'static str],
}

impl FollowUp<'_> {
    /// The answer and the instruction, as two messages that most formats take.
    pub(super) fn entries(&self) -> [Value; 2] {
        let answer = json!({"role": "assistant", "content": self.answer_text()});
        [answer, json!({"role": "user", "content": self.instruction})]
    }

    /// The answer as plain text. A real tool call would need its result, and the signed thinking that led to it.
    pub(super) fn answer_text(&self) -> String {
        let calls = self.answer.calls.iter().map(|call| format!("(Called {} with {})", call.name, call.arguments));
        let text = Some(self.answer.text.trim().to_owned()).filter(|text| !text.is_empty());
        let lines: Vec<_> = text.into_iter().chain(calls).collect();
        if lines.is_empty() { "(No text.)".to_owned() } else { lines.join("\n") }
    }

    /// The output cap with room for thinking. `own_cap` is the request's.
    pub(super) fn cap(&self, body: JsonRef, own_cap: JsonRef) -> Value {
        let text = self.max_output_tokens;
        let (thinking, reasoning) = (body.get("thinking"), body.get("reasoning"));
        if let Some(budget) = thinking.get("budget_tokens").or(reasoning.get("max_tokens")).count() {
            // The cap must exceed the budget, and the request's own is known to be within the model's limit.
            return text.saturating_add(budget).min(own_cap.count().unwrap_or(u32::MAX)).max(text).into();
        }
        let setting = thinking.get("type").or(reasoning.get("effort")).or(body.get("reasoning_effort")).or(reasoning);
        let setting = setting.or(body.get("think"));
        let is_asked = !setting.is_null() && !setting.is("disabled") && !setting.is("none") && setting.raw() != "false";
        text.saturating_add(if is_asked || self.shows_thinking() { THINKING_TOKENS } else { 0 }).into()
    }

    /// Whether the model wrote far more than its answer shows, as those do that think unasked.
    fn shows_thinking(&self) -> bool {
        let Answer { text, calls, usage, output_bytes, .. } = self.answer;
        let shown = text.len() + calls.iter().map(|call| call.arguments.len()).sum::<usize>();
        usage.map_or(estimate_tokens(*output_bytes), |usage| usage.output) > 2 * estimate_tokens(shown) + 64
    }
}

/// Whether a `tool_choice` leaves the model free to answer in text.
pub(super) fn allows_text(choice: JsonRef) -> bool {
    let mode = choice.get("allowed_tools").get("mode").or(choice.get("mode")).or(choice.get("type")).or(choice);
    mode.is_null() || mode.is("auto") || mode.is("none")
}

/// Whether a requested output format is plain text.
pub(super) fn is_plain_text(format: JsonRef) -> bool {
    format.is_null() || format.type_name() == "text"
}

/// An object of a request's settings, without the members that are `removed` and with the output cap set.
pub(super) fn with_cap(settings: JsonRef, removed: &[&str], (name, cap): (&str, Value)) -> Value {
    let mut members: Map<String, Value> = serde_json::from_str(settings.raw()).unwrap_or_default();
    members.retain(|key, _| !removed.contains(&key.as_str()));
    members.insert(name.to_owned(), cap);
    members.into()
}
