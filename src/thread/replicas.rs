//! When a call may look again for the checkpoint of the call before it, which another replica is still writing.
//!
//! Without that checkpoint the call would go on from an older one, and the replicas would keep two lines of one
//! conversation, each breaking the other's cached prefix. A process that has the store to itself never looks twice.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::chain::PrefixKey;
use crate::cache::Cache;
use crate::domain::{Clock, Period, Time};

/// Covers the other replica's gathering of writes and its transaction, with a database some way off.
pub(super) const HANDOVER_WAIT: Duration = Duration::from_millis(300);
pub(super) const HANDOVER_POLL: Duration = Duration::from_millis(15);
/// Some clients make up answers of their own, so a thread that waited in vain does not wait again for this long.
const PAUSE: Period = Period::minutes(1);
const MAX_PAUSED_THREADS: usize = 10_000;

pub(super) struct Replicas {
    started: Time,
    others_seen: AtomicBool,
    /// When each thread, known by its opening, last waited in vain.
    waited_in_vain: Cache<PrefixKey, Time>,
}

impl Default for Replicas {
    fn default() -> Self {
        let waited_in_vain = Cache::new(MAX_PAUSED_THREADS);
        Self { started: Clock::default().now(), others_seen: AtomicBool::new(false), waited_in_vain }
    }
}

impl Replicas {
    /// Takes note of a checkpoint that only the store had. One from this process's lifetime is likely another's work.
    pub(super) fn note_loaded(&self, began: Time) {
        self.others_seen.fetch_or(began > self.started, Ordering::Relaxed);
    }

    pub(super) fn may_wait(&self, opening: PrefixKey, now: Time) -> bool {
        self.others_seen.load(Ordering::Relaxed) && self.waited_in_vain.get(&opening).is_none_or(|at| at + PAUSE < now)
    }

    pub(super) fn note_vain_wait(&self, opening: PrefixKey, now: Time) {
        self.waited_in_vain.insert(opening, now);
    }
}
