//! Counters for this process. Their labels come from closed sets, so no caller can make them grow.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::registry::Registry;

use crate::billing::report::{Figures, ReasonCount};
use crate::domain::{Action, CallRecord, Reason, Refusal};
use crate::store::Stats;

type Labelled<const N: usize, C = Counter> = Family<[(&'static str, &'static str); N], C>;

/// Something that went wrong inside Tersa or at a provider. Only the last three reach a client.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    Planning,
    StoreRead,
    StoreWrite,
    QueueFull,
    Memory,
    Summariser,
    Truncation,
    Limit,
    Unreachable,
    BrokenStream,
}

impl Fault {
    fn name(self) -> &'static str {
        match self {
            Self::Planning => "planning",
            Self::StoreRead => "store_read",
            Self::StoreWrite => "store_write",
            Self::QueueFull => "queue_full",
            Self::Memory => "memory",
            Self::Summariser => "summariser",
            Self::Truncation => "truncation",
            Self::Limit => "limit",
            Self::Unreachable => "unreachable",
            Self::BrokenStream => "broken_stream",
        }
    }
}

/// What this process has counted so far.
pub struct Totals {
    pub figures: Figures,
    /// Those that occurred, in no order.
    pub outcomes: Vec<ReasonCount>,
    pub faults: u64,
    /// Of the faults, the calls that got no answer from their upstream.
    pub unreachable: u64,
}

#[derive(Clone, Default)]
pub struct Metrics(Arc<Families>);

#[derive(Default)]
struct Families {
    calls: Labelled<2>,
    tokens: Labelled<1>,
    dollars: Labelled<1, Counter<f64, AtomicU64>>,
    rescues: Labelled<1>,
    faults: Labelled<1>,
    /// A family cannot be summed.
    all_faults: Counter,
    open_calls: Gauge,
}

impl Metrics {
    pub fn call(&self, call: &CallRecord) {
        self.0.calls.get_or_create(&[("action", call.action.name()), ("reason", call.reason.name())]).inc();
        for (prompt, tokens) in [("original", call.original_tokens), ("forwarded", call.usage.input)] {
            self.0.tokens.get_or_create(&[("prompt", prompt)]).inc_by(tokens.into());
        }
        for (bill, dollars) in call.cost.iter().flat_map(|cost| [("direct", cost.direct), ("actual", cost.actual)]) {
            self.0.dollars.get_or_create(&[("bill", bill)]).inc_by(dollars);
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

    /// Counts and logs. A fault that goes on is logged ever more rarely, so that it cannot flood the log.
    pub fn fault(&self, fault: Fault, cause: &dyn Display) {
        self.0.all_faults.inc();
        let count = self.0.faults.get_or_create(&[("kind", fault.name())]).inc() + 1;
        if count <= 16 || count.is_power_of_two() || count.is_multiple_of(1024) {
            tracing::warn!(kind = fault.name(), count, "{cause}");
        }
    }

    pub fn open_calls(&self) -> &Gauge {
        &self.0.open_calls
    }

    pub fn totals(&self) -> Totals {
        let families = &self.0;
        let pairs = Action::ALL.iter().flat_map(|&action| Reason::ALL.iter().map(move |&reason| (action, reason)));
        let counted = |(action, reason): (Action, Reason)| {
            let count = families.calls.get(&[("action", action.name()), ("reason", reason.name())])?.get();
            Some(ReasonCount::new(action, reason, count.cast_signed()))
        };
        let outcomes: Vec<_> = pairs.filter_map(counted).collect();
        let tokens = |prompt| families.tokens.get(&[("prompt", prompt)]).map_or(0, |sum| sum.get().cast_signed());
        let dollars = |bill| families.dollars.get(&[("bill", bill)]).map_or(0.0, |sum| sum.get());
        let figures = Figures {
            calls: outcomes.iter().filter(|one| one.action != Action::Background).map(|one| one.count).sum(),
            original_input_tokens: tokens("original"),
            forwarded_input_tokens: tokens("forwarded"),
            direct_cost_usd: dollars("direct"),
            actual_cost_usd: dollars("actual"),
            net_saving_usd: dollars("direct") - dollars("actual"),
        };
        let unreachable = families.faults.get(&[("kind", Fault::Unreachable.name())]).map_or(0, |count| count.get());
        Totals { figures, outcomes, faults: families.all_faults.get(), unreachable }
    }

    /// In the OpenMetrics text format.
    pub fn render(&self, store: Stats) -> String {
        let families = &self.0;
        let mut registry = Registry::with_prefix("tersa");
        registry.register("calls", "Answered calls, by what Tersa did and why", families.calls.clone());
        registry.register(
            "input_tokens",
            "Input tokens, as clients sent them and as forwarded",
            families.tokens.clone(),
        );
        registry.register("cost_usd", "Cost without Tersa and with it", families.dollars.clone());
        registry.register("rescues", "Second tries after a provider's 400", families.rescues.clone());
        registry.register("faults", "Things that went wrong", families.faults.clone());
        registry.register("open_calls", "Calls under way", families.open_calls.clone());
        let queued: Gauge = Gauge::default();
        queued.set(store.queued.try_into().unwrap_or(i64::MAX));
        registry.register("store_queued", "Writes that wait for the database", queued);
        let totals = [
            ("store_dropped", "Writes that were given up", store.dropped),
            ("store_failures", "Failed tries to write", store.failed_writes),
        ];
        for (name, help, value) in totals {
            let counter: Counter = Counter::default();
            counter.inc_by(value);
            registry.register(name, help, counter);
        }
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
        text
    }
}
