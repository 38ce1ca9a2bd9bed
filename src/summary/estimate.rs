//! How long a summary of one call's history should be, and what each way of asking for it would cost.

use std::time::Duration;

use super::budget::SummaryPrices;
use crate::call::{CompletedCall, Conversation};
use crate::context::summary_length;
use crate::domain::{Ending, Period, Time};
use crate::text::estimate_tokens;

/// What a usual answer holds besides the summary.
const LIST_TOKENS: u32 = 100;
/// The instruction with its schema, about.
const INSTRUCTION_TOKENS: u32 = 600;
/// A quiet session is read with a tenth of its cache's life left, or this much if that is less.
const MAX_MARGIN: Duration = Duration::from_secs(60);

/// Costs are in the summariser's input tokens.
#[derive(Debug, Clone, Copy)]
pub(super) struct SummaryEstimate {
    pub(super) prices: SummaryPrices,
    /// The summary's length, in tokens.
    pub(super) length: u32,
    /// None if the provider keeps none of the forwarded prompt.
    pub(super) cached: Option<CachedPrompt>,
    /// None if the summariser must read the redacted view.
    pub(super) resend_cost: Option<f64>,
}

/// The forwarded prompt in the provider's cache.
#[derive(Debug, Clone, Copy)]
pub(super) struct CachedPrompt {
    pub(super) tokens: u32,
    pub(super) read_by: Time,
    pub(super) expires: Time,
}

impl SummaryEstimate {
    pub(super) fn of(
        call: &CompletedCall,
        conversation: &Conversation,
        prices: SummaryPrices,
        resend_failed: bool,
    ) -> Self {
        let length = summary_length(conversation.request.history.tokens());
        let cached = CachedPrompt::of(call, conversation);
        let may_resend = !resend_failed
            && call.context.rules.distill.allows_resend()
            && !matches!(call.answer.ending, Ending::Failed(_))
            && conversation.request.can_be_resent();
        let uncached = prices.cost(INSTRUCTION_TOKENS + estimate_tokens(call.answer.text.len()), length + LIST_TOKENS);
        let resend_cost = cached.filter(|_| may_resend).map(|cached| prices.cost_of_cached(cached.tokens) + uncached);
        Self { prices, length, cached, resend_cost }
    }

    /// The length of the whole answer.
    pub(super) fn output(&self) -> u32 {
        self.length + LIST_TOKENS
    }

    /// The cost of a redacted view with `journal` tokens of the conversation after the previous summary.
    pub(super) fn view_cost(&self, journal: u32, max_input: Option<u32>) -> f64 {
        let input = (INSTRUCTION_TOKENS + self.length).saturating_add(journal);
        self.prices.cost(input.min(max_input.unwrap_or(u32::MAX)), self.output())
    }
}

impl CachedPrompt {
    fn of(call: &CompletedCall, conversation: &Conversation) -> Option<Self> {
        let (planner, checkpoint) = (call.planner(conversation), &conversation.checkpoint);
        let tokens = (checkpoint.forwarded as f32 * checkpoint.calibration.ratio) as u32;
        planner.cache().filter(|_| tokens >= call.context.model.cache_min_tokens)?;
        let life = planner.cache_life();
        // The cache's life counts from the start of the request, however long the answer took.
        let expires = call.context.began + life;
        Some(Self { tokens, read_by: expires - Period((life.0 / 10).min(MAX_MARGIN)), expires })
    }
}
