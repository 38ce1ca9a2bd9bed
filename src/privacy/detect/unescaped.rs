//! The text as the recognisers read it: JSON escapes undone, at any depth, and existing labels masked.

use std::borrow::Cow;
use std::ops::Range;

use super::span::LABEL_NAMES;
use crate::privacy::Pattern;
use crate::privacy::label::Placeholder;

/// The character that stands for a label. No value or cue is made of it, so redacting twice changes nothing.
pub(super) const MASK: char = '\u{1}';

pub(super) struct Unescaped<'t> {
    text: Cow<'t, str>,
    /// The unescaped and the original offset at the end of each replacement.
    shifts: Vec<(usize, usize)>,
}

impl<'t> Unescaped<'t> {
    pub(super) fn new(original: &'t str, patterns: &[Pattern]) -> Self {
        let (mut text, mut shifts) = (String::new(), Vec::new());
        let (mut copied, mut read) = (0, 0);
        for at in memchr::memchr3_iter(b'\\', b'<', b'%', original.as_bytes()) {
            if at < read {
                continue;
            }
            let rest = &original[at..];
            let slashes = rest.bytes().take_while(|&byte| byte == b'\\').count();
            read = at + slashes;
            let replacement = match rest.as_bytes() {
                [b'\\', ..] => escape(&rest[slashes..]),
                [b'%', b'4', b'0', ..] => Some(('@', 3)),
                _ => label_len(rest, patterns).map(|len| (MASK, len)),
            };
            if let Some((character, len)) = replacement {
                text.push_str(&original[copied..at]);
                text.push(character);
                read += len;
                copied = read;
                shifts.push((text.len(), copied));
            }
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

    pub(super) fn is_label(&self, range: &Range<usize>) -> bool {
        self.text[range.clone()].chars().all(|c| c == MASK)
    }

    /// Where a range of the unescaped text stands in the original.
    pub(super) fn original(&self, range: &Range<usize>) -> Range<usize> {
        let offset = |at: usize| {
            let passed = &self.shifts[..self.shifts.partition_point(|&(plain, _)| plain <= at)];
            passed.last().map_or(at, |&(plain, original)| original + (at - plain))
        };
        offset(range.start)..offset(range.end)
    }
}

/// The character that the text after a backslash stands for, and how many bytes spell it.
fn escape(rest: &str) -> Option<(char, usize)> {
    match rest.bytes().next()? {
        b'n' => Some(('\n', 1)),
        b'r' => Some(('\r', 1)),
        b't' => Some(('\t', 1)),
        same @ (b'"' | b'\'' | b'/') => Some((char::from(same), 1)),
        b'u' => {
            let code = u32::from_str_radix(rest.get(1..5)?, 16).ok()?;
            // Half of a surrogate pair is part of an emoji, never of a value.
            Some((char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), 5))
        }
        _ => None,
    }
}

/// The length of the placeholder that `rest` starts with, if a redactor with these patterns could have written it.
fn label_len(rest: &str, patterns: &[Pattern]) -> Option<usize> {
    let Placeholder { name, len, .. } = Placeholder::parse(rest)?;
    let is_built_in = LABEL_NAMES.iter().any(|(_, built_in)| *built_in == name);
    (is_built_in || patterns.iter().any(|pattern| pattern.name == name)).then_some(len)
}
