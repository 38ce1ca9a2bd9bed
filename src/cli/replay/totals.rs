//! Adds up what was played, and what had to be assumed.

use std::collections::{BTreeMap, BTreeSet};

use indicatif::ProgressBar;
use serde::Serialize;

use super::play::{self, Playback, Played};
use super::terms::{Billing, Candidate};
use crate::config::Mode;
use crate::context::HistoryIndex;
use crate::domain::{Action, Caching, Reason};
use crate::text::clip;
use crate::wire::Request;

const MAX_ASSUMPTIONS: usize = 20;
const MODEL_NAME_BYTES: usize = 80;
const ALWAYS_ASSUMED: &str =
    "Tokens are Tersa's own count, the cache never goes cold, and there are no memories or summariser.";

#[derive(Serialize)]
pub(super) struct Totals {
    pub(super) conversations: i64,
    pub(super) calls: i64,
    /// Files, lines and entries that were left out.
    pub(super) unreadable: i64,
    /// For each policy in turn, one for each billing.
    pub(super) results: Vec<Figures>,
    pub(super) assumptions: BTreeSet<String>,
}

#[derive(Serialize)]
pub(super) struct Figures {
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

impl Totals {
    pub(super) fn new(candidates: &[Candidate]) -> Self {
        let results = columns(candidates).map(|(candidate, billing)| Figures::new(candidate, billing)).collect();
        Self { conversations: 0, calls: 0, unreadable: 0, results, assumptions: [ALWAYS_ASSUMED.to_owned()].into() }
    }

    pub(super) fn add(&mut self, recording: &Request, candidates: &[Candidate], progress: &ProgressBar) {
        let mut playbacks: Vec<_> = columns(candidates)
            .map(|(candidate, billing)| candidate.terms(&recording.model, billing.caching(recording.history.caching)))
            .map(Playback::new)
            .collect();
        let mut readings = HistoryIndex::default();
        for mut call in play::calls(recording) {
            for (playback, figures) in playbacks.iter_mut().zip(&mut self.results) {
                figures.add(&playback.play(&mut call, &mut readings));
            }
            self.calls += 1;
            progress.inc(1);
        }
        self.conversations += 1;
        if self.assumptions.len() < MAX_ASSUMPTIONS {
            self.assumptions.extend(candidates.iter().flat_map(|candidate| assumptions(recording, candidate)));
        }
    }
}

fn columns(candidates: &[Candidate]) -> impl Iterator<Item = (&Candidate, Billing)> {
    candidates.iter().flat_map(|candidate| Billing::BOTH.map(|billing| (candidate, billing)))
}

/// What is taken for granted in playing this recording, in sentences for the reader.
fn assumptions(recording: &Request, candidate: &Candidate) -> impl Iterator<Item = String> {
    let (model, stand_in) = (clip(&recording.model, MODEL_NAME_BYTES), &candidate.stand_in);
    let terms = candidate.terms(&recording.model, recording.history.caching);
    let price = match model {
        "" => Some(format!("Where no model is named, {stand_in} is assumed; --model changes that.")),
        _ if candidate.has_price(&recording.model) => None,
        _ => Some(format!("{model:?} has no price, so those of {stand_in} are assumed; --model changes that.")),
    };
    let no_discount = terms.model.prices.is_some_and(|prices| prices.cache_read >= prices.input);
    let cache = match terms.caching {
        _ if no_discount => Some("Where a model's cached input is no cheaper, \"cached\" is the same as \"uncached\"."),
        Caching::Unmarked => Some("Where a Messages recording has no cache markers, \"cached\" assumes them."),
        _ => None,
    };
    let mode = (terms.policy.mode == Mode::Shadow).then_some("Shadow mode is played as \"auto\", which it measures.");
    price.into_iter().chain(cache.into_iter().chain(mode).map(str::to_owned))
}

impl Figures {
    fn new(candidate: &Candidate, billing: Billing) -> Self {
        Self {
            policy: candidate.name.clone(),
            billing,
            original_input_tokens: 0,
            forwarded_input_tokens: 0,
            direct_cost_usd: 0.0,
            actual_cost_usd: 0.0,
            folded: BTreeMap::new(),
            not_folded: BTreeMap::new(),
            outcomes: BTreeSet::new(),
        }
    }

    fn add(&mut self, played: &Played) {
        self.original_input_tokens += i64::from(played.original_tokens);
        self.forwarded_input_tokens += i64::from(played.forwarded_tokens);
        self.direct_cost_usd += played.cost.direct;
        self.actual_cost_usd += played.cost.actual;
        let reasons = if played.plan.action == Action::Folded { &mut self.folded } else { &mut self.not_folded };
        *reasons.entry(played.plan.reason).or_default() += 1;
        self.outcomes.insert((played.plan.reason, played.plan.action));
    }
}
