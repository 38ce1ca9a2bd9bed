//! Values that were recognised once, and are from then on hidden wherever they stand.

use super::normalised::Normalised;
use super::span::Span;
use super::word::is_word_char;
use crate::privacy::{DataKind, Treatment};

/// A shorter value would match all over the place.
const MIN_VALUE_BYTES: usize = 3;

#[derive(PartialEq)]
pub(in crate::privacy) struct KnownValue<'p> {
    normalised: String,
    /// The span of each repeat, but for its range.
    template: Span<'p>,
}

impl<'p> KnownValue<'p> {
    /// The value at `span` in `text`, unless it is too short or the policy keeps it.
    pub(in crate::privacy) fn new(text: &str, span: Span<'p>) -> Option<Self> {
        let normalised = Normalised::new(&text[span.range], &[]).text().to_owned();
        let is_hidden = normalised.len() >= MIN_VALUE_BYTES && span.treatment != Treatment::Keep;
        is_hidden.then_some(Self { normalised, template: Span { range: 0..0, ..span } })
    }

    pub(in crate::privacy) fn with_kind(&self) -> (DataKind, String) {
        (self.template.kind, self.normalised.clone())
    }

    /// The places where the value stands in `text`, other than inside a longer word or number.
    pub(super) fn repeats(&self, text: &str) -> impl Iterator<Item = Span<'p>> {
        text.match_indices(self.normalised.as_str())
            .map(|(at, value)| at..at + value.len())
            .filter(|range| {
                !text[..range.start].ends_with(is_word_char) && !text[range.end..].starts_with(is_word_char)
            })
            .map(|range| Span { range, ..self.template })
    }
}
