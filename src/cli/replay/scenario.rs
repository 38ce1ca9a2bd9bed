//! The terms on which a recording is played: a policy, a priced model, a cache or none, and a compaction to beat.

use anyhow::ensure;

use super::recording::Recording;
use crate::billing::Compaction;
use crate::cli::setup::Setup;
use crate::config::{ContextPolicy, DistillModel, DistillPolicy, Model, Policy};
use crate::domain::Caching;

/// One of the policies being compared.
pub(super) struct ComparedPolicy {
    pub(super) name: String,
    policy: Policy,
    /// The model that stands in for a missing or unpriced one.
    pub(super) stand_in: String,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Billing {
    #[default]
    Uncached,
    Cached,
}

pub(super) struct Scenario {
    pub(super) policy: ContextPolicy,
    pub(super) model: Model,
}

impl ComparedPolicy {
    pub(super) fn load(setup: &Setup, stand_in: &str, compact_window: Option<u32>) -> anyhow::Result<Self> {
        let name = setup.file.as_ref().map_or_else(|| "default".to_owned(), |file| file.display().to_string());
        let mut policy = setup.policy()?;
        policy.report.compact_window = compact_window.or(policy.report.compact_window);
        let compared = Self { name, policy, stand_in: stand_in.to_owned() };
        ensure!(
            compared.has_price(stand_in),
            "--model {stand_in} has no price; add `prices.\"{stand_in}\" = {{ input = …, output = … }}` to the policy"
        );
        Ok(compared)
    }

    pub(super) fn has_price(&self, model: &str) -> bool {
        !model.is_empty() && self.policy.model(model).prices.is_some()
    }

    /// The scenario for a model. An unpriced one keeps its own window and overrides, and borrows the stand-in's
    /// prices and cache.
    pub(super) fn scenario(&self, model: &str) -> Scenario {
        let name = if model.is_empty() { &self.stand_in } else { model };
        let own = self.policy.model(name);
        let priced = if own.prices.is_some() { own } else { self.policy.model(&self.stand_in) };
        let model = Model { window: own.window, thinking_bound: own.thinking_bound, ..priced };
        Scenario { policy: self.policy.context(None, name), model }
    }

    /// None if the policy has no summariser.
    pub(super) fn summariser(&self) -> Option<&DistillPolicy> {
        Some(&self.policy.rules(None).distill)
            .filter(|distill| distill.model != DistillModel::None && distill.budget > 0.0)
    }

    /// How the client is taken to compact without Tersa, beyond what the recording shows.
    pub(super) fn compaction(&self, recording: &Recording) -> Option<Compaction> {
        let window = self.policy.report.compact_window;
        let Some(client) = recording.client else { return window.map(Compaction::within) };
        let compaction = client.compaction(&self.scenario(&recording.request.model).model, window);
        // A client that was billed for a longer prompt has shown that its window is not the usual one.
        let is_disproved = recording.calls.iter().any(|call| call.billed_tokens >= Some(compaction.threshold));
        (window.is_some() || !is_disproved).then_some(compaction)
    }
}

impl Billing {
    pub(super) const BOTH: [Self; 2] = [Self::Uncached, Self::Cached];

    /// What a client that is billed this way asks of the cache, in place of what was `recorded`.
    pub(super) fn caching(self, recorded: Caching) -> Caching {
        match (self, recorded) {
            (Self::Uncached, _) => Caching::Unmarked,
            (Self::Cached, Caching::Unmarked) => Caching::Marked,
            (Self::Cached, recorded) => recorded,
        }
    }
}
