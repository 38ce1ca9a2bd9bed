//! The totals for a terminal, with the policies side by side.

use std::collections::{BTreeMap, BTreeSet};

use super::scenario::Billing;
use super::totals::{ReplayColumn, ReplayTotals};
use crate::billing::report::{count, money, percent, several};
use crate::cli::output;
use crate::cli::table::aligned;
use crate::domain::Reason;
use crate::text::printable;

impl ReplayTotals {
    pub(super) fn table(&self) -> String {
        let mut lines =
            vec![format!("{}, {}", several(self.conversations, "conversation"), several(self.calls, "call"))];
        lines.push(String::new());
        lines.extend(aligned(&self.rows(), |column| column == 0));
        lines.push(String::new());
        lines.extend(self.legend());
        lines.push(String::new());
        lines.extend(self.assumptions.iter().cloned());
        lines.iter().map(|line| printable(line) + "\n").collect()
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
            self.row("input tokens", |of| count(of.original_input_tokens)),
            self.row("  with Tersa", |of| count(of.forwarded_input_tokens)),
            self.row("  saved", |of| saved(of.original_input_tokens as f64, of.forwarded_input_tokens as f64)),
            self.row("cost", |of| money(of.direct_cost_usd)),
            self.row("  with Tersa", |of| money(of.actual_cost_usd)),
            self.row("  saved", |of| saved(of.direct_cost_usd, of.actual_cost_usd)),
        ];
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
