//! The scenario in which a recording is played: a policy, a priced model, and a cache or none.

use anyhow::ensure;

use crate::cli::setup::Setup;
use crate::config::{ContextPolicy, Model, Policy};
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
    pub(super) caching: Caching,
}

impl ComparedPolicy {
    pub(super) fn load(setup: &Setup, stand_in: &str) -> anyhow::Result<Self> {
        let name = setup.file.as_ref().map_or_else(|| "default".to_owned(), |file| file.display().to_string());
        let compared = Self { name, policy: setup.policy()?, stand_in: stand_in.to_owned() };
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
    pub(super) fn scenario(&self, model: &str, caching: Caching) -> Scenario {
        let name = if model.is_empty() { &self.stand_in } else { model };
        let own = self.policy.model(name);
        let priced = if own.prices.is_some() { own } else { self.policy.model(&self.stand_in) };
        let model = Model { window: own.window, thinking_bound: own.thinking_bound, ..priced };
        Scenario { policy: self.policy.context(None, name), model, caching }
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
