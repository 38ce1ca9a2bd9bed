//! What one name's `[models]` and `[prices]` entries say. Entries are laid over each other field by field.

use super::{Model, Prices};
use crate::config::context::ContextChanges;
use crate::config::read::value::{MAX_TOKENS, flag, number, period, some, whole};
use crate::config::read::{ConfigError, Section};
use crate::domain::Period;

const MAX_PRICE: f64 = 1_000_000.0;

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Entry {
    pub(super) window: Option<u32>,
    cache_life: Option<Period>,
    cache_min_tokens: Option<u32>,
    thinking_bound: Option<bool>,
    pub(super) context: ContextChanges,
    pub(super) input: Option<f64>,
    pub(super) output: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
    long_context: Option<Surcharge>,
}

/// What the prices are multiplied by for a prompt of more than `above` tokens.
#[derive(Debug, Clone, Copy)]
struct Surcharge {
    above: u32,
    input: f64,
    output: f64,
}

impl Entry {
    pub(super) fn read_habits(&mut self, section: &mut Section<'_>) -> Result<(), ConfigError> {
        section.set("window", &mut self.window, some(whole(1..=MAX_TOKENS)))?;
        section.set("cache_life", &mut self.cache_life, some(period))?;
        section.set("cache_min_tokens", &mut self.cache_min_tokens, some(whole(0..=MAX_TOKENS)))?;
        section.set("thinking_bound", &mut self.thinking_bound, some(flag))?;
        section.table("context", |context| ContextChanges::read(context).map(|changes| self.context = changes))
    }

    pub(super) fn read_prices(&mut self, section: &mut Section<'_>) -> Result<(), ConfigError> {
        let price = some(number(0.0..=MAX_PRICE));
        section.set("input", &mut self.input, &price)?;
        section.set("output", &mut self.output, &price)?;
        section.set("cache_read", &mut self.cache_read, &price)?;
        section.set("cache_write", &mut self.cache_write, &price)?;
        section.table("long_context", |tier| Surcharge::read(tier).map(|read| self.long_context = Some(read)))
    }

    pub(super) fn over(&self, below: &Self) -> Self {
        Self {
            window: self.window.or(below.window),
            cache_life: self.cache_life.or(below.cache_life),
            cache_min_tokens: self.cache_min_tokens.or(below.cache_min_tokens),
            thinking_bound: self.thinking_bound.or(below.thinking_bound),
            context: self.context.over(&below.context),
            input: self.input.or(below.input),
            output: self.output.or(below.output),
            cache_read: self.cache_read.or(below.cache_read),
            cache_write: self.cache_write.or(below.cache_write),
            // A surcharge belongs to the input price that it was stated with.
            long_context: self.long_context.or(below.long_context.filter(|_| self.input.is_none())),
        }
    }

    pub(super) fn model(&self) -> Model {
        let unknown = Model::default();
        let prices = self.input.zip(self.output).map(|(input, output)| Prices {
            input,
            output,
            cache_read: self.cache_read.unwrap_or(input),
            cache_write: self.cache_write.unwrap_or(input),
        });
        Model {
            prices,
            long_context: self.long_context.zip(prices).map(|(tier, prices)| (tier.above, tier.apply(prices))),
            window: self.window,
            cache_life: self.cache_life.unwrap_or(unknown.cache_life),
            cache_min_tokens: self.cache_min_tokens.unwrap_or(unknown.cache_min_tokens),
            thinking_bound: self.thinking_bound.unwrap_or(unknown.thinking_bound),
        }
    }
}

impl Surcharge {
    fn read(section: &mut Section<'_>) -> Result<Self, ConfigError> {
        let above = section.get("above", whole(1..=MAX_TOKENS))?;
        let input = section.get("input_factor", number(1.0..=100.0))?.unwrap_or(1.0);
        let output = section.get("output_factor", number(1.0..=100.0))?.unwrap_or(1.0);
        let above = above.ok_or_else(|| section.missing("above", "give the tokens at which the price rises"))?;
        Ok(Self { above, input, output })
    }

    fn apply(self, prices: Prices) -> Prices {
        Prices {
            input: prices.input * self.input,
            output: prices.output * self.output,
            cache_read: prices.cache_read * self.input,
            cache_write: prices.cache_write * self.input,
        }
    }
}
