//! Reads a Responses answer.

use super::request::name_and_arguments;
use crate::domain::Ending;
use crate::wire::answer::AnswerBuilder;
use crate::wire::json::{JsonKind, JsonRef};
use crate::wire::openai;

pub(super) fn read_whole(answer: &mut AnswerBuilder, response: JsonRef) {
    match response.get("status").escaped() {
        "" if response.get("output").kind() == JsonKind::Array => read_response(answer, "completed", response),
        status => read_response(answer, status, response),
    }
}

pub(super) fn read_event(answer: &mut AnswerBuilder, name: &str, event: JsonRef) {
    match name.strip_prefix("response.").unwrap_or_default() {
        "created" => answer.signals.note_model(&event.get("response").get("model").decode()),
        "output_text.delta" => answer.add_text(event.get("delta")),
        "refusal.delta" => answer.add_refusal(event.get("delta")),
        "output_item.done" if !event.is_null() => answer.replace_deltas(|answer| read_item(answer, event.get("item"))),
        status @ ("completed" | "incomplete" | "failed") => read_response(answer, status, event.get("response")),
        name if name.ends_with(".delta") && name != "audio.delta" => answer.count_output(event.get("delta")),
        _ => {}
    }
}

fn read_response(answer: &mut AnswerBuilder, status: &str, response: JsonRef) {
    openai::read_billing(answer, response);
    // Some servers leave the output out of the last event, and others send it only there.
    let output = response.get("output");
    if output.items().next().is_some() {
        answer.clear_output();
        output.items().for_each(|entry| read_item(answer, entry));
    }
    match status {
        "completed" => answer.end(),
        "incomplete" => {
            let filtered = response.get("incomplete_details").get("reason").is("content_filter");
            answer.stopped = Some(if filtered { Ending::Declined } else { Ending::CutOff });
            answer.end();
        }
        "failed" => answer.fail(response.get("error")),
        _ => {}
    }
}

fn read_item(answer: &mut AnswerBuilder, item: JsonRef) {
    match item.type_name() {
        "message" => {
            for block in item.get("content").items() {
                answer.add_text(block.get("text"));
                answer.add_refusal(block.get("refusal"));
            }
        }
        "reasoning" => {
            item.get("summary")
                .items()
                .chain(item.get("content").items())
                .for_each(|part| answer.count_output(part.get("text")));
        }
        type_name if type_name.ends_with("_call") || type_name == "program" => {
            let (name, arguments) = name_and_arguments(item);
            if item.get("call_id").is_null() || item.get("execution").is("server") || type_name == "program" {
                answer.several_passes = true;
                answer.count_output(arguments);
            } else {
                answer.open_call(None, item.get("call_id"), name, arguments);
            }
        }
        _ => {}
    }
}
