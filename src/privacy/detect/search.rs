//! The search of one text: built-in recognisers, the operator's patterns and known values, under the policy.

use std::cell::LazyCell;
use std::ops::Range;

use super::known::KnownValue;
use super::normalised::Normalised;
use super::scan;
use super::span::{Span, merge};
use crate::privacy::{DataKind, PrivacyPolicy, Treatment};

/// The values in `text` that the policy does not keep, in order and without overlaps.
pub fn detect<'p>(text: &str, policy: &'p PrivacyPolicy) -> Vec<Span<'p>> {
    detect_with_known(text, policy, &[])
}

/// [`detect`], and the repeats of `known` values.
pub(in crate::privacy) fn detect_with_known<'p>(
    text: &str,
    policy: &'p PrivacyPolicy,
    known: &[KnownValue<'p>],
) -> Vec<Span<'p>> {
    let plain = Normalised::new(text, &policy.patterns);
    let built_in = scan::findings(plain.text()).into_iter().map(|(kind, range)| Span::built_in(kind, range, policy));
    let mut spans: Vec<_> = built_in.chain(pattern_matches(plain.text(), policy)).collect();
    spans.extend(known.iter().flat_map(|known| known.repeats(plain.text())));
    let allowed = LazyCell::new(|| {
        policy.allow.iter().map(|value| Normalised::new(value, &[]).text().to_lowercase()).collect::<Vec<_>>()
    });
    spans.retain(|span| !plain.is_label(&span.range) && !is_allowed(plain.text(), &span.range, &allowed));
    for span in &mut spans {
        span.range = plain.original(&span.range);
    }
    if !policy.patterns.is_empty() && plain.is_changed() {
        // A pattern such as `CORP\\\w+` means a backslash, or some odd character, that normalising may have taken away.
        let is_odd = |c: char| c == '\\' || !c.is_ascii();
        spans.extend(
            pattern_matches(text, policy)
                .filter(|span| text[span.range.clone()].contains(is_odd) && !is_allowed(text, &span.range, &allowed)),
        );
    }
    spans.retain(|span| span.treatment != Treatment::Keep && !span.range.is_empty());
    merge(spans)
}

fn pattern_matches<'p>(text: &str, policy: &'p PrivacyPolicy) -> impl Iterator<Item = Span<'p>> {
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
