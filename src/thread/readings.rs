//! Keeps the planner's readings of folded threads from one call to the next.

use super::chain::Link;
use crate::cache::Lru;
use crate::context::HistoryIndex;
use crate::domain::{OwnerId, Period, Time};

const CACHE_BYTES: usize = 32 << 20;
/// Readings only spare work, so they wait for the next call for one minute, and one more for each this many tokens.
const TOKENS_A_MINUTE: u32 = 25_000;

/// By the prefix that the fold replaces.
pub(super) struct ReadingsCache(Lru<Link, Kept>);

struct Kept {
    readings: HistoryIndex,
    user: Option<OwnerId>,
    until: Time,
}

/// The call that made use of the readings.
pub(super) struct Reader {
    pub(super) user: Option<OwnerId>,
    pub(super) at: Time,
    pub(super) history_tokens: u32,
}

impl Default for ReadingsCache {
    fn default() -> Self {
        Self(Lru::new(CACHE_BYTES))
    }
}

impl ReadingsCache {
    pub(super) fn get(&mut self, fold: Link) -> Option<HistoryIndex> {
        self.0.get(&fold).map(|kept| kept.readings.clone())
    }

    /// Keeps them for `fold`, in place of those for the fold `before`.
    pub(super) fn keep(&mut self, before: Option<Link>, fold: Link, readings: HistoryIndex, reader: &Reader) {
        let until = reader.at + Period::minutes((1 + reader.history_tokens / TOKENS_A_MINUTE).into());
        if let Some(kept) = self.0.get(&fold).filter(|kept| kept.readings.is(&readings)) {
            kept.until = until;
            return;
        }
        before.and_then(|before| self.0.remove(&before));
        let weight = readings.bytes();
        self.0.insert(fold, Kept { readings, user: reader.user, until }, weight);
    }

    pub(super) fn drop_idle(&mut self, now: Time) {
        self.0.retain(|kept| kept.until > now);
    }

    pub(super) fn drop_users(&mut self, is_erased: impl Fn(OwnerId) -> bool) {
        self.0.retain(|kept| !kept.user.is_some_and(&is_erased));
    }
}
