//! What Tersa knows of each model: prices, window and caching.

mod entry;
mod name;
mod table;

pub(super) use entry::{ModelEntry, PriceEntry};
pub(super) use table::{ByModel, ModelTable};

use crate::domain::Period;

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
    /// The prices for a prompt of more than so many tokens.
    pub long_context: Option<(u32, Prices)>,
    pub window: Option<u32>,
    /// How long an unused prompt stays cached.
    pub cache_life: Period,
    /// A shorter prompt is not cached.
    pub cache_min_tokens: u32,
    /// Whether the provider checks that a thinking block follows the very prompt that it was made under.
    pub thinking_bound: bool,
}

impl Default for Model {
    fn default() -> Self {
        Self {
            prices: None,
            long_context: None,
            window: None,
            cache_life: Period::minutes(5),
            cache_min_tokens: 1024,
            thinking_bound: true,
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
