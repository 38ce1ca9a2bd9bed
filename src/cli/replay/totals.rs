//! Adds up what was played, and what had to be assumed.

use std::collections::{BTreeMap, BTreeSet};

use indicatif::ProgressBar;
use serde::Serialize;

use super::play::{self, Playback, PlayedCall};
use super::scenario::{Billing, ComparedPolicy};
use crate::config::Mode;
use crate::context::PlannerCache;
use crate::domain::{Action, Caching, Reason};
use crate::text::clip;
use crate::wire::Request;

const MAX_ASSUMPTIONS: usize = 20;
const MAX_MODEL_NAME_BYTES: usize = 80;
const ALWAYS_ASSUMED: &str =
    "Tokens are Tersa's own count, the cache never goes cold, and there are no memories or summariser.";

#[derive(Serialize)]
pub(super) struct ReplayTotals {
    pub(super) conversations: i64,
    pub(super) calls: i64,
    /// Files, lines and entries that were left out.
    pub(super) unreadable: i64,
    /// For each policy in turn, one for each billing.
    pub(super) results: Vec<ReplayColumn>,
    pub(super) assumptions: BTreeSet<String>,
}

/// The figures of one policy under one billing.
#[derive(Default, Serialize)]
pub(super) struct ReplayColumn {
    pub(super) policy: String,
    pub(super) billing: Billing,
    pub(super) original_input_tokens: i64,
    pub(super) forwarded_input_tokens: i64,
    pub(super) direct_cost_usd: f64,
    pub(super) actual_cost_usd: f64,
    /// Calls, by reason.
    pub(super) folded: BTreeMap<Reason, i64>,
    pub(super) not_folded: BTreeMap<Reason, i64>,
    /// For the legend: a reason reads otherwise once a fold is in force.
    #[serde(skip)]
    pub(super) outcomes: BTreeSet<(Reason, Action)>,
}

impl ReplayTotals {
    pub(super) fn new(policies: &[ComparedPolicy]) -> Self {
        let results = columns(policies).map(|(compared, billing)| ReplayColumn::new(compared, billing)).collect();
        Self { conversations: 0, calls: 0, unreadable: 0, results, assumptions: [ALWAYS_ASSUMED.to_owned()].into() }
    }

    pub(super) fn add(&mut self, recording: &Request, policies: &[ComparedPolicy], progress: &ProgressBar) {
        let mut playbacks: Vec<_> = columns(policies)
            .map(|(compared, billing)| compared.scenario(&recording.model, billing.caching(recording.history.caching)))
            .map(Playback::new)
            .collect();
        let mut index = PlannerCache::default();
        for mut call in play::calls(recording) {
            for (playback, column) in playbacks.iter_mut().zip(&mut self.results) {
                column.add(&playback.play(&mut call, &mut index));
            }
            self.calls += 1;
            progress.inc(1);
        }
        self.conversations += 1;
        if self.assumptions.len() < MAX_ASSUMPTIONS {
            self.assumptions.extend(policies.iter().flat_map(|compared| assumptions(recording, compared)));
        }
    }
}

fn columns(policies: &[ComparedPolicy]) -> impl Iterator<Item = (&ComparedPolicy, Billing)> {
    policies.iter().flat_map(|compared| Billing::BOTH.map(|billing| (compared, billing)))
}

/// What is taken for granted in playing this recording, in sentences for the reader.
fn assumptions(recording: &Request, compared: &ComparedPolicy) -> impl Iterator<Item = String> {
    let (model, stand_in) = (clip(&recording.model, MAX_MODEL_NAME_BYTES), &compared.stand_in);
    let scenario = compared.scenario(&recording.model, recording.history.caching);
    let price = match model {
        "" => Some(format!("Where no model is named, {stand_in} is assumed; --model changes that.")),
        _ if compared.has_price(&recording.model) => None,
        _ => Some(format!("{model:?} has no price, so those of {stand_in} are assumed; --model changes that.")),
    };
    let no_discount = scenario.model.prices.is_some_and(|prices| prices.cache_read >= prices.input);
    let cache = match scenario.caching {
        _ if no_discount => Some("Where a model's cached input is no cheaper, \"cached\" is the same as \"uncached\"."),
        Caching::Unmarked => Some("Where a Messages recording has no cache markers, \"cached\" assumes them."),
        _ => None,
    };
    let mode =
        (scenario.policy.mode == Mode::Shadow).then_some("Shadow mode is played as \"auto\", which it measures.");
    price.into_iter().chain(cache.into_iter().chain(mode).map(str::to_owned))
}

impl ReplayColumn {
    fn new(compared: &ComparedPolicy, billing: Billing) -> Self {
        Self { policy: compared.name.clone(), billing, ..Self::default() }
    }

    fn add(&mut self, played: &PlayedCall) {
        self.original_input_tokens += i64::from(played.original_tokens);
        self.forwarded_input_tokens += i64::from(played.forwarded_tokens);
        self.direct_cost_usd += played.cost.direct;
        self.actual_cost_usd += played.cost.actual;
        let reasons = if played.plan.action == Action::Folded { &mut self.folded } else { &mut self.not_folded };
        *reasons.entry(played.plan.reason).or_default() += 1;
        self.outcomes.insert((played.plan.reason, played.plan.action));
    }
}
