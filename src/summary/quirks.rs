//! What has been learned of how one model on one server wants to be asked.

use super::route::SummaryRoute;
use crate::domain::{Answer, Ending, Format};
use crate::text::estimate_tokens;
use crate::wire::{self, CapField};

/// Added to twice the summary's length, for the lists in the answer.
const LISTS_CAP: u32 = 600;
const MAX_CAP_FACTOR: u32 = 4;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct ServerQuirks {
    pub(super) takes_schema: bool,
    pub(super) cap_field: CapField,
    /// Above 1 for a model whose reasoning has used up the output cap.
    cap_factor: u32,
    /// Below the size of a view that overflowed.
    max_input: u32,
}

impl ServerQuirks {
    pub(super) fn usual(route: &SummaryRoute) -> Self {
        let cap_field = if route.target.is_ollama() { CapField::MaxTokens } else { CapField::MaxCompletionTokens };
        Self { takes_schema: true, cap_field, cap_factor: 1, max_input: u32::MAX }
    }

    /// The output cap for a summary of `length` tokens.
    pub(super) fn cap(self, route: &SummaryRoute, length: u32) -> u32 {
        ((2 * length + LISTS_CAP) * self.cap_factor).min(route.window.map_or(u32::MAX, |window| window / 4))
    }

    /// The largest view that leaves room for such a summary.
    pub(super) fn max_view(self, route: &SummaryRoute, length: u32) -> u32 {
        // Code and labels take more tokens than the estimate says.
        self.max_input.min(route.window.map_or(u32::MAX, |window| (window - self.cap(route, length)) / 3 * 2))
    }

    /// Gives up the field that the error names, or else the schema first. Each changes once at most.
    pub(super) fn fall_back(self, first: Self, format: Format, error: &[u8]) -> Option<Self> {
        let other = match self.cap_field {
            CapField::MaxCompletionTokens => CapField::MaxTokens,
            CapField::MaxTokens => CapField::MaxCompletionTokens,
        };
        let renamed = (wire::endpoint(format).has_two_cap_fields && self.cap_field == first.cap_field)
            .then_some(Self { cap_field: other, ..self });
        let unstructured = self.takes_schema.then_some(Self { takes_schema: false, ..self });
        let names_the_cap = String::from_utf8_lossy(error).contains(self.cap_field.name());
        if names_the_cap { renamed.or(unstructured) } else { unstructured.or(renamed) }
    }

    pub(super) fn after_overflow(self, view_tokens: u32) -> Self {
        Self { max_input: view_tokens / 3 * 2, ..self }
    }

    /// What an answer under the output cap `cap` shows.
    pub(super) fn after(mut self, answer: &Answer, cap: u32) -> Self {
        let written = estimate_tokens(answer.text.len());
        if answer.ending == Ending::CutOff && written < cap / 2 {
            // Reasoning took the room. A model that filled it with text would only ramble for longer.
            self.cap_factor = (2 * self.cap_factor).min(MAX_CAP_FACTOR);
        } else if written > 2 * cap {
            // The server ignored the cap, so it knows only the older name.
            self.cap_field = CapField::MaxTokens;
        }
        self
    }
}
