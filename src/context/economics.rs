//! What input costs on a thread, and so what carrying history costs against folding it.

use super::markers::UnmarkedThread;
use super::planner::Planner;
use crate::config::Prices;
use crate::domain::{Caching, Checkpoint, MarkerPlace, Period};

/// For a model with no price. Assuming a cache is the choice that cannot raise a bill.
pub(crate) const USUAL_PRICES: Prices = Prices { input: 1.0, output: 5.0, cache_read: 0.1, cache_write: 1.25 };
/// What a write that lasts longer costs, where an uncached token costs 1.
pub(crate) const HOUR_WRITE: f32 = 2.0;
pub(crate) const HALF_DAY_WRITE: f32 = 2.5;
/// Automatic caches miss now and then, so one or two misses prove nothing.
const MISSES_THAT_PROVE: u8 = 3;

/// The tokens that a summary of so many `tokens` may have.
pub(crate) fn summary_length(tokens: u32) -> u32 {
    (tokens / 30).clamp(150, 1000)
}

/// The price of reading and of writing a cached token, where an uncached one costs 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct CacheRates {
    pub read: f32,
    pub write: f32,
}

impl Planner<'_> {
    /// The cache in play for the history, going by the model table, the request and the usage seen so far.
    pub fn cache(&self) -> Option<CacheRates> {
        let proved_absent = self.previous.is_some_and(|previous| previous.calibration.misses >= MISSES_THAT_PROVE);
        if (self.history.caching == Caching::Unmarked && self.marker().is_none()) || proved_absent {
            return None;
        }
        let prices =
            Some(self.model.prices.unwrap_or(USUAL_PRICES)).filter(|prices| prices.cache_read < prices.input)?;
        let mut rates = CacheRates {
            read: (prices.cache_read / prices.input) as f32,
            write: ((prices.cache_write / prices.input) as f32).max(1.0),
        };
        if let Some((_, write)) = self.longer_life() {
            rates.write = rates.write.max(write);
        }
        Some(rates)
    }

    /// Whether the previous call's prompt can still be in the provider's cache.
    pub fn is_warm(&self) -> bool {
        let is_same = |last: &Checkpoint| last.head_digest == self.history.head_digest && !self.is_outdated();
        let was_written = |last: &Checkpoint| self.unmarked().is_none() || last.calibration.markers.last.is_some();
        self.previous.is_some_and(|last| is_same(last) && was_written(last) && self.now <= last.at + self.cache_life())
    }

    /// Where Tersa puts a cache marker of its own, if it does.
    fn marker(&self) -> Option<MarkerPlace> {
        self.unmarked().filter(|_| self.policy.cache_markers)?.place(self.policy.mode)
    }

    /// The marker for the prompt that leaves `checkpoint`, unless that is too short for the cache.
    pub(super) fn marker_for(&self, checkpoint: &Checkpoint) -> Option<MarkerPlace> {
        self.marker()
            .filter(|_| self.cache().is_some() && checkpoint.forwarded >= self.estimated(self.model.cache_min_tokens))
    }

    pub(super) fn unmarked(&self) -> Option<UnmarkedThread<'_>> {
        UnmarkedThread::of(self.history, self.previous, self.model, self.now)
    }

    /// How long the provider keeps a prompt, from the start of the request.
    pub fn cache_life(&self) -> Period {
        self.longer_life().map_or(self.model.cache_life, |(life, _)| life)
    }

    /// The life that the request buys for its cache, and the price of a write then.
    fn longer_life(&self) -> Option<(Period, f32)> {
        match self.history.caching {
            Caching::MarkedForAnHour => Some((Period::hours(1), HOUR_WRITE)),
            Caching::AutomaticForHalfADay => Some((Period::hours(12), HALF_DAY_WRITE)),
            Caching::Automatic | Caching::Unmarked | Caching::Marked => None,
        }
    }

    /// What the summary for a fold costs: the prompt of `tokens` is read from the cache once more, and an answer written.
    pub(super) fn summary_cost(&self, cache: CacheRates, tokens: u32) -> f32 {
        let prices = self.model.prices.unwrap_or(USUAL_PRICES);
        let output = (prices.output / prices.input) as f32;
        let prompt = tokens.saturating_add(self.history.head_tokens);
        if self.summarises { prompt as f32 * cache.read + summary_length(prompt) as f32 * output } else { 0.0 }
    }

    /// What a fold costs beyond a plain call: `rewritten` tokens are written to the cache instead of read.
    pub(super) fn fold_cost(&self, cache: CacheRates, rewritten: u32) -> f32 {
        let smallest = self.estimated(self.model.cache_min_tokens);
        // A provider that charges for writes and sets the breakpoints itself keeps none after the system prompt.
        let breakpoint_lost =
            matches!(self.history.caching, Caching::Automatic | Caching::AutomaticForHalfADay) && cache.write > 1.0;
        let head = self.history.head_tokens;
        let lost_head = if breakpoint_lost || head < smallest { head } else { 0 };
        // A prompt below the cache's minimum is paid in full until it has grown back.
        let shortfall = smallest.saturating_sub(head.saturating_add(rewritten));
        (rewritten as f32 + lost_head as f32 + 2.0 * shortfall as f32) * (cache.write - cache.read)
    }
}
