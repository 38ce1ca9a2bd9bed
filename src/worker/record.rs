//! Writes down one call: its line in the ledger, its checkpoint and what it shows of its session.

use std::panic::{AssertUnwindSafe, catch_unwind};

use super::ledger_line::ledger_line;
use crate::call::{CompletedCall, Conversation};
use crate::config::Mode;
use crate::domain::{Answer, CallRecord, Ending};
use crate::memory::rules::is_private;
use crate::state::Traffic;
use crate::store::{Batch, Store};
use crate::telemetry::{DroppedFact, Fault, Metrics};
use crate::thread::user_owner;

pub(super) fn record(store: &Store, metrics: &Metrics, call: &CompletedCall) {
    let Some(conversation) = call.conversation.as_ref().filter(|conversation| conversation.leaves_a_trace()) else {
        return record_cost(store, metrics, call);
    };
    let (store, line) = (store.for_tenant(call.context.tenant.id), counted_line(metrics, call));
    let project = call.context.names.project.as_ref().map(|name| store.project_owner(name, conversation.thread.user()));
    let line = line.map(|line| CallRecord { project: project.as_ref().map(|project| project.id), ..line });
    let mut batch = conversation.published.batch(&conversation.thread.chain, &call.context.rules.sessions);
    line.into_iter().for_each(|line| batch.call(line));
    let (session, began) = (&conversation.published.session, call.context.began);
    let (edit, splice) = conversation.planned();
    let traffic = Traffic {
        thread: &conversation.thread,
        session: session.id,
        history: &conversation.request.history,
        answer: &call.answer,
        began,
        by_subagent: !call.context.names.is_from_user(),
        leads_session: call.leads_session(conversation),
        is_retry: conversation.is_retry(),
        edit,
        is_shadow: conversation.mode == Mode::Shadow,
    };
    if let Some(splice) = splice.filter(|_| call.folds()) {
        traffic.keep_outline(splice, &call.context.rules, &mut batch);
    }
    match conversation.mode {
        Mode::Off => traffic.mark_place(&mut batch),
        Mode::Shadow => traffic.mark_status(&mut batch),
        Mode::Auto | Mode::Always => {
            let rules = &call.context.rules;
            let mistyped = traffic.derive(rules, |sentence| is_private(sentence, &rules.memory), &mut batch);
            metrics.facts_dropped(DroppedFact::WrongType, mistyped);
        }
    }
    store.queue(batch);
    if conversation.thread.state_version.is_some_and(|version| version > 0) {
        store.queue(Batch::new(session.clone(), began, began + call.context.rules.sessions.state_idle));
    }
    // The report shows a user and a project by name for as long as it shows their calls.
    let user = call.context.names.user.as_ref().map(|name| user_owner(store.hasher(), store.tenant(), name));
    for owner in user.into_iter().chain(project) {
        store.queue(Batch::new(owner, began, began + call.context.policy.store.ledger_retention));
    }
}

/// Writes the call's line alone, naming nobody.
pub(super) fn record_cost(store: &Store, metrics: &Metrics, call: &CompletedCall) {
    if let Some(line) = counted_line(metrics, call) {
        store.for_tenant(call.context.tenant.id).queue_call(CallRecord { user: None, session: None, ..line });
    }
}

/// A bug in recording must cost neither the call nor those after it.
pub(super) fn contain(metrics: &Metrics, recording: impl FnOnce()) {
    if catch_unwind(AssertUnwindSafe(recording)).is_err() {
        metrics.fault(Fault::StoreWrite, &"recording a call failed");
    }
}

fn counted_line(metrics: &Metrics, call: &CompletedCall) -> Option<CallRecord> {
    was_billed(&call.answer).then(|| ledger_line(call)).inspect(|line| metrics.call(line))
}

impl Conversation {
    /// With the mode off only a thread that had edits needs a checkpoint, to keep its later thinking valid.
    /// A session that the client names shows all its calls.
    fn leaves_a_trace(&self) -> bool {
        let thread = &self.thread;
        self.mode != Mode::Off || thread.previous.is_some() || thread.edits_lost || thread.named_session().is_some()
    }
}

/// A stream that holds only an error is a refusal that came late.
fn was_billed(answer: &Answer) -> bool {
    !matches!(answer.ending, Ending::Failed(_)) || answer.usage.is_some() || answer.output_bytes > 0
}
