//! The tool ledger: one record for each round of calls, written when it is asked for and again when it is answered.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use xxhash_rust::xxh3::xxh3_64;

use super::Traffic;
use crate::domain::{Exchange, OwnerId, Part, Prefix, RecordId, Time};
use crate::privacy::{Hasher, Redacted, Redactor};
use crate::store::Record;

const NAME_BYTES: usize = 80;
const TEXT_BYTES: usize = 200;
/// Enough past the clip for a value on its edge to be seen whole.
const DECODED_BYTES: usize = TEXT_BYTES + 128;
const MAX_CALLS: usize = 64;
/// A request ends one round, unless earlier calls went past this process.
const MAX_ROUNDS: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = ToolOutcome)]
pub enum Outcome {
    Pending,
    Succeeded,
    Failed,
    /// No result came, so the tool may or may not have run.
    Unconfirmed,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Round {
    /// The request that the model answered with these calls.
    after: Prefix,
    by_subagent: bool,
    /// None if Tersa did not see that request.
    called_at: Option<Time>,
    ended_at: Option<Time>,
    calls: Vec<Call>,
}

#[derive(Serialize, Deserialize)]
struct Call {
    /// A digest of the provider's id.
    id: u64,
    name: Redacted,
    arguments: Redacted,
    result: Option<Redacted>,
    outcome: Outcome,
}

impl Record for Round {
    const KIND: &'static str = "tools";
}

#[derive(Debug, Clone, Serialize, ToSchema)]
pub struct ToolView {
    pub name: String,
    /// Their start, with labels.
    pub arguments: String,
    /// Its start, with labels.
    pub result: Option<String>,
    pub outcome: Outcome,
    /// Which try this is, counting the same call's earlier tries that did not succeed.
    pub tries: u32,
    /// When the request began that the model answered with this call.
    pub called_at: Option<String>,
    pub ended_at: Option<String>,
}

impl Round {
    /// The calls in the model's answer.
    pub(super) fn asked(traffic: &Traffic<'_>, redactor: &mut Redactor<'_>) -> Option<Self> {
        let calls = traffic.answer.calls.iter().take(MAX_CALLS);
        let calls: Vec<_> = calls.map(|call| Call::new(&call.id, &call.name, &call.arguments, redactor)).collect();
        let (by_subagent, called_at) = (traffic.by_subagent, Some(traffic.began));
        (!calls.is_empty()).then(|| Self { after: traffic.head(), by_subagent, called_at, ended_at: None, calls })
    }

    /// The rounds that the request adds to its thread, with whatever results it has for them.
    pub(super) fn answered(traffic: &Traffic<'_>, redactor: &mut Redactor<'_>) -> Vec<Self> {
        let (history, previous) = (traffic.history, traffic.thread.previous.as_ref());
        let (mut rounds, mut end) = (Vec::new(), history.messages.len());
        // A history that ends with the model's own message has not come back with results yet.
        if history.new_from() == end {
            return rounds;
        }
        for start in history.call_lengths().skip(1).take(MAX_ROUNDS) {
            let exchanges = history.exchanges(start..std::mem::replace(&mut end, start)).into_iter().take(MAX_CALLS);
            let calls: Vec<_> = exchanges.filter_map(|exchange| Call::ended(traffic, exchange, redactor)).collect();
            if !calls.is_empty() {
                rounds.push(Self {
                    after: traffic.thread.chain.prefix(start),
                    by_subagent: traffic.by_subagent,
                    called_at: previous.filter(|previous| previous.length == start).map(|previous| previous.at),
                    ended_at: Some(traffic.began),
                    calls,
                });
            }
            if previous.is_none_or(|previous| previous.length >= start) {
                break;
            }
        }
        rounds
    }

    /// With the call's own id in it, a request that is sent again cannot overwrite what ran the first time.
    pub(super) fn id(&self, hasher: &Hasher, session: OwnerId) -> RecordId {
        let first = self.calls.first().map_or(0, |call| call.id);
        RecordId(hasher.hash(Self::KIND, &[&session.0, &self.after.0, &first.to_le_bytes()]))
    }
}

impl Call {
    fn new(id: &str, name: &str, arguments: &str, redactor: &mut Redactor<'_>) -> Self {
        Self {
            id: xxh3_64(id.as_bytes()),
            name: redactor.redact_start(name, NAME_BYTES),
            arguments: redactor.redact_start(arguments, TEXT_BYTES),
            result: None,
            outcome: Outcome::Pending,
        }
    }

    fn ended(traffic: &Traffic<'_>, exchange: Exchange, redactor: &mut Redactor<'_>) -> Option<Self> {
        let Part::Call { id, name, arguments } = traffic.history.part(exchange.call)? else { return None };
        let call = Self::new(&id.decode(), &name.start(DECODED_BYTES), &arguments.start(DECODED_BYTES), redactor);
        let Some(result) = exchange.result.and_then(|place| traffic.history.part(place)) else {
            return Some(Self { outcome: Outcome::Unconfirmed, ..call });
        };
        let outcome = if result.failed() { Outcome::Failed } else { Outcome::Succeeded };
        Some(Self { result: Some(redactor.redact_start(&result.start(DECODED_BYTES), TEXT_BYTES)), outcome, ..call })
    }
}

/// How long a result can still be expected.
pub(super) struct Patience {
    /// A call from before this has timed out, or its session has ended.
    pub(super) gave_up_before: Time,
    /// The latest request of the main thread, which would have brought the results of earlier ones.
    pub(super) moved_on_at: Time,
}

struct Entry<'a> {
    round: &'a Round,
    call: &'a Call,
    arguments: Value,
    tries: u32,
}

/// The calls of `rounds`, oldest first.
pub(super) fn ledger(mut rounds: Vec<Round>, patience: &Patience) -> Vec<ToolView> {
    rounds.sort_by_key(|round| (round.called_at.or(round.ended_at), round.ended_at.is_none()));
    let mut entries: Vec<Entry<'_>> = Vec::new();
    for round in &rounds {
        let mut earlier = entries.len();
        for call in &round.calls {
            let text = call.arguments.as_str();
            let arguments = serde_json::from_str(text).unwrap_or_else(|_| Value::from(text));
            let mut entry = Entry { round, call, arguments, tries: 1 };
            if let Some(at) = entries[..earlier].iter().rposition(|open| entry.replaces(open)) {
                let open = entries.remove(at);
                entry.tries = open.tries + u32::from(open.call.id != call.id);
                earlier -= 1;
            } else if let Some(last) = entries[..earlier].iter().rfind(|last| entry.repeats(last)) {
                entry.tries += if last.call.outcome == Outcome::Succeeded { 0 } else { last.tries };
            }
            entries.push(entry);
        }
    }
    entries.iter().map(|entry| entry.view(patience)).collect()
}

impl Entry<'_> {
    fn repeats(&self, other: &Self) -> bool {
        self.call.name == other.call.name && self.arguments == other.arguments
    }

    /// The request was sent again, or the client rewrote its history before it sent the result.
    fn replaces(&self, open: &Self) -> bool {
        let asked_again = self.round.after == open.round.after && self.repeats(open);
        let moved =
            self.round.called_at.is_none() && (self.call.id, &self.call.name) == (open.call.id, &open.call.name);
        open.call.outcome == Outcome::Pending && (asked_again || moved)
    }

    fn view(&self, patience: &Patience) -> ToolView {
        let (round, call) = (self.round, self.call);
        let is_lost = |at| at < patience.gave_up_before || (!round.by_subagent && at < patience.moved_on_at);
        let lost = call.outcome == Outcome::Pending && round.called_at.is_some_and(is_lost);
        ToolView {
            name: call.name.to_string(),
            arguments: call.arguments.to_string(),
            result: call.result.as_ref().map(Redacted::to_string),
            outcome: if lost { Outcome::Unconfirmed } else { call.outcome },
            tries: self.tries,
            called_at: round.called_at.map(|at| at.to_string()),
            ended_at: round.ended_at.map(|at| at.to_string()),
        }
    }
}
