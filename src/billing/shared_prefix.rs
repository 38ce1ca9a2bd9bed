//! How much of a client's request an earlier one has shared, and so the provider's cache would hold without Tersa.
//!
//! A thread's checkpoint tells that for a client that only appends. This is for those that rewrite their history, such
//! as by moving a note along near its end, or that go on under another session's name. It keeps hashes and times only.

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

/// It pictures the providers' caches, which belong to no store and outlive any policy.
static SENT: LazyLock<Cache<u64, SentPrefix>> = LazyLock::new(|| Cache::new(MAX_PREFIXES));

#[derive(Clone, Copy, Default)]
struct SentPrefix {
    at: Time,
    /// Whole prompts in a row whose shared start was not read, as at a provider that matches only at breakpoints.
    misses: u8,
    /// Its thread was under an edit, so only a provider that was called directly would hold it.
    was_edited: bool,
}

/// The start of a rewritten history that its client has sent before, within the cache's life.
#[derive(Default)]
pub(crate) struct SharedPrefix {
    /// A hash of each of the history's prefixes. Empty where the provider has no cache.
    links: Vec<u64>,
    /// The thread's checkpoint knows what is shared, so nothing was looked for.
    only_appends: bool,
    length: usize,
    sent: SentPrefix,
}

impl SharedPrefix {
    pub(crate) fn find(tenant: TenantId, planner: &Planner<'_>) -> Self {
        let history = planner.history;
        if history.caching == Caching::Unmarked || planner.cache().is_none() {
            return Self::default();
        }
        let mut link = xxh3_64_with_seed(&tenant.0, history.head_digest);
        let links = Vec::from_iter(history.messages.iter().map(|message| {
            link = xxh3_64_with_seed(&message.digest.to_le_bytes(), link);
            link
        }));
        let only_appends = planner.previous.map(|previous| previous.length) >= history.call_lengths().nth(1);
        let cached = |(last, link): (usize, &u64)| {
            SENT.get(link).filter(|sent| planner.now <= sent.at + planner.cache_life()).map(|sent| (last + 1, sent))
        };
        let found = if only_appends { None } else { links.iter().enumerate().rev().find_map(cached) };
        let (length, sent) = found.unwrap_or_default();
        Self { links, only_appends, length, sent }
    }

    /// How many messages the provider would read from its cache if it were called directly.
    pub(super) fn cached_without_tersa(&self) -> usize {
        if self.sent.misses < MISSES_THAT_PROVE { self.length } else { 0 }
    }

    /// How many it can be expected to read if this history goes out whole.
    pub(crate) fn cached_messages(&self) -> usize {
        if self.sent.was_edited { 0 } else { self.cached_without_tersa() }
    }

    /// Takes note of the request, which went out under `plan` and was billed for `usage`.
    pub(crate) fn note(&self, planner: &Planner<'_>, plan: &Plan, usage: Option<Usage>) {
        let (head, shared) = (planner.history.head_tokens as f32, planner.tokens_of(0..self.length) as f32);
        let is_test = plan.splice.is_none()
            && self.length > 0
            && !self.sent.was_edited
            && head + shared >= planner.model.cache_min_tokens as f32;
        let misses = match usage.filter(|_| is_test) {
            Some(usage) => {
                let halfway = (head + shared / 2.0) / plan.checkpoint.forwarded as f32;
                if usage.cache_read as f32 >= halfway * usage.input as f32 {
                    0
                } else {
                    self.sent.misses.saturating_add(1)
                }
            }
            None => self.sent.misses,
        };
        let sent = SentPrefix { at: planner.now, misses, was_edited: self.only_appends && plan.splice.is_some() };
        let (kept, renewed) = (if self.only_appends { 1 } else { KEPT_PER_REQUEST }, self.links[..self.length].last());
        for &link in self.links.iter().rev().take(kept).chain(renewed) {
            SENT.insert(link, sent);
        }
    }
}
