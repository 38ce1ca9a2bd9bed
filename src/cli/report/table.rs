//! The report for a terminal.

use crate::billing::report::{Figures, Grouping, Report, count, percent};
use crate::cli::table::{aligned, clipped, clipped_path};

const MAX_NAME_CHARS: usize = 36;
const HEADINGS: [&str; 9] = [
    "calls",
    "input tokens",
    "forwarded",
    "saved",
    "direct cost",
    "actual cost",
    "net saving",
    "baseline",
    "saved on it",
];
/// The headings before this one are of calls and tokens.
const FIRST_MONEY_HEADING: usize = 4;
const FIRST_BASELINE_HEADING: usize = 7;

impl Report {
    /// The headline, the figures by `grouping`, the reasons and the notes.
    pub fn table(&self, grouping: Grouping) -> String {
        let mut sections = vec![self.headline()];
        if !self.is_empty() {
            sections.extend([self.figures_table(grouping), self.reasons_table(), self.notes().join("\n")]);
        }
        sections.retain(|section| !section.is_empty());
        sections.join("\n\n") + "\n"
    }

    fn figures_table(&self, grouping: Grouping) -> String {
        let shown = match (self.is_priced(), self.has_baseline()) {
            (false, _) => FIRST_MONEY_HEADING,
            (true, false) => FIRST_BASELINE_HEADING,
            (true, true) => HEADINGS.len(),
        };
        let clip = if grouping == Grouping::Project { clipped_path } else { clipped };
        let row = |name: &str, cells: [String; HEADINGS.len()]| {
            [clip(name, MAX_NAME_CHARS)].into_iter().chain(cells.into_iter().take(shown)).collect()
        };
        let mut rows: Vec<Vec<_>> = vec![row(&grouping.to_string(), HEADINGS.map(str::to_owned))];
        rows.extend(self.groups(grouping).iter().map(|group| row(group.label(), cells(&group.figures))));
        rows.push(row("total", cells(&self.total)));
        let mut lines = aligned(&rows, |column| column == 0);
        let rule = "-".repeat(lines[0].len());
        lines.insert(lines.len() - 1, rule.clone());
        lines.insert(1, rule);
        lines.join("\n")
    }

    fn reasons_table(&self) -> String {
        let mut rows = vec![["calls", "action", "why"].map(str::to_owned)];
        for entry in &self.reasons {
            rows.push([count(entry.count), entry.action.name().to_owned(), entry.explanation.clone()]);
        }
        aligned(&rows, |column| column > 0).join("\n")
    }
}

fn cells(figures: &Figures) -> [String; HEADINGS.len()] {
    let amount = |usd| figures.amount(usd);
    [
        count(figures.calls),
        count(figures.original_input_tokens),
        count(figures.forwarded_input_tokens),
        percent(figures.against_direct().saved_input_tokens() as f64, figures.original_input_tokens as f64),
        amount(figures.direct_cost_usd),
        amount(figures.actual_cost_usd),
        amount(figures.net_saving_usd),
        amount(figures.baseline_cost_usd),
        amount(figures.baseline_saving_usd),
    ]
}
