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
mod replies;
mod scan;
mod tokens;
mod word;

use std::cell::LazyCell;
use std::ops::Range;

use self::plain::Plain;
use crate::privacy::{DataKind, PrivacyPolicy, Treatment};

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

/// A value that was recognised once, and is from then on hidden wherever it stands.
pub(super) struct Known<'p> {
    /// Unescaped.
    value: String,
    first: Span<'p>,
}

impl<'p> Known<'p> {
    /// A shorter value would match all over the place.
    const SHORTEST: usize = 3;

    /// The secrets in `said`, and whatever in it answers `asked` with a value.
    pub(super) fn all_in(asked: &str, said: &str, policy: &'p PrivacyPolicy) -> impl Iterator<Item = Self> {
        let secrets = detect(said, policy).into_iter().filter(|span| span.treatment == Treatment::Drop);
        let spans = secrets.chain(replies::answering(asked, said, policy));
        let known = |first: Span<'p>| Self { value: Plain::new(&said[first.range.clone()], &[]).text().into(), first };
        spans.map(known).filter(|known| known.value.len() >= Self::SHORTEST)
    }

    pub(super) fn is(&self, other: &Self) -> bool {
        self.value == other.value && self.first.kind == other.first.kind
    }

    /// Not inside a longer word or number.
    fn repeats(&self, text: &str) -> impl Iterator<Item = Span<'p>> {
        let ranges = text.match_indices(self.value.as_str()).map(|(at, value)| at..at + value.len());
        let joins = |c: char| c.is_ascii_alphanumeric();
        ranges
            .filter(move |range| !text[..range.start].ends_with(joins) && !text[range.end..].starts_with(joins))
            .map(|range| Span { range, ..self.first.clone() })
    }
}

/// What a recogniser found, and where in the unescaped text.
type Finding = (DataKind, Range<usize>);

/// The values in `text` that the policy does not keep, in order and without overlaps.
pub fn detect<'p>(text: &str, policy: &'p PrivacyPolicy) -> Vec<Span<'p>> {
    detect_knowing(text, policy, &[])
}

/// [`detect`], and the repeats of `known` values.
pub(super) fn detect_knowing<'p>(text: &str, policy: &'p PrivacyPolicy, known: &[Known<'p>]) -> Vec<Span<'p>> {
    let plain = Plain::new(text, &policy.patterns);
    let built_in = scan::findings(plain.text()).into_iter().map(|(kind, range)| Span {
        range,
        kind,
        name: LABELS[rank(kind)].1,
        treatment: policy.treatment(kind),
    });
    let mut spans: Vec<_> = built_in.chain(custom(plain.text(), policy)).collect();
    spans.extend(known.iter().flat_map(|known| known.repeats(plain.text())));
    let allowed = LazyCell::new(|| policy.allow.iter().map(|value| value.to_lowercase()).collect::<Vec<_>>());
    spans.retain(|span| !plain.is_label(&span.range) && !is_allowed(plain.text(), &span.range, &allowed));
    for span in &mut spans {
        span.range = plain.original(&span.range);
    }
    if !policy.patterns.is_empty() && text.contains('\\') {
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
