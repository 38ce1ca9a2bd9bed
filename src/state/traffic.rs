//! What a call shows of its session: the status, the user's facts and the tool calls.
//!
//! Every write is blind, under an id that follows from the request. So replicas never race, and the views
//! reconcile what a writer could not know.

use super::activity::Activity;
use super::contents::{FoldRecord, PromptContents};
use super::derived::FactRecord;
use super::statements::TurnStatements;
use super::status::Status;
use super::tool_ledger::{RecordedToolCall, TEXT_BYTES, ToolOutcome, ToolRound};
use crate::config::Rules;
use crate::context::{bound_facts, last_bound, outline};
use crate::domain::{Answer, Edit, Exchange, History, OwnerId, Part, Prefix, RecordId, Splice, Time};
use crate::privacy::{Redacted, Redactor};
use crate::store::{Batch, Record};
use crate::thread::Thread;

/// How much of what the user said is searched for secrets that a tool call may repeat.
const SECRET_SEARCH_BYTES: usize = 32 << 10;
/// Enough past the clip for a value on its edge to be seen whole.
const DECODED_BYTES: usize = TEXT_BYTES + 128;
const MAX_CALLS: usize = 64;
/// A request ends one round, unless earlier calls went past this process.
const MAX_ROUNDS: usize = 8;

/// One answered call.
pub(crate) struct Traffic<'a> {
    pub thread: &'a Thread,
    pub session: OwnerId,
    pub history: &'a History,
    pub answer: &'a Answer,
    pub began: Time,
    /// It shares its parent's session, and its "user" is a model or the client itself.
    pub by_subagent: bool,
    /// The session's status and prompt are shown by this call.
    pub leads_session: bool,
    /// The same history was answered before, so only the answer is new.
    pub is_retry: bool,
    pub edit: &'a Edit,
    /// The edit was only planned.
    pub is_shadow: bool,
}

impl Traffic<'_> {
    /// Adds all that the call shows to `batch`, less the user's sentences and the tools' texts for which `is_private` holds.
    /// Returns how many arguments were not of the type of the field that they are bound to.
    pub(crate) fn derive(&self, rules: &Rules, is_private: impl Fn(&str) -> bool, batch: &mut Batch) -> usize {
        let hasher = self.thread.store().hasher();
        let secrets_from = if self.has_tool_calls() { 0 } else { self.history.new_from() };
        let mut redactor =
            self.thread.redactor(&rules.privacy, &self.session, self.history, secrets_from, SECRET_SEARCH_BYTES);
        let (expires, keeps_quotes) = (Some(self.began + rules.sessions.record_life()), rules.sessions.keep_quotes);
        self.mark_status(batch);
        let mut rounds = if self.is_retry { Vec::new() } else { ToolRound::answered(self, &mut redactor) };
        rounds.extend(ToolRound::asked(self, &mut redactor));
        for mut round in rounds {
            round
                .texts_mut()
                .filter(|text| !keeps_quotes || is_private(text.as_str()))
                .for_each(|text| *text = Redacted::default());
            batch.put(round.id(hasher, self.session), round, expires);
        }
        if !keeps_quotes {
            redactor.clear_vault();
        }
        let is_users_turn = keeps_quotes && !self.is_retry && !self.by_subagent;
        if let Some(mut said) = is_users_turn.then(|| TurnStatements::read(self.history, &mut redactor)).flatten() {
            said.remove(&is_private);
            if !said.is_empty() {
                let id = RecordId(hasher.hash(TurnStatements::KIND, &[&self.session.0, &self.head().0]));
                batch.put(id, said, expires);
            }
        }
        let from = self.thread.previous.as_ref().map_or(0, |previous| previous.length);
        let bound = bound_facts(self.history, &rules.facts.fields, from);
        for fact in rules.facts.fields.keys().filter_map(|name| last_bound(&bound, name)) {
            let value = fact.value.clone().unwrap_or_default();
            let record = FactRecord::new(fact.name, &value, fact.arguments.message() + 1, &mut redactor);
            batch.put(record.id(hasher, self.session), record, expires);
        }
        batch.vault(redactor.into_vault(), expires);
        bound.iter().filter(|fact| fact.value.is_none()).count()
    }

    /// Where the session stands, and nothing of what was said. Shadow mode keeps only this.
    pub(crate) fn mark_status(&self, batch: &mut Batch) {
        if self.leads_session {
            self.put_activity(Status::after(self.answer), batch);
        }
    }

    /// With the mode off, all that is kept is where a session that Tersa named may continue, and that the
    /// edits of an earlier call no longer go out.
    pub(crate) fn mark_place(&self, batch: &mut Batch) {
        if self.thread.named_session().is_none() {
            self.put_activity(Status::default(), batch);
        } else if self.thread.previous.as_ref().is_some_and(|previous| previous.edit != *self.edit) {
            self.mark_status(batch);
        }
    }

    /// Records the shape of the fold that the call made, whose text is `splice`.
    pub(crate) fn keep_outline(&self, splice: &Splice, rules: &Rules, batch: &mut Batch) {
        let record = FoldRecord {
            outline: outline(self.history, self.edit, splice),
            contents: self.contents(),
            memories: self.edit.memories().collect(),
            by_subagent: !self.leads_session,
        };
        let id = FoldRecord::id(self.thread.store().hasher(), self.session, self.began);
        batch.put(id, record, Some(self.began + rules.sessions.record_life()));
    }

    fn contents(&self) -> PromptContents {
        let mut contents = PromptContents::of(self.edit);
        contents.is_shadow = self.is_shadow;
        contents
    }

    pub(super) fn head(&self) -> Prefix {
        self.thread.chain.prefix(self.history.messages.len())
    }

    /// In the answer, or in the messages since the thread's last recorded call.
    fn has_tool_calls(&self) -> bool {
        let last = self.history.call_lengths().nth(1).unwrap_or(0);
        let from = self.thread.previous.as_ref().map_or(last, |previous| previous.length.min(last));
        let mut parts = self.history.messages.iter().skip(from).flat_map(|message| message.parts.iter());
        !self.answer.calls.is_empty() || parts.any(|part| matches!(part, Part::Call { .. }))
    }

    fn put_activity(&self, status: Status, batch: &mut Batch) {
        let prompt = if self.is_shadow { self.contents() } else { self.contents().with_turns(self.history, self.edit) };
        batch.put(
            Activity::id(self.thread.store().hasher(), self.session),
            Activity { head: self.head(), status, prompt: Some(prompt) },
            None,
        );
    }
}

impl ToolRound {
    /// The calls in the model's answer.
    fn asked(traffic: &Traffic<'_>, redactor: &mut Redactor<'_>) -> Option<Self> {
        let calls = traffic.answer.calls.iter().take(MAX_CALLS);
        let calls: Vec<_> =
            calls.map(|call| RecordedToolCall::new(&call.id, &call.name, &call.arguments, redactor)).collect();
        let (by_subagent, called_at) = (traffic.by_subagent, Some(traffic.began));
        (!calls.is_empty()).then(|| Self { after: traffic.head(), by_subagent, called_at, ended_at: None, calls })
    }

    /// The rounds that the request adds to its thread, with whatever results it has for them.
    fn answered(traffic: &Traffic<'_>, redactor: &mut Redactor<'_>) -> Vec<Self> {
        let (history, previous) = (traffic.history, traffic.thread.previous.as_ref());
        let (mut rounds, mut end) = (Vec::new(), history.messages.len());
        // A history that ends with the model's own message has not come back with results yet.
        if history.new_from() == end {
            return rounds;
        }
        for start in history.call_lengths().skip(1).take(MAX_ROUNDS) {
            let exchanges = history.exchanges(start..std::mem::replace(&mut end, start)).into_iter().take(MAX_CALLS);
            let calls: Vec<_> =
                exchanges.filter_map(|exchange| RecordedToolCall::ended(traffic, exchange, redactor)).collect();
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
}

impl RecordedToolCall {
    fn ended(traffic: &Traffic<'_>, exchange: Exchange, redactor: &mut Redactor<'_>) -> Option<Self> {
        let Part::Call { id, name, arguments } = traffic.history.part(exchange.call)? else { return None };
        let call = Self::new(&id.decode(), &name.start(DECODED_BYTES), &arguments.start(DECODED_BYTES), redactor);
        let Some(result) = exchange.result.and_then(|place| traffic.history.part(place)) else {
            return Some(Self { outcome: ToolOutcome::Unconfirmed, ..call });
        };
        let outcome = if result.failed() { ToolOutcome::Failed } else { ToolOutcome::Succeeded };
        Some(Self { result: Some(redactor.redact_start(&result.start(DECODED_BYTES), TEXT_BYTES)), outcome, ..call })
    }
}
