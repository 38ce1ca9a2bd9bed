//! Checkpoints as they are stored, and those that this process keeps at hand.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};

use super::chain::{Chain, Link};
use crate::cache::Lru;
use crate::concurrency::lock;
use crate::config::SessionsPolicy;
use crate::domain::{Checkpoint, Item, OwnerId};
use crate::store::{Batch, Owner, Record};

const LATEST_BYTES: usize = 24 << 20;
/// Enough for the last seconds, which the store may not have yet.
const EARLIER_BYTES: usize = 8 << 20;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Saved {
    pub(super) real: Checkpoint,
    /// In shadow mode, the checkpoint that `auto` would have left.
    pub(super) shadow: Option<Checkpoint>,
    /// The session's name, if Tersa chose it.
    pub(super) session: Option<String>,
}

impl Record for Saved {
    const KIND: &'static str = "checkpoint";
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Key {
    /// The whole history of a call.
    Whole(Link),
    /// The same without its newest messages, for clients that do not keep those as sent.
    Stem(Link),
}

pub(super) struct Entry {
    /// The usage arrives after the checkpoint is published, and is added here.
    saved: Mutex<Saved>,
    /// A later call has taken the session on from here.
    continued: AtomicBool,
    pub(super) user: Option<OwnerId>,
    whole: Key,
    stem: Option<Key>,
}

/// Only a retry or a branch comes back to a checkpoint that has a successor, so few of those are kept. Memory then
/// follows the number of threads, and not the number of calls.
pub(super) struct Checkpoints {
    latest: Lru<Key, Arc<Entry>>,
    earlier: Lru<Key, Arc<Entry>>,
}

/// A checkpoint that later calls can find.
#[derive(Clone)]
pub struct Published {
    pub(super) entry: Arc<Entry>,
    pub session: Owner,
}

impl Saved {
    /// Checkpoints of one thread share their edits, so this errs on the high side.
    fn weight(&self) -> usize {
        let items = [&self.real].into_iter().chain(&self.shadow).flat_map(|checkpoint| checkpoint.edit.items());
        let bytes = items.map(|item| match item {
            Item::Values(quotes) | Item::View(_, quotes) => size_of::<Item>() + size_of_val(quotes.as_slice()),
            Item::Summary(summary) => 2 * summary.text.as_str().len(),
            _ => size_of::<Item>(),
        });
        2 * size_of::<Entry>() + bytes.sum::<usize>()
    }
}

impl Entry {
    pub(super) fn new(saved: Saved, chain: &Chain, user: Option<OwnerId>) -> Arc<Self> {
        let (length, (stem, _)) = (saved.real.length, saved.real.stem);
        let (whole, stem) = (Key::Whole(chain.link(length)), (stem > 0).then(|| Key::Stem(chain.link(stem))));
        Arc::new(Self { saved: Mutex::new(saved), continued: AtomicBool::new(false), user, whole, stem })
    }

    pub(super) fn saved(&self) -> MutexGuard<'_, Saved> {
        lock(&self.saved)
    }

    /// True for the first call that goes on from here, and for no other.
    pub(super) fn take_over(&self) -> bool {
        !self.continued.swap(true, Ordering::Relaxed)
    }

    fn keys(&self) -> impl Iterator<Item = Key> {
        [self.whole].into_iter().chain(self.stem)
    }
}

impl Default for Checkpoints {
    fn default() -> Self {
        Self { latest: Lru::new(LATEST_BYTES), earlier: Lru::new(EARLIER_BYTES) }
    }
}

impl Checkpoints {
    pub(super) fn get(&mut self, key: Key) -> Option<Arc<Entry>> {
        self.latest.get(&key).or_else(|| self.earlier.get(&key)).cloned()
    }

    /// Adds the checkpoint of a call that went on from `previous`.
    pub(super) fn publish(&mut self, entry: &Arc<Entry>, previous: Option<&Entry>) {
        for key in previous.into_iter().flat_map(Entry::keys) {
            if let Some((entry, weight)) = self.latest.remove(&key) {
                self.earlier.insert(key, entry, weight);
            }
        }
        let weight = entry.saved().weight() / entry.keys().count();
        for key in entry.keys() {
            self.earlier.remove(&key);
            self.latest.insert(key, entry.clone(), weight);
        }
    }

    /// Adds one that was read from the store, unless another call has done so meanwhile. Returns the one that stands.
    pub(super) fn restore(&mut self, entry: Arc<Entry>) -> Arc<Entry> {
        self.get(entry.whole).unwrap_or_else(|| {
            let weight = entry.saved().weight();
            self.latest.insert(entry.whole, entry.clone(), weight);
            entry
        })
    }

    pub(super) fn retain(&mut self, stays: impl Fn(&Entry) -> bool) {
        self.latest.retain(|entry| stays(entry));
        self.earlier.retain(|entry| stays(entry));
    }
}

impl Published {
    /// Changes the checkpoints in place, for what is learned from the answer.
    pub fn amend(&self, change: impl Fn(&mut Checkpoint)) {
        let saved = &mut *self.entry.saved();
        [&mut saved.real].into_iter().chain(&mut saved.shadow).for_each(change);
    }

    /// A batch of the session's that holds the checkpoint.
    pub fn batch(&self, chain: &Chain, policy: &SessionsPolicy) -> Batch {
        let saved = self.entry.saved().clone();
        let expires = saved.real.at + policy.idle;
        let mut batch = Batch::new(self.session.clone(), saved.real.at, expires);
        batch.put(chain.record_id::<Saved>(saved.real.length), saved, Some(expires));
        batch
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn publish(checkpoints: &mut Checkpoints, chain: &Chain, length: usize) {
        let real = Checkpoint { length, stem: (length - 1, 0), ..Checkpoint::default() };
        let previous = checkpoints.get(Key::Whole(chain.link(length - 1)));
        checkpoints.publish(&Entry::new(Saved { real, shadow: None, session: None }, chain, None), previous.as_deref());
    }

    #[test]
    fn a_busy_thread_drops_its_own_old_checkpoints_and_not_a_quiet_threads_latest() {
        const CALLS: usize = 50_000;
        let (quiet, busy) = (Chain::numbered(1, 1), Chain::numbered(2, CALLS));
        let mut checkpoints = Checkpoints::default();
        publish(&mut checkpoints, &quiet, 1);
        (1..=CALLS).for_each(|length| publish(&mut checkpoints, &busy, length));

        let mut has = |chain: &Chain, length| checkpoints.get(Key::Whole(chain.link(length))).is_some();
        assert!(has(&quiet, 1) && has(&busy, CALLS) && has(&busy, CALLS - 1000));
        assert!(!has(&busy, CALLS / 2));
    }
}
