//! Prices a call as it went out, and as it would have gone without Tersa.

use std::ops::Range;

use super::compaction::Compaction;
use crate::config::Model;
use crate::context::{CacheRates, Plan, Planner};
use crate::domain::{Baseline, Cost, Usage};

/// What pricing needs to know of a planned call. Sizes are estimates of the whole prompt.
#[derive(Debug, Clone, Copy)]
pub struct PromptEstimate {
    model: Model,
    cache: Option<CacheRates>,
    edited: bool,
    pub original: u32,
    pub forwarded: u32,
    head: u32,
    /// The client's previous prompt, or `original` if none is known.
    original_before: u32,
    /// The start of each of the two that the provider's cache should still hold.
    original_cached: u32,
    forwarded_cached: u32,
}

impl PromptEstimate {
    pub fn of(planner: &Planner<'_>, plan: &Plan) -> Self {
        let head = planner.history.head_tokens;
        let warm = planner.previous.filter(|_| planner.is_warm());
        let original = head.saturating_add(planner.history.tokens());
        let before = planner.previous.map(|previous| head.saturating_add(planner.tokens_of(0..previous.length)));
        Self {
            model: *planner.model,
            cache: planner.cache(),
            edited: plan.splice.is_some(),
            original,
            head,
            original_before: before.unwrap_or(original),
            forwarded: plan.checkpoint.forwarded,
            original_cached: warm.and(before).unwrap_or(0),
            forwarded_cached: warm.map_or(0, |previous| if plan.extends { previous.forwarded } else { head }),
        }
    }

    /// The usage to expect, at `ratio` of the provider's tokens for each estimated one.
    pub fn expected_usage(&self, ratio: f32, output: u32) -> Usage {
        let scaled = |tokens: u32| (tokens as f32 * ratio) as u32;
        self.split(scaled(self.forwarded), scaled(self.forwarded_cached), output)
    }

    /// The usage that the client's own request would have had, given that of the forwarded one.
    pub fn direct_usage(&self, actual: Usage, ratio: f32) -> Usage {
        if !self.edited {
            return actual;
        }
        let removed = (i64::from(self.original) - i64::from(self.forwarded)) as f32 * ratio;
        let uncapped = (actual.input as f32 + removed) as u32;
        let input = self.model.window.map_or(uncapped, |window| uncapped.min(window.max(actual.input)));
        if self.cache.is_none() {
            // Whatever the provider cached then was the system prompt, which is the same in both.
            return Usage { input: input.max(actual.cache_read.saturating_add(actual.cache_write)), ..actual };
        }
        let new = (self.original.saturating_sub(self.original_cached) as f32 * ratio) as u32;
        let cached = if self.original_cached > 0 { input.saturating_sub(new) } else { actual.cache_read };
        let direct = self.split(input, cached, actual.output);
        let writes_are_billed = actual.cache_write > 0 || actual.input < self.model.cache_min_tokens;
        Usage { cache_write: if writes_are_billed { direct.cache_write } else { 0 }, ..direct }
    }

    /// None for a model with no price.
    pub fn cost(&self, actual: Usage, direct: Usage, shadow: Usage) -> Option<Cost> {
        Some(Cost { actual: self.price(actual)?, direct: self.price(direct)?, shadow: self.price(shadow)? })
    }

    pub(crate) fn price(&self, usage: Usage) -> Option<f64> {
        price(&self.model, self.cache, usage)
    }

    /// From the client's previous prompt to this one, in the provider's tokens.
    pub(crate) fn growth(&self, ratio: f32) -> Range<u32> {
        (self.original_before as f32 * ratio) as u32..(self.original as f32 * ratio) as u32
    }

    /// The bill of a client that compacts, for a call whose whole prompt has had that `growth`.
    pub(crate) fn baseline(&self, compaction: Compaction, direct: Usage, growth: &Range<u32>, ratio: f32) -> Baseline {
        let head = (self.head as f32 * ratio) as u32;
        let (mut usage, mut summary) = (direct, None);
        if let Some(compacted) = compaction.prompt(head, growth) {
            let (is_warm, new) = (self.original_cached > 0, growth.end.saturating_sub(growth.start));
            let cached = match compacted.summarised {
                None if is_warm => compacted.tokens.saturating_sub(new),
                _ => head.min(direct.cache_read),
            };
            usage = self.split(compacted.tokens, cached, direct.output);
            usage.cache_write = if direct.cache_write > 0 { usage.cache_write } else { 0 };
            summary = compacted.summarised.map(|tokens| {
                let resent = self.resent(tokens, compaction.summary_tokens());
                Usage { cache_read: if is_warm { resent.cache_read } else { 0 }, ..resent }
            });
        }
        let extra = summary.unwrap_or_default();
        Baseline {
            input_tokens: usage.input.saturating_add(extra.input),
            cost: self.price(usage).zip(self.price(extra)).map(|(call, summary)| call + summary),
            compacts_at: Some(compaction.threshold),
            compacted: summary.is_some(),
        }
    }

    /// The usage of sending a prompt of `tokens` that the provider has just seen, to have it summarised.
    pub(crate) fn resent(&self, tokens: u32, output: u32) -> Usage {
        self.split(tokens, tokens, output)
    }

    pub fn is_edited(&self) -> bool {
        self.edited
    }

    fn split(&self, input: u32, cached: u32, output: u32) -> Usage {
        let cacheable =
            |tokens: u32| if self.cache.is_some() && tokens >= self.model.cache_min_tokens { tokens } else { 0 };
        let cache_read = cacheable(cached.min(input));
        Usage { input, cache_read, cache_write: cacheable(input) - cache_read, output }
    }
}

/// US dollars. `cache` carries the higher price of a write that lasts longer.
pub(crate) fn price(model: &Model, cache: Option<CacheRates>, usage: Usage) -> Option<f64> {
    let prices = model.prices_at(usage.input)?;
    let write = cache.map_or(prices.cache_write, |cache| prices.cache_write.max(prices.input * f64::from(cache.write)));
    let uncached = usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write);
    let parts = [
        (uncached, prices.input),
        (usage.cache_read, prices.cache_read),
        (usage.cache_write, write),
        (usage.output, prices.output),
    ];
    Some(parts.iter().map(|&(tokens, price)| f64::from(tokens) * price).sum::<f64>() / 1e6)
}
