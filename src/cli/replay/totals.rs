//! Adds up what was played.

use std::collections::{BTreeMap, BTreeSet};

use indicatif::ProgressBar;
use serde::Serialize;

use super::assumptions::assumptions;
use super::kept::{Kept, KeptGauge};
use super::play::{Playback, PlayedCall};
use super::recording::Recording;
use super::scenario::{Billing, ComparedPolicy};
use crate::billing::report::{Figures, ReportGroup, with_rest};
use crate::context::PlannerCache;
use crate::domain::{Action, Reason};
use crate::text::clip;

const MAX_ASSUMPTIONS: usize = 20;
const MAX_PROJECTS: usize = 10_000;
const MAX_PROJECT_BYTES: usize = 512;

#[derive(Default, Serialize)]
pub(super) struct ReplayTotals {
    pub(super) conversations: i64,
    pub(super) calls: i64,
    /// Files, lines and entries that were left out.
    pub(super) unreadable: i64,
    /// Of those, the lines of clients' logs.
    pub(super) damaged_lines: i64,
    #[serde(skip)]
    pub(super) damage: Option<String>,
    /// Files in a folder that hold no conversation.
    pub(super) other_files: i64,
    /// For each policy in turn, one for each billing.
    pub(super) results: Vec<ReplayColumn>,
    pub(super) assumptions: BTreeSet<String>,
}

/// The figures of one policy under one billing.
#[derive(Default, Serialize)]
pub(super) struct ReplayColumn {
    pub(super) policy: String,
    pub(super) billing: Billing,
    #[serde(flatten)]
    pub(super) total: Figures,
    /// Some conversation is set beside its client's own compaction.
    #[serde(skip)]
    pub(super) has_baseline: bool,
    /// Those in the baseline, beyond the ones that the logs record.
    pub(super) compactions: i64,
    pub(super) summaries: i64,
    pub(super) summary_cost_usd: f64,
    pub(super) kept: Kept,
    /// Calls, by reason.
    pub(super) folded: BTreeMap<Reason, i64>,
    pub(super) not_folded: BTreeMap<Reason, i64>,
    /// The costliest first. Empty until [`ReplayTotals::finish`].
    pub(super) by_project: Vec<ReportGroup>,
    #[serde(skip)]
    projects: BTreeMap<String, Figures>,
    /// For the legend: a reason reads otherwise once a fold is in force.
    #[serde(skip)]
    pub(super) outcomes: BTreeSet<(Reason, Action)>,
}

impl ReplayTotals {
    pub(super) fn new(policies: &[ComparedPolicy]) -> Self {
        let results = columns(policies).map(|(compared, billing)| ReplayColumn::new(compared, billing)).collect();
        Self { results, ..Self::default() }
    }

    pub(super) fn add(&mut self, recording: &Recording, policies: &[ComparedPolicy], progress: &ProgressBar) {
        let recorded = recording.request.history.caching;
        let mut playbacks: Vec<_> = columns(policies)
            .map(|(compared, billing)| Playback::new(compared, recording, billing.caching(recorded)))
            .collect();
        let (mut index, gauge) = (PlannerCache::default(), KeptGauge::new(&recording.request));
        for call in &recording.calls {
            let mut request = recording.request_of(call);
            for (playback, column) in playbacks.iter_mut().zip(&mut self.results) {
                let played = playback.play(call, &mut request, &mut index);
                if !call.is_copy {
                    column.has_baseline |= recording.client.is_some() || playback.compaction.is_some();
                    column.kept += gauge.measure(&played.plan);
                    column.add(&played, recording.project.as_deref());
                }
            }
            self.calls += i64::from(!call.is_copy);
            progress.set_position(self.calls.unsigned_abs());
        }
        self.conversations += 1;
        if self.assumptions.len() < MAX_ASSUMPTIONS {
            self.assumptions.extend(policies.iter().flat_map(|compared| assumptions(recording, compared)));
        }
    }

    /// Ranks the projects, once all is added.
    pub(super) fn finish(&mut self) {
        for column in self.results.iter_mut().filter(|column| !column.projects.is_empty()) {
            let group = |(name, figures)| ReportGroup { name, id: None, tenant: None, figures };
            let mut groups: Vec<_> = std::mem::take(&mut column.projects).into_iter().map(group).collect();
            groups.sort_by(|a, b| b.figures.baseline_cost_usd.total_cmp(&a.figures.baseline_cost_usd));
            column.by_project = with_rest(groups, column.total);
        }
    }
}

fn columns(policies: &[ComparedPolicy]) -> impl Iterator<Item = (&ComparedPolicy, Billing)> {
    policies.iter().flat_map(|compared| Billing::BOTH.map(|billing| (compared, billing)))
}

impl ReplayColumn {
    fn new(compared: &ComparedPolicy, billing: Billing) -> Self {
        Self { policy: compared.name.clone(), billing, ..Self::default() }
    }

    fn add(&mut self, played: &PlayedCall, project: Option<&str>) {
        self.total += played.figures;
        if let Some(name) = project.map(|name| clip(name, MAX_PROJECT_BYTES))
            && (self.projects.len() < MAX_PROJECTS || self.projects.contains_key(name))
        {
            *self.projects.entry(name.to_owned()).or_default() += played.figures;
        }
        self.compactions += i64::from(played.compacted);
        self.summaries += i64::from(played.summary_cost.is_some());
        self.summary_cost_usd += played.summary_cost.unwrap_or(0.0);
        let reasons = if played.plan.action == Action::Folded { &mut self.folded } else { &mut self.not_folded };
        *reasons.entry(played.plan.reason).or_default() += 1;
        self.outcomes.insert((played.plan.reason, played.plan.action));
    }
}
