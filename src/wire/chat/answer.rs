//! Reads a Chat answer.

use crate::domain::Ending;
use crate::wire::answer::AnswerBuilder;
use crate::wire::json::{JsonKind, JsonRef};
use crate::wire::openai;

pub(super) fn read_whole(answer: &mut AnswerBuilder, body: JsonRef) {
    read_chunk(answer, body);
    if body.get("choices").kind() == JsonKind::Array {
        answer.end();
    }
}

/// Reads one chunk of a stream. A whole body has the same shape, with `message` for `delta`.
pub(super) fn read_chunk(answer: &mut AnswerBuilder, chunk: JsonRef) {
    openai::read_billing(answer, chunk);
    for choice in chunk.get("choices").items() {
        let (delta, message) = (choice.get("delta"), choice.get("message"));
        let output = delta.or(message);
        answer.count_output(output.get("reasoning_content").or(output.get("reasoning")));
        if choice.get("index").count().is_some_and(|index| index > 0) {
            answer.count_output(output.get("content"));
            continue;
        }
        answer.add_text(output.get("content"));
        output.get("content").items().for_each(|block| answer.add_text(block.get("text")));
        answer.add_refusal(output.get("refusal"));
        let legacy_call = Some(output.get("function_call")).filter(|call| !call.is_null());
        for call in output.get("tool_calls").items().chain(legacy_call) {
            let tool = call.get("function").or(call.get("custom")).or(call);
            let (slot, id, name) = (call.get("index").count(), call.get("id"), tool.get("name"));
            let arguments = tool.get("arguments").or(tool.get("input"));
            // Some servers send every call in one slot, and others repeat the id in each piece.
            let continues = answer.call_id(slot).is_some_and(|open| id.text_len() == 0 || id.is(open));
            if delta.is_null() || (!continues && name.text_len() > 0) {
                answer.open_call(slot, if legacy_call.is_some() { name } else { id }, name, arguments);
            } else {
                answer.extend_call(slot, arguments);
            }
        }
        match choice.get("finish_reason").escaped() {
            "length" => answer.stopped = Some(Ending::CutOff),
            "content_filter" => answer.stopped = Some(Ending::Declined),
            "error" => answer.fail(choice),
            _ => {}
        }
    }
}
