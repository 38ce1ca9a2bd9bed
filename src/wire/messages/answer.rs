//! Reads a Messages answer.

use crate::domain::{Ending, Usage};
use crate::wire::answer::AnswerBuilder;
use crate::wire::json::{JsonKind, JsonRef};
use crate::wire::openai;

const MAX_ADVISORS: usize = 64;

pub(super) fn read_whole(answer: &mut AnswerBuilder, message: JsonRef) {
    read_message(answer, message);
    if message.get("content").kind() == JsonKind::Array {
        answer.end();
    }
}

pub(super) fn read_event(answer: &mut AnswerBuilder, name: &str, event: JsonRef) {
    let (slot, delta) = (event.get("index").count(), event.get("delta"));
    match name {
        "message_start" => read_message(answer, event.get("message")),
        "content_block_start" => read_block(answer, slot, event.get("content_block")),
        "content_block_delta" => match delta.type_name() {
            "text_delta" => answer.add_text(delta.get("text")),
            "input_json_delta" => answer.extend_call(slot, delta.get("partial_json")),
            _ => answer.count_output(delta.get("thinking")),
        },
        "message_delta" => {
            read_usage(answer, event.get("usage"));
            read_stop_reason(answer, delta);
        }
        "message_stop" => answer.end(),
        _ => {}
    }
}

fn read_message(answer: &mut AnswerBuilder, message: JsonRef) {
    message.get("content").items().for_each(|content| read_block(answer, None, content));
    answer.signals.note_model(&message.get("model").decode());
    read_usage(answer, message.get("usage"));
    read_stop_reason(answer, message);
}

fn read_block(answer: &mut AnswerBuilder, slot: Option<u32>, block: JsonRef) {
    // A streamed call opens with an empty object, which its deltas replace.
    let input = Some(block.get("input")).filter(|input| slot.is_none() || input.members().next().is_some());
    let input = input.unwrap_or(JsonRef::NULL);
    match block.type_name() {
        "text" => answer.add_text(block.get("text")),
        "tool_use" => answer.open_call(slot, block.get("id"), block.get("name"), input),
        name if name.ends_with("_tool_use") || name.ends_with("_tool_result") => {
            answer.several_passes = true;
            answer.count_output(input);
        }
        _ => answer.count_output(block.get("thinking")),
    }
}

fn read_stop_reason(answer: &mut AnswerBuilder, holder: JsonRef) {
    match holder.get("stop_reason").escaped() {
        "max_tokens" | "model_context_window_exceeded" => answer.stopped = Some(Ending::CutOff),
        "refusal" => answer.stopped = Some(Ending::Declined),
        _ => {}
    }
}

fn read_usage(answer: &mut AnswerBuilder, usage: JsonRef) {
    answer.usage = updated(answer.usage, usage);
    read_price_signals(answer, usage);
    let passes = usage.get("iterations");
    if passes.items().nth(1).is_some() {
        answer.several_passes = true;
        // The pass that writes a compaction is billed, but left out of the totals.
        let compactions = passes.items().filter(|pass| pass.type_name() == "compaction");
        answer.usage_apart =
            compactions.map(|pass| updated(Usage::default(), pass)).fold(Usage::default(), Usage::saturating_add);
        let advisors = passes.items().filter(|pass| pass.type_name() == "advisor_message").take(MAX_ADVISORS);
        answer.signals.advisors =
            advisors.map(|pass| (pass.get("model").decode().into_owned(), updated(Usage::default(), pass))).collect();
    }
    answer.several_passes |= usage.get("server_tool_use").members().any(|(_, uses)| uses.count() > Some(0));
}

fn read_price_signals(answer: &mut AnswerBuilder, usage: JsonRef) {
    openai::read_stated_cost(answer, usage);
    let signals = &mut answer.signals;
    signals.note_tier(usage.get("service_tier").escaped());
    signals.note_tier(usage.get("speed").escaped());
    signals.is_regional |= !matches!(usage.get("inference_geo").escaped(), "" | "global" | "not_available");
    if let Some(for_an_hour) = usage.get("cache_creation").get("ephemeral_1h_input_tokens").count() {
        signals.long_writes = Some((for_an_hour, 0));
    }
}

/// `known` with the counts that `usage` has, which are running totals. Anthropic leaves the cache out of the input.
fn updated(known: Usage, usage: JsonRef) -> Usage {
    let count = |key, known| usage.get(key).count().unwrap_or(known);
    let cache_read = count("cache_read_input_tokens", known.cache_read);
    let cache_write = count("cache_creation_input_tokens", known.cache_write);
    let fresh = count("input_tokens", known.input.saturating_sub(known.cache_read).saturating_sub(known.cache_write));
    let output = count("output_tokens", known.output);
    match fresh.saturating_add(cache_read).saturating_add(cache_write) {
        // No prompt is empty: these zeros come from a server that fills in what it does not know.
        0 => Usage { output, ..known },
        input => Usage { input, cache_read, cache_write, output },
    }
}
