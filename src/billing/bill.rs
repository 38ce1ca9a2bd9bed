//! Prices a call as it went out, and as it would have gone without Tersa.

use std::ops::Range;

use super::compaction::Compaction;
use super::shared_prefix::SharedPrefix;
use super::tariff::price;
use crate::config::Model;
use crate::context::{CacheRates, Plan, Planner};
use crate::domain::{Baseline, Caching, Usage};

/// What pricing needs to know of a planned call. Sizes are estimates of the whole prompt.
#[derive(Debug, Clone, Copy)]
pub struct PromptEstimate {
    model: Model,
    /// The cache in play for the forwarded prompt.
    pub(crate) cache: Option<CacheRates>,
    /// The history was changed. A cache marker alone does not count.
    edited: bool,
    /// The prompt is cached only thanks to Tersa's marker.
    pub(crate) is_marked: bool,
    /// The client marks its system prompt or tools, so those are cached without Tersa too.
    head_is_marked: bool,
    pub(crate) original: u32,
    pub(crate) forwarded: u32,
    head: u32,
    /// The client's previous prompt, or `original` if none is known.
    original_before: u32,
    /// The start of each of the two that the provider's cache should still hold.
    original_cached: u32,
    forwarded_cached: u32,
}

impl PromptEstimate {
    pub(crate) fn of(planner: &Planner<'_>, plan: &Plan) -> Self {
        let head = planner.history.head_tokens;
        let warm = planner.previous.filter(|_| planner.is_warm());
        let original = head.saturating_add(planner.history.tokens());
        let before = planner.previous.map(|previous| head.saturating_add(planner.tokens_of(0..previous.length)));
        let is_marked = plan.splice.as_ref().is_some_and(|splice| splice.marker.is_some());
        Self {
            model: *planner.model,
            cache: planner.cache().filter(|_| is_marked || planner.history.caching != Caching::Unmarked),
            edited: plan.splice.is_some() && !plan.checkpoint.edit.is_empty(),
            is_marked,
            head_is_marked: false,
            original,
            head,
            original_before: before.unwrap_or(original),
            forwarded: plan.checkpoint.forwarded,
            original_cached: warm.and(before).unwrap_or(0),
            forwarded_cached: warm.map_or(0, |previous| if plan.extends { previous.forwarded } else { head }),
        }
    }

    /// The same for a client that has lately sent the start of this history in another request.
    pub(crate) fn sharing(self, planner: &Planner<'_>, shared: &SharedPrefix) -> Self {
        let tokens = planner.tokens_of(0..shared.cached_without_tersa());
        let shared = if tokens > 0 { self.head.saturating_add(tokens) } else { 0 };
        Self { original_cached: self.original_cached.max(shared), ..self }
    }

    pub(crate) fn with_marked_head(self) -> Self {
        Self { head_is_marked: true, ..self }
    }

    /// The usage that the forwarded prompt would have had without Tersa's cache marker.
    pub(crate) fn unmarked_usage(&self, actual: Usage, ratio: f32) -> Usage {
        if !self.is_marked {
            return actual;
        }
        let head = Some((self.head as f32 * ratio) as u32).filter(|&head| head >= self.model.cache_min_tokens);
        let head = head.filter(|_| self.head_is_marked).unwrap_or(0);
        let cache_read = actual.cache_read.min(head);
        Usage { cache_read, cache_write: actual.cache_write.min(head - cache_read), ..actual }
    }

    /// The usage to expect, at `ratio` of the provider's tokens for each estimated one.
    pub(crate) fn expected_usage(&self, ratio: f32, output: u32) -> Usage {
        let scaled = |tokens: u32| (tokens as f32 * ratio) as u32;
        self.split(scaled(self.forwarded), scaled(self.forwarded_cached), output)
    }

    /// The usage that the client's own request would have had, given that of the forwarded one.
    pub(crate) fn direct_usage(&self, actual: Usage, ratio: f32) -> Usage {
        let actual = self.unmarked_usage(actual, ratio);
        if !self.edited {
            return actual;
        }
        let removed = (i64::from(self.original) - i64::from(self.forwarded)) as f32 * ratio;
        let uncapped = (actual.input as f32 + removed) as u32;
        let input = self.model.window.map_or(uncapped, |window| uncapped.min(window.max(actual.input)));
        if self.cache.is_none() || self.is_marked {
            // Whatever the provider cached then was the system prompt, which is the same in both.
            return Usage { input: input.max(actual.cache_read.saturating_add(actual.cache_write)), ..actual };
        }
        let new = (self.original.saturating_sub(self.original_cached) as f32 * ratio) as u32;
        let cached = if self.original_cached > 0 { input.saturating_sub(new) } else { actual.cache_read };
        let direct = self.split(input, cached, actual.output);
        let writes_are_billed = actual.cache_write > 0 || actual.input < self.model.cache_min_tokens;
        Usage { cache_write: if writes_are_billed { direct.cache_write } else { 0 }, ..direct }
    }

    /// US dollars at the listed prices. None for a model with no price.
    pub(crate) fn price(&self, usage: Usage) -> Option<f64> {
        price(&self.model, self.cache.map_or(0.0, |cache| cache.write.into()), usage)
    }

    /// From the client's previous prompt to this one, in the provider's tokens.
    pub(crate) fn growth(&self, ratio: f32) -> Range<u32> {
        (self.original_before as f32 * ratio) as u32..(self.original as f32 * ratio) as u32
    }

    /// The bill of a client that compacts, for a call whose whole prompt has had that `growth`.
    pub(crate) fn baseline(&self, compaction: Compaction, direct: Usage, growth: &Range<u32>, ratio: f32) -> Baseline {
        self.baseline_at(compaction, direct, growth, ratio, |usage| self.price(usage))
    }

    /// The same at other prices than the listed ones.
    pub(crate) fn baseline_at(
        &self,
        compaction: Compaction,
        direct: Usage,
        growth: &Range<u32>,
        ratio: f32,
        price: impl Fn(Usage) -> Option<f64>,
    ) -> Baseline {
        let client = Self { cache: self.cache.filter(|_| !self.is_marked), ..*self };
        let head = (self.head as f32 * ratio) as u32;
        let (mut usage, mut summary) = (direct, None);
        if let Some(compacted) = compaction.prompt(head, growth) {
            let (is_warm, new) = (self.original_cached > 0, growth.end.saturating_sub(growth.start));
            let cached = match compacted.summarised {
                None if is_warm => compacted.tokens.saturating_sub(new),
                _ => head.min(direct.cache_read),
            };
            usage = client.split(compacted.tokens, cached, direct.output);
            usage.cache_write = if direct.cache_write > 0 { usage.cache_write } else { 0 };
            summary = compacted.summarised.map(|tokens| {
                let resent = client.resent(tokens, compaction.summary_tokens());
                Usage { cache_read: if is_warm { resent.cache_read } else { 0 }, ..resent }
            });
        }
        let summary_cost = summary.and_then(&price).unwrap_or(0.0);
        Baseline {
            input_tokens: usage.input.saturating_add(summary.unwrap_or_default().input),
            cost: price(usage).map(|call| call + summary_cost),
            compacts_at: Some(compaction.threshold),
            compacted: summary.is_some(),
        }
    }

    /// The usage of sending a prompt of `tokens` that the provider has just seen, to have it summarised.
    pub(crate) fn resent(&self, tokens: u32, output: u32) -> Usage {
        self.split(tokens, tokens, output)
    }

    pub(crate) fn is_edited(&self) -> bool {
        self.edited
    }

    fn split(&self, input: u32, cached: u32, output: u32) -> Usage {
        let cacheable =
            |tokens: u32| if self.cache.is_some() && tokens >= self.model.cache_min_tokens { tokens } else { 0 };
        let cache_read = cacheable(cached.min(input));
        Usage { input, cache_read, cache_write: cacheable(input) - cache_read, output }
    }
}
