//! Finds personal data and secrets in text.
//!
//! The text is unescaped and then read once, word by word. A word's shape and its roles in the lexicon decide
//! which recognisers look at it. Each looks only a bounded way around the word, which keeps the time linear.

mod address;
mod birth;
mod checksums;
mod cues;
mod email;
mod fields;
mod identity;
mod ip;
mod lexicon;
mod numbers;
mod passwords;
mod person;
mod plain;
mod scan;
mod tokens;
mod word;

use std::ops::Range;

use self::plain::Plain;
use crate::config::{DataKind, PrivacyPolicy, Treatment};

/// What each kind's labels start with. Where values overlap, the earlier kind here names the whole.
const LABELS: [(DataKind, &str); 12] = [
    (DataKind::Secret, "SECRET"),
    (DataKind::Password, "PASSWORD"),
    (DataKind::Card, "CARD"),
    (DataKind::Custom, "CUSTOM"),
    (DataKind::Iban, "IBAN"),
    (DataKind::Email, "EMAIL"),
    (DataKind::NationalId, "NATIONAL_ID"),
    (DataKind::Ip, "IP"),
    (DataKind::BirthDate, "BIRTH_DATE"),
    (DataKind::Phone, "PHONE"),
    (DataKind::Address, "ADDRESS"),
    (DataKind::Person, "PERSON"),
];

/// A value to label or drop.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span<'p> {
    pub range: Range<usize>,
    pub kind: DataKind,
    /// What its label starts with: `EMAIL`, or the name of the operator's pattern.
    pub name: &'p str,
    pub treatment: Treatment,
}

/// What a recogniser found, and where in the unescaped text.
type Finding = (DataKind, Range<usize>);

/// The values in `text` that the policy does not keep, in order and without overlaps.
pub fn detect<'p>(text: &str, policy: &'p PrivacyPolicy) -> Vec<Span<'p>> {
    let plain = Plain::new(text, &policy.patterns);
    let built_in = scan::findings(plain.text()).into_iter().map(|(kind, range)| Span {
        range,
        kind,
        name: LABELS[rank(kind)].1,
        treatment: policy.treatment(kind),
    });
    let mut spans: Vec<_> = built_in.chain(custom(plain.text(), policy)).collect();
    let allowed: Vec<_> = policy.allow.iter().map(|value| value.to_lowercase()).collect();
    spans.retain(|span| !plain.is_label(&span.range) && !is_allowed(plain.text(), &span.range, &allowed));
    for span in &mut spans {
        span.range = plain.original(&span.range);
    }
    if text.contains('\\') {
        // A pattern such as `CORP\\\w+` means a backslash that unescaping may have taken away.
        spans.extend(
            custom(text, policy)
                .filter(|span| text[span.range.clone()].contains('\\') && !is_allowed(text, &span.range, &allowed)),
        );
    }
    spans.retain(|span| span.treatment != Treatment::Keep && !span.range.is_empty());
    merge(spans)
}

fn custom<'p>(text: &str, policy: &'p PrivacyPolicy) -> impl Iterator<Item = Span<'p>> {
    policy.patterns.iter().flat_map(move |pattern| {
        let (name, treatment) = (pattern.name.as_str(), pattern.treatment);
        pattern.regex.find_iter(text).map(move |m| Span { range: m.range(), kind: DataKind::Custom, name, treatment })
    })
}

/// Whether the value is an allowed one or lies inside one, as a name may inside a shop's.
fn is_allowed(text: &str, range: &Range<usize>, allowed: &[String]) -> bool {
    if allowed.is_empty() {
        return false;
    }
    let value = text[range.clone()].to_lowercase();
    allowed.iter().any(|entry| {
        entry.match_indices(&value).any(|(offset, _)| {
            let around = range.start.checked_sub(offset).and_then(|start| text.get(start..start + entry.len()));
            *entry == value || around.is_some_and(|around| around.to_lowercase() == *entry)
        })
    })
}

fn rank(kind: DataKind) -> usize {
    LABELS.iter().position(|(listed, _)| *listed == kind).unwrap_or_default()
}

/// Joins spans that overlap. What must be dropped outranks what gets a label, so that it never reaches the vault.
fn merge(mut spans: Vec<Span<'_>>) -> Vec<Span<'_>> {
    let precedence = |span: &Span<'_>| (span.treatment != Treatment::Drop, rank(span.kind));
    spans.sort_by_key(|span| span.range.start);
    spans.dedup_by(|later, kept| {
        let overlaps = later.range.start < kept.range.end;
        if overlaps {
            let range = kept.range.start..kept.range.end.max(later.range.end);
            if precedence(later) < precedence(kept) {
                std::mem::swap(later, kept);
            }
            kept.range = range;
        }
        overlaps
    });
    spans
}
