//! What Tersa knows of each model: prices, window and caching.

mod entry;
mod lineage;
mod name;
mod price_file;
mod table;

pub(super) use entry::{ModelEntry, PriceEntry};
pub(super) use price_file::PriceFile;
pub(super) use table::{ByModel, ModelTable};

use crate::domain::Period;

/// What a call costs that is kept within one region, where a global one costs 1.
const REGIONAL_FACTOR: f64 = 1.1;

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
    pub cache_read: f64,
    pub cache_write: f64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Model {
    pub prices: Option<Prices>,
    /// The model is not listed, and the prices are those of its nearest relative.
    pub prices_assumed: bool,
    /// The prices are from the policy's own `[prices]`, and so hold on the operator's own server too.
    pub prices_are_own: bool,
    /// What keeping a call within one region multiplies the prices by.
    pub regional_factor: f64,
    /// What the priority tier multiplies the prices by.
    pub priority_factor: f64,
    /// The prices for a prompt of more than so many tokens.
    pub long_context: Option<(u32, Prices)>,
    pub window: Option<u32>,
    /// How long an unused prompt stays cached.
    pub cache_life: Period,
    /// A shorter prompt is not cached.
    pub cache_min_tokens: u32,
    /// Whether the provider checks that a thinking block follows the very prompt that it was made under.
    pub thinking_bound: bool,
    /// The provider caches a prompt only up to a `cache_control` marker.
    pub needs_cache_markers: bool,
}

impl Default for Model {
    fn default() -> Self {
        Self {
            prices: None,
            prices_assumed: false,
            prices_are_own: false,
            regional_factor: REGIONAL_FACTOR,
            priority_factor: 2.0,
            long_context: None,
            window: None,
            cache_life: Period::minutes(5),
            cache_min_tokens: 1024,
            thinking_bound: true,
            needs_cache_markers: false,
        }
    }
}

impl Model {
    pub fn prices_at(&self, input_tokens: u32) -> Option<Prices> {
        self.long_context.filter(|(from, _)| input_tokens > *from).map(|(_, prices)| prices).or(self.prices)
    }
}

#[cfg(test)]
mod tests;
