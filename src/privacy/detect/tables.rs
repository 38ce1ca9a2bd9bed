//! Tables whose header says what a column holds.
//!
//! Each cell of such a column is written out as a field, `"header": "cell"`, so that the rules for fields decide.

use std::ops::Range;

use super::inline_tables::InlineTable;
use super::lexicon::Roles;
use super::rows::{Delimiter, TableRow, is_rule, line_around, lines_after, lines_before, without_gutter};
use super::span::Finding;
use super::word::{TaggedText, Word, count_digits, run_len_back};

/// The columns that only a table of people has. Beside one, `name` is a person's and `pass` a password.
const PERSONAL: Roles =
    Roles::PHONE_CUE.union(Roles::ID_CUE).union(Roles::BIRTH_CUE).union(Roles::ADDRESS_CUE).union(Roles::ACCOUNT_FIELD);
/// A word with one of these roles may name a column that holds values.
pub(super) const CUES: Roles = PERSONAL
    .union(Roles::PASSWORD)
    .union(Roles::SECRET)
    .union(Roles::CARD_CUE)
    .union(Roles::IBAN_CUE)
    .union(Roles::NAME_FIELD)
    .union(Roles::CUE_PHRASE);
const MAX_HEADER_BYTES: usize = 4096;
const MAX_TITLE_BYTES: usize = 48;
const MAX_TITLE_WORDS: usize = 5;
const MAX_RAGGED_ROWS: usize = 3;

/// Gathers the cells of one text's tables.
#[derive(Default)]
pub(super) struct TableFields {
    /// The cells as fields, one to a line.
    text: String,
    /// Where each cell starts in `text`, and where it stands in its table.
    cells: Vec<(usize, Range<usize>)>,
    /// The end of the last line that was looked at.
    read_to: usize,
    /// The end of the last table that was not in lines. One line may hold many.
    inline_read_to: usize,
}

impl TableFields {
    /// Reads the table, if there is one, whose header has `word` in it.
    pub(super) fn read(&mut self, word: Word<'_>) {
        if word.start < self.inline_read_to {
            return;
        }
        match InlineTable::around(word) {
            Some(table) => self.read_inline(word.text, table),
            None if word.start >= self.read_to => self.read_lines(word),
            None => {}
        }
    }

    fn read_inline(&mut self, text: &str, table: InlineTable) {
        let keys = keys_of(text, &table.header);
        for (column, cell) in table.cells {
            if let Some(Some(key)) = keys.get(column) {
                self.add(key, "\"", text, cell);
            }
        }
        self.inline_read_to = table.end;
    }

    fn read_lines(&mut self, word: Word<'_>) {
        let (text, line) = (word.text, line_around(word.text, word.start));
        self.read_to = line.end;
        let led = without_lead(text, line);
        let line = without_gutter(text, led.clone());
        let has_gutter = line != led;
        let mut rows =
            lines_after(text, line.end).map(|row| if has_gutter { without_gutter(text, row) } else { row }).peekable();
        // Most lines are prose or code, and are ruled out without reading their cells.
        if line.len() > MAX_HEADER_BYTES
            || text[line.clone()].ends_with(['{', ';', '('])
            || is_prose(&text[line.clone()])
        {
            return;
        }
        let is_ruled = rows.peek().is_some_and(|next| is_rule(&text[next.clone()]));
        // psql indents a lone column's name, which tells it from a heading in Markdown.
        let lone_column = (is_ruled && text[line.clone()].starts_with(' ')).then_some(Delimiter::Bar);
        let Some(delimiter) = Delimiter::of(&text[line.clone()]).or(lone_column) else { return };
        // An indented line with commas, or one that ends in a comma, is a list in code.
        let written = &text[line.clone()];
        if delimiter == Delimiter::Sign(',') && (written.starts_with([' ', '\t']) || written.trim_end().ends_with(','))
        {
            return;
        }
        let header = TableRow::read(text, line.clone(), delimiter).cells;
        self.read_field(text, &header, delimiter);
        if (is_ruled || header.len() > 1) && is_header(text, &line, &header, delimiter) {
            self.read_rows(text, rows, &header, delimiter);
        }
    }

    /// Reads a row that is a key and its value, as when one record is shown with a field on each line. A table that
    /// documents fields looks the same, but has no digits.
    fn read_field(&mut self, text: &str, cells: &[Range<usize>], delimiter: Delimiter) {
        if let [key, value] = cells
            && matches!(delimiter, Delimiter::Bar | Delimiter::Sign('\t'))
            && is_title(&text[key.clone()])
            && count_digits(&text[value.clone()]) > 0
        {
            self.add(&text[key.clone()], "", text, value.clone());
        }
    }

    fn read_rows(
        &mut self,
        text: &str,
        rows: impl Iterator<Item = Range<usize>>,
        header: &[Range<usize>],
        delimiter: Delimiter,
    ) {
        let keys = keys_of(text, header);
        let mut ragged = 0;
        for line in rows.filter(|line| !is_rule(&text[line.clone()])) {
            let TableRow { cells, is_last } = TableRow::read(text, line.clone(), delimiter);
            // A data frame prints its index under no title.
            let cells = &cells[usize::from(delimiter == Delimiter::Padding && cells.len() == keys.len() + 1)..];
            let is_row = cells.len() == keys.len() || is_last && (2..keys.len()).contains(&cells.len());
            // A stray delimiter or a line break in a cell does not end a table. Prose can pass for two columns.
            ragged = if is_row { 0 } else { ragged + 1 };
            let has_ended = !is_row && (is_last || keys.len() < 3 || ragged > MAX_RAGGED_ROWS);
            if has_ended
                || text[line.clone()].trim().is_empty()
                || keys.len() == 1 && text[line.clone()].starts_with('(')
            {
                return;
            } else if !is_row {
                continue;
            }
            self.read_field(text, cells, delimiter);
            for (key, cell) in keys.iter().zip(cells).filter_map(|(key, cell)| key.zip(Some(cell.clone()))) {
                self.add(key, "\"", text, cell);
            }
            self.read_to = line.end;
            if is_last {
                return;
            }
        }
    }

    fn add(&mut self, key: &str, quote: &str, text: &str, cell: Range<usize>) {
        if cell.len() > 1 {
            self.text.extend(["\"", key, "\": ", quote]);
            self.cells.push((self.text.len(), cell.clone()));
            self.text.extend([&text[cell], quote, "\n\",\n"]);
        }
    }

    /// What `search` finds in the cells, at their places in the tables.
    pub(super) fn into_findings(self, search: impl Fn(&str) -> Vec<Finding>) -> impl Iterator<Item = Finding> {
        search(&self.text).into_iter().filter_map(move |(kind, found)| {
            let (start, cell) = self.cells[..self.cells.partition_point(|(start, _)| *start <= found.start)].last()?;
            let place = |at: usize| cell.end.min(cell.start + at - start);
            Some((kind, place(found.start)..place(found.end)))
        })
    }
}

/// The line without what introduces the table on it, such as `{"stdout": "`.
fn without_lead(text: &str, line: Range<usize>) -> Range<usize> {
    let whole = &text[line.clone()];
    let lead = whole.rfind(':').filter(|_| !whole.starts_with('|'));
    let rest = lead.map_or(whole, |colon| whole[colon + 1..].trim_start());
    let rest = if rest.matches('"').count() % 2 == 1 { rest.strip_prefix('"').unwrap_or(rest) } else { rest };
    line.end - rest.len()..line.end
}

/// Whether the cells are titles and open a table. In a list of fields, any row would pass for a header.
fn is_header(text: &str, line: &Range<usize>, cells: &[Range<usize>], delimiter: Delimiter) -> bool {
    let follows_a_row = || {
        let above = lines_before(text, line_around(text, line.start).start).take(2);
        let above = above.map(|above| without_lead(text, above)).find(|above| !is_rule(&text[above.clone()]));
        above.is_some_and(|above| {
            !above.is_empty()
                && !is_prose(&text[above.clone()])
                && TableRow::read(text, above, delimiter).cells.len() == cells.len()
        })
    };
    cells.iter().all(|cell| is_title(&text[cell.clone()])) && (cells.len() == 1 || !follows_a_row())
}

/// Whether the line ends as a sentence does. A short last word may be an abbreviation, as in `Tel.`
fn is_prose(line: &str) -> bool {
    let body = line.trim_end().strip_suffix(['.', '?', '!']);
    body.is_some_and(|body| run_len_back(body, 4, char::is_alphabetic) > 3 && !body.contains(['|', '\t']))
}

fn is_title(cell: &str) -> bool {
    cell.len() <= MAX_TITLE_BYTES
        && cell.split_whitespace().nth(MAX_TITLE_WORDS).is_none()
        && cell
            .chars()
            .all(|c| c.is_alphanumeric() || " _-.#/*°%$€?'".contains(c) || "()".contains(c) && cell.ends_with(')'))
}

fn has(title: &TaggedText<'_>, roles: Roles) -> bool {
    title.words().any(|word| word.has(roles) || word.as_key().has(roles))
}

/// Whether the title means something else in a table of products, tests or circuits.
fn is_vague(title: &TaggedText<'_>) -> bool {
    title.words().all(|word| word.is("name nombre nome pass pin clave pwd pw call text contact license cell"))
}

/// Each column's key, if its cells may be values.
fn keys_of<'t>(text: &'t str, header: &[Range<usize>]) -> Vec<Option<&'t str>> {
    let titles: Vec<_> = header.iter().map(|cell| TaggedText::new(text[cell.clone()].trim_matches('*'))).collect();
    let is_of_people = titles
        .iter()
        .any(|title| (has(title, PERSONAL) && !is_vague(title)) || title.words().any(|word| word.is("cvv cvc")));
    let may_hold_values = |title: &TaggedText<'_>| is_title(title.text) && (is_of_people || !is_vague(title));
    titles.iter().map(|title| key_of(title).filter(|_| may_hold_values(title))).collect()
}

/// The key under which the column's cells are read, if they may be values.
fn key_of<'t>(title: &TaggedText<'t>) -> Option<&'t str> {
    let is_just = |list: &str| title.words().all(|word| word.is(list));
    if !has(title, CUES.difference(Roles::ACCOUNT_FIELD)) {
        None
    } else if is_just("name nombre nome completo y apellidos") {
        Some("full name")
    } else if is_just("pass clave") {
        Some("password")
    } else {
        // In `password_hash` and `dirección de envío`, what says most comes first.
        let first = title.words().next().filter(|word| word.has(Roles::PASSWORD | Roles::ADDRESS_CUE));
        let qualifies = |word: &Word<'_>| word.following().all(|later| later.is("hash de envio entrega fiscal"));
        Some(first.filter(qualifies).map_or(title.text, |word| &title.text[word.start..word.end]))
    }
}
