//! Reads a Responses answer.

use super::reply::Reply;
use crate::domain::Ending;
use crate::wire::json::{Kind, Value};
use crate::wire::request::name_and_arguments;

pub(super) fn whole(reply: &mut Reply, response: Value) {
    match response.get("status").escaped() {
        "" if response.get("output").kind() == Kind::Array => close(reply, "completed", response),
        status => close(reply, status, response),
    }
}

pub(super) fn event(reply: &mut Reply, name: &str, event: Value) {
    match name.strip_prefix("response.").unwrap_or_default() {
        "output_text.delta" => reply.say(event.get("delta")),
        "refusal.delta" => reply.decline(event.get("delta")),
        "output_item.done" if !event.is_null() => reply.replace_deltas(|reply| item(reply, event.get("item"))),
        status @ ("completed" | "incomplete" | "failed") => close(reply, status, event.get("response")),
        name if name.ends_with(".delta") && name != "audio.delta" => reply.count(event.get("delta")),
        _ => {}
    }
}

fn close(reply: &mut Reply, status: &str, response: Value) {
    reply.openai_usage(response.get("usage"));
    // Some servers leave the output out of the last event, and others send it only there.
    let output = response.get("output");
    if output.items().next().is_some() {
        reply.clear_output();
        output.items().for_each(|entry| item(reply, entry));
    }
    match status {
        "completed" => reply.end(),
        "incomplete" => {
            let filtered = response.get("incomplete_details").get("reason").is("content_filter");
            reply.stopped = Some(if filtered { Ending::Declined } else { Ending::CutOff });
            reply.end();
        }
        "failed" => reply.fail(response.get("error")),
        _ => {}
    }
}

fn item(reply: &mut Reply, item: Value) {
    match item.type_name() {
        "message" => {
            for block in item.get("content").items() {
                reply.say(block.get("text"));
                reply.decline(block.get("refusal"));
            }
        }
        "reasoning" => {
            item.get("summary")
                .items()
                .chain(item.get("content").items())
                .for_each(|part| reply.count(part.get("text")));
        }
        type_name if type_name.ends_with("_call") || type_name == "program" => {
            let (name, arguments) = name_and_arguments(item);
            if item.get("call_id").is_null() || item.get("execution").is("server") || type_name == "program" {
                reply.several_passes = true;
                reply.count(arguments);
            } else {
                reply.open_call(None, item.get("call_id"), name, arguments);
            }
        }
        _ => {}
    }
}
