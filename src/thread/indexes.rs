//! Keeps the planner's indexes of folded threads from one call to the next.

use super::chain::PrefixKey;
use crate::cache::Lru;
use crate::context::PlannerCache;
use crate::domain::{OwnerId, Period, Time};

const CACHE_BYTES: usize = 32 << 20;
/// An index only spares work, so it waits for the next call for one minute, and one more for each this many tokens.
const TOKENS_A_MINUTE: u32 = 25_000;

/// By the prefix that the fold replaces.
pub(super) struct IndexCache(Lru<PrefixKey, CachedIndex>);

struct CachedIndex {
    index: PlannerCache,
    user: Option<OwnerId>,
    until: Time,
}

/// The call that made use of an index.
pub(super) struct IndexUse {
    pub(super) user: Option<OwnerId>,
    pub(super) at: Time,
    pub(super) history_tokens: u32,
}

impl Default for IndexCache {
    fn default() -> Self {
        Self(Lru::new(CACHE_BYTES))
    }
}

impl IndexCache {
    pub(super) fn get(&mut self, fold: PrefixKey) -> Option<PlannerCache> {
        self.0.get(&fold).map(|kept| kept.index.clone())
    }

    /// Keeps `index` for `fold`, in place of the one for the fold `before`.
    pub(super) fn keep(&mut self, before: Option<PrefixKey>, fold: PrefixKey, index: PlannerCache, used: &IndexUse) {
        let until = used.at + Period::minutes((1 + used.history_tokens / TOKENS_A_MINUTE).into());
        if let Some(kept) = self.0.get(&fold).filter(|kept| kept.index.is(&index)) {
            kept.until = until;
            return;
        }
        before.and_then(|before| self.0.remove(&before));
        let weight = index.bytes();
        self.0.insert(fold, CachedIndex { index, user: used.user, until }, weight);
    }

    pub(super) fn drop_idle(&mut self, now: Time) {
        self.0.retain(|kept| kept.until > now);
    }

    pub(super) fn drop_users(&mut self, is_erased: impl Fn(OwnerId) -> bool) {
        self.0.retain(|kept| !kept.user.is_some_and(&is_erased));
    }
}
