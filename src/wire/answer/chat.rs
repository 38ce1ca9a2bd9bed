//! Reads a Chat answer.

use super::reply::Reply;
use crate::domain::Ending;
use crate::wire::json::{Kind, Value};

pub(super) fn whole(reply: &mut Reply, body: Value) {
    chunk(reply, body);
    if body.get("choices").kind() == Kind::Array {
        reply.end();
    }
}

/// A whole body has the shape of one chunk, with `message` for `delta`.
pub(super) fn chunk(reply: &mut Reply, chunk: Value) {
    reply.openai_usage(chunk.get("usage"));
    for choice in chunk.get("choices").items() {
        let (delta, message) = (choice.get("delta"), choice.get("message"));
        let said = delta.or(message);
        reply.count(said.get("reasoning_content").or(said.get("reasoning")));
        if choice.get("index").count().is_some_and(|index| index > 0) {
            reply.count(said.get("content"));
            continue;
        }
        reply.say(said.get("content"));
        said.get("content").items().for_each(|block| reply.say(block.get("text")));
        reply.decline(said.get("refusal"));
        let older = Some(said.get("function_call")).filter(|call| !call.is_null());
        for call in said.get("tool_calls").items().chain(older) {
            let tool = call.get("function").or(call.get("custom")).or(call);
            let (slot, id, name) = (call.get("index").count(), call.get("id"), tool.get("name"));
            let arguments = tool.get("arguments").or(tool.get("input"));
            // Some servers send every call in one slot, and others repeat the id in each piece.
            let continues = reply.call_id(slot).is_some_and(|open| id.text_len() == 0 || id.is(open));
            if delta.is_null() || (!continues && name.text_len() > 0) {
                reply.open_call(slot, if older.is_some() { name } else { id }, name, arguments);
            } else {
                reply.extend_call(slot, arguments);
            }
        }
        match choice.get("finish_reason").escaped() {
            "length" => reply.stopped = Some(Ending::CutOff),
            "content_filter" => reply.stopped = Some(Ending::Declined),
            "error" => reply.fail(choice),
            _ => {}
        }
    }
}
