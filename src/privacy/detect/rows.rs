//! The lines and cells of a table: CSV, TSV, Markdown, or what a SQL client prints.

use std::ops::Range;

use super::word::run_len;

const BARS: [char; 3] = ['|', '│', '┃'];

/// What parts the cells of a row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Delimiter {
    Bar,
    Sign(char),
    /// Two spaces or more.
    Padding,
}

impl Delimiter {
    pub(super) fn of(line: &str) -> Option<Self> {
        if line.contains(BARS) {
            return Some(Self::Bar);
        }
        let sign = ['\t', ';', ','].into_iter().find(|&sign| line.trim().contains(sign));
        sign.map(Self::Sign).or_else(|| line.trim().contains("  ").then_some(Self::Padding))
    }

    /// The length of the delimiter that `rest` starts with.
    fn len_at(self, rest: &str) -> Option<usize> {
        let first = rest.chars().next()?;
        match self {
            Self::Bar => BARS.contains(&first).then(|| first.len_utf8()),
            Self::Sign(sign) => (first == sign).then_some(1),
            Self::Padding => rest.starts_with("  ").then(|| run_len(rest, usize::MAX, |c| c == ' ')),
        }
    }
}

/// The cells of one line, without their padding and quotes.
pub(super) struct TableRow {
    pub(super) cells: Vec<Range<usize>>,
    /// The text, or the JSON string that holds the table, ends here, perhaps in the middle of the row.
    pub(super) is_last: bool,
}

impl TableRow {
    pub(super) fn read(text: &str, line: Range<usize>, delimiter: Delimiter) -> Self {
        let mut is_last = line.end == text.len();
        let line = if delimiter == Delimiter::Padding { trimmed(text, line, &[' ', '\r']) } else { line };
        let (mut cells, mut start, mut in_quotes) = (Vec::new(), line.start, false);
        let (mut end, mut is_blank) = (line.end, true);
        for (offset, c) in text[line.clone()].char_indices() {
            let (at, rest) = (line.start + offset, &text[line.start + offset..line.end]);
            if at < start {
                continue;
            }
            if let Some(len) = delimiter.len_at(rest).filter(|_| !in_quotes) {
                cells.push(start..at);
                (start, is_blank) = (at + len, true);
            } else if c == '"' && !in_quotes && closes_a_string(&rest[1..], is_blank) {
                (end, is_last) = (at, true);
                break;
            } else {
                in_quotes ^= c == '"' && (in_quotes || is_blank || text[..at].ends_with('"'));
                is_blank &= c == ' ';
            }
        }
        cells.push(start..end);
        cells.iter_mut().for_each(|cell| *cell = trimmed(text, cell.clone(), &[' ', '\r', '"', '`', '\'']));
        // A frame has nothing outside it. Without one, the first cell may be empty all the same.
        if delimiter == Delimiter::Bar && text[line].trim().starts_with(BARS) && cells.len() > 1 {
            cells.remove(0);
            cells.pop_if(|cell| cell.start == cell.end);
        }
        Self { cells, is_last }
    }
}

/// Whether a quote with `after` behind it on its line is the end of a JSON string.
fn closes_a_string(after: &str, opens_cell: bool) -> bool {
    after.is_empty()
        || after.starts_with(['}', ']'])
        || !opens_cell && (after.starts_with(",\"") || after.starts_with(", \""))
}

pub(super) fn trimmed(text: &str, range: Range<usize>, padding: &[char]) -> Range<usize> {
    let start = range.end - text[range.clone()].trim_start_matches(padding).len();
    start..start + text[start..range.end].trim_end_matches(padding).len()
}

/// The line without the number or the sign that `cat -n`, an agent's reader or a diff puts before it.
pub(super) fn without_gutter(text: &str, line: Range<usize>) -> Range<usize> {
    let whole = &text[line.clone()];
    let indented = whole.trim_start_matches(' ');
    let after_number =
        Some(indented.trim_start_matches(|c: char| c.is_ascii_digit())).filter(|rest| rest.len() < indented.len());
    let rest = after_number
        .and_then(|rest| rest.strip_prefix(['\t', '→']))
        .or_else(|| whole.strip_prefix(['+', '-']).filter(|rest| !rest.starts_with([' ', '-'])));
    line.end - rest.unwrap_or(whole).len()..line.end
}

/// Whether the line only draws, as `|---|---|` and `+----+` do.
pub(super) fn is_rule(line: &str) -> bool {
    line.contains(['-', '=', '─', '━', '═'])
        && line.chars().all(|c| "-=+|: \t\r".contains(c) || ('─'..='╿').contains(&c))
}

/// The lines after the one that ends at `end`.
pub(super) fn lines_after(text: &str, mut end: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let line = (end < text.len()).then(|| line_around(text, end + 1))?;
        end = line.end;
        Some(line)
    })
}

/// The lines before the one that starts at `start`, nearest first.
pub(super) fn lines_before(text: &str, mut start: usize) -> impl Iterator<Item = Range<usize>> {
    std::iter::from_fn(move || {
        let line = line_around(text, start.checked_sub(1)?);
        start = line.start;
        Some(line)
    })
}

pub(super) fn line_around(text: &str, at: usize) -> Range<usize> {
    let (before, after) = text.as_bytes().split_at(at);
    memchr::memrchr(b'\n', before).map_or(0, |at| at + 1)..at + memchr::memchr(b'\n', after).unwrap_or(after.len())
}
