//! How much of a client's request an earlier one has shared, and so the provider's cache would hold without Tersa.
//!
//! A thread's checkpoint tells that for a client that only appends. This is for those that rewrite their history, such
//! as by moving a note along near its end. It keeps hashes and times only.

use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::cache::Cache;
use crate::context::{Plan, Planner};
use crate::domain::{Caching, TenantId, Time, Usage};

const MAX_PREFIXES: usize = 32_768;
/// How far from its end a request's prefixes are kept. Those before were near the end of an earlier request.
const KEPT_PER_REQUEST: usize = 32;
/// The first whole prompt after a folded one misses in any cache.
const MISSES_THAT_PROVE: u8 = 2;

/// When each prefix was last sent, and its conversation's misses then. It pictures the providers' caches, which belong
/// to no store and outlive any policy.
static SENT: LazyLock<Cache<u64, (Time, u8)>> = LazyLock::new(|| Cache::new(MAX_PREFIXES));

/// The start of a rewritten history that its client has sent before, within the cache's life.
#[derive(Default)]
pub(crate) struct SharedPrefix {
    /// A hash of each of the history's prefixes. Empty where the checkpoint knows enough.
    links: Vec<u64>,
    length: usize,
    /// Whole prompts in a row whose shared start was not read, as at a provider that matches only at breakpoints.
    misses: u8,
}

impl SharedPrefix {
    pub(crate) fn find(tenant: TenantId, planner: &Planner<'_>) -> Self {
        let history = planner.history;
        let only_appends = planner.previous.map(|previous| previous.length) >= history.call_lengths().nth(1);
        if only_appends || history.caching == Caching::Unmarked || planner.cache().is_none() {
            return Self::default();
        }
        let mut link = xxh3_64_with_seed(&tenant.0, history.head_digest);
        let links = Vec::from_iter(history.messages.iter().map(|message| {
            link = xxh3_64_with_seed(&message.digest.to_le_bytes(), link);
            link
        }));
        let cached = |(last, link): (usize, &u64)| {
            let (sent, misses) = SENT.get(link)?;
            (planner.now <= sent + planner.cache_life()).then_some((last + 1, misses))
        };
        let (length, misses) = links.iter().enumerate().rev().find_map(cached).unwrap_or_default();
        Self { links, length, misses }
    }

    /// How many messages the provider can be expected to read from its cache.
    pub(crate) fn cached_messages(&self) -> usize {
        if self.misses < MISSES_THAT_PROVE { self.length } else { 0 }
    }

    /// Takes note of the request, which went out under `plan` and was billed for `usage`.
    pub(crate) fn note(&self, planner: &Planner<'_>, plan: &Plan, usage: Option<Usage>) {
        let (head, shared) = (planner.history.head_tokens as f32, planner.tokens_of(0..self.length) as f32);
        let is_test =
            plan.splice.is_none() && self.length > 0 && head + shared >= planner.model.cache_min_tokens as f32;
        let misses = match usage.filter(|_| is_test) {
            Some(usage) => {
                let halfway = (head + shared / 2.0) / plan.checkpoint.forwarded as f32;
                if usage.cache_read as f32 >= halfway * usage.input as f32 { 0 } else { self.misses.saturating_add(1) }
            }
            None => self.misses,
        };
        let renewed = self.links[..self.length].last();
        for &link in self.links.iter().rev().take(KEPT_PER_REQUEST).chain(renewed) {
            SENT.insert(link, (planner.now, misses));
        }
    }
}
