//! Keeps what the planner has worked out of folded threads from one call to the next.

use super::chain::PrefixKey;
use crate::cache::Lru;
use crate::context::PlannerCache;
use crate::domain::{OwnerId, Period, Time};

const CACHE_BYTES: usize = 32 << 20;
/// A cache only spares work, so it waits for the next call for one minute, and one more for each this many tokens.
const TOKENS_A_MINUTE: u32 = 25_000;

/// By the prefix that the fold replaces.
pub(super) struct PlannerCaches(Lru<PrefixKey, KeptCache>);

struct KeptCache {
    cache: PlannerCache,
    user: Option<OwnerId>,
    until: Time,
}

/// The call that made use of a planner's cache.
pub(super) struct CacheUse {
    pub(super) user: Option<OwnerId>,
    pub(super) at: Time,
    pub(super) history_tokens: u32,
}

impl Default for PlannerCaches {
    fn default() -> Self {
        Self(Lru::new(CACHE_BYTES))
    }
}

impl PlannerCaches {
    pub(super) fn get(&mut self, fold: PrefixKey) -> Option<PlannerCache> {
        self.0.get(&fold).map(|kept| kept.cache.clone())
    }

    /// Keeps `cache` for `fold`, in place of the one for the fold `before`.
    pub(super) fn keep(&mut self, before: Option<PrefixKey>, fold: PrefixKey, cache: PlannerCache, used: &CacheUse) {
        let until = used.at + Period::minutes((1 + used.history_tokens / TOKENS_A_MINUTE).into());
        if let Some(kept) = self.0.get(&fold).filter(|kept| kept.cache.is(&cache)) {
            kept.until = until;
            return;
        }
        if let Some(before) = before {
            self.0.remove(&before);
        }
        let weight = cache.bytes();
        self.0.insert(fold, KeptCache { cache, user: used.user, until }, weight);
    }

    pub(super) fn drop_idle(&mut self, now: Time) {
        self.0.retain(|kept| kept.until > now);
    }

    pub(super) fn drop_users(&mut self, is_erased: impl Fn(OwnerId) -> bool) {
        self.0.retain(|kept| !kept.user.is_some_and(&is_erased));
    }
}
