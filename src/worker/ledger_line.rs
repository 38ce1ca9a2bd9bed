//! A call's line in the ledger: what it cost, and what it would have cost without Tersa.

use crate::billing::{self, BilledCall, CompactingClient, PromptEstimate, Tariff};
use crate::call::{CompletedCall, Conversation};
use crate::domain::{Baseline, CallRecord, Cost, Usage, UsageCalibration};
use crate::text::estimate_tokens;
use crate::thread::AnswerFindings;

pub(super) fn ledger_line(call: &CompletedCall) -> CallRecord {
    let (context, signals) = (&call.context, &call.answer.signals);
    let output = estimate_tokens(call.answer.output_bytes);
    let tariff = |usage, cache| {
        BilledCall { policy: &context.policy, target: &context.target, model: &context.model, usage, signals }
            .tariff(cache)
    };
    let (usage, direct, shadow, cost, baseline) = match &call.conversation {
        Some(conversation) => {
            let (prompt, ratio) = (conversation.prompt, settle_ratio(call, conversation));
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

/// The ratio of real tokens to estimated ones: from the provider's usage if there was any, or else from a count of
/// what is new, which the thread then keeps.
fn settle_ratio(call: &CompletedCall, conversation: &Conversation) -> f32 {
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
