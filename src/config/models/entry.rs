//! What one name's entries in `[models]` and `[prices]` say. Entries are laid over each other field by field.

use serde::Deserialize;

use super::{Model, Prices};
use crate::config::context::ContextOverrides;
use crate::config::value::{MAX_TOKENS, flag, number, whole};
use crate::domain::Period;

pub(super) const MAX_PRICE: u32 = 1_000_000;

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(in crate::config) struct ModelEntry {
    #[serde(deserialize_with = "whole::<1, MAX_TOKENS, _, _>")]
    pub(super) window: Option<u32>,
    cache_life: Option<Period>,
    #[serde(deserialize_with = "whole::<0, MAX_TOKENS, _, _>")]
    cache_min_tokens: Option<u32>,
    #[serde(deserialize_with = "flag")]
    thinking_bound: Option<bool>,
    #[serde(deserialize_with = "flag")]
    needs_cache_markers: Option<bool>,
    pub(super) context: ContextOverrides,
}

impl ModelEntry {
    pub(super) fn apply(&self, model: Model) -> Model {
        Model {
            window: self.window.or(model.window),
            cache_life: self.cache_life.unwrap_or(model.cache_life),
            cache_min_tokens: self.cache_min_tokens.unwrap_or(model.cache_min_tokens),
            thinking_bound: self.thinking_bound.unwrap_or(model.thinking_bound),
            needs_cache_markers: self.needs_cache_markers.unwrap_or(model.needs_cache_markers),
            ..model
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(in crate::config) struct PriceEntry {
    #[serde(deserialize_with = "number::<0, MAX_PRICE, _, _>")]
    pub(super) input: Option<f64>,
    #[serde(deserialize_with = "number::<0, MAX_PRICE, _, _>")]
    pub(super) output: Option<f64>,
    #[serde(deserialize_with = "number::<0, MAX_PRICE, _, _>")]
    pub(super) cache_read: Option<f64>,
    #[serde(deserialize_with = "number::<0, MAX_PRICE, _, _>")]
    pub(super) cache_write: Option<f64>,
    #[serde(deserialize_with = "number::<1, 100, _, _>")]
    pub(super) priority_factor: Option<f64>,
    pub(super) long_context: Option<Surcharge>,
}

/// What the prices are multiplied by for a prompt of more than `above` tokens.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Surcharge {
    #[serde(deserialize_with = "whole::<1, MAX_TOKENS, _, _>")]
    pub(super) above: u32,
    #[serde(default, deserialize_with = "number::<1, 100, _, _>")]
    pub(super) input_factor: Option<f64>,
    #[serde(default, deserialize_with = "number::<1, 100, _, _>")]
    pub(super) output_factor: Option<f64>,
}

impl PriceEntry {
    pub(super) fn over(&self, below: &Self) -> Self {
        // A write costs a multiple of the input price.
        let change = self.input.zip(below.input).map(|(own, its)| own / its).filter(|change| change.is_finite());
        Self {
            input: self.input.or(below.input),
            output: self.output.or(below.output),
            cache_read: self.cache_read.or(below.cache_read),
            cache_write: self.cache_write.or(below.cache_write.map(|write| write * change.unwrap_or(1.0))),
            priority_factor: self.priority_factor.or(below.priority_factor),
            // A surcharge belongs to the input price that it was stated with.
            long_context: self.long_context.or(below.long_context.filter(|_| self.input.is_none())),
        }
    }

    /// Such an entry is for a whole family, whose members may or may not have a price.
    pub(super) fn is_only_a_factor(&self) -> bool {
        self.priority_factor.is_some() && *self == Self { priority_factor: self.priority_factor, ..Self::default() }
    }

    pub(super) fn times(&self, factor: f64) -> Self {
        let prices = [self.input, self.output, self.cache_read, self.cache_write];
        let [input, output, cache_read, cache_write] = prices.map(|price| price.map(|price| price * factor));
        Self { input, output, cache_read, cache_write, ..*self }
    }

    pub(super) fn prices(&self) -> Option<Prices> {
        self.scaled(1.0, 1.0)
    }

    pub(super) fn long_context(&self) -> Option<(u32, Prices)> {
        let Surcharge { above, input_factor, output_factor } = self.long_context?;
        Some((above, self.scaled(input_factor.unwrap_or(1.0), output_factor.unwrap_or(1.0))?))
    }

    fn scaled(&self, input_factor: f64, output_factor: f64) -> Option<Prices> {
        let input = self.input?;
        Some(Prices {
            input: input * input_factor,
            output: self.output? * output_factor,
            // The price of a read may be left from an entry below, whose input was dearer.
            cache_read: self.cache_read.map_or(input, |read| read.min(input)) * input_factor,
            cache_write: self.cache_write.unwrap_or(input) * input_factor,
        })
    }
}
