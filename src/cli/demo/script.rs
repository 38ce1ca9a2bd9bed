//! The demo's two conversations, as Chat Completions messages.
//!
//! In their files, a message starts with `system:`, `user:`, `assistant:`, `call:` or `tool:`, and goes on over the
//! indented lines below it.

use anyhow::{Context, bail};
use serde::{Deserialize, Serialize};

use crate::billing::count_tokens;

pub(super) const USER: &str = "marta";
pub(super) const MODEL: &str = "demo-model";
/// US dollars for a million input and output tokens.
pub(super) const PRICES: (f64, f64) = (3.0, 15.0);

/// What a chat template adds around each message.
const FRAME_TOKENS: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ScriptRole {
    System,
    User,
    Assistant,
    Tool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct ScriptLine {
    pub(super) role: ScriptRole,
    pub(super) content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) tool_calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tool_call_id: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename = "function")]
pub(super) struct ToolCall {
    id: String,
    function: Function,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Function {
    name: String,
    arguments: String,
}

impl ScriptLine {
    pub(super) fn new(role: ScriptRole, content: &str) -> Self {
        Self { role, content: content.to_owned(), tool_calls: Vec::new(), tool_call_id: None }
    }

    /// All that a model reads of it.
    pub(super) fn text(&self) -> String {
        let calls = self.tool_calls.iter().map(|call| format!("{} {}", call.function.name, call.function.arguments));
        calls.chain([self.content.clone()]).collect()
    }

    pub(super) fn speaker(&self) -> &'static str {
        match self.role {
            ScriptRole::System => "system",
            ScriptRole::User => "user",
            ScriptRole::Assistant if self.tool_calls.is_empty() => "model",
            ScriptRole::Assistant => "call",
            ScriptRole::Tool => "tool",
        }
    }
}

pub(super) fn tokens<'a>(messages: impl IntoIterator<Item = &'a ScriptLine>) -> u32 {
    messages.into_iter().map(|message| count_tokens(&message.text()) + FRAME_TOKENS).sum()
}

pub(super) fn conversations() -> anyhow::Result<[Vec<ScriptLine>; 2]> {
    Ok([parse(include_str!("planning.txt"))?, parse(include_str!("next_trip.txt"))?])
}

fn parse(script: &str) -> anyhow::Result<Vec<ScriptLine>> {
    let (mut messages, mut call_id) = (Vec::new(), String::new());
    for line in script.replace("\r\n", "\n").replace("\n  - ", "\t").replace("\n  ", " ").lines() {
        let (speaker, text) = line.split_once(": ").context("a line of the script has no speaker")?;
        let text = &text.replace('\t', "\n- ");
        messages.push(match speaker {
            "system" => ScriptLine::new(ScriptRole::System, text),
            "user" => ScriptLine::new(ScriptRole::User, text),
            "assistant" => ScriptLine::new(ScriptRole::Assistant, text),
            "tool" => ScriptLine { tool_call_id: Some(call_id.clone()), ..ScriptLine::new(ScriptRole::Tool, text) },
            "call" => {
                call_id = format!("call_{}", messages.len());
                let (name, arguments) = text.split_once(' ').context("a call in the script has no arguments")?;
                let function = Function { name: name.to_owned(), arguments: arguments.to_owned() };
                let tool_calls = vec![ToolCall { id: call_id.clone(), function }];
                ScriptLine { tool_calls, ..ScriptLine::new(ScriptRole::Assistant, "") }
            }
            _ => bail!("the script has an unknown speaker, {speaker}"),
        });
    }
    Ok(messages)
}

/// A conversation's last call, at both ends of the proxy.
pub(super) struct PlayedConversation {
    pub(super) calls: usize,
    pub(super) sent: Vec<ScriptLine>,
    pub(super) forwarded: Vec<ScriptLine>,
}
