//! Values written as groups of digits: cards, phones, and social security numbers.

use super::lexicon::Roles;
use super::span::Finding;
use super::word::{Word, is_word_char, run_len, run_len_back};
use super::{checksums, cues};
use crate::privacy::DataKind;

const MAX_GROUPS: usize = 8;
const MIN_DIGITS: usize = 5;
const MAX_DIGITS: usize = 24;

/// Groups of digits, with the punctuation between them.
#[derive(Clone, Copy)]
struct DigitGroups<'t> {
    written: &'t str,
    /// The size of each group.
    sizes: &'t [usize],
    digits: &'t str,
}

pub(super) fn starting_at(word: Word<'_>) -> Option<Finding> {
    let rest = &word.text[word.start..];
    let (mut sizes, mut ends, mut groups) = ([0; MAX_GROUPS], [0; MAX_GROUPS], 0);
    let (mut at, mut total) = (0, 0);
    while groups < MAX_GROUPS {
        let size = run_len(&rest[at..], MAX_DIGITS + 1, |c| c.is_ascii_digit());
        if size == 0 || total + size > MAX_DIGITS {
            break;
        }
        (sizes[groups], ends[groups]) = (size, at + size);
        (groups, total, at) = (groups + 1, total + size, at + size);
        let separators = [") ", ")-", " (", " - ", "  ", " ", "\t", "-", ".", "/", ")", "(", "–"];
        let Some(separator) = separators.iter().find(|separator| rest[at..].starts_with(**separator)) else { break };
        at += separator.len();
    }
    // Tables of figures are common, and cheaper to rule out than to look for a cue.
    let is_fraction =
        word.before().strip_suffix('.').is_some_and(|whole| whole.ends_with(|c: char| c.is_ascii_digit()));
    if total < MIN_DIGITS
        || is_fraction
        || sizes[..3] == [1, 1, 1]
        || word.as_str() == "0" && word.after().starts_with('.')
    {
        return None;
    }
    let cue = cues::before(word);
    if is_part_of_something(word, cue) {
        return None;
    }
    let digits: String = rest[..ends[groups - 1]].chars().filter(char::is_ascii_digit).collect();
    // The longest reading first: an expiry date or a second number may follow the value.
    (1..=groups).rev().find_map(|count| {
        let sizes = &sizes[..count];
        let number = DigitGroups { written: &rest[..ends[count - 1]], sizes, digits: &digits[..sizes.iter().sum()] };
        let end = word.start + number.written.len();
        let extension = extension_len(&word.text[end..]);
        if extension == 0 && continues(&word.text[end..]) {
            return None;
        }
        let kind = number.kind(word, cue)?;
        Some(match kind {
            DataKind::Phone => (kind, word.start - prefix_len(word, number)..end + extension),
            _ => (kind, word.start..end),
        })
    })
}

/// How much of the `(+` before a phone belongs to it.
fn prefix_len(word: Word<'_>, number: DigitGroups<'_>) -> usize {
    let signs = run_len_back(word.before(), 2, |c| c == '+' || c == '(');
    let closes_first = number.written.chars().find(|c| matches!(c, '(' | ')')) == Some(')');
    signs.min(usize::from(word.before().ends_with('+')) + usize::from(closes_first))
}

/// Whether the digits are the tail of a price, a decimal, a path or an identifier.
fn is_part_of_something(word: Word<'_>, cue: Option<Roles>) -> bool {
    let mut before = word.before().chars().rev();
    let cued = cue.is_some_and(|cue| cue != Roles::REFERENCE_CUE);
    let follows_cue =
        || cued && word.previous().is_some_and(|word| !word.as_str().ends_with(|c: char| c.is_ascii_digit()));
    match (before.next(), before.next()) {
        (Some('$' | '€' | '£' | '_'), _) => true,
        (Some('#'), _) => !cued,
        (Some('.' | '-' | '/'), Some(c)) if is_word_char(c) => !follows_cue(),
        _ => false,
    }
}

/// Whether the text after the digits makes them the head of something longer, or an amount.
fn continues(after: &str) -> bool {
    match after.as_bytes() {
        [b'.' | b'-' | b':', b'0'..=b'9', ..] | [b'_' | b'%', ..] => true,
        _ => {
            after.starts_with(is_word_char)
                || ["€", " €", " euros", " EUR", " USD"].iter().any(|unit| after.starts_with(unit))
        }
    }
}

fn extension_len(after: &str) -> usize {
    let len = |marker: &&str| {
        let digits = run_len(after.strip_prefix(*marker)?, 6, |c| c.is_ascii_digit());
        (digits > 0).then_some(marker.len() + digits)
    };
    ["x", " x", " ext. ", " ext ", " ext."].iter().find_map(len).unwrap_or_default()
}

impl DigitGroups<'_> {
    fn kind(self, first: Word<'_>, cue: Option<Roles>) -> Option<DataKind> {
        let len = self.digits.len();
        let plain = !self.is_decimal() && !self.starts_with_date();
        // Wide gaps mostly part the columns of a table, so only a checksum joins across them.
        if self.written.contains("  ") || self.written.contains('\t') {
            return (self.sizes.len() > 2 && self.is_card()).then_some(DataKind::Card);
        }
        let international = plain && first.before().ends_with('+');
        if international && (8..=15).contains(&len) && (self.sizes.len() > 1 || len >= 10) {
            return Some(DataKind::Phone);
        }
        let end = first.start + self.written.len();
        // A row of figures holds many stretches that look like a value.
        let in_a_row = first
            .before()
            .strip_suffix(' ')
            .is_some_and(|before| before.ends_with(|c: char| c.is_ascii_digit()))
            && first.text[end..].strip_prefix(' ').is_some_and(|after| after.starts_with(|c: char| c.is_ascii_digit()));
        match cue {
            Some(Roles::CARD_CUE) if self.has_card_layout() => Some(DataKind::Card),
            Some(Roles::ID_CUE) if plain && len >= MIN_DIGITS && !self.is_card() => Some(DataKind::NationalId),
            Some(Roles::IBAN_CUE) if plain && len >= 16 => Some(DataKind::Iban),
            Some(Roles::PHONE_CUE) if plain && (7..=13).contains(&len) && !self.is_quantity() => Some(DataKind::Phone),
            Some(Roles::REFERENCE_CUE) if self.sizes.len() == 1 && !(len >= 15 && self.is_card()) => None,
            _ if self.is_card() => Some(DataKind::Card),
            _ if in_a_row || !plain => None,
            Some(Roles::REFERENCE_CUE) if first.preceding().take(2).any(|word| word.has(Roles::REFERENCE_CUE)) => None,
            _ if self.is_social_security() => Some(DataKind::NationalId),
            _ => self.is_phone(first).then_some(DataKind::Phone),
        }
    }

    fn has_card_layout(self) -> bool {
        matches!(self.sizes, [12..=19] | [4, 4, 4] | [4, 4, 4, 1..=4] | [4, 4, 4, 4, 3] | [4, 6, 4 | 5])
            && (self.sizes.len() != 5 || checksums::luhn(self.digits))
    }

    fn is_card(self) -> bool {
        // Timestamps start with 1 or 20, as no network's cards do.
        let network = match self.digits.as_bytes() {
            [b'5' | b'6', ..] => true,
            [b'4', ..] => matches!(self.digits.len(), 13 | 16 | 19),
            [b'3', ..] => self.digits.len() >= 14,
            [b'2', b'1'..=b'7', ..] => self.digits.len() >= 15,
            _ => false,
        };
        network && self.has_card_layout() && checksums::luhn(self.digits)
    }

    fn is_social_security(self) -> bool {
        match self.sizes {
            [3, 2, 4] => !self.written.contains(['.', '/']) && checksums::ssn(self.digits),
            [2, 8, 2] | [2, 10] => checksums::nuss(self.digits),
            _ => false,
        }
    }

    /// Whether the layout is a phone's even without a cue.
    fn is_phone(self, first: Word<'_>) -> bool {
        let len = self.digits.len();
        let area_code = first.before().ends_with('(') && self.written[self.sizes[0]..].starts_with(')');
        let mixes_decimals = self.written.contains('.') && self.written.contains(' ');
        match self.sizes {
            _ if mixes_decimals || self.written.contains('/') => false,
            [2..=5, _, ..] if area_code => (8..=12).contains(&len),
            [3, 3, 4] | [2, 4, 4] => true,
            [1, 3, 3, 4] => self.digits.starts_with('1'),
            // Dots are how Spanish writes thousands.
            [3, 3, 3] | [3, 2, 2, 2] | [2, 3, 2, 2] => self.digits >= "6" && !self.written.contains('.'),
            // A trunk or international prefix, as most of Europe writes them.
            [2..=5, rest @ ..] if self.digits.starts_with('0') && !self.digits.starts_with("000") => {
                let longest = if self.digits.starts_with("00") { 15 } else { 11 };
                (9..=longest).contains(&len) && !rest.is_empty() && rest.iter().all(|&size| size >= 2)
            }
            _ => false,
        }
    }

    /// Whether the number is a round figure or a Unix time.
    fn is_quantity(self) -> bool {
        self.digits.ends_with("00000") || matches!(self.sizes, [10 | 13]) && ("12".."2").contains(&self.digits)
    }

    fn is_decimal(self) -> bool {
        self.sizes.len() == 2 && self.written.contains('.') && self.sizes != [3, 4]
    }

    fn starts_with_date(self) -> bool {
        let year_at = |at: usize| ["19", "20"].iter().any(|century| self.digits[at..].starts_with(century));
        match self.sizes {
            [4, 1 | 2, 1 | 2, ..] => year_at(0),
            [day @ (1 | 2), month @ (1 | 2), 4, ..] => year_at(day + month),
            [4, 4] => year_at(0) && year_at(4),
            _ => false,
        }
    }
}
