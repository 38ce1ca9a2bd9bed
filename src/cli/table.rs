//! Aligned columns for a terminal.

use comfy_table::presets::NOTHING;
use comfy_table::{CellAlignment, Table};

use crate::text::printable;

/// Lays out rows in columns, with text to the left and numbers to the right. Control characters become spaces.
pub(super) fn aligned(rows: &[impl AsRef<[String]>], is_text: impl Fn(usize) -> bool) -> Vec<String> {
    let mut table = Table::new();
    table.load_style(NOTHING).add_rows(rows.iter().map(|row| row.as_ref().iter().map(|cell| printable(cell))));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if is_text(index) { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.lines().map(|line| line.trim_end().to_owned()).collect()
}

/// Puts text on one line of at most `width` characters, ending in `…` if it was cut.
pub(super) fn clipped(text: &str, width: usize) -> String {
    let text = printable(text);
    if text.chars().count() <= width {
        text
    } else {
        text.chars().take(width.saturating_sub(1)).chain(['…']).collect()
    }
}

/// The same as [`clipped`], but it keeps the end, which is what tells two folders apart.
pub(super) fn clipped_path(path: &str, width: usize) -> String {
    clipped(&path.chars().rev().collect::<String>(), width).chars().rev().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_take_two_columns() {
        let rows = [["東京", "1"], ["Porto", "20"]].map(|row| row.map(str::to_owned));
        assert_eq!(aligned(&rows, |column| column == 0), ["東京    1", "Porto  20"]);
    }
}
