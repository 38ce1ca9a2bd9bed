//! The bounded queue of writes.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::timeout;

use super::error::{Result, StoreError};
use super::pending::PendingWrite;
use crate::concurrency::lock;

const MAX_QUEUED_BYTES: usize = 64 << 20;
/// A transaction costs much the same for one call as for many, so the writer waits this long for more.
const GATHER_WINDOW: Duration = Duration::from_millis(250);
const MAX_TRANSACTION_WRITES: usize = 512;
const MAX_TRANSACTION_BYTES: usize = 4 << 20;
/// A flush gives up when nothing has been written for this long.
const FLUSH_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct QueueStats {
    /// Batches and ledger lines that are not yet written.
    pub queued: u64,
    /// Writes that are lost: the queue was full, they named the wrong user, or the database refused them.
    pub dropped: u64,
    /// Transactions that failed, most of which were tried again.
    pub failed_writes: u64,
}

pub(super) struct WriteQueue {
    capacity: u64,
    state: Mutex<QueueState>,
    wake: Notify,
    /// How much of all the work ever accepted has been dealt with.
    settled: watch::Sender<u64>,
}

#[derive(Default)]
struct QueueState {
    waiting: VecDeque<PendingWrite>,
    /// Like `stats.queued`, this includes the work that is being written.
    bytes: usize,
    stats: QueueStats,
    accepted: u64,
    /// A flush waits for the work up to here.
    wanted: u64,
    closed: bool,
}

impl WriteQueue {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity: capacity as u64, state: Mutex::default(), wake: Notify::new(), settled: watch::Sender::new(0) }
    }

    pub(super) fn push(&self, work: PendingWrite) {
        let mut state = self.state();
        if state.closed || state.stats.queued >= self.capacity || state.bytes + work.bytes > MAX_QUEUED_BYTES {
            state.stats.dropped += 1;
            let dropped = state.stats.dropped;
            drop(state);
            if dropped.is_power_of_two() {
                tracing::warn!(dropped, "the store's queue (store.queue) has no room, so a write was dropped");
            }
            return;
        }
        state.bytes += work.bytes;
        state.stats.queued += 1;
        state.accepted += 1;
        state.waiting.push_back(work);
        if state.waiting.len() == 1 || self.is_urgent(&state) {
            self.wake.notify_one();
        }
    }

    pub(super) async fn flush(&self) -> Result<()> {
        let wanted = {
            let mut state = self.state();
            state.wanted = state.accepted;
            state.wanted
        };
        self.wake.notify_one();
        let mut settled = self.settled.subscribe();
        while *settled.borrow_and_update() < wanted {
            timeout(FLUSH_TIMEOUT, settled.changed()).await.ok().and_then(Result::ok).ok_or(StoreError::Stalled)?;
        }
        Ok(())
    }

    /// Takes no more work. The writer ends once the queue is empty or a write fails.
    pub(super) fn close(&self) {
        self.state().closed = true;
        self.wake.notify_one();
    }

    pub(super) fn stats(&self) -> QueueStats {
        self.state().stats
    }

    pub(super) fn is_closed(&self) -> bool {
        self.state().closed
    }

    pub(super) fn count_failure(&self) {
        self.state().stats.failed_writes += 1;
    }

    fn state(&self) -> MutexGuard<'_, QueueState> {
        lock(&self.state)
    }

    fn is_urgent(&self, state: &QueueState) -> bool {
        let first_waiting = state.accepted - state.waiting.len() as u64;
        let large = (self.capacity / 2).min(MAX_TRANSACTION_WRITES as u64);
        state.closed
            || state.wanted > first_waiting
            || state.waiting.len() as u64 >= large
            || state.bytes >= MAX_TRANSACTION_BYTES
    }

    async fn until(&self, holds: impl Fn(&QueueState) -> bool) {
        while !holds(&self.state()) {
            self.wake.notified().await;
        }
    }

    /// Waits for the work of one transaction. It is empty when the queue is closed and drained.
    pub(super) async fn gather(&self) -> Vec<PendingWrite> {
        self.until(|state| state.closed || !state.waiting.is_empty()).await;
        let _ = timeout(GATHER_WINDOW, self.until(|state| self.is_urgent(state))).await;
        let (mut state, mut gathered, mut bytes) = (self.state(), Vec::new(), 0);
        while gathered.len() < MAX_TRANSACTION_WRITES
            && bytes < MAX_TRANSACTION_BYTES
            && let Some(work) = state.waiting.pop_front()
        {
            bytes += work.bytes;
            gathered.push(work);
        }
        gathered
    }

    /// Takes `work` off the books, whether it was written or `dropped`.
    pub(super) fn settle(&self, work: &[PendingWrite], dropped: u64) {
        let mut state = self.state();
        state.bytes -= work.iter().map(|work| work.bytes).sum::<usize>();
        state.stats.queued -= work.len() as u64;
        state.stats.dropped += dropped;
        self.settled.send_modify(|settled| *settled += work.len() as u64);
    }
}
