//! A value found in a text, and the joining of values that overlap.

use std::ops::Range;

use crate::privacy::{DataKind, PrivacyPolicy, Treatment};

/// What each kind's labels start with. Where values overlap, the earlier kind here names the whole.
const LABEL_NAMES: [(DataKind, &str); 12] = [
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

impl Span<'_> {
    pub(in crate::privacy) fn built_in(kind: DataKind, range: Range<usize>, policy: &PrivacyPolicy) -> Self {
        Self { range, kind, name: LABEL_NAMES[rank(kind)].1, treatment: policy.treatment(kind) }
    }
}

/// What a recogniser found, and where in the normalised text.
pub(super) type Finding = (DataKind, Range<usize>);

/// The built-in kind whose labels start with `name`.
pub(in crate::privacy) fn kind_named(name: &str) -> Option<DataKind> {
    LABEL_NAMES.iter().find(|(_, listed)| *listed == name).map(|&(kind, _)| kind)
}

fn rank(kind: DataKind) -> usize {
    LABEL_NAMES.iter().position(|(listed, _)| *listed == kind).unwrap_or_default()
}

/// Joins spans that overlap. What must be dropped outranks what gets a label, so that it never reaches the vault.
pub(super) fn merge(mut spans: Vec<Span<'_>>) -> Vec<Span<'_>> {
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
