//! Tables that are not laid out in lines: the columns and values of a SQL `INSERT`, and HTML.

use std::ops::Range;

use super::rows::trimmed;
use super::word::{Word, run_len, run_len_back};

/// How far from a title its list or its row is followed.
const MAX_HEADER_BYTES: usize = 1024;
const BLANKS: [char; 4] = [' ', '\t', '\r', '\n'];

#[derive(Default)]
pub(super) struct InlineTable {
    pub(super) header: Vec<Range<usize>>,
    /// Each cell, with the number of its column.
    pub(super) cells: Vec<(usize, Range<usize>)>,
    /// How far the text was read.
    pub(super) end: usize,
}

impl InlineTable {
    /// The table that has `title` in its header.
    pub(super) fn around(title: Word<'_>) -> Option<Self> {
        Self::of_insert(title).or_else(|| Self::of_html(title))
    }

    /// `(a, b) VALUES (1, 'x'), (2, 'y')`
    fn of_insert(title: Word<'_>) -> Option<Self> {
        let in_list = |c: char| c.is_alphanumeric() || BLANKS.contains(&c) || "_,\"`[]".contains(c);
        let (text, mut table) = (title.text, Self::default());
        // Prose would be followed to the end of its sentence.
        title.after().trim_start_matches(['"', '`', ']']).trim_start().strip_prefix([',', ')'])?;
        let close = title.end + run_len(title.after(), MAX_HEADER_BYTES, in_list);
        let (keyword, values) = text[close..].strip_prefix(')')?.trim_start().split_at_checked("values".len())?;
        let mut start = title.start - run_len_back(title.before(), MAX_HEADER_BYTES, in_list);
        if !keyword.eq_ignore_ascii_case("values") || !text[..start].ends_with('(') {
            return None;
        }
        for column in text[start..close].split(',') {
            let quoted = trimmed(text, start..start + column.len(), &BLANKS);
            table.header.push(trimmed(text, quoted, &['"', '`', '[', ']']));
            start += column.len() + 1;
        }
        table.end = text.len() - values.len();
        while let Some(row) = after_separators(&text[table.end..]).strip_prefix('(') {
            table.end = text.len() - row.len();
            table.read_values(text);
        }
        Some(table)
    }

    /// Reads one row of an `INSERT`. A cell is a number, or the first string in it, as in `crypt('x', salt())`.
    fn read_values(&mut self, text: &str) {
        let (mut column, mut depth, mut is_taken) = (0, 1, false);
        while let Some(c) = text[self.end..].chars().next().filter(|_| depth > 0) {
            let start = self.end;
            self.end += c.len_utf8();
            let value = match c {
                '\'' | '"' => {
                    let len = string_len(&text[self.end..], c);
                    self.end += len + usize::from(text[self.end + len..].starts_with(c));
                    // One that opens with a space is code between two pieces of SQL.
                    Some(start + 1..start + 1 + len).filter(|value| !text[value.clone()].starts_with(' '))
                }
                // `$1` and `:2` are parameters.
                '0'..='9' if depth == 1 && text[..start].ends_with([' ', '\t', '\n', ',', '(']) => {
                    self.end += run_len(&text[self.end..], usize::MAX, |c| c.is_ascii_digit());
                    Some(start..self.end)
                }
                _ => None,
            };
            match (c, value) {
                (_, Some(value)) if !std::mem::replace(&mut is_taken, true) => self.cells.push((column, value)),
                (',', _) if depth == 1 => (column, is_taken) = (column + 1, false),
                ('(' | '[', _) => depth += 1,
                (')' | ']', _) => depth -= 1,
                _ => {}
            }
        }
    }

    /// `<th>` cells, and the `<td>` cells in their row or below it.
    fn of_html(title: Word<'_>) -> Option<Self> {
        let (text, mut table) = (title.text, Self::default());
        let is_tag = |tag: &str, name: &str| {
            tag.split_at_checked(name.len())
                .is_some_and(|(head, rest)| head.eq_ignore_ascii_case(name) && !rest.starts_with(char::is_alphanumeric))
        };
        let mut closing = title.after()[..title.after().floor_char_boundary(64)].split('<').skip(1);
        closing.find(|tag| is_tag(tag, "/th"))?;
        let from = text.floor_char_boundary(title.start.saturating_sub(MAX_HEADER_BYTES));
        let mut opening = text[from..title.start].rmatch_indices('<').map(|(at, _)| from + at);
        table.end = opening.find(|&at| is_tag(&text[at + 1..], "tr"))?;
        let (mut column, mut is_open, mut is_in_body, mut row_start) = (0, false, false, table.end);
        for piece in text[table.end + 1..].split('<') {
            let end = table.end + 1 + piece.len();
            let words = trimmed(text, end - piece.split_once('>').map_or(0, |(_, rest)| rest.len())..end, &BLANKS);
            // Under a row of titles a `<th>` is a row's first cell. After a title and its value, it is the next title.
            let is_title = is_tag(piece, "th") && !is_in_body;
            if is_tag(piece, "/table") || is_title && !table.cells.is_empty() && table.end > title.start {
                break;
            } else if is_tag(piece, "th") && is_in_body && column > 0 {
                // A new row of titles, which is read on its own.
                table.cells.retain(|(_, cell)| cell.start < row_start);
                table.end = row_start;
                break;
            } else if is_tag(piece, "tr") {
                row_start = table.end;
                (column, is_in_body) = (0, is_in_body || table.cells.is_empty() && !table.header.is_empty());
            } else if is_title {
                table.header.extend(table.cells.is_empty().then(|| words.clone()));
            } else if is_tag(piece, "td") || is_tag(piece, "th") {
                table.cells.push((column, words.clone()));
                column += 1;
            }
            // A cell's words may be inside a link or in bold.
            is_open = is_tag(piece, "th") || is_tag(piece, "td") || is_open && !piece.starts_with('/');
            let latest = table.cells.last_mut().map(|(_, cell)| cell).or(table.header.last_mut());
            if let Some(cell) = latest.filter(|cell| is_open && cell.start == cell.end) {
                *cell = words;
            }
            table.end = end;
        }
        Some(table)
    }
}

/// `rest` from the next row of an `INSERT`, past commas and comments.
fn after_separators(mut rest: &str) -> &str {
    loop {
        rest = rest.trim_start_matches(|c| c == ',' || BLANKS.contains(&c));
        match rest.strip_prefix("--").and_then(|comment| comment.split_once('\n')) {
            Some((_, next_line)) => rest = next_line,
            None => return rest,
        }
    }
}

/// The length of a SQL string whose opening `quote` is just before `rest`. A quote that is doubled, or that runs on
/// into a word, is part of it.
fn string_len(rest: &str, quote: char) -> usize {
    let mut quotes = rest.match_indices(quote).map(|(at, _)| at);
    while let Some(at) = quotes.next() {
        if rest[at + 1..].starts_with(quote) {
            quotes.next();
        } else if !rest[at + 1..].starts_with(char::is_alphanumeric) {
            return at;
        }
    }
    rest.len()
}
