//! Counters for this process. Their labels come from closed sets, so no caller can make them grow.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::{ConstCounter, Counter};
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::registry::Registry;
use strum::VariantArray;

use super::fault::{DroppedFact, Fault, Loss};
use crate::domain::{Action, CallRecord, Reason, Refusal};

type LabelledCounter<const N: usize, C = Counter> = Family<[(&'static str, &'static str); N], C>;

/// What this process has counted so far.
pub struct MetricTotals {
    /// The number of calls for each action and reason that occurred.
    pub calls: Vec<(Action, Reason, u64)>,
    pub original_tokens: u64,
    pub forwarded_tokens: u64,
    pub baseline_tokens: u64,
    pub direct_cost: f64,
    pub baseline_cost: f64,
    pub actual_cost: f64,
    pub unpriced_calls: u64,
    pub assumed_price_calls: u64,
    pub faults: u64,
    /// Of the faults, the calls that got no answer from their upstream.
    pub unreachable: u64,
}

/// The counters of this process. Clones share them.
#[derive(Clone, Default)]
pub struct Metrics(Arc<Families>);

#[derive(Default)]
struct Families {
    calls: LabelledCounter<2>,
    tokens: LabelledCounter<1>,
    dollars: LabelledCounter<1, Counter<f64, AtomicU64>>,
    unpriced_calls: Counter,
    assumed_price_calls: Counter,
    recalls: Counter,
    facts_dropped: LabelledCounter<1>,
    rescues: LabelledCounter<1>,
    faults: LabelledCounter<1>,
    losses: LabelledCounter<1>,
    /// The sum of `faults`, which a family cannot give.
    all_faults: Counter,
    open_calls: Gauge,
}

impl Metrics {
    pub fn call(&self, call: &CallRecord) {
        self.0.calls.get_or_create(&[("action", call.action.name()), ("reason", call.reason.name())]).inc();
        let baseline = call.baseline.map_or(call.original_tokens, |baseline| baseline.input_tokens);
        let prompts = [("original", call.original_tokens), ("baseline", baseline), ("forwarded", call.usage.input)];
        for (prompt, tokens) in prompts {
            self.0.tokens.get_or_create(&[("prompt", prompt)]).inc_by(tokens.into());
        }
        if let Some(cost) = call.cost {
            let baseline = call.baseline.and_then(|baseline| baseline.cost).unwrap_or(cost.direct);
            for (bill, dollars) in [("direct", cost.direct), ("baseline", baseline), ("actual", cost.actual)] {
                self.0.dollars.get_or_create(&[("bill", bill)]).inc_by(dollars);
            }
        }
        self.0.unpriced_calls.inc_by(call.cost.is_none().into());
        self.0.assumed_price_calls.inc_by(call.cost.is_some_and(|cost| cost.is_assumed).into());
        self.0.recalls.inc_by(call.recalls.into());
    }

    pub fn facts_dropped(&self, cause: DroppedFact, count: usize) {
        if count > 0 {
            self.0.facts_dropped.get_or_create(&[("cause", cause.into())]).inc_by(count as u64);
        }
    }

    pub fn rescue(&self, refusal: Refusal) {
        let cause = match refusal {
            Refusal::Overflow => "overflow",
            Refusal::ThinkingMismatch => "thinking_mismatch",
            Refusal::Other => "other",
        };
        self.0.rescues.get_or_create(&[("cause", cause)]).inc();
        tracing::warn!(cause, "the provider refused a request; trying once more with another plan");
    }

    /// Counts and logs a fault. One that goes on is logged ever more rarely, so that it cannot flood the log.
    pub fn fault(&self, fault: Fault, cause: &dyn Display) {
        let kind: &str = fault.into();
        self.0.all_faults.inc();
        let count = self.0.faults.get_or_create(&[("kind", kind)]).inc() + 1;
        if is_logged(count) {
            tracing::warn!(kind, count, "{cause}");
        }
    }

    /// Counts and logs `amount` pieces of work that are given up. That is one fault too.
    pub fn lose(&self, loss: Loss, amount: u64, cause: &dyn Display) {
        let kind: &str = loss.into();
        self.0.all_faults.inc();
        self.0.faults.get_or_create(&[("kind", loss.fault().into())]).inc();
        let before = self.0.losses.get_or_create(&[("kind", kind)]).inc_by(amount);
        if is_logged(before + 1) {
            tracing::error!(kind, count = before + amount, "{cause}");
        }
    }

    /// How much work of one kind was given up so far.
    fn lost(&self, loss: Loss) -> u64 {
        self.0.losses.get_or_create(&[("kind", loss.into())]).get()
    }

    pub fn open_calls(&self) -> &Gauge {
        &self.0.open_calls
    }

    pub fn totals(&self) -> MetricTotals {
        let families = &self.0;
        let mut calls = Vec::new();
        for &action in Action::VARIANTS {
            for &reason in Reason::VARIANTS {
                let counter = families.calls.get(&[("action", action.name()), ("reason", reason.name())]);
                calls.extend(counter.map(|counter| (action, reason, counter.get())));
            }
        }
        let tokens = |prompt| families.tokens.get(&[("prompt", prompt)]).map_or(0, |sum| sum.get());
        let dollars = |bill| families.dollars.get(&[("bill", bill)]).map_or(0.0, |sum| sum.get());
        MetricTotals {
            calls,
            original_tokens: tokens("original"),
            forwarded_tokens: tokens("forwarded"),
            baseline_tokens: tokens("baseline"),
            direct_cost: dollars("direct"),
            baseline_cost: dollars("baseline"),
            actual_cost: dollars("actual"),
            unpriced_calls: families.unpriced_calls.get(),
            assumed_price_calls: families.assumed_price_calls.get(),
            faults: families.all_faults.get(),
            unreachable: families.faults.get(&[("kind", Fault::Unreachable.into())]).map_or(0, |count| count.get()),
        }
    }

    /// Writes the counters, and the given ones of the store's write queue, in the OpenMetrics text format.
    pub fn render(
        &self,
        queued_writes: u64,
        dropped_writes: u64,
        overflowed_writes: u64,
        failed_writes: u64,
    ) -> String {
        let families = &self.0;
        // A series that first appears at 1 shows no increase, so an alert would miss the first of each kind.
        for &fault in Fault::VARIANTS {
            drop(families.faults.get_or_create(&[("kind", fault.into())]));
        }
        let losses = LabelledCounter::<1>::default();
        for &loss in Loss::VARIANTS {
            let count = match loss {
                Loss::StoreQueue => overflowed_writes,
                Loss::StoreRefused => dropped_writes - overflowed_writes,
                other => self.lost(other),
            };
            losses.get_or_create(&[("kind", loss.into())]).inc_by(count);
        }
        let mut registry = Registry::with_prefix("tersa");
        registry.register("calls", "Answered calls, by what Tersa did and why", families.calls.clone());
        registry.register(
            "input_tokens",
            "Input tokens, as clients sent them, as they would have without Tersa, and as forwarded",
            families.tokens.clone(),
        );
        registry.register("cost_usd", "Cost without Tersa and with it", families.dollars.clone());
        registry.register("recalls", "Calls of the recall tool that were answered", families.recalls.clone());
        registry.register(
            "facts_dropped",
            "Values of operational facts that were refused",
            families.facts_dropped.clone(),
        );
        registry.register("rescues", "Further tries after a provider's refusal", families.rescues.clone());
        registry.register("faults", "Things that went wrong", families.faults.clone());
        registry.register("dropped", "Work that was given up, by where", losses);
        registry.register("open_calls", "Calls under way", families.open_calls.clone());
        let queued = ConstGauge::new(i64::try_from(queued_writes).unwrap_or(i64::MAX));
        registry.register("store_queued", "Writes that wait for the database", queued);
        registry.register("store_dropped", "Writes that were given up", ConstCounter::new(dropped_writes));
        registry.register("store_failures", "Failed tries to write", ConstCounter::new(failed_writes));
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
        text
    }
}

fn is_logged(count: u64) -> bool {
    count <= 16 || count.is_power_of_two() || count.is_multiple_of(1024)
}
