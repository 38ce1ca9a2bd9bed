//! Reads a Messages answer.

use super::reply::{Reply, sum};
use crate::domain::{Ending, Usage};
use crate::wire::json::{Kind, Value};

pub(super) fn whole(reply: &mut Reply, message: Value) {
    start(reply, message);
    if message.get("content").kind() == Kind::Array {
        reply.end();
    }
}

pub(super) fn event(reply: &mut Reply, name: &str, event: Value) {
    let (slot, delta) = (event.get("index").count(), event.get("delta"));
    match name {
        "message_start" => start(reply, event.get("message")),
        "content_block_start" => block(reply, slot, event.get("content_block")),
        "content_block_delta" => match delta.type_name() {
            "text_delta" => reply.say(delta.get("text")),
            "input_json_delta" => reply.extend_call(slot, delta.get("partial_json")),
            _ => reply.count(delta.get("thinking")),
        },
        "message_delta" => {
            usage(reply, event.get("usage"));
            stop_reason(reply, delta);
        }
        "message_stop" => reply.end(),
        _ => {}
    }
}

fn start(reply: &mut Reply, message: Value) {
    message.get("content").items().for_each(|content| block(reply, None, content));
    usage(reply, message.get("usage"));
    stop_reason(reply, message);
}

fn block(reply: &mut Reply, slot: Option<u32>, block: Value) {
    // A streamed call opens with an empty object, which its deltas replace.
    let input = Some(block.get("input")).filter(|input| slot.is_none() || input.members().next().is_some());
    let input = input.unwrap_or(Value::NULL);
    match block.type_name() {
        "text" => reply.say(block.get("text")),
        "tool_use" => reply.open_call(slot, block.get("id"), block.get("name"), input),
        name if name.ends_with("_tool_use") || name.ends_with("_tool_result") => {
            reply.several_passes = true;
            reply.count(input);
        }
        _ => reply.count(block.get("thinking")),
    }
}

fn stop_reason(reply: &mut Reply, holder: Value) {
    match holder.get("stop_reason").escaped() {
        "max_tokens" | "model_context_window_exceeded" => reply.stopped = Some(Ending::CutOff),
        "refusal" => reply.stopped = Some(Ending::Declined),
        _ => {}
    }
}

fn usage(reply: &mut Reply, usage: Value) {
    reply.usage = updated(reply.usage, usage);
    let passes = usage.get("iterations");
    if passes.items().nth(1).is_some() {
        reply.several_passes = true;
        // The pass that writes a compaction is billed, but left out of the totals.
        let compactions = passes.items().filter(|pass| pass.type_name() == "compaction");
        reply.usage_apart = compactions.map(|pass| updated(Usage::default(), pass)).fold(Usage::default(), sum);
    }
    reply.several_passes |= usage.get("server_tool_use").members().any(|(_, uses)| uses.count() > Some(0));
}

/// Counts are running totals, so those that `usage` has replace the known ones. Its input leaves out the cache.
fn updated(known: Usage, usage: Value) -> Usage {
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
