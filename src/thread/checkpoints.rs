//! Checkpoints as they are stored, and those that this process keeps at hand.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::chain::{Chain, PrefixKey};
use crate::cache::Lru;
use crate::config::SessionsPolicy;
use crate::domain::{Checkpoint, Item, OwnerId, TextSpan, Time, UsageCalibration};
use crate::store::{Batch, Owner, Record};

const LATEST_BYTES: usize = 24 << 20;
/// Enough for the last seconds, which the store may not have yet.
const EARLIER_BYTES: usize = 8 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct StoredCheckpoint {
    pub(super) real: Checkpoint,
    /// In shadow mode, the checkpoint that `auto` would have left.
    pub(super) shadow: Option<Checkpoint>,
    /// The session's name, if Tersa chose it.
    pub(super) session: Option<String>,
}

impl Record for StoredCheckpoint {
    const KIND: &'static str = "checkpoint";
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum CheckpointKey {
    /// The whole history of a call.
    Whole(PrefixKey),
    /// The same without its newest messages, for clients that do not keep those as sent.
    Stem(PrefixKey),
}

/// What is learned of a call only from its answer, which ends after its checkpoint is published.
#[derive(Clone, Copy)]
pub struct AnswerFindings {
    pub calibration: UsageCalibration,
    /// The ceiling to keep to, if the answer was an overflow.
    pub ceiling: Option<u32>,
}

/// A published checkpoint. It never changes, and its findings are written once.
pub(super) struct CachedCheckpoint {
    planned: StoredCheckpoint,
    findings: OnceLock<AnswerFindings>,
    /// A later call has taken the session on from here.
    continued: AtomicBool,
    pub(super) user: Option<OwnerId>,
    whole: CheckpointKey,
    stem: Option<CheckpointKey>,
}

/// Only a retry or a branch comes back to a checkpoint that has a successor, so few of those are kept. Memory then
/// follows the number of threads, and not the number of calls.
pub(super) struct CheckpointCache {
    latest: Lru<CheckpointKey, Arc<CachedCheckpoint>>,
    earlier: Lru<CheckpointKey, Arc<CachedCheckpoint>>,
}

/// A checkpoint that later calls can find.
#[derive(Clone)]
pub struct PublishedCheckpoint {
    pub(super) entry: Arc<CachedCheckpoint>,
    pub session: Owner,
}

impl StoredCheckpoint {
    /// Checkpoints of one thread share their edits, so this errs on the high side.
    fn weight(&self) -> usize {
        let items = [&self.real].into_iter().chain(&self.shadow).flat_map(|checkpoint| checkpoint.edit.items());
        let bytes = items.map(|item| match item {
            Item::Summary(summary) => 2 * summary.text.as_str().len(),
            _ => size_of::<Item>() + item.spans().count() * size_of::<TextSpan>(),
        });
        2 * size_of::<CachedCheckpoint>() + bytes.sum::<usize>()
    }
}

impl CachedCheckpoint {
    pub(super) fn new(stored: StoredCheckpoint, chain: &Chain, user: Option<OwnerId>) -> Arc<Self> {
        let (length, (stem, _)) = (stored.real.length, stored.real.stem);
        let (whole, stem) =
            (CheckpointKey::Whole(chain.link(length)), (stem > 0).then(|| CheckpointKey::Stem(chain.link(stem))));
        Arc::new(Self {
            planned: stored,
            findings: OnceLock::new(),
            continued: AtomicBool::new(false),
            user,
            whole,
            stem,
        })
    }

    /// The checkpoints, with the findings if they are in.
    pub(super) fn stored(&self) -> StoredCheckpoint {
        let mut stored = self.planned.clone();
        if let Some(findings) = self.findings.get() {
            for checkpoint in [&mut stored.real].into_iter().chain(&mut stored.shadow) {
                checkpoint.calibration = findings.calibration;
                checkpoint.ceiling = findings.ceiling.or(checkpoint.ceiling);
            }
        }
        stored
    }

    pub(super) fn began(&self) -> Time {
        self.planned.real.at
    }

    pub(super) fn session_name(&self) -> Option<&String> {
        self.planned.session.as_ref()
    }

    /// True for the first call that goes on from here, and for no other.
    pub(super) fn take_over(&self) -> bool {
        !self.continued.swap(true, Ordering::Relaxed)
    }

    fn keys(&self) -> impl Iterator<Item = CheckpointKey> {
        [self.whole].into_iter().chain(self.stem)
    }
}

impl Default for CheckpointCache {
    fn default() -> Self {
        Self { latest: Lru::new(LATEST_BYTES), earlier: Lru::new(EARLIER_BYTES) }
    }
}

impl CheckpointCache {
    pub(super) fn get(&mut self, key: CheckpointKey) -> Option<Arc<CachedCheckpoint>> {
        self.latest.get(&key).or_else(|| self.earlier.get(&key)).cloned()
    }

    /// Adds the checkpoint of a call that went on from `previous`.
    pub(super) fn publish(&mut self, entry: &Arc<CachedCheckpoint>, previous: Option<&CachedCheckpoint>) {
        for key in previous.into_iter().flat_map(CachedCheckpoint::keys) {
            if let Some((entry, weight)) = self.latest.remove(&key) {
                self.earlier.insert(key, entry, weight);
            }
        }
        let weight = entry.planned.weight() / entry.keys().count();
        for key in entry.keys() {
            self.earlier.remove(&key);
            self.latest.insert(key, entry.clone(), weight);
        }
    }

    /// Adds one that was read from the store, unless another call has done so meanwhile. Returns the one that stands.
    pub(super) fn restore(&mut self, entry: Arc<CachedCheckpoint>) -> Arc<CachedCheckpoint> {
        self.get(entry.whole).unwrap_or_else(|| {
            let weight = entry.planned.weight();
            self.latest.insert(entry.whole, entry.clone(), weight);
            entry
        })
    }

    pub(super) fn retain(&mut self, stays: impl Fn(&CachedCheckpoint) -> bool) {
        self.latest.retain(|entry| stays(entry));
        self.earlier.retain(|entry| stays(entry));
    }
}

impl PublishedCheckpoint {
    /// Records what the answer showed. Only the first findings count.
    pub fn settle(&self, findings: AnswerFindings) {
        let _ = self.entry.findings.set(findings);
    }

    /// A batch of the session's that holds the checkpoint.
    pub fn batch(&self, chain: &Chain, policy: &SessionsPolicy) -> Batch {
        let stored = self.entry.stored();
        let expires = stored.real.at + policy.idle;
        let mut batch = Batch::new(self.session.clone(), stored.real.at, expires);
        batch.put(chain.record_id::<StoredCheckpoint>(stored.real.length), stored, Some(expires));
        batch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn publish(checkpoints: &mut CheckpointCache, chain: &Chain, length: usize) {
        let real = Checkpoint { length, stem: (length - 1, 0), ..Checkpoint::default() };
        let previous = checkpoints.get(CheckpointKey::Whole(chain.link(length - 1)));
        checkpoints.publish(
            &CachedCheckpoint::new(StoredCheckpoint { real, shadow: None, session: None }, chain, None),
            previous.as_deref(),
        );
    }

    #[test]
    fn a_busy_thread_drops_its_own_old_checkpoints_and_not_a_quiet_threads_latest() {
        const CALLS: usize = 50_000;
        let (quiet, busy) = (Chain::numbered(1, 1), Chain::numbered(2, CALLS));
        let mut checkpoints = CheckpointCache::default();
        publish(&mut checkpoints, &quiet, 1);
        (1..=CALLS).for_each(|length| publish(&mut checkpoints, &busy, length));

        let mut has = |chain: &Chain, length| checkpoints.get(CheckpointKey::Whole(chain.link(length))).is_some();
        assert!(has(&quiet, 1) && has(&busy, CALLS) && has(&busy, CALLS - 1000));
        assert!(!has(&busy, CALLS / 2));
    }
}
