//! Writes down one call: its line in the ledger, its checkpoint and what it shows of its session.

use crate::billing::{self};
use crate::call::{CompletedCall, PlannedCall};
use crate::config::Mode;
use crate::domain::{Answer, CallRecord, Cost, Ending, Usage};
use crate::state::Traffic;
use crate::store::{Batch, Store};
use crate::telemetry::Metrics;
use crate::text::estimate_tokens;

pub(super) fn record(store: &Store, metrics: &Metrics, call: &CompletedCall) {
    let store = store.for_tenant(call.origin.tenant.id);
    let line = was_billed(&call.answer).then(|| ledger_line(call));
    line.iter().for_each(|line| metrics.call(line));
    let Some(planned) = call.planned.as_ref().filter(|planned| planned.leaves_a_trace()) else {
        return line.into_iter().for_each(|line| store.queue_call(CallRecord { user: None, session: None, ..line }));
    };
    let mut batch = planned.published.batch(&planned.thread.chain, &call.origin.rules.sessions);
    line.into_iter().for_each(|line| batch.call(line));
    let (session, began) = (&planned.published.session, call.origin.began);
    let traffic = Traffic {
        thread: &planned.thread,
        session: session.id,
        history: &planned.request.history,
        answer: &call.answer,
        began,
        by_subagent: call.origin.names.subagent.is_some(),
        is_retry: planned.is_retry(),
    };
    match planned.mode {
        Mode::Off => traffic.mark_place(&mut batch),
        Mode::Shadow => traffic.mark_status(&mut batch),
        Mode::Auto | Mode::Always => traffic.derive(&call.origin.rules, &mut batch),
    }
    store.queue(batch);
    if planned.thread.state_version.is_some_and(|version| version > 0) {
        store.queue(Batch::new(session.clone(), began, began + call.origin.rules.sessions.state_idle));
    }
    if let Some(name) = &call.origin.names.user {
        // The report shows the user by name for as long as it shows their calls.
        let user = crate::thread::user_owner(store.hasher(), store.tenant(), name);
        store.queue(Batch::new(user, began, began + call.origin.policy.store.ledger_retention));
    }
}

impl PlannedCall {
    /// With the mode off only a thread that had edits needs a checkpoint, to keep its later thinking valid.
    fn leaves_a_trace(&self) -> bool {
        self.mode != Mode::Off || self.thread.previous.is_some() || self.thread.edits_lost
    }
}

/// A stream that holds only an error is a refusal that came late.
fn was_billed(answer: &Answer) -> bool {
    !matches!(answer.ending, Ending::Failed(_)) || answer.usage.is_some() || answer.output_bytes > 0
}

fn ledger_line(call: &CompletedCall) -> CallRecord {
    let output = estimate_tokens(call.answer.output_bytes);
    let (usage, direct, shadow, cost) = match &call.planned {
        Some(planned) => {
            let ratio = ratio(call, planned);
            let usage = call.answer.usage.unwrap_or_else(|| planned.prompt.expected_usage(ratio, output));
            let direct = planned.prompt.direct_usage(usage, ratio);
            let shadow = planned
                .shadow
                .filter(|shadow| shadow.is_edited())
                .map_or(usage, |shadow| shadow.expected_usage(ratio, usage.output));
            (usage, direct, shadow, planned.prompt.cost(usage, direct, shadow))
        }
        None => {
            let usage = call.answer.usage.unwrap_or(Usage {
                input: estimate_tokens(call.request_bytes),
                output,
                ..Usage::default()
            });
            let cost =
                billing::price(&call.model, None, usage).map(|actual| Cost { actual, direct: actual, shadow: actual });
            (usage, usage, usage, cost)
        }
    };
    CallRecord {
        at: call.origin.began,
        model: call.model_name.clone(),
        user: call.planned.as_ref().and_then(|planned| planned.thread.user()),
        session: call.planned.as_ref().map(|planned| planned.published.session.id),
        action: call.action,
        reason: call.reason,
        rescued: call.rescued,
        usage,
        estimated: call.answer.usage.is_none(),
        original_tokens: direct.input,
        shadow_tokens: shadow.input,
        cost,
    }
}

/// From the provider's usage if there was any, or else from a count of what is new, which the thread then keeps.
fn ratio(call: &CompletedCall, planned: &PlannedCall) -> f32 {
    let known = planned.checkpoint.evidence.ratio;
    if call.answer.usage.is_some() || planned.checkpoint.evidence.billed.is_some() {
        return known;
    }
    let new_from = planned.thread.previous.as_ref().map_or(0, |previous| previous.length);
    let counted = billing::counted_ratio(&planned.request.history, new_from, known);
    planned.published.amend(|checkpoint| checkpoint.evidence.ratio = counted);
    counted
}
