//! The report for a spreadsheet.

use crate::billing::report::{Grouping, Report, ReportGroup, without_noise};
use crate::text::printable;

const HEADINGS: [&str; 10] = [
    "calls",
    "original_input_tokens",
    "forwarded_input_tokens",
    "direct_cost_usd",
    "actual_cost_usd",
    "net_saving_usd",
    "baseline_cost_usd",
    "baseline_saving_usd",
    "unpriced_calls",
    "assumed_price_calls",
];

impl Report {
    /// The report as CSV: one line for each group, under a line of headings. With no price, its amounts are empty.
    pub fn csv(&self, grouping: Grouping) -> String {
        let mut bytes = Vec::new();
        // In some locales a semicolon separates cells. As the comment character, it has its cell quoted.
        let mut writer = csv::WriterBuilder::new().comment(Some(b';')).has_headers(false).from_writer(&mut bytes);
        // Writing rows of one length to memory cannot fail.
        let _ = writer.serialize((grouping.to_string(), HEADINGS));
        for ReportGroup { name, figures, .. } in self.groups(grouping) {
            let counts = [figures.calls, figures.original_input_tokens, figures.forwarded_input_tokens];
            let amounts = [
                figures.direct_cost_usd,
                figures.actual_cost_usd,
                figures.net_saving_usd,
                figures.baseline_cost_usd,
                figures.baseline_saving_usd,
            ];
            let _ = writer.serialize((
                guard_formulas(name),
                counts,
                amounts.map(|usd| figures.is_priced().then(|| format!("{:.6}", without_noise(usd)))),
                [figures.unpriced_calls, figures.assumed_price_calls],
            ));
        }
        drop(writer);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

/// Keeps a name, which a client chose, from being run by a spreadsheet as a formula.
fn guard_formulas(name: &str) -> String {
    // In some locales a semicolon starts a new cell, even between quotes.
    let defused = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    printable(name).split(';').map(defused).collect::<Vec<_>>().join(";")
}
