//! Plays a conversation call by call through the planner, as the proxy would with no memories.

use std::sync::Arc;

use super::recording::{RecordedCall, Recording};
use super::scenario::{ComparedPolicy, Scenario};
use crate::billing::report::Figures;
use crate::billing::{Compaction, PromptEstimate};
use crate::config::Mode;
use crate::context::{Plan, PlanInputs, Planner, PlannerCache, summary_length};
use crate::domain::{Action, Caching, Checkpoint, Reason, Summary, Usage};
use crate::wire::Request;

/// The usual size of the redacted view that a summariser reads.
const VIEW_TOKENS: u32 = 4000;

/// One conversation on one set of terms.
pub(super) struct Playback<'a> {
    compared: &'a ComparedPolicy,
    caching: Caching,
    pub(super) compaction: Option<Compaction>,
    previous: Option<Checkpoint>,
    /// The client's previous prompt, in the provider's tokens.
    previous_tokens: Option<u32>,
    /// What the summariser may still spend, in US dollars.
    summary_credit: f64,
    /// The latest summary that was paid for. It has no text, but takes the place of what it covers.
    summary: Option<Arc<Summary>>,
    /// None has been paid for since the last fold.
    next_is_due: bool,
    /// A forwarded prompt has passed the client's threshold, so it compacts behind Tersa too, which then saves nothing.
    client_compacts: bool,
}

pub(super) struct PlayedCall {
    pub(super) plan: Plan,
    pub(super) figures: Figures,
    /// What a summary cost, if one was written. It is part of the actual cost.
    pub(super) summary_cost: Option<f64>,
    /// The baseline has a compaction here that the recording does not.
    pub(super) compacted: bool,
}

impl<'a> Playback<'a> {
    pub(super) fn new(compared: &'a ComparedPolicy, recording: &Recording, caching: Caching) -> Self {
        let compaction = compared.compaction(recording);
        Self {
            compared,
            caching,
            compaction,
            previous: None,
            previous_tokens: None,
            summary_credit: 0.0,
            summary: None,
            next_is_due: true,
            client_compacts: false,
        }
    }

    /// `request` is the call's. It and `index`, which is the conversation's, can be shared by all playbacks.
    pub(super) fn play(&mut self, call: &RecordedCall, request: &mut Request, index: &mut PlannerCache) -> PlayedCall {
        let Scenario { policy, model } = &self.compared.scenario(&call.model);
        request.history.caching = self.caching;
        let (history, previous, summarises) =
            (&request.history, self.previous.take(), self.compared.summariser().is_some());
        let planner = Planner {
            history,
            previous: previous.as_ref(),
            edits_lost: false,
            summarises,
            policy,
            model,
            now: call.at,
        };
        let mut plan = match policy.mode {
            Mode::Off => planner.bypass(Reason::Off),
            _ if self.client_compacts => planner.bypass(Reason::ClientTrims),
            _ => {
                let inputs = PlanInputs { summary: self.summary.clone(), ..PlanInputs::default() };
                planner.plan(&planner.decide(), &inputs, index)
            }
        };
        plan.checkpoint.calibration.ratio = call.ratio;
        self.previous = Some(plan.checkpoint.clone());

        let prompt = PromptEstimate::of(&planner, &plan);
        let (mut figures, compacted) = self.bill(call, &prompt);
        figures.assumed_price_calls = model.prices_assumed.into();
        let summary_cost = self.summarise(&planner, &plan, &prompt, &figures);
        figures.actual_cost_usd += summary_cost.unwrap_or(0.0);
        PlayedCall { plan, figures: figures.with_savings(), summary_cost, compacted }
    }

    /// The three bills for a call, and whether the baseline compacts before it.
    fn bill(&mut self, call: &RecordedCall, prompt: &PromptEstimate) -> (Figures, bool) {
        let actual = prompt.expected_usage(call.ratio, call.reply_tokens);
        let direct = prompt.direct_usage(actual, call.ratio);
        // Not `direct.input` alone, whose rounding would differ from policy to policy.
        let whole = prompt.growth(call.ratio).end;
        let direct = Usage { input: if direct.input.abs_diff(whole) <= 1 { whole } else { direct.input }, ..direct };
        let growth = self.previous_tokens.replace(whole).unwrap_or(whole)..whole;
        let baseline = self.compaction.map(|compaction| prompt.baseline(compaction, direct, &growth, call.ratio));
        let baseline_tokens = baseline.map_or(direct.input, |baseline| baseline.input_tokens);

        let price = |usage| prompt.price(usage).unwrap_or(0.0);
        // The history after a logged compaction is shorter on every side, so every side pays for it.
        let logged_compaction = |tokens| {
            let summary = Compaction { threshold: whole }.summary_tokens();
            if call.then_compacted { price(prompt.resent(tokens, summary)) } else { 0.0 }
        };
        let baseline_cost = baseline.and_then(|baseline| baseline.cost).unwrap_or_else(|| price(direct));
        self.client_compacts |= self.compaction.is_some_and(|compaction| actual.input >= compaction.threshold);
        let (actual_tokens, actual_cost) =
            if self.client_compacts { (baseline_tokens, baseline_cost) } else { (actual.input, price(actual)) };
        let figures = Figures {
            calls: 1,
            original_input_tokens: direct.input.into(),
            forwarded_input_tokens: actual_tokens.into(),
            baseline_input_tokens: baseline_tokens.into(),
            direct_cost_usd: price(direct) + logged_compaction(direct.input),
            actual_cost_usd: actual_cost + logged_compaction(actual_tokens),
            baseline_cost_usd: baseline_cost + logged_compaction(baseline_tokens),
            ..Figures::default()
        };
        (figures, baseline.is_some_and(|baseline| baseline.compacted))
    }

    /// Pays for one summary for each fold, once the fold is near and if the budget allows.
    fn summarise(
        &mut self,
        planner: &Planner<'_>,
        plan: &Plan,
        prompt: &PromptEstimate,
        call: &Figures,
    ) -> Option<f64> {
        let summariser = self.compared.summariser()?;
        self.summary_credit += summariser.budget * call.direct_cost_usd;
        let forwarded = u32::try_from(call.forwarded_input_tokens).unwrap_or(u32::MAX);
        // With no cache to read the prompt from, the summariser gets a short view of it.
        let view = planner.cache().is_none().then_some(VIEW_TOKENS);
        let input = forwarded.min(summariser.max_input_tokens.or(view).unwrap_or(u32::MAX));
        let usage = prompt.resent(input, summary_length(forwarded));
        let is_due = plan.fold_is_near && self.next_is_due;
        let cost = prompt.price(usage).filter(|&cost| is_due && cost <= self.summary_credit);
        self.summary_credit -= cost.unwrap_or(0.0);
        self.next_is_due = (self.next_is_due && cost.is_none()) || plan.action == Action::Folded;
        if cost.is_some() {
            self.summary = Some(Arc::new(Summary { covers: planner.history.messages.len(), ..Summary::default() }));
        }
        cost
    }
}
