//! Writes the entries of a valid history, in each format, with everything that makes a cut hard to place.

use fastrand::Rng;
use serde_json::{Value, json};
use tersa::internal::domain::Format;

use super::words;

const PICTURE: &str = "https://pictures.example/crate.png";

pub(super) struct Author {
    format: Format,
    rng: Rng,
    serial: u64,
    /// One in so many chances brings state that a fold must carry. Plain histories reach other paths.
    state_rarity: u8,
    /// One in so many replies calls no tool.
    loop_length: u8,
    /// The server call whose result opens the next reply.
    running: Option<String>,
    /// The async calls that still await their last result.
    open: Vec<String>,
}

/// What the model said, and what the client adds before it calls again.
pub(super) struct Round {
    pub(super) reply: Vec<Value>,
    pub(super) input: Vec<Value>,
}

impl Author {
    pub(super) fn new(format: Format, mut rng: Rng) -> Self {
        let (state_rarity, loop_length) = ([8, 25, 255][rng.usize(..3)], [1, 2, 3, 12][rng.usize(..4)]);
        Self { format, rng, serial: 0, state_rarity, loop_length, running: None, open: Vec::new() }
    }

    /// A request as a client would send it this time: markers move, and strings and blocks change places.
    pub(super) fn request(&mut self, history: &[Value], marked: Option<&Value>) -> Value {
        let mut history = history.to_vec();
        let text_type = self.text_type();
        for entry in history.iter_mut().filter(|entry| entry["role"] == "user" && entry["content"] != "") {
            if entry["content"].is_string() && self.format != Format::Ollama && self.rng.u8(..4) == 0 {
                entry["content"] = json!([{"type": text_type, "text": entry["content"]}]);
            }
        }
        if let Some(marker) = marked {
            for entry in history.iter_mut().rev().filter(|entry| entry["role"] == "user").take(2) {
                if entry["content"].is_string() {
                    entry["content"] = json!([{"type": text_type, "text": entry["content"]}]);
                }
                entry["content"].as_array_mut().unwrap().last_mut().unwrap()["cache_control"] = marker.clone();
            }
        }
        let (key, prompt) = (super::provider::history_key(self.format), "You book freight.");
        let mut request = json!({"model": "m", "a_new_field": [1.5], "tools": [{"name": "look"}], "z": null});
        match self.format {
            Format::Messages => (request["system"], request["max_tokens"]) = (prompt.into(), 300.into()),
            Format::Gemini => request["systemInstruction"] = json!({"parts": [{"text": prompt}]}),
            _ => history.insert(0, json!({"role": "system", "content": prompt, "serial": 0})),
        }
        request[key] = history.into();
        request
    }

    /// One or more user messages, and perhaps an instruction after them.
    pub(super) fn user_turn(&mut self) -> Vec<Value> {
        self.running = None;
        let run = if self.one_in(6) { self.rng.usize(2..7) } else { 1 };
        let mut entries: Vec<_> = (0..run).map(|_| self.user_message()).collect();
        entries.extend(self.instruction());
        self.numbered(entries)
    }

    pub(super) fn round(&mut self) -> Round {
        // Some servers use the same ids in every round.
        let prefix = if self.rng.bool() { "call".to_owned() } else { format!("call{}", self.serial) };
        let calls = if self.one_in(self.loop_length) { 0 } else { [1, 1, 2, 3][self.rng.usize(..4)] };
        let ids: Vec<_> = (0..calls).map(|number| format!("{prefix}_{number}")).collect();
        let Round { reply, mut input } = match self.format {
            Format::Chat => self.chat_round(&ids),
            Format::Responses => self.responses_round(&ids),
            Format::Messages => self.messages_round(&ids),
            Format::Gemini => self.gemini_round(&ids),
            Format::Ollama => self.ollama_round(&ids),
        };
        if calls > 0 && self.running.is_none() {
            input.extend(self.instruction());
        }
        let (reply, mut input) = (self.numbered(reply), self.numbered(input));
        if calls == 0 || (self.format != Format::Messages && self.one_in(10)) {
            input.extend(self.user_turn());
        }
        Round { reply, input }
    }

    fn chat_round(&mut self, ids: &[String]) -> Round {
        let mut reply = json!({"role": "assistant", "content": self.text(), "reasoning_content": "Hm."});
        let mut input = Vec::new();
        for (at, id) in ids.iter().enumerate() {
            let function = json!({"name": "look", "arguments": self.arguments().to_string()});
            if at == 0 {
                reply = json!({"role": "assistant", "content": null, "tool_calls": []});
            }
            let signed = json!({"google": {"thought_signature": "c2ln"}});
            let call = json!({"id": id, "type": "function", "function": function, "extra_content": signed});
            reply["tool_calls"].as_array_mut().unwrap().push(call);
            input.push(json!({"role": "tool", "tool_call_id": id, "content": self.output()}));
        }
        Round { reply: vec![reply], input }
    }

    fn responses_round(&mut self, ids: &[String]) -> Round {
        let (mut reply, mut input) = (Vec::new(), Vec::new());
        if self.brings_state() {
            reply.push(json!({"type": "tool_search_call", "execution": "server", "arguments": self.arguments()}));
            reply.push(json!({"type": "tool_search_output", "execution": "server", "tools": [{"name": "weigh"}]}));
        }
        if self.one_in(8) {
            reply.push(json!({"type": "web_search_call", "id": "ws", "action": self.arguments()}));
        }
        if self.rng.bool() {
            reply.push(json!({"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "c2VhbGVk"}));
        }
        if ids.is_empty() || self.one_in(4) {
            let content = json!([{"type": "output_text", "text": self.text()}]);
            reply.push(json!({"type": "message", "role": "assistant", "phase": "commentary", "content": content}));
        }
        for id in ids {
            let arguments = self.arguments().to_string();
            reply.push(json!({"type": "function_call", "call_id": id, "name": "look", "arguments": arguments}));
            input.push(json!({"type": "function_call_output", "call_id": id, "output": self.output()}));
        }
        if !ids.is_empty() {
            if let Some(id) = self.finished_call() {
                input.push(json!({"type": "function_call_output", "call_id": id, "output": self.output()}));
            }
            if let Some(id) = self.slow_call() {
                reply.push(
                    json!({"type": "function_call", "call_id": id, "name": "test", "arguments": "{}", "async": true}),
                );
            }
        }
        self.rng.shuffle(&mut input);
        if self.brings_state() && self.rng.bool() {
            input.push(json!({"type": "compaction", "encrypted_content": "c2VhbGVk"}));
        }
        Round { reply, input }
    }

    /// Thinking is left unsigned, for the provider to sign.
    fn messages_round(&mut self, ids: &[String]) -> Round {
        let (mut blocks, mut results) = (Vec::new(), Vec::new());
        let found = |id: &str| json!({"type": "web_search_tool_result", "tool_use_id": id, "content": []});
        match self.running.take() {
            Some(id) => blocks.push(found(&id)),
            None if self.brings_state() && self.rng.bool() => {
                blocks.push(json!({"type": "compaction", "content": self.text()}))
            }
            None => {}
        }
        for _ in 0..[0, 1, 1, 2][self.rng.usize(..4)] {
            let plain = json!({"type": "thinking", "thinking": "Count the crates. ".repeat(self.rng.usize(..3))});
            blocks.push(if self.one_in(5) { json!({"type": "redacted_thinking", "data": "c2VhbGVk"}) } else { plain });
        }
        if self.one_in(6) {
            let id = format!("srv{}", self.serial);
            blocks.push(json!({"type": "server_tool_use", "id": id, "name": "web_search", "input": self.arguments()}));
            if ids.is_empty() || self.rng.bool() { blocks.push(found(&id)) } else { self.running = Some(id) }
        }
        if ids.is_empty() || self.one_in(3) {
            blocks.push(json!({"type": "text", "text": self.text()}));
        }
        for id in ids {
            blocks.push(json!({"type": "tool_use", "id": id, "name": "look", "input": self.arguments()}));
            let loaded = json!([{"type": "tool_reference", "tool_name": "weigh"}]);
            let content = if self.brings_state() { loaded } else { self.output() };
            results.push(
                json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": self.one_in(8)}),
            );
        }
        if !ids.is_empty() {
            if let Some(id) = self.finished_call() {
                results.push(json!({"type": "tool_result", "tool_use_id": id, "content": self.output()}));
            }
            if let Some(id) = self.slow_call() {
                blocks.push(json!({"type": "tool_use", "id": id, "name": "test", "input": {}}));
                results
                    .push(json!({"type": "tool_result", "tool_use_id": id, "status": "running", "content": "Begun."}));
            }
        }
        if !ids.is_empty() && self.running.is_none() && self.one_in(6) {
            results.push(json!({"type": "text", "text": self.text()}));
        }
        let input = Vec::from_iter((!ids.is_empty()).then(|| json!({"role": "user", "content": results})));
        Round { reply: vec![json!({"role": "assistant", "content": blocks})], input }
    }

    fn gemini_round(&mut self, ids: &[String]) -> Round {
        let (mut reply, mut parts, mut results) = (Vec::new(), Vec::new(), Vec::new());
        if self.one_in(4) {
            // A streamed reply is kept chunk by chunk.
            reply.push(json!({"role": "model", "parts": [{"text": "Hm.", "thought": true}, {"text": self.text()}]}));
        }
        let [call, result] =
            if self.one_in(5) { ["function_call", "function_response"] } else { ["functionCall", "functionResponse"] };
        for (at, id) in ids.iter().enumerate() {
            let signature = (at == 0).then_some("c2ln");
            let called = json!({"id": self.rng.bool().then_some(id), "name": "look", "args": self.arguments()});
            parts.push(json!({call: called, "thoughtSignature": signature}));
            let response = match self.rng.u8(..5) {
                0 => json!({}),
                1 => json!({"crates": 3, "remark": self.text()}),
                _ => json!({"output": self.text()}),
            };
            results.push(json!({result: {"id": self.rng.bool().then_some(id), "name": "look", "response": response}}));
        }
        parts.extend(ids.is_empty().then(|| json!({"text": self.text()})));
        reply.push(json!({"role": "model", "parts": parts}));
        Round { reply, input: Vec::from_iter((!ids.is_empty()).then(|| json!({"role": "user", "parts": results}))) }
    }

    fn ollama_round(&mut self, ids: &[String]) -> Round {
        let (mut calls, mut input) = (Vec::new(), Vec::new());
        for id in ids {
            let (id, name) = (self.rng.bool().then_some(id), self.rng.bool().then_some("look"));
            calls.push(json!({"id": id, "function": {"name": "look", "arguments": self.arguments()}}));
            let content = if self.one_in(12) { String::new() } else { self.text() };
            input.push(json!({"role": "tool", "tool_call_id": id, "tool_name": name, "content": content}));
        }
        let content = ids.is_empty().then(|| self.text());
        Round {
            reply: vec![json!({"role": "assistant", "content": content, "thinking": "Hm.", "tool_calls": calls})],
            input,
        }
    }

    /// Now and then, the id of a new async call.
    fn slow_call(&mut self) -> Option<String> {
        let id = self.brings_state().then(|| format!("slow{}", self.next_serial()))?;
        self.open.push(id.clone());
        Some(id)
    }

    fn finished_call(&mut self) -> Option<String> {
        self.one_in(4).then(|| self.open.pop())?
    }

    fn user_message(&mut self) -> Value {
        let picture = format!("{PICTURE}?{}", self.next_serial());
        let image = match self.format {
            Format::Chat => json!({"type": "image_url", "image_url": {"url": picture}}),
            Format::Responses => json!({"type": "input_image", "image_url": picture}),
            Format::Messages => json!({"type": "image", "source": {"type": "url", "url": picture}}),
            Format::Gemini => {
                let (file, text) =
                    (json!({"fileData": {"mimeType": "image/png", "fileUri": picture}}), json!({"text": self.text()}));
                let parts = [json!([file]), json!([file, text])].get(self.rng.usize(..40)).cloned();
                return json!({"role": "user", "parts": parts.unwrap_or(json!([text]))});
            }
            Format::Ollama => {
                let images = self.one_in(20).then_some([picture]);
                return json!({"role": "user", "content": self.text(), "images": images});
            }
        };
        let content = match self.rng.u8(..40) {
            0 => json!([image]),
            1 => json!([image, self.text_block()]),
            2..6 => json!([self.text_block(), self.text_block()]),
            _ => self.text().into(),
        };
        json!({"role": "user", "content": content})
    }

    fn instruction(&mut self) -> Option<Value> {
        let text = if self.rng.bool() { "Mind the budget.".to_owned() } else { format!("Rule {}.", self.serial) };
        let entry = match self.format {
            Format::Responses if self.rng.bool() => json!({"type": "additional_tools", "tools": [{"name": text}]}),
            Format::Responses => json!({"role": "developer", "content": text}),
            _ => json!({"role": "system", "content": text}),
        };
        (self.brings_state() && self.format != Format::Gemini).then_some(entry)
    }

    fn output(&mut self) -> Value {
        match self.rng.u8(..12) {
            0 => "".into(),
            1 | 2 => json!([self.text_block()]),
            _ => self.text().into(),
        }
    }

    fn arguments(&mut self) -> Value {
        json!({"path": format!("docs/rates_{}.md", self.rng.u8(..4)), "try": self.next_serial()})
    }

    fn text_block(&mut self) -> Value {
        json!({"type": self.text_type(), "text": self.text()})
    }

    fn text_type(&self) -> &'static str {
        if self.format == Format::Responses { "input_text" } else { "text" }
    }

    fn text(&mut self) -> String {
        let serial = self.next_serial();
        words::text(&mut self.rng, serial)
    }

    /// Each entry gets a field that Tersa does not know, by which the checks recognise it.
    fn numbered(&mut self, mut entries: Vec<Value>) -> Vec<Value> {
        entries.iter_mut().for_each(|entry| entry["serial"] = self.next_serial().into());
        entries
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    fn brings_state(&mut self) -> bool {
        self.one_in(self.state_rarity)
    }

    fn one_in(&mut self, chances: u8) -> bool {
        self.rng.u8(..chances) == 0
    }

    /// After the client has gone back to `history`, the calls that it left running are running again.
    pub(super) fn resume(&mut self, history: &[Value]) {
        self.running = super::provider::running_call(history).map(str::to_owned);
        self.open = super::provider::open_calls(history).iter().map(|id| id.as_str().unwrap().to_owned()).collect();
    }
}
