//! The report for a spreadsheet.

use std::fmt::Write;

use super::numbers::settled;
use super::{Group, Grouping, Report};
use crate::text::printable;

const HEADINGS: &str =
    "calls,original_input_tokens,forwarded_input_tokens,direct_cost_usd,actual_cost_usd,net_saving_usd";

impl Report {
    /// One line for each group, under a line of headings.
    pub fn csv(&self, grouping: Grouping) -> String {
        let mut csv = format!("{},{HEADINGS}\n", grouping.name());
        for Group { name, figures, .. } in self.groups(grouping) {
            let _ = writeln!(
                csv,
                "{},{},{},{},{:.6},{:.6},{:.6}",
                text_cell(name),
                figures.calls,
                figures.original_input_tokens,
                figures.forwarded_input_tokens,
                settled(figures.direct_cost_usd),
                settled(figures.actual_cost_usd),
                settled(figures.net_saving_usd),
            );
        }
        csv
    }
}

/// Clients choose the names, and a spreadsheet runs a cell that starts like a formula.
fn text_cell(name: &str) -> String {
    // In some locales a semicolon starts a new cell, even between quotes.
    let defused = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    let cell = printable(name).split(';').map(defused).collect::<Vec<_>>().join(";");
    if cell.contains([',', ';', '"']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
}
