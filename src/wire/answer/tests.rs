//! Answers, whole and streamed.

use serde_json::{Value, json};

use super::sse::MAX_HELD_BYTES;
use super::*;
use crate::domain::Format::{Chat, Messages, Responses};
use crate::domain::{Answer, Ending, Format, Refusal, Usage};

const USAGE: Usage = Usage { input: 100, cache_read: 60, cache_write: 30, output: 7 };

fn read(format: Format, framing: Framing, body: &str, chunk: usize) -> Answer {
    let mut reader = AnswerReader::new(format, framing);
    body.as_bytes().chunks(chunk).for_each(|chunk| reader.feed(chunk));
    reader.finish()
}

fn whole(format: Format, body: &Value) -> Answer {
    read(format, Framing::Whole, &body.to_string(), 50)
}

/// The answer, which must not depend on line breaks or on where chunks split.
fn streamed(format: Format, events: &[Value]) -> Answer {
    let data =
        |event: &Value| event.as_str().map_or_else(|| format!("{event:#}").replace('\n', "\ndata:"), str::to_owned);
    let body: String = events.iter().map(|event| format!(": ping\ndata: {}\n\n", data(event))).collect();
    let answer = read(format, Framing::Events, &body, usize::MAX);
    for (line_break, chunk) in [("\n", 1), ("\r\n", 1), ("\r\n", 7), ("\r", 3)] {
        assert!(read(format, Framing::Events, &body.replace('\n', line_break), chunk) == answer);
    }
    answer
}

#[track_caller]
fn check_greeting_and_call(answer: &Answer) {
    let calls: Vec<_> =
        answer.calls.iter().map(|call| format!("{} {} {}", call.id, call.name, call.arguments)).collect();
    assert_eq!((answer.text.as_str(), calls), ("¡Hola\n", vec![r#"a f {"x":1}"#.to_owned()]));
    assert_eq!((answer.usage, answer.ending, answer.several_passes), (Some(USAGE), Ending::Complete, false));
    assert_eq!(answer.output_bytes, "hm¡Hola\nf{\"x\":1}".len());
}

fn chat_delta(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta}], "usage": null})
}

#[test]
fn chat_reads_alike_whole_or_streamed() {
    let details = json!({"cached_tokens": 60, "cache_write_tokens": 30});
    let usage = json!({"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": details});
    let call = json!({"id": "a", "function": {"name": "f", "arguments": "{\"x\":1}"}});
    let message = json!({"content": "¡Hola\n", "reasoning_content": "hm", "tool_calls": [call]});
    check_greeting_and_call(&whole(Chat, &json!({"choices": [{"message": message}], "usage": usage})));
    let events = [
        chat_delta(json!({"reasoning_content": "hm", "content": "¡Ho"})),
        chat_delta(json!({"content": "la\n"})),
        chat_delta(json!({"tool_calls": [{"index": 0, "id": "a", "function": {"name": "f", "arguments": "{\"x\""}}]})),
        chat_delta(json!({"tool_calls": [{"index": 0, "function": {"arguments": ":1}"}}]})),
        json!({"choices": [], "usage": usage}),
        json!("[DONE]"),
    ];
    check_greeting_and_call(&streamed(Chat, &events));
    assert_eq!(streamed(Chat, &events[..5]).ending, Ending::Partial);
}

#[test]
fn responses_reads_alike_whole_or_streamed() {
    let details = json!({"cached_tokens": 60, "cache_write_tokens": 30});
    let usage = json!({"input_tokens": 100, "output_tokens": 7, "input_tokens_details": details});
    let output = json!([
        {"type": "reasoning", "summary": [{"text": "hm"}], "encrypted_content": "xxxx"},
        {"type": "message", "content": [{"type": "output_text", "text": "¡Hola\n"}]},
        {"type": "function_call", "call_id": "a", "name": "f", "arguments": "{\"x\":1}"},
    ]);
    let response = |output: &Value| json!({"status": "completed", "error": null, "output": output, "usage": usage});
    check_greeting_and_call(&whole(Responses, &response(&output)));
    let done = |index: usize| json!({"type": "response.output_item.done", "item": output[index]});
    for last in [&output, &json!([])] {
        let delta = json!({"type": "response.output_text.delta", "delta": "¡Hola\n"});
        let events =
            [done(0), delta, done(1), done(2), json!({"type": "response.completed", "response": response(last)})];
        check_greeting_and_call(&streamed(Responses, &events));
        assert_eq!(streamed(Responses, &events[..2]).text, "¡Hola\n");
    }
}

#[test]
fn messages_reads_alike_whole_or_streamed() {
    let usage = |output: u32| json!({"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30, "output_tokens": output});
    let call = |input: Value| json!({"type": "tool_use", "id": "a", "name": "f", "input": input});
    let content =
        json!([{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "¡Hola\n"}, call(json!({"x": 1}))]);
    check_greeting_and_call(&whole(Messages, &json!({"content": content, "usage": usage(7)})));
    let delta = |index: u32, delta: Value| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let events = [
        json!({"type": "message_start", "message": {"content": [], "usage": usage(1)}}),
        delta(0, json!({"type": "thinking_delta", "thinking": "hm"})),
        delta(1, json!({"type": "text_delta", "text": "¡Hola\n"})),
        json!({"type": "content_block_start", "index": 2, "content_block": call(json!({}))}),
        delta(2, json!({"type": "input_json_delta", "partial_json": "{\"x\":1}"})),
        json!({"type": "message_delta", "usage": {"input_tokens": null, "output_tokens": 7}}),
        json!({"type": "message_stop"}),
    ];
    check_greeting_and_call(&streamed(Messages, &events));
}

#[test]
fn endings_are_told_apart() {
    let overflow = json!({"code": "context_length_exceeded"});
    let incomplete = |reason| json!({"status": "incomplete", "incomplete_details": {"reason": reason}});
    for (format, body, expected) in [
        (Chat, json!({"choices": [{"finish_reason": "length"}]}), Ending::CutOff),
        (Chat, json!({"choices": [{"message": {"refusal": "No."}}]}), Ending::Declined),
        (Chat, json!({"error": overflow}), Ending::Failed(Refusal::Overflow)),
        (Chat, json!("hello"), Ending::Partial),
        (Responses, incomplete("max_output_tokens"), Ending::CutOff),
        (Responses, incomplete("content_filter"), Ending::Declined),
        (Responses, json!({"status": "queued", "output": []}), Ending::Partial),
        (Messages, json!({"content": [], "stop_reason": "max_tokens"}), Ending::CutOff),
        (Messages, json!({"content": [], "stop_reason": "refusal"}), Ending::Declined),
    ] {
        assert_eq!(whole(format, &body).ending, expected, "{body}");
    }
    for (format, event, expected) in [
        (Chat, json!({"error": {"code": 500}}), Refusal::Other),
        (Responses, json!({"type": "error", "code": "context_length_exceeded"}), Refusal::Overflow),
        (Responses, json!({"type": "error", "error": overflow}), Refusal::Overflow),
        (Responses, json!({"type": "response.failed", "response": {"error": overflow}}), Refusal::Overflow),
        (Messages, json!({"type": "error", "error": {"type": "overloaded_error"}}), Refusal::Other),
    ] {
        assert_eq!(streamed(format, &[event, json!("[DONE]")]).ending, Ending::Failed(expected));
    }
}

#[test]
fn usage_is_normalised() {
    let chat = |usage: Value| whole(Chat, &json!({"choices": [], "usage": usage})).usage;
    assert_eq!(chat(json!({"prompt_tokens": 0, "completion_tokens": 0})), None);
    assert_eq!(chat(json!({"prompt_tokens": 9, "prompt_cache_hit_tokens": 4})).unwrap().cache_read, 4);
    let passes = json!([{"type": "compaction", "input_tokens": 90}, {"type": "message", "input_tokens": 10}]);
    let compacted = whole(Messages, &json!({"content": [], "usage": {"input_tokens": 10, "iterations": passes}}));
    assert_eq!((compacted.usage.unwrap().input, compacted.several_passes), (100, true));
    let searched = whole(Responses, &json!({"output": [{"type": "web_search_call", "id": "w"}]}));
    assert!(searched.several_passes && searched.calls.is_empty());
}

#[test]
fn what_is_kept_is_bounded() {
    let call =
        |id: usize| json!({"index": 0, "id": id.to_string(), "function": {"name": "f", "arguments": "x".repeat(3000)}});
    let calls: Vec<_> = (0..130).map(call).collect();
    let chunk = chat_delta(json!({"content": "漢".repeat(9000), "tool_calls": calls}));
    let answer = read(Chat, Framing::Events, &format!("data: {chunk}"), 4096);
    assert_eq!((answer.text.len(), answer.calls.len(), answer.calls[127].arguments.len()), (16_383, 128, 2048));
    assert_eq!(answer.output_bytes, 27_000 + 130 * 3001);
}

#[test]
fn an_event_too_long_to_hold_still_ends_the_stream() {
    let mut reader = AnswerReader::new(Responses, Framing::Events);
    reader.feed(b"event: response.completed\ndata: ");
    reader.feed(&vec![b'x'; MAX_HELD_BYTES]);
    assert!(!reader.ended());
    reader.feed(b"\n\n");
    assert!(reader.ended());
}

#[test]
fn the_content_type_picks_the_framing() {
    let framing = |kind: Option<&str>| {
        Framing::of(&kind.map(|kind| (http::header::CONTENT_TYPE, kind.parse().unwrap())).into_iter().collect())
    };
    assert_eq!(framing(Some("application/json")), Framing::Whole);
    assert_eq!(framing(Some("text/event-stream; charset=utf-8")), Framing::Events);
    assert_eq!(framing(None), Framing::Events);
}

#[test]
fn a_gemini_stream_is_whole_only_after_a_finish_reason_in_either_framing() {
    let chunk = |parts: Value, reason: Option<&str>| json!({"candidates": [{"content": {"parts": parts}, "finishReason": reason}]});
    let usage = json!({"usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 2, "thoughtsTokenCount": 4}});
    for (reason, ending) in
        [(None, Ending::Partial), (Some("STOP"), Ending::Complete), (Some("MAX_TOKENS"), Ending::CutOff)]
    {
        let thought = json!([{"text": "Hm.", "thought": true}, {"text": "Yes"}]);
        let chunks = [chunk(thought, None), chunk(json!([{"text": "."}]), reason), usage.clone()];
        let events = chunks.iter().map(|chunk| format!("data: {chunk}\r\n\r\n")).collect();
        for (framing, body) in [(Framing::Events, events), (Framing::Whole, json!(chunks).to_string())] {
            let mut reader = AnswerReader::new(Format::Gemini, framing);
            body.as_bytes().chunks(3).for_each(|bytes| reader.feed(bytes));
            let answer = reader.finish();
            assert_eq!(
                (&*answer.text, answer.ending, answer.usage.map(|usage| usage.output)),
                ("Yes.", ending, Some(6))
            );
        }
    }
}

#[test]
fn lines_and_aws_events_read_the_same_however_they_are_split_and_a_damaged_frame_ends_the_reading() {
    let (lines, frames) = (
        include_bytes!("../../../fuzz/seeds/events/ollama.txt"),
        include_bytes!("../../../fuzz/seeds/events/bedrock.bin"),
    );
    let read = |format, framing, bytes: &[u8], size| {
        let mut reader = AnswerReader::new(format, framing);
        bytes.chunks(size).for_each(|chunk| reader.feed(chunk));
        let answer = reader.finish();
        (answer.text, answer.ending, answer.usage.map(|usage| usage.input))
    };
    for size in [1, 7, usize::MAX] {
        let whole = ("Sí.".to_owned(), Ending::Complete, Some(12));
        assert_eq!(read(Format::Ollama, Framing::Lines, lines.trim_ascii_end(), size), whole);
        assert_eq!(read(Messages, Framing::AwsEvents, frames, size), whole);
    }
    let mut damaged = frames.to_vec();
    damaged[frames.len() - 9] ^= 1;
    assert_eq!(read(Messages, Framing::AwsEvents, &damaged, 7).1, Ending::Partial);
}
