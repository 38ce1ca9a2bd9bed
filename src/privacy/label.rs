//! The syntax of what stands in for a value: a label such as `<EMAIL_7f3a9c01>`, or `<CARD>` for a dropped one.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex};

const HASH_BYTES: usize = 4;
const MAX_PLACEHOLDER_BYTES: usize = 80;

/// A label, or the mark of a dropped value.
pub(super) struct Placeholder<'t> {
    /// `EMAIL`, or the name of one of the operator's patterns.
    pub(super) name: &'t str,
    /// The length in bytes, with the brackets.
    pub(super) len: usize,
    is_label: bool,
}

impl<'t> Placeholder<'t> {
    /// Reads the placeholder that `text` starts with.
    pub(super) fn parse(text: &'t str) -> Option<Self> {
        let close = text.bytes().take(MAX_PLACEHOLDER_BYTES).position(|byte| byte == b'>')?;
        let inside = text[..close].strip_prefix('<')?;
        let (name, is_label) = match inside.rsplit_once('_') {
            Some((name, hash)) if hash.len() == 2 * HASH_BYTES && hash.bytes().all(|b| b.is_ascii_hexdigit()) => {
                (name, true)
            }
            _ => (inside, false),
        };
        let is_name =
            !name.is_empty() && name.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_');
        is_name.then_some(Self { name, len: close + 1, is_label })
    }
}

fn placeholders(text: &str) -> impl Iterator<Item = (usize, Placeholder<'_>)> {
    text.match_indices('<').filter_map(|(start, _)| Some((start, Placeholder::parse(&text[start..])?)))
}

/// The label for a value with this keyed hash.
pub(super) fn label(name: &str, hash: &[u8; 16]) -> String {
    format!("<{name}_{}>", hex::encode(&hash[..HASH_BYTES]))
}

/// Byte ranges of the labels in `text`.
pub fn labels(text: &str) -> impl Iterator<Item = Range<usize>> {
    placeholders(text).filter(|(_, found)| found.is_label).map(|(start, found)| start..start + found.len)
}

/// The labels in `text`, as they are written.
pub(crate) fn labels_in(text: &str) -> impl Iterator<Item = &str> {
    labels(text).map(|range| &text[range])
}

/// Whether `text` has a mark such as `<CARD>`, which the redactor leaves where it dropped a value.
pub(crate) fn has_dropped_value(text: &str) -> bool {
    // `<T>` and `<H1>` are code.
    let is_kind = |name: &str| name.len() > 2 && !name.contains(|c: char| c.is_ascii_digit());
    placeholders(text).any(|(_, found)| !found.is_label && is_kind(found.name))
}

/// `text` with its real values back. A label that `value_of` does not know stays as it is.
pub fn resolve<V: AsRef<str>>(text: &str, mut value_of: impl FnMut(&str) -> Option<V>) -> String {
    let (mut resolved, mut at) = (String::with_capacity(text.len()), 0);
    for label in labels(text) {
        if let Some(value) = value_of(&text[label.clone()]) {
            resolved.push_str(&text[at..label.start]);
            resolved.push_str(value.as_ref());
            at = label.end;
        }
    }
    resolved + &text[at..]
}

/// `text` with the known labels that a small model copied in the wrong case, or in other brackets or none, put right.
pub(crate) fn mend_labels(text: &str, is_known: impl Fn(&str) -> bool) -> String {
    static LOOSE_LABEL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[<\[]?([A-Za-z][A-Za-z0-9_]*)_([0-9A-Fa-f]{8})[>\]]?").expect("the pattern is valid")
    });
    let mend = |found: &Captures| {
        let label = format!("<{}_{}>", found[1].to_ascii_uppercase(), found[2].to_ascii_lowercase());
        if is_known(&label) { label } else { found[0].to_owned() }
    };
    LOOSE_LABEL.replace_all(text, mend).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_label_is_told_from_a_dropped_value_and_from_code() {
        let text = "Vec<T> <H1> a < <BIRTH_DATE_7f3a9c01> <email_7f3a9c01> <EMAIL_7f3a>";
        assert_eq!(labels_in(text).collect::<Vec<_>>(), ["<BIRTH_DATE_7f3a9c01>"]);
        assert!(!has_dropped_value(text) && has_dropped_value("Pay with <CARD>."));
    }

    #[test]
    fn only_known_labels_are_mended() {
        let mended = mend_labels("[email_7F3A9C01], Email_7f3a9c01, run_00c0ffee", |label| label == "<EMAIL_7f3a9c01>");
        assert_eq!(mended, "<EMAIL_7f3a9c01>, <EMAIL_7f3a9c01>, run_00c0ffee");
    }
}
