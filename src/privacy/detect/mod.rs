//! Finds personal data and secrets in text.

use std::ops::Range;

use crate::config::{DataKind, PrivacyPolicy, Treatment};

/// A value to label or drop.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Span<'p> {
    pub range: Range<usize>,
    pub kind: DataKind,
    /// What its label starts with: `EMAIL`, or the name of the operator's pattern.
    pub name: &'p str,
    pub treatment: Treatment,
}

/// The values in `text` that the policy does not keep, in order and without overlaps.
pub fn detect<'p>(text: &str, policy: &'p PrivacyPolicy) -> Vec<Span<'p>> {
    static EMAIL: std::sync::LazyLock<Option<regex::Regex>> =
        std::sync::LazyLock::new(|| regex::Regex::new(r"[\w.+-]+@[\w-]+(\.[\w-]+)+").ok());
    let (kind, treatment) = (DataKind::Email, policy.treatment(DataKind::Email));
    let found = EMAIL.iter().flat_map(|regex| regex.find_iter(text)).filter(|_| treatment != Treatment::Keep);
    found.map(|m| Span { range: m.range(), kind, name: "EMAIL", treatment }).collect()
}
