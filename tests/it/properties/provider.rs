//! What each provider demands of a history. It works on plain JSON, and shares no code with Tersa.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};
use tersa::internal::domain::Format;

pub(super) fn history_key(format: Format) -> &'static str {
    match format {
        Format::Responses => "input",
        Format::Gemini => "contents",
        Format::Chat | Format::Messages | Format::Ollama => "messages",
    }
}

pub(super) fn blocks(entry: &Value) -> &[Value] {
    entry["content"].as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn is_instruction(entry: &Value) -> bool {
    entry["role"] == "system" || entry["role"] == "developer" || entry["type"] == "additional_tools"
}

pub(super) fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}

/// The history as a model reads it, which is what caches and signatures go by: no markers, and no lone text blocks.
pub(super) fn as_read(history: &[Value]) -> Vec<Value> {
    let read = |entry: &Value| {
        let mut entry = entry.clone();
        if let Some(Value::Array(blocks)) = entry.get_mut("content") {
            blocks.iter_mut().for_each(|block| drop(block.as_object_mut().unwrap().remove("cache_control")));
            if let [block] = &mut blocks[..]
                && (block["type"] == "text" || block["type"] == "input_text")
            {
                entry["content"] = block["text"].take();
            }
        }
        entry
    };
    history.iter().map(read).collect()
}

pub(super) fn assert_valid(format: Format, history: &[Value]) {
    let opening = history.iter().find(|entry| format == Format::Messages || !is_instruction(entry)).unwrap();
    assert_eq!(opening["role"], "user", "the history must open with the user");
    match format {
        Format::Chat | Format::Ollama => assert_valid_chat(history),
        Format::Gemini => assert_valid_gemini(history),
        Format::Responses => assert_valid_responses(history),
        Format::Messages => assert_valid_messages(history),
    }
}

fn assert_valid_chat(history: &[Value]) {
    let mut waiting: Vec<&Value> = Vec::new();
    for message in history {
        if message["role"] == "tool" {
            answer(&mut waiting, &message["tool_call_id"]);
        } else {
            assert!(waiting.is_empty(), "tool messages must come straight after their calls");
            waiting = message["tool_calls"].as_array().into_iter().flatten().map(|call| &call["id"]).collect();
        }
    }
    assert!(waiting.is_empty(), "a call has no result");
}

fn assert_valid_gemini(history: &[Value]) {
    let mut waiting = 0;
    for (at, entry) in history.iter().enumerate() {
        let parts = entry["parts"].as_array().unwrap();
        let count = |keys: [&str; 2]| parts.iter().filter(|part| keys.iter().any(|key| part[key].is_object())).count();
        let results = count(["functionResponse", "function_response"]);
        assert!(
            results == waiting && [0, parts.len()].contains(&results),
            "entry {at} must answer just the calls before it"
        );
        waiting = count(["functionCall", "function_call"]);
        assert!(waiting == 0 || parts[0]["thoughtSignature"].is_string(), "a call has lost its signature");
        assert!(!parts.is_empty() && parts.iter().all(|part| part["text"] != ""), "an entry or a text is empty");
    }
    assert_eq!(history.last().unwrap()["role"], "user");
}

fn assert_valid_responses(history: &[Value]) {
    let (mut waiting, mut open): (Vec<&Value>, Vec<&Value>) = Default::default();
    for item in history {
        match item["type"].as_str() {
            Some("function_call") if item["async"] == true => open.push(&item["call_id"]),
            Some("function_call_output") if open.contains(&&item["call_id"]) => answer(&mut open, &item["call_id"]),
            Some("function_call" | "tool_search_call") => waiting.push(&item["call_id"]),
            Some("function_call_output" | "tool_search_output") => answer(&mut waiting, &item["call_id"]),
            _ => assert!(item["role"] != "user" || waiting.is_empty(), "a call has no output"),
        }
    }
    assert!(waiting.is_empty(), "a call has no output");
}

fn assert_valid_messages(history: &[Value]) {
    let (mut waiting, mut running): (Vec<&Value>, Vec<&Value>) = Default::default();
    let mut open: Vec<&Value> = Vec::new();
    for (at, message) in history.iter().enumerate() {
        assert!(message["content"] != "" && message["content"] != json!([]), "a message is empty");
        let results = blocks(message).iter().take_while(|block| block["type"] == "tool_result").count();
        for result in &blocks(message)[..results] {
            let id = &result["tool_use_id"];
            answer(if open.contains(&id) { &mut open } else { &mut waiting }, id);
            open.extend((result["status"] == "running").then_some(id));
            let loads = blocks(result).iter().filter(|block| block["type"] == "tool_reference").count();
            assert!(loads == 0 || loads == blocks(result).len(), "a tool_reference is mixed with text");
        }
        assert!(waiting.is_empty(), "results must open the message after their calls");
        let only_results = results > 0 && results == blocks(message).len();
        assert!(running.is_empty() || only_results || message["role"] == "assistant", "a server call is interrupted");
        for block in &blocks(message)[results..] {
            match block["type"].as_str().unwrap() {
                "tool_use" => waiting.push(&block["id"]),
                "server_tool_use" => running.push(&block["id"]),
                "web_search_tool_result" => answer(&mut running, &block["tool_use_id"]),
                kind => assert!(kind != "tool_result" && block["text"] != "", "a stray result, or empty text"),
            }
        }
        if message["role"] == "system" {
            let follows = history[at - 1]["role"] != "assistant";
            let precedes = history.get(at + 1).is_none_or(|next| next["role"] != "user");
            assert!(follows && precedes, "a system message belongs between the user's and the assistant's");
        }
    }
    assert!(waiting.is_empty() && history.last().unwrap()["role"] != "assistant", "it ends with the assistant");
}

fn answer(waiting: &mut Vec<&Value>, id: &Value) {
    waiting.remove(waiting.iter().position(|&call| call == id).expect("a result has no call"));
}

/// The ids of the async calls that have not had their last result.
pub(super) fn open_calls(history: &[Value]) -> Vec<&Value> {
    let mut open = Vec::new();
    for part in history.iter().flat_map(|entry| [entry].into_iter().chain(blocks(entry))) {
        let id = part.get("call_id").unwrap_or(&part["tool_use_id"]);
        open.retain(|&call| call != id);
        open.extend((part["async"] == true || part["status"] == "running").then_some(id));
    }
    open
}

/// The server call that the last reply left without a result.
pub(super) fn running_call(history: &[Value]) -> Option<&str> {
    let reply = blocks(history.iter().rfind(|entry| entry["role"] == "assistant")?);
    let call = reply.iter().find(|block| block["type"] == "server_tool_use")?;
    call["id"].as_str().filter(|id| reply.iter().all(|block| block["tool_use_id"] != *id))
}

/// For each thinking block, a hash of all that was read before it since the last compaction.
fn signatures(read: &[Value]) -> Vec<u64> {
    let (mut before, mut signatures) = (DefaultHasher::new(), Vec::new());
    for message in read {
        (message["role"].as_str(), message["content"].as_str()).hash(&mut before);
        for block in blocks(message) {
            if block["type"] == "compaction" {
                before = DefaultHasher::new();
            }
            if is_thinking(block) {
                signatures.push(before.finish());
                message["serial"].hash(&mut before);
            } else {
                block.hash(&mut before);
            }
        }
    }
    signatures
}

/// Binds the thinking of `reply` to the prompt that the model read.
pub(super) fn sign(reply: &mut Value, prompt: &[Value]) {
    let mut signatures = signatures(&[prompt, std::slice::from_ref(reply)].concat());
    for block in reply["content"].as_array_mut().unwrap().iter_mut().rev().filter(|block| is_thinking(block)) {
        block["signature"] = signatures.pop().unwrap().to_string().into();
    }
}

/// A provider reads nothing before its last compaction.
pub(super) fn since_compaction(history: &[Value]) -> &[Value] {
    let compacts = |entry: &Value| [entry].into_iter().chain(blocks(entry)).any(|part| part["type"] == "compaction");
    &history[history.iter().rposition(compacts).unwrap_or(0)..]
}

pub(super) fn assert_thinking_is_bound(read: &[Value]) {
    let read = since_compaction(read);
    let thinking = read.iter().flat_map(blocks).filter(|block| is_thinking(block));
    for (block, signature) in thinking.zip(signatures(read)) {
        assert_eq!(block["signature"], signature.to_string(), "thinking is bound to a different conversation");
    }
}
