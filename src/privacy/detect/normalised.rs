//! The text as the recognisers read it: escapes undone at any depth, colours and invisible characters gone, odd
//! spaces made plain, and existing labels masked.

use std::borrow::Cow;
use std::ops::Range;

use super::characters::{Replacement, control_sequence, entity, may_be_odd, plain};
use super::span::kind_named;
use crate::privacy::Pattern;
use crate::privacy::label::Placeholder;

/// The character that stands for a label. No value or cue is made of it, so redacting twice changes nothing.
pub(super) const MASK: char = '\u{1}';
/// How JSON, Python, shells and C write the escape character after a backslash.
const ESCAPE_SPELLINGS: [&str; 6] = ["u001b", "u001B", "x1b", "x1B", "033", "e"];
/// The bytes at which a replacement may start.
const MAY_START: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0);
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b'\\' | b'<' | b'%' | b'&' | b'^' | 0x1b) || may_be_odd(byte as u8);
        byte += 1;
    }
    table
};

pub(super) struct Normalised<'t> {
    text: Cow<'t, str>,
    /// Where each replacement stands in this text, and where it ends in the original.
    shifts: Vec<(Range<usize>, usize)>,
}

impl<'t> Normalised<'t> {
    pub(super) fn new(original: &'t str, patterns: &[Pattern]) -> Self {
        let (mut text, mut shifts) = (String::new(), Vec::new());
        let (mut copied, mut read) = (0, 0);
        while let Some(skipped) = original.as_bytes()[read..].iter().position(|&byte| MAY_START[usize::from(byte)]) {
            let (at, rest) = (read + skipped, &original[read + skipped..]);
            let slashes = rest.bytes().take_while(|&byte| byte == b'\\').count();
            let found = if slashes > 0 { escape(&rest[slashes..]) } else { replacement(rest, patterns) };
            let Some((character, len)) = found else {
                read = at + slashes.max(1);
                continue;
            };
            text.push_str(&original[copied..at]);
            let start = text.len();
            text.extend(character);
            read = at + slashes + len;
            copied = read;
            shifts.push((start..text.len(), copied));
        }
        if shifts.is_empty() {
            return Self { text: Cow::Borrowed(original), shifts };
        }
        text.push_str(&original[copied..]);
        Self { text: Cow::Owned(text), shifts }
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn is_changed(&self) -> bool {
        !self.shifts.is_empty()
    }

    pub(super) fn is_label(&self, range: &Range<usize>) -> bool {
        self.text[range.clone()].chars().all(|c| c == MASK)
    }

    /// Where a range of this text stands in the original, without what was removed at its edges.
    pub(super) fn original(&self, range: &Range<usize>) -> Range<usize> {
        let offset = |at: usize, passed: usize| {
            self.shifts[..passed].last().map_or(at, |(replaced, original)| original + (at - replaced.end))
        };
        let start = offset(range.start, self.shifts.partition_point(|(replaced, _)| replaced.end <= range.start));
        start..offset(range.end, self.shifts.partition_point(|(replaced, _)| replaced.start < range.end))
    }
}

fn replacement(rest: &str, patterns: &[Pattern]) -> Option<Replacement> {
    match rest.chars().next()? {
        '%' => rest.starts_with("%40").then_some((Some('@'), 3)),
        '<' => label_len(rest, patterns).map(|len| (Some(MASK), len)),
        '&' => entity(rest),
        // `cat -v` shows the escape character as `^[`.
        '^' | '\u{1b}' => ["\u{1b}", "^["].iter().find_map(|spelling| control_sequence_after(spelling, rest)),
        c => (plain(c) != Some(c)).then(|| (plain(c), c.len_utf8())),
    }
}

/// What the text after a backslash stands for.
fn escape(rest: &str) -> Option<Replacement> {
    let simple = |c: char| Some((Some(c), 1));
    match rest.bytes().next()? {
        b'n' => simple('\n'),
        b'r' => simple('\r'),
        b't' => simple('\t'),
        same @ (b'"' | b'\'' | b'/') => simple(char::from(same)),
        _ => ESCAPE_SPELLINGS.iter().find_map(|spelling| control_sequence_after(spelling, rest)).or_else(|| {
            // Python writes a no-break space as `\xa0`. Any other byte may be part of a longer character.
            if rest.starts_with("xa0") {
                return Some((Some(' '), 3));
            }
            let code = u32::from_str_radix(rest.strip_prefix('u')?.get(..4)?, 16).ok()?;
            // Half of a surrogate pair is part of an emoji, never of a value.
            Some((plain(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER)), 5))
        }),
    }
}

fn control_sequence_after(spelling: &str, rest: &str) -> Option<Replacement> {
    control_sequence(rest.strip_prefix(spelling)?).map(|(character, len)| (character, spelling.len() + len))
}

/// The length of the placeholder that `rest` starts with, if a redactor with these patterns could have written it.
fn label_len(rest: &str, patterns: &[Pattern]) -> Option<usize> {
    let Placeholder { name, len, .. } = Placeholder::parse(rest)?;
    (kind_named(name).is_some() || patterns.iter().any(|pattern| pattern.name == name)).then_some(len)
}
