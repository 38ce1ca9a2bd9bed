//! The totals for a terminal, with the policies side by side.

use std::collections::{BTreeMap, BTreeSet};

use super::kept::Share;
use super::scenario::Billing;
use super::totals::{ReplayColumn, ReplayTotals};
use crate::billing::report::{ReportGroup, count, percent, several, with_rest};
use crate::cli::output;
use crate::cli::table::{aligned, clipped_path};
use crate::domain::Reason;
use crate::text::printable;

const MAX_PROJECT_ROWS: usize = 20;
const MAX_PROJECT_CHARS: usize = 48;

impl ReplayTotals {
    pub(super) fn table(&self) -> String {
        let mut sections = vec![self.headline(), aligned(&self.rows(), |column| column == 0)];
        sections.extend(self.as_billed().filter(|of| !of.by_project.is_empty()).map(|of| self.projects(of)));
        sections.extend([self.legend(), self.assumptions.iter().cloned().collect()]);
        sections.join(&String::new()).iter().map(|line| printable(line) + "\n").collect()
    }

    /// The columns that a coding agent's bill is like.
    fn as_billed(&self) -> impl Iterator<Item = &ReplayColumn> {
        self.results.iter().filter(|of| of.billing == Billing::Cached)
    }

    /// `with default.toml`, where there are several policies to tell apart.
    fn with_policy(&self, of: &ReplayColumn) -> String {
        if self.as_billed().count() > 1 { format!(" with {}", of.policy) } else { String::new() }
    }

    fn headline(&self) -> Vec<String> {
        let mut lines =
            vec![format!("{}, {}", several(self.conversations, "conversation"), several(self.calls, "call"))];
        lines.extend(self.damage.clone());
        if self.other_files > 0 {
            lines.push(format!("Passed over {} with no conversation.", several(self.other_files, "file")));
        }
        for of in self.as_billed().filter(|of| of.has_baseline) {
            let (policy, outcome) = (self.with_policy(of), of.total.outcome());
            lines.push(format!("Against the client's own compaction, Tersa{policy} would have {outcome}."));
        }
        lines
    }

    fn projects(&self, of: &ReplayColumn) -> Vec<String> {
        let title = format!("project, cached{}", self.with_policy(of));
        let mut rows = vec![[&*title, "calls", "cost", "compacting", "with Tersa", "saved"].map(str::to_owned)];
        let listed = of.by_project.iter().take(MAX_PROJECT_ROWS).cloned().collect();
        for ReportGroup { name, figures, .. } in with_rest(listed, of.total) {
            rows.push([
                clipped_path(&name, MAX_PROJECT_CHARS),
                count(figures.calls),
                figures.amount(figures.direct_cost_usd),
                figures.amount(figures.baseline_cost_usd),
                figures.amount(figures.actual_cost_usd),
                percent(figures.baseline_saving_usd, figures.baseline_cost_usd),
            ]);
        }
        aligned(&rows, |column| column == 0)
    }

    fn legend(&self) -> Vec<String> {
        let outcomes: BTreeSet<_> = self.results.iter().flat_map(|of| &of.outcomes).collect();
        let lines = outcomes.into_iter().map(|&(reason, action)| {
            let sentence = reason.explanation_for(action);
            let when = if sentence == reason.explanation() { "" } else { ", after a fold" };
            format!("{}{when}: {sentence}", reason.name())
        });
        let mut lines: Vec<_> = lines.collect();
        lines.dedup();
        lines
    }

    fn rows(&self) -> Vec<Vec<String>> {
        let saved = |before: f64, after: f64| percent(before - after, before);
        let mut rows = vec![
            self.row("policy", |of| if of.billing == Billing::Uncached { of.policy.clone() } else { String::new() }),
            self.row("billing", |of| output::name(of.billing)),
            self.row("", |_| String::new()),
            self.row("input tokens", |of| count(of.total.original_input_tokens)),
            self.row("  with Tersa", |of| count(of.total.forwarded_input_tokens)),
            self.row("  saved", |of| {
                saved(of.total.original_input_tokens as f64, of.total.forwarded_input_tokens as f64)
            }),
            self.row("cost", |of| of.total.amount(of.total.direct_cost_usd)),
            self.row("  with Tersa", |of| of.total.amount(of.total.actual_cost_usd)),
            self.row("  saved", |of| saved(of.total.direct_cost_usd, of.total.actual_cost_usd)),
        ];
        if self.results.iter().any(|of| of.has_baseline) {
            rows.extend([
                self.row("cost, compacting", |of| of.total.amount(of.total.baseline_cost_usd)),
                self.row("  added compactions", |of| count(of.compactions)),
                self.row("  saved by Tersa", |of| saved(of.total.baseline_cost_usd, of.total.actual_cost_usd)),
            ]);
        }
        if self.results.iter().any(|of| of.summaries > 0) {
            rows.push(self.row("Tersa's summaries", |of| count(of.summaries)));
            rows.push(self.row("  part of its cost", |of| of.total.amount(of.summary_cost_usd)));
        }
        let share = |Share { kept, of }| percent(kept as f64, of as f64);
        rows.extend([
            self.row("still reaches the model", |_| String::new()),
            self.row("  user's words", |of| share(of.kept.user_words)),
            self.row("  answers replied to", |of| share(of.kept.answers_replied_to)),
            self.row("  values used next", |of| share(of.kept.next_call_values)),
        ]);
        rows.extend(self.reason_rows("calls folded", |of| &of.folded));
        rows.extend(self.reason_rows("calls not folded", |of| &of.not_folded));
        rows
    }

    fn reason_rows(&self, title: &str, calls: impl Fn(&ReplayColumn) -> &BTreeMap<Reason, i64>) -> Vec<Vec<String>> {
        let reasons: BTreeSet<_> = self.results.iter().flat_map(|of| calls(of).keys()).collect();
        let of_reason = |reason: &Reason| {
            self.row(&format!("  {}", reason.name()), |of| count(calls(of).get(reason).copied().unwrap_or(0)))
        };
        let all = self.row(title, |of| count(calls(of).values().sum()));
        [all].into_iter().chain(reasons.into_iter().map(of_reason)).collect()
    }

    fn row(&self, title: &str, cell: impl Fn(&ReplayColumn) -> String) -> Vec<String> {
        [title.to_owned()].into_iter().chain(self.results.iter().map(cell)).collect()
    }
}
