//! Plain text laid out for the terminal's width.

use std::io;

use rustix::termios::tcgetwinsize;

use crate::cli::table::clipped;

const WIDTH_WHEN_PIPED: usize = 110;
const NARROWEST: usize = 40;
const WIDEST: usize = 160;
/// On a narrower page, one column goes below the other.
const NARROWEST_FOR_COLUMNS: usize = 76;
const GUTTER: &str = " │ ";

pub(super) struct TerminalPage {
    width: usize,
    pub(super) text: String,
}

impl TerminalPage {
    pub(super) fn new() -> Self {
        let terminal = tcgetwinsize(io::stdout()).ok().map(|size| size.ws_col.into()).filter(|&width| width > 0);
        let width = terminal.or_else(|| std::env::var("COLUMNS").ok()?.parse().ok()).unwrap_or(WIDTH_WHEN_PIPED);
        Self { width: width.clamp(NARROWEST, WIDEST), text: String::new() }
    }

    pub(super) fn heading(&mut self, title: &str) {
        let rule = format!("── {title} {}", "─".repeat(self.width));
        self.text.push('\n');
        self.add([rule.chars().take(self.width).collect()]);
    }

    pub(super) fn paragraph(&mut self, text: &str) {
        self.entry("", text);
    }

    /// `text`, wrapped to the right of `label`.
    pub(super) fn entry(&mut self, label: &str, text: &str) {
        self.add(hanging(label, text, self.width));
    }

    /// The widths of the left and the right column.
    pub(super) fn column_widths(&self) -> (usize, usize) {
        if self.width < NARROWEST_FOR_COLUMNS {
            return (self.width, self.width);
        }
        let left = self.width * 2 / 5;
        (left, self.width - left - GUTTER.chars().count())
    }

    pub(super) fn columns(&mut self, left: Vec<String>, right: Vec<String>) {
        if self.width < NARROWEST_FOR_COLUMNS {
            return self.add([left, vec![String::new()], right].concat());
        }
        let (width, _) = self.column_widths();
        let cell = |column: &[String], row: usize| column.get(row).cloned().unwrap_or_default();
        let rows = 0..left.len().max(right.len());
        self.add(rows.map(|row| format!("{:width$}{GUTTER}{}", cell(&left, row), cell(&right, row))));
    }

    fn add(&mut self, lines: impl IntoIterator<Item = String>) {
        self.text.extend(lines.into_iter().map(|line| format!("{}\n", line.trim_end())));
    }
}

fn hanging(label: &str, text: &str, width: usize) -> Vec<String> {
    let indent = label.chars().count();
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| line.chars().count() + 1 + word.chars().count() <= width) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(clipped(&format!("{:indent$}{word}", if lines.is_empty() { label } else { "" }), width)),
        }
    }
    lines
}
