//! Reads a Gemini answer.

use super::fields::{listed, parts};
use crate::domain::Ending;
use crate::wire::answer::AnswerBuilder;
use crate::wire::json::JsonRef;

/// Reads one response, or the list of them that a stream is without `alt=sse`.
pub(super) fn read_whole(answer: &mut AnswerBuilder, body: JsonRef) {
    for chunk in listed(body) {
        if chunk.get("error").is_null() { read_chunk(answer, chunk) } else { answer.fail(chunk) }
    }
}

pub(super) fn read_chunk(answer: &mut AnswerBuilder, chunk: JsonRef) {
    read_usage(answer, chunk.get("usageMetadata"));
    answer.signals.note_model(chunk.get("modelVersion").escaped());
    if !chunk.get("promptFeedback").get("blockReason").is_null() {
        (answer.stopped, answer.may_end) = (Some(Ending::Declined), true);
    }
    for candidate in chunk.get("candidates").items() {
        let is_first = candidate.get("index").count().is_none_or(|index| index == 0);
        for part in parts(candidate.get("content")) {
            let (text, call) = (part.get("text"), part.get("functionCall"));
            if !is_first || part.get("thought").is_true() && call.is_null() {
                answer.count_output(text.or(call));
            } else if call.get("name").is_string() {
                answer.open_call(None, call.get("name"), call.get("name"), call.get("args"));
            } else {
                answer.add_text(text);
            }
        }
        let reason = candidate.get("finishReason").escaped();
        if is_first && !matches!(reason, "" | "FINISH_REASON_UNSPECIFIED") {
            // There is no closing event, and the usage may still follow.
            answer.may_end = true;
            answer.stopped = match reason {
                "STOP" => None,
                "MAX_TOKENS" => Some(Ending::CutOff),
                _ => Some(Ending::Declined),
            };
        }
    }
}

/// Each chunk has the counts so far. Thinking is billed as output, and what the provider's tools found as input.
fn read_usage(answer: &mut AnswerBuilder, usage: JsonRef) {
    let count = |key| usage.get(key).count().unwrap_or(0);
    let (prompt, from_tools) = (count("promptTokenCount"), count("toolUsePromptTokenCount"));
    ["serviceTier", "trafficType"].into_iter().for_each(|key| answer.signals.note_tier(usage.get(key).escaped()));
    if prompt > 0 {
        answer.usage.input = prompt.saturating_add(from_tools);
        answer.usage.cache_read = count("cachedContentTokenCount").min(prompt);
        answer.usage.output = count("candidatesTokenCount").saturating_add(count("thoughtsTokenCount"));
        answer.several_passes |= from_tools > 0;
    }
}
