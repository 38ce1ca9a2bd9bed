//! What a call shows of its session: the status, the user's facts and the tool calls.
//!
//! Every write is blind, under an id that follows from the request. So replicas never race, and the views
//! reconcile what a writer could not know.

use serde::{Deserialize, Serialize};

use super::Status;
use super::said::Said;
use super::tools::Round;
use crate::config::Rules;
use crate::domain::{Answer, History, OwnerId, Part, Prefix, RecordId, Time};
use crate::privacy::Hasher;
use crate::store::{Batch, Record};
use crate::thread::{LatestCall, Thread};

/// How much of what the user said is searched for secrets that a tool call may repeat.
const SECRET_SEARCH_BYTES: usize = 32 << 10;

/// Overwritten by each call, so no replica has to read it first.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Activity {
    /// The history of the latest call.
    pub head: Prefix,
    #[serde(default)]
    pub status: Status,
}

impl Record for Activity {
    const KIND: &'static str = LatestCall::KIND;
}

impl Activity {
    pub fn id(hasher: &Hasher, session: OwnerId) -> RecordId {
        crate::thread::session_record_id(hasher, Self::KIND, session)
    }
}

/// One answered call.
pub struct Traffic<'a> {
    pub thread: &'a Thread,
    pub session: OwnerId,
    pub history: &'a History,
    pub answer: &'a Answer,
    pub began: Time,
    /// It shares its parent's session, and its "user" is a model.
    pub by_subagent: bool,
    /// The same history was answered before, so only the answer is new.
    pub is_retry: bool,
}

impl Traffic<'_> {
    pub fn derive(&self, rules: &Rules, batch: &mut Batch) {
        let hasher = self.thread.store().hasher();
        let secrets_from = if self.has_tool_calls() { 0 } else { self.history.new_from() };
        let mut redactor =
            self.thread.redactor(&rules.privacy, &self.session, self.history, secrets_from, SECRET_SEARCH_BYTES);
        let expires = Some(self.began + rules.sessions.record_life());
        self.mark_status(batch);
        let mut rounds = if self.is_retry { Vec::new() } else { Round::answered(self, &mut redactor) };
        rounds.extend(Round::asked(self, &mut redactor));
        for round in rounds {
            batch.put(round.id(hasher, self.session), round, expires);
        }
        if !self.is_retry
            && !self.by_subagent
            && let Some(said) = Said::read(self.history, &mut redactor)
        {
            batch.put(RecordId(hasher.hash(Said::KIND, &[&self.session.0, &self.head().0])), said, expires);
        }
        batch.vault(redactor.into_vault(), expires);
    }

    /// Where the session stands, and nothing of what was said. Shadow mode keeps only this.
    pub fn mark_status(&self, batch: &mut Batch) {
        if !self.by_subagent || self.thread.named_session().is_none() {
            self.put_activity(Status::after(self.answer), batch);
        }
    }

    /// With the mode off, all that is kept is where a session that Tersa named may continue.
    pub fn mark_place(&self, batch: &mut Batch) {
        if self.thread.named_session().is_none() {
            self.put_activity(Status::default(), batch);
        }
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
        batch.put(
            Activity::id(self.thread.store().hasher(), self.session),
            Activity { head: self.head(), status },
            None,
        );
    }
}
