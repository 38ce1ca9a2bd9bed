//! The report for a terminal.

use super::numbers::{count, money, percent};
use super::{Figures, Grouping, Report};
use crate::text::printable;

const MAX_NAME_CHARS: usize = 36;
const HEADINGS: [&str; 7] = ["calls", "input tokens", "forwarded", "saved", "direct cost", "actual cost", "net saving"];
/// The headings before this one are of calls and tokens.
const FIRST_MONEY_HEADING: usize = 4;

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
        let shown = if self.is_priced() { HEADINGS.len() } else { FIRST_MONEY_HEADING };
        let row = |name: &str, cells: [String; 7]| {
            [clipped(name, MAX_NAME_CHARS)].into_iter().chain(cells.into_iter().take(shown)).collect()
        };
        let mut rows: Vec<Vec<_>> = vec![row(grouping.name(), HEADINGS.map(str::to_owned))];
        rows.extend(self.groups(grouping).iter().map(|group| row(&group.name, cells(&group.figures))));
        rows.push(row("total", cells(&self.total)));
        let mut lines = aligned(&rows, |column| column == 0);
        let rule = "-".repeat(lines[0].len());
        lines.insert(lines.len() - 1, rule.clone());
        lines.insert(1, rule);
        lines.join("\n")
    }

    fn reasons_table(&self) -> String {
        let mut rows = vec![["calls", "action", "why"].map(str::to_owned).to_vec()];
        for entry in &self.reasons {
            rows.push(vec![count(entry.count), entry.action.name().to_owned(), entry.explanation.clone()]);
        }
        aligned(&rows, |column| column > 0).join("\n")
    }
}

fn cells(figures: &Figures) -> [String; 7] {
    let unpriced = figures.direct_cost_usd == 0.0 && figures.actual_cost_usd == 0.0;
    let amount = |usd| if unpriced { "-".to_owned() } else { money(usd) };
    [
        count(figures.calls),
        count(figures.original_input_tokens),
        count(figures.forwarded_input_tokens),
        percent(figures.saved_input_tokens() as f64, figures.original_input_tokens as f64),
        amount(figures.direct_cost_usd),
        amount(figures.actual_cost_usd),
        amount(figures.net_saving_usd),
    ]
}

/// On one line of at most `width` characters, ending in `…` if it was cut.
pub(crate) fn clipped(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.chars().count() <= width {
        text
    } else {
        text.chars().take(width.saturating_sub(1)).chain(['…']).collect()
    }
}

/// Text goes to the left of its column and numbers to the right. All rows have the same length.
pub(crate) fn aligned(rows: &[Vec<String>], is_text: impl Fn(usize) -> bool) -> Vec<String> {
    let widest = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
    let pad = |(column, cell): (usize, &String)| {
        let gap = " ".repeat(widths[column] - cell.chars().count());
        if is_text(column) { format!("{cell}{gap}") } else { format!("{gap}{cell}") }
    };
    let line = |row: &Vec<String>| row.iter().enumerate().map(pad).collect::<Vec<_>>().join("  ").trim_end().to_owned();
    rows.iter().map(line).collect()
}
