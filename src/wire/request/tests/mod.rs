//! Short ways to write a request.

mod cutting;
mod reading;
mod resending;
mod splicing;

use serde_json::{Value, json};

use super::{Request, parse};
use crate::domain::Format;
use crate::wire::formats::dialect;

fn history_key(format: Format) -> &'static str {
    dialect(format).history_rules().key
}

fn read(format: Format, body: &Value) -> Request {
    parse(format, body.to_string().into()).unwrap()
}

fn request(format: Format, history: Value) -> Request {
    read(format, &json!({"model": "m", history_key(format): history}))
}

fn user(content: impl Into<Value>) -> Value {
    json!({"role": "user", "content": content.into()})
}

fn assistant(content: impl Into<Value>) -> Value {
    json!({"role": "assistant", "content": content.into()})
}

fn system(content: impl Into<Value>) -> Value {
    json!({"role": "system", "content": content.into()})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

fn thinking() -> Value {
    json!({"type": "thinking", "thinking": "let me see", "signature": "s".repeat(600)})
}

fn image() -> Value {
    json!({"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}})
}

fn tool_use(id: &str) -> Value {
    json!({"type": "tool_use", "id": id, "name": "look", "input": {}})
}

fn tool_result(id: &str, content: impl Into<Value>) -> Value {
    json!({"type": "tool_result", "tool_use_id": id, "content": content.into()})
}

fn item(type_name: &str, call_id: &str) -> Value {
    json!({"type": type_name, "call_id": call_id, "output": "ok"})
}
