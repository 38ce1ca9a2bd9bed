//! Writes down one call: its line in the ledger, its checkpoint and what it shows of its session.

use crate::billing::{self, BilledCall, CompactingClient, PromptEstimate, Tariff};
use crate::call::{CompletedCall, Conversation};
use crate::config::Mode;
use crate::domain::{Answer, Baseline, CallRecord, Cost, Ending, Usage, UsageCalibration};
use crate::memory::rules::is_private;
use crate::state::Traffic;
use crate::store::{Batch, Store};
use crate::telemetry::{DroppedFact, Metrics};
use crate::text::estimate_tokens;
use crate::thread::{AnswerFindings, user_owner};

pub(super) fn record(store: &Store, metrics: &Metrics, call: &CompletedCall) {
    let store = store.for_tenant(call.context.tenant.id);
    let line = was_billed(&call.answer).then(|| ledger_line(call));
    line.iter().for_each(|line| metrics.call(line));
    let Some(conversation) = call.conversation.as_ref().filter(|conversation| conversation.leaves_a_trace()) else {
        return line.into_iter().for_each(|line| store.queue_call(CallRecord { user: None, session: None, ..line }));
    };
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

impl Conversation {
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
    let (context, signals) = (&call.context, &call.answer.signals);
    let output = estimate_tokens(call.answer.output_bytes);
    let tariff = |usage, cache| {
        BilledCall { policy: &context.policy, target: &context.target, model: &context.model, usage, signals }
            .tariff(cache)
    };
    let (usage, direct, shadow, cost, baseline) = match &call.conversation {
        Some(conversation) => {
            let (prompt, ratio) = (conversation.prompt, ratio(call, conversation));
            let prompt =
                if prompt.is_marked && conversation.request.marks_head() { prompt.with_marked_head() } else { prompt };
            let usage = call.answer.usage.unwrap_or_else(|| prompt.expected_usage(ratio, output));
            let (direct, tariff) = (prompt.direct_usage(usage, ratio), tariff(usage, prompt.cache));
            let shadow = conversation
                .shadow
                .as_ref()
                .map(|shadow| shadow.prompt)
                .filter(|shadow| shadow.is_edited())
                .map_or(usage, |shadow| shadow.expected_usage(ratio, usage.output));
            let cost = tariff.map(|tariff| {
                let saving = tariff.price(prompt.unmarked_usage(usage, ratio)) - tariff.price(usage);
                Cost { marker_saving: prompt.is_marked.then_some(saving), ..tariff.cost(direct, shadow) }
            });
            (usage, direct, shadow, cost, baseline(call, conversation, &prompt, tariff, direct, ratio))
        }
        None => {
            let estimate = Usage { input: estimate_tokens(context.request_bytes), output, ..Usage::default() };
            let usage = call.answer.usage.unwrap_or(estimate);
            (usage, usage, usage, tariff(usage, None).map(|tariff| tariff.cost(usage, usage)), None)
        }
    };
    CallRecord {
        at: call.context.began,
        model: if context.model_name.is_empty() { &signals.model } else { &context.model_name }.clone(),
        user: call.conversation.as_ref().and_then(|conversation| conversation.thread.user()),
        session: call.conversation.as_ref().map(|conversation| conversation.published.session.id),
        project: None,
        action: call.action,
        reason: call.reason,
        rescued: call.rescued,
        usage,
        estimated: call.answer.usage.is_none(),
        original_tokens: direct.input,
        shadow_tokens: shadow.input,
        cost,
        recalls: call.conversation.as_ref().map_or(0, |conversation| conversation.recalls),
        baseline,
    }
}

/// None where the client would simply have paid the direct bill.
fn baseline(
    call: &CompletedCall,
    conversation: &Conversation,
    prompt: &PromptEstimate,
    tariff: Option<Tariff>,
    direct: Usage,
    ratio: f32,
) -> Option<Baseline> {
    let (context, price) = (&call.context, |usage| tariff.map(|tariff| tariff.price(usage)));
    let compaction = CompactingClient::of(&context.headers)
        .map(|client| client.compaction(&context.model, context.policy.report.compact_window));
    let uncompacted = |usage: Usage| Baseline {
        input_tokens: usage.input,
        cost: price(usage),
        compacts_at: compaction.map(|compaction| compaction.threshold),
        compacted: false,
    };
    if conversation.recalls > 0 && conversation.checkpoint.edit.fold.is_some() {
        // With nothing folded the model would not have asked, so this call would not have been made.
        return Some(uncompacted(Usage::default()));
    }
    // A client whose prompt goes out whole is told its true size, and compacts for real when it wants to.
    let compaction = compaction?;
    Some(if prompt.is_edited() {
        prompt.baseline_at(compaction, direct, &prompt.growth(ratio), ratio, price)
    } else {
        uncompacted(direct)
    })
}

/// From the provider's usage if there was any, or else from a count of what is new, which the thread then keeps.
fn ratio(call: &CompletedCall, conversation: &Conversation) -> f32 {
    let known = conversation.checkpoint.calibration.ratio;
    if call.answer.usage.is_some() || conversation.checkpoint.calibration.billed.is_some() {
        return known;
    }
    let new_from = conversation.thread.previous.as_ref().map_or(0, |previous| previous.length);
    let counted = billing::counted_ratio(&conversation.request.history, new_from, known);
    let calibration = UsageCalibration { ratio: counted, ..conversation.checkpoint.calibration };
    conversation.published.settle(AnswerFindings { calibration, ceiling: None });
    counted
}
