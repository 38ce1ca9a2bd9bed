//! The tool ledger: one record for each round of calls, written when it is asked for and again when it is answered.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64;

use crate::domain::{OwnerId, Prefix, RecordId, Time};
use crate::privacy::{Hasher, Redacted, Redactor};
use crate::store::Record;

const NAME_BYTES: usize = 80;
pub(super) const TEXT_BYTES: usize = 200;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolOutcome {
    Pending,
    Succeeded,
    Failed,
    /// No result came, so the tool may or may not have run.
    Unconfirmed,
}

#[derive(Serialize, Deserialize)]
pub(super) struct ToolRound {
    /// The request that the model answered with these calls.
    pub(super) after: Prefix,
    pub(super) by_subagent: bool,
    /// None if Tersa did not see that request.
    pub(super) called_at: Option<Time>,
    pub(super) ended_at: Option<Time>,
    pub(super) calls: Vec<RecordedToolCall>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct RecordedToolCall {
    /// A digest of the provider's id.
    pub(super) id: u64,
    pub(super) name: Redacted,
    pub(super) arguments: Redacted,
    pub(super) result: Option<Redacted>,
    pub(super) outcome: ToolOutcome,
}

impl Record for ToolRound {
    const KIND: &'static str = "tools";
}

#[derive(Debug, Clone, Serialize)]
pub struct ToolView {
    pub name: String,
    /// Their start, with labels.
    pub arguments: String,
    /// Its start, with labels.
    pub result: Option<String>,
    pub outcome: ToolOutcome,
    /// Which try this is, counting the same call's earlier tries that did not succeed.
    pub tries: u32,
    /// When the request began that the model answered with this call.
    pub called_at: Option<String>,
    pub ended_at: Option<String>,
}

impl ToolRound {
    /// With the call's own id in it, a request that is sent again cannot overwrite what ran the first time.
    pub(super) fn id(&self, hasher: &Hasher, session: OwnerId) -> RecordId {
        let first = self.calls.first().map_or(0, |call| call.id);
        RecordId(hasher.hash(Self::KIND, &[&session.0, &self.after.0, &first.to_le_bytes()]))
    }

    /// The arguments and results of its calls.
    pub(super) fn texts_mut(&mut self) -> impl Iterator<Item = &mut Redacted> {
        self.calls.iter_mut().flat_map(|call| [Some(&mut call.arguments), call.result.as_mut()]).flatten()
    }
}

impl RecordedToolCall {
    pub(super) fn new(id: &str, name: &str, arguments: &str, redactor: &mut Redactor<'_>) -> Self {
        Self {
            id: xxh3_64(id.as_bytes()),
            name: redactor.redact_start(name, NAME_BYTES),
            arguments: redactor.redact_start(arguments, TEXT_BYTES),
            result: None,
            outcome: ToolOutcome::Pending,
        }
    }
}

/// How long a result can still be expected.
pub(super) struct ResultDeadlines {
    /// A call from before this has timed out, or its session has ended.
    pub(super) gave_up_before: Time,
    /// The latest request of the main thread, which would have brought the results of earlier ones.
    pub(super) moved_on_at: Time,
}

struct LedgerEntry<'a> {
    round: &'a ToolRound,
    call: &'a RecordedToolCall,
    arguments: Value,
    tries: u32,
}

/// The calls of `rounds`, oldest first.
pub(super) fn ledger(mut rounds: Vec<ToolRound>, deadlines: &ResultDeadlines) -> Vec<ToolView> {
    rounds.sort_by_key(|round| (round.called_at.or(round.ended_at), round.ended_at.is_none()));
    let mut entries: Vec<LedgerEntry<'_>> = Vec::new();
    for round in &rounds {
        let mut earlier = entries.len();
        for call in &round.calls {
            let text = call.arguments.as_str();
            let arguments = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
            let mut entry = LedgerEntry { round, call, arguments, tries: 1 };
            if let Some(at) = entries[..earlier].iter().rposition(|open| entry.replaces(open)) {
                let open = entries.remove(at);
                entry.tries = open.tries + u32::from(open.call.id != call.id);
                earlier -= 1;
            } else if let Some(last) = entries[..earlier].iter().rfind(|last| entry.repeats(last)) {
                entry.tries += if last.call.outcome == ToolOutcome::Succeeded { 0 } else { last.tries };
            }
            entries.push(entry);
        }
    }
    entries.iter().map(|entry| entry.view(deadlines)).collect()
}

impl LedgerEntry<'_> {
    fn repeats(&self, other: &Self) -> bool {
        self.call.name == other.call.name && self.arguments == other.arguments
    }

    /// The request was sent again, or the client rewrote its history before it sent the result.
    fn replaces(&self, open: &Self) -> bool {
        let asked_again = self.round.after == open.round.after && self.repeats(open);
        let moved =
            self.round.called_at.is_none() && (self.call.id, &self.call.name) == (open.call.id, &open.call.name);
        open.call.outcome == ToolOutcome::Pending && (asked_again || moved)
    }

    fn view(&self, deadlines: &ResultDeadlines) -> ToolView {
        let (round, call) = (self.round, self.call);
        let is_lost = |at| at < deadlines.gave_up_before || (!round.by_subagent && at < deadlines.moved_on_at);
        let lost = call.outcome == ToolOutcome::Pending && round.called_at.is_some_and(is_lost);
        ToolView {
            name: call.name.to_string(),
            arguments: call.arguments.to_string(),
            result: call.result.as_ref().map(Redacted::to_string),
            outcome: if lost { ToolOutcome::Unconfirmed } else { call.outcome },
            tries: self.tries,
            called_at: round.called_at.map(|at| at.to_string()),
            ended_at: round.ended_at.map(|at| at.to_string()),
        }
    }
}
