//! Codex's log: Responses items in order, among events.

use serde::Deserialize;
use serde_json::value::RawValue;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::session::{LogFormat, LoggedCall, LoggedConversation, parse_time, quoted};
use crate::billing::CompactingClient;
use crate::cli::replay::recording::RecordedCall;
use crate::domain::{Caching, Time};

/// The log has the instructions, but not always the tools.
const USUAL_TOOL_TOKENS: u32 = 4000;

#[derive(Deserialize)]
struct RolloutLine<'a> {
    timestamp: Option<String>,
    #[serde(rename = "type")]
    kind: String,
    #[serde(borrow)]
    payload: &'a RawValue,
}

/// The payload of `session_meta` or `turn_context`.
#[derive(Deserialize)]
struct RolloutSettings {
    id: Option<String>,
    cwd: Option<String>,
    model: Option<String>,
    base_instructions: Option<serde_json::Value>,
}

/// The payload of `response_item` or `event_msg`.
#[derive(Deserialize)]
struct RolloutItem<'a> {
    #[serde(rename = "type", default)]
    kind: String,
    role: Option<String>,
    #[serde(borrow)]
    info: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct TokenCount {
    last_token_usage: Option<RolloutUsage>,
    total_token_usage: Option<RolloutUsage>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default)]
struct RolloutUsage {
    /// The cached ones included.
    input_tokens: u64,
    output_tokens: u64,
}

#[derive(Deserialize)]
struct Compacted<'a> {
    #[serde(default)]
    message: String,
    #[serde(borrow)]
    replacement_history: Option<Vec<&'a RawValue>>,
}

/// The history from one compaction to the next.
#[derive(Default)]
struct Stretch {
    items: Vec<String>,
    calls: Vec<LoggedCall>,
}

#[derive(Default)]
pub(super) struct CodexLog {
    earlier: Vec<Stretch>,
    current: Stretch,
    /// The digest of the session's id. A fork repeats the log that it came from, id and all.
    session: u64,
    project: Option<String>,
    instructions: String,
    model: String,
    /// When the latest input was logged, which is when the call that answers it began.
    asked_at: Time,
    /// The latest item is part of a reply that has not ended.
    is_replying: bool,
    total_usage: Option<RolloutUsage>,
}

impl LogFormat for CodexLog {
    fn add(&mut self, record: &str) -> serde_json::Result<usize> {
        let line: RolloutLine<'_> = serde_json::from_str(record)?;
        let payload = line.payload.get();
        match line.kind.as_str() {
            "session_meta" | "turn_context" => self.apply(serde_json::from_str(payload)?),
            "event_msg" => self.add_event(&serde_json::from_str(payload)?)?,
            "response_item" => {
                self.add_item(&serde_json::from_str(payload)?, payload, parse_time(line.timestamp.as_deref()));
                return Ok(payload.len() + size_of::<LoggedCall>());
            }
            "compacted" => {
                self.compact(serde_json::from_str(payload)?);
                return Ok(payload.len() + size_of::<Stretch>());
            }
            _ => {}
        }
        Ok(0)
    }

    fn conversations(&self) -> Box<dyn Iterator<Item = LoggedConversation> + '_> {
        Box::new(self.earlier.iter().chain([&self.current]).filter_map(|Stretch { items, calls }| {
            let (model, instructions) = (quoted(&calls.first()?.call.model), quoted(&self.instructions));
            // For some models the instructions go as one of the opening items instead.
            let is_item = items.iter().take(calls[0].call.length).any(|item| item.contains(&instructions));
            let instructions = if is_item { "null" } else { &instructions };
            Some(LoggedConversation {
                client: CompactingClient::Codex,
                project: self.project.clone(),
                body: format!(r#"{{"model":{model},"instructions":{instructions},"input":[{}]}}"#, items.join(",")),
                entries: items.len(),
                caching: Caching::Automatic,
                usual_unlogged_tokens: USUAL_TOOL_TOKENS,
                calls: calls.clone(),
            })
        }))
    }
}

impl CodexLog {
    fn apply(&mut self, settings: RolloutSettings) {
        self.session = settings.id.map_or(self.session, |id| xxh3_64(id.as_bytes()));
        self.project = self.project.take().or(settings.cwd);
        if let Some(model) = settings.model {
            self.model = model;
        }
        if let Some(text) = settings.base_instructions.as_ref().and_then(|base| base["text"].as_str()) {
            text.clone_into(&mut self.instructions);
        }
    }

    fn add_item(&mut self, item: &RolloutItem<'_>, json: &str, at: Option<Time>) {
        // The client's note of the working tree, which no model is sent.
        if item.kind == "ghost_snapshot" {
            return;
        }
        let is_reply =
            item.role.as_deref() == Some("assistant") || item.kind == "reasoning" || item.kind.ends_with("_call");
        let Stretch { items, calls } = &mut self.current;
        if !is_reply {
            self.asked_at = at.unwrap_or(self.asked_at);
        } else if !self.is_replying {
            let (length, model) = (items.len(), self.model.clone());
            let id =
                xxh3_64_with_seed(json.as_bytes(), self.session ^ ((self.earlier.len() as u64) << 32 | length as u64));
            calls.push(LoggedCall {
                id,
                call: RecordedCall { length, at: self.asked_at, model, ..RecordedCall::default() },
            });
        }
        self.is_replying = is_reply;
        items.push(json.to_owned());
    }

    fn add_event(&mut self, event: &RolloutItem<'_>) -> serde_json::Result<()> {
        let Some(info) = event.info.filter(|_| event.kind == "token_count") else { return Ok(()) };
        let TokenCount { last_token_usage, total_token_usage } = serde_json::from_str(info.get())?;
        // The count is logged again whenever the rate limits change.
        let is_repeat = total_token_usage.is_some() && total_token_usage == self.total_usage;
        self.total_usage = total_token_usage;
        if let Some(usage) = last_token_usage.filter(|usage| !is_repeat && usage.input_tokens > 0)
            && let Some(LoggedCall { call, .. }) = self.current.calls.last_mut()
            && call.billed_tokens.is_none()
        {
            call.billed_tokens = usage.input_tokens.try_into().ok();
            call.reply_tokens = usage.output_tokens.try_into().unwrap_or(0);
        }
        Ok(())
    }

    fn compact(&mut self, compacted: Compacted<'_>) {
        let items = match compacted.replacement_history {
            Some(items) => items.iter().map(|item| item.get().to_owned()).collect(),
            None => vec![format!(r#"{{"role":"user","content":{}}}"#, quoted(&compacted.message))],
        };
        if let Some(last) = self.current.calls.last_mut() {
            last.call.then_compacted = true;
        }
        self.earlier.push(std::mem::replace(&mut self.current, Stretch { items, calls: Vec::new() }));
        self.is_replying = false;
    }
}
