//! What each tenant may spend on background calls, and which of its upstreams are being left alone.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OnceCell, Semaphore};

use super::route;
use crate::cache::Cache;
use crate::call::{CompletedCall, Conversation};
use crate::concurrency::lock;
use crate::domain::{Action, Period, TenantId, Time, Usage};
use crate::store::{LedgerFilter, Store, StoreError};
use crate::text::estimate_tokens;

/// How far a tenant may be ahead of its budget, in input tokens of the summariser.
pub(super) const ALLOWANCE: f64 = 20_000.0;
/// The length of a usual answer, for ledger lines whose output is not summed.
const USUAL_OUTPUT: u32 = 300;
/// What was spent past the budget in this time before a start is still owed after it.
const DEBT_LIFE: Period = Period::days(30);
const MAX_TENANTS: usize = 10_000;
/// So that one tenant's hung provider leaves the other slots free.
const CALLS_AT_ONCE: usize = 2;
const FIRST_PAUSE: Duration = Duration::from_secs(15);
const MAX_PAUSE: Duration = Duration::from_secs(3600);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Currency {
    Dollars,
    Tokens,
}

/// What the summariser's tokens cost. Amounts outside this module are in its input tokens.
#[derive(Debug, Clone, Copy)]
pub(super) struct SummaryPrices {
    currency: Currency,
    /// One input token, in the currency. Never zero.
    input: f64,
    /// One output token, in input tokens.
    output: f64,
    /// One token read from the cache, in input tokens.
    cached: f64,
}

impl SummaryPrices {
    /// Dollars where both the call's model and the summariser have a price, and tokens otherwise.
    pub(super) fn of(call: &CompletedCall) -> Self {
        let prices = call.context.model.prices.and(route::model(call).prices).filter(|prices| prices.input > 0.0);
        prices.map_or(Self { currency: Currency::Tokens, input: 1.0, output: 1.0, cached: 1.0 }, |prices| {
            // Some providers write every prompt to their cache, and charge for that.
            let input = prices.input.max(prices.cache_write);
            let (output, cached) = (prices.output / input, prices.cache_read / input);
            Self { currency: Currency::Dollars, input: input / 1e6, output, cached }
        })
    }

    pub(super) fn cost(self, input: u32, output: u32) -> f64 {
        f64::from(input) + f64::from(output) * self.output
    }

    pub(super) fn cost_of_cached(self, tokens: u32) -> f64 {
        f64::from(tokens) * self.cached
    }

    /// The cost of a call that was made, given the dollars that the ledger puts on it.
    pub(super) fn billed(self, usage: Usage, dollars: Option<f64>) -> f64 {
        let dollars = dollars.filter(|_| self.currency == Currency::Dollars);
        dollars.map_or(self.cost(usage.input, usage.output), |dollars| dollars / self.input)
    }
}

pub(super) struct TenantBudgets(Cache<TenantId, Arc<TenantBudget>>);

impl Default for TenantBudgets {
    fn default() -> Self {
        Self(Cache::new(MAX_TENANTS))
    }
}

impl TenantBudgets {
    pub(super) fn of(&self, tenant: TenantId, now: Time) -> Arc<TenantBudget> {
        self.0.get_or_insert_with(tenant, || Arc::new(TenantBudget::new(tenant, now)))
    }
}

pub(super) struct TenantBudget {
    tenant: TenantId,
    opened: Time,
    /// Earned less spent, in each currency.
    balances: Mutex<[f64; 2]>,
    debt_read: OnceCell<()>,
    /// By upstream: the failures in a row, and when it may be tried again.
    pauses: Mutex<HashMap<String, (u32, Time)>>,
    pub(super) slots: Semaphore,
}

impl TenantBudget {
    fn new(tenant: TenantId, opened: Time) -> Self {
        let (balances, debt_read, pauses) = Default::default();
        Self { tenant, opened, balances, debt_read, pauses, slots: Semaphore::new(CALLS_AT_ONCE) }
    }

    /// Adds the budget's share of what the call would have cost without Tersa, and returns it.
    pub(super) fn earn(&self, call: &CompletedCall, conversation: &Conversation, prices: SummaryPrices) -> f64 {
        let (prompt, ratio) = (&conversation.prompt, conversation.checkpoint.calibration.ratio);
        let expected = || prompt.expected_usage(ratio, estimate_tokens(call.answer.output_bytes));
        let direct = prompt.direct_usage(call.answer.usage.unwrap_or_else(expected), ratio);
        let dollars = prompt.price(direct);
        let earned = call.context.rules.distill.budget * prices.billed(direct, dollars);
        self.add(prices, earned);
        earned
    }

    /// Takes over, once, what earlier processes spent past the budget. Their credit is not taken over, since
    /// each replica would spend it again.
    pub(super) async fn read_debt(&self, store: &Store, budget: f64) -> Result<(), StoreError> {
        let read = || async {
            let selection = LedgerFilter { tenant: Some(self.tenant), times: self.opened - DEBT_LIFE..self.opened };
            let (mut dollars, mut tokens) = (0.0, 0.0);
            for ((action, _), sums) in store.sum_by_reason(&selection).await? {
                dollars += budget * sums.direct_cost - sums.background_cost;
                tokens += match action {
                    Action::Background => {
                        -(sums.forwarded_tokens + sums.background_calls * i64::from(USUAL_OUTPUT)) as f64
                    }
                    _ => budget * sums.original_tokens as f64,
                };
            }
            let mut balances = lock(&self.balances);
            balances[Currency::Dollars as usize] += dollars.min(0.0);
            // Spending that was budgeted in dollars shows here too, and must not bar the other currency for good.
            balances[Currency::Tokens as usize] += tokens.clamp(-ALLOWANCE, 0.0);
            Ok(())
        };
        self.debt_read.get_or_try_init(read).await.map(drop)
    }

    /// What may still be spent, the allowance included.
    pub(super) fn available(&self, prices: SummaryPrices) -> f64 {
        lock(&self.balances)[prices.currency as usize] / prices.input + ALLOWANCE
    }

    /// Takes `amount` if it is there.
    pub(super) fn reserve(&self, prices: SummaryPrices, amount: f64) -> bool {
        let balance = &mut lock(&self.balances)[prices.currency as usize];
        let is_there = *balance / prices.input + ALLOWANCE >= amount;
        *balance -= if is_there { amount * prices.input } else { 0.0 };
        is_there
    }

    pub(super) fn add(&self, prices: SummaryPrices, amount: f64) {
        lock(&self.balances)[prices.currency as usize] += amount * prices.input;
    }

    pub(super) fn is_paused(&self, upstream: &str, now: Time) -> bool {
        lock(&self.pauses).get(upstream).is_some_and(|&(_, until)| now < until)
    }

    /// Each failure in a row doubles the pause. The provider may ask for a longer one.
    pub(super) fn pause(&self, upstream: &str, asked: Duration, now: Time) {
        let mut pauses = lock(&self.pauses);
        let (failures, until) = pauses.entry(upstream.to_owned()).or_default();
        let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(*failures)).max(asked).min(MAX_PAUSE);
        (*failures, *until) = (failures.saturating_add(1), now + Period(pause));
    }

    /// A pause that another call has just begun still runs its course.
    pub(super) fn succeeded(&self, upstream: &str) {
        if let Some((failures, _)) = lock(&self.pauses).get_mut(upstream) {
            *failures = 0;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_obey_the_provider_and_stay_with_their_upstream() {
        let (budget, now) = (TenantBudget::new(TenantId::default(), Time(0)), Time(0));
        let ends_after = |seconds| {
            let end = now + Period::seconds(seconds);
            budget.is_paused("a", Time(end.0 - 1)) && !budget.is_paused("a", end)
        };
        for (asked, pause) in [(0, 15), (0, 30), (600, 600), (u64::MAX, 3600)] {
            budget.pause("a", Duration::from_secs(asked), now);
            assert!(ends_after(pause) && !budget.is_paused("b", now));
        }
        budget.succeeded("a");
        budget.pause("a", Duration::ZERO, now);
        assert!(ends_after(15));
    }
}
