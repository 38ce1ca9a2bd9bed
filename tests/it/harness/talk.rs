//! Conversations, written as Chat Completions messages and sent in any format.

use serde_json::{Value, json};
pub(crate) use tersa::internal::domain::Format;

pub(crate) const FORMATS: [Format; 3] = [Format::Chat, Format::Responses, Format::Messages];
/// The formats that one provider's own clients speak.
pub(crate) const NATIVE_FORMATS: [Format; 2] = [Format::Gemini, Format::Ollama];
/// The harness prices this model with no cache discount.
pub(crate) const MODEL: &str = "test-model";

pub(crate) fn user(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

pub(crate) fn assistant(text: &str) -> Value {
    json!({"role": "assistant", "content": text})
}

pub(crate) fn tool_call(id: &str, name: &str, arguments: Value) -> Value {
    let call = json!({"id": id, "type": "function", "function": {"name": name, "arguments": arguments.to_string()}});
    json!({"role": "assistant", "content": null, "tool_calls": [call]})
}

pub(crate) fn tool_result(id: &str, text: &str) -> Value {
    json!({"role": "tool", "tool_call_id": id, "content": text})
}

/// Turns of about 120 tokens that end with the user, whose words are replaced at the turns in `said`.
pub(crate) fn small_talk(turns: usize, said: &[(usize, &str)]) -> Vec<Value> {
    let mut messages = Vec::new();
    for turn in 0..turns {
        let usual = format!("What else should a beginner know about sailing, lesson {turn}?");
        messages.push(user(said.iter().find(|(at, _)| *at == turn).map_or(&usual, |(_, text)| text)));
        messages.push(assistant(&"Watch the wind, trim the sail and keep the weight low in the boat. ".repeat(6)));
    }
    messages.pop();
    messages
}

pub(crate) fn path(format: Format) -> &'static str {
    match format {
        Format::Chat => "/v1/chat/completions",
        Format::Responses => "/v1/responses",
        Format::Messages => "/v1/messages",
        Format::Gemini => "/v1beta/models/test-model:generateContent",
        Format::Ollama => "/api/chat",
    }
}

pub(crate) fn request(format: Format, messages: &[Value]) -> Value {
    match format {
        Format::Chat => json!({"model": MODEL, "messages": messages}),
        Format::Responses => json!({"model": MODEL, "input": messages.iter().flat_map(items).collect::<Vec<_>>()}),
        Format::Messages => {
            json!({"model": MODEL, "max_tokens": 256, "messages": messages.iter().map(claude_message).collect::<Vec<_>>()})
        }
        Format::Gemini => json!({"contents": messages.iter().map(gemini_content).collect::<Vec<_>>()}),
        Format::Ollama => {
            json!({"model": MODEL, "stream": false, "messages": messages.iter().map(ollama_message).collect::<Vec<_>>()})
        }
    }
}

fn arguments(call: &Value) -> Value {
    serde_json::from_str(call["function"]["arguments"].as_str().unwrap()).unwrap()
}

pub(super) fn gemini_content(message: &Value) -> Value {
    if message["role"] == "tool" {
        let result = json!({"id": message["tool_call_id"], "response": {"output": message["content"]}});
        return json!({"role": "user", "parts": [{"functionResponse": result}]});
    }
    let text = message["content"].as_str().map(|text| json!({"text": text}));
    let call = |call: &Value| json!({"functionCall": {"id": call["id"], "name": call["function"]["name"], "args": arguments(call)}});
    let role = if message["role"] == "assistant" { "model" } else { "user" };
    json!({"role": role, "parts": text.into_iter().chain(calls(message).map(call)).collect::<Vec<_>>()})
}

/// It has no ids, as Ollama's Python client has none.
pub(super) fn ollama_message(message: &Value) -> Value {
    let call = |call: &Value| json!({"function": {"name": call["function"]["name"], "arguments": arguments(call)}});
    json!({"role": message["role"], "content": message["content"], "tool_calls": calls(message).map(call).collect::<Vec<_>>()})
}

fn calls(message: &Value) -> impl Iterator<Item = &Value> {
    message["tool_calls"].as_array().into_iter().flatten()
}

pub(super) fn items(message: &Value) -> Vec<Value> {
    if message["role"] == "tool" {
        return vec![
            json!({"type": "function_call_output", "call_id": message["tool_call_id"], "output": message["content"]}),
        ];
    }
    let kind = if message["role"] == "assistant" { "output_text" } else { "input_text" };
    let text = message["content"]
        .as_str()
        .map(|text| json!({"type": "message", "role": message["role"], "content": [{"type": kind, "text": text}]}));
    let call = |call: &Value| json!({"type": "function_call", "call_id": call["id"], "name": call["function"]["name"], "arguments": call["function"]["arguments"]});
    text.into_iter().chain(calls(message).map(call)).collect()
}

/// A `signature` field on a message becomes a thinking block.
pub(super) fn claude_message(message: &Value) -> Value {
    if message["role"] == "tool" {
        return json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": message["content"]}]});
    }
    let thinking = message
        .get("signature")
        .map(|signature| json!({"type": "thinking", "thinking": "Hm.", "signature": signature}));
    let text = message["content"].as_str().map(|text| json!({"type": "text", "text": text}));
    let call = |call: &Value| json!({"type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": arguments(call)});
    json!({"role": message["role"], "content": thinking.into_iter().chain(text).chain(calls(message).map(call)).collect::<Vec<_>>()})
}

/// What a model would read in a request, or in any part of one.
pub(crate) fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(values) => values.iter().map(text_of).collect(),
        Value::Object(fields) => {
            let read = [
                "system",
                "instructions",
                "systemInstruction",
                "messages",
                "contents",
                "parts",
                "functionResponse",
                "response",
                "input",
                "text",
                "content",
                "output",
                "tool_calls",
                "function",
                "arguments",
            ];
            read.iter().filter_map(|name| fields.get(*name)).map(text_of).collect()
        }
        _ => String::new(),
    }
}
