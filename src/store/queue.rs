//! The bounded queue of writes.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, timeout_at};

use super::backlog::{Backlog, Ticket};
use super::error::Result;
use super::pending::PendingWrite;
use crate::concurrency::lock;
use crate::config::StorePolicy;

const MAX_QUEUED_BYTES: usize = 64 << 20;
/// A transaction costs much the same for one call as for many, so they start this far apart. A write that comes after
/// a pause goes at once, since the conversation's next call may be on its way to another replica.
const TRANSACTION_SPACING: Duration = Duration::from_millis(40);
/// SQLite's work is done on this machine's cores, so after a transaction for this many calls the next waits longer.
const BUSY_CALLS: usize = 4;
const BUSY_SQLITE_SPACING: Duration = Duration::from_millis(200);
const MAX_TRANSACTION_WRITES: usize = 512;
const MAX_TRANSACTION_BYTES: usize = 4 << 20;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct QueueStats {
    /// Batches and ledger lines that are not yet written.
    pub queued: u64,
    /// Writes that are lost: the queue was full, they named the wrong user, or the database refused them.
    pub dropped: u64,
    /// Of the dropped, those for which the queue had no room.
    pub overflowed: u64,
    /// Transactions that failed, most of which were tried again.
    pub failed_writes: u64,
}

/// A write that the queue has taken. It counts against the bounds until it is settled.
pub(super) struct QueuedWrite {
    pub(super) work: PendingWrite,
    is_bare: bool,
    _ticket: Ticket,
}

pub(super) struct WriteQueue {
    capacity: u64,
    busy_spacing: Duration,
    state: Mutex<QueueState>,
    wake: Notify,
    backlog: Backlog,
}

#[derive(Default)]
struct QueueState {
    waiting: VecDeque<QueuedWrite>,
    /// Like `stats.queued`, this includes the work that is being written.
    bytes: usize,
    /// Of `stats.queued`, the bare writes, which count against the limit in bytes but not against `capacity`.
    bare: u64,
    stats: QueueStats,
    next_due: Option<Instant>,
    /// A flush waits for some of `waiting`, so the next transaction starts at once.
    is_flushing: bool,
    closed: bool,
}

impl WriteQueue {
    pub(super) fn new(policy: &StorePolicy) -> Self {
        Self {
            capacity: policy.queue as u64,
            busy_spacing: if policy.url.is_some() { TRANSACTION_SPACING } else { BUSY_SQLITE_SPACING },
            state: Mutex::default(),
            wake: Notify::new(),
            backlog: Backlog::default(),
        }
    }

    pub(super) fn push(&self, work: PendingWrite) {
        let (mut state, is_bare) = (self.state(), work.is_bare());
        if state.closed
            || state.stats.queued - state.bare >= self.capacity
            || state.bytes + work.bytes > MAX_QUEUED_BYTES
        {
            state.stats.dropped += 1;
            state.stats.overflowed += 1;
            let dropped = state.stats.overflowed;
            drop(state);
            if dropped.is_power_of_two() {
                tracing::warn!(dropped, "the store's queue (store.queue) has no room, so a write was dropped");
            }
            return;
        }
        state.bytes += work.bytes;
        state.stats.queued += 1;
        state.bare += u64::from(is_bare);
        state.waiting.push_back(QueuedWrite { work, is_bare, _ticket: self.backlog.add() });
        if state.waiting.len() == 1 || self.is_urgent(&state) {
            self.wake.notify_one();
        }
    }

    /// Waits for all that was queued so far. It fails once none of that has been written for `patience`.
    pub(super) async fn flush(&self, patience: Duration) -> Result<()> {
        {
            let mut state = self.state();
            state.is_flushing = !state.waiting.is_empty();
        }
        self.wake.notify_one();
        self.backlog.wait(patience).await
    }

    /// Takes no more work.
    pub(super) fn close(&self) {
        self.state().closed = true;
    }

    pub(super) fn stats(&self) -> QueueStats {
        self.state().stats
    }

    pub(super) fn count_failure(&self) {
        self.state().stats.failed_writes += 1;
    }

    pub(super) fn count_dropped(&self, writes: u64) {
        self.state().stats.dropped += writes;
    }

    fn state(&self) -> MutexGuard<'_, QueueState> {
        lock(&self.state)
    }

    fn is_urgent(&self, state: &QueueState) -> bool {
        let large = (self.capacity / 2).min(MAX_TRANSACTION_WRITES as u64);
        state.is_flushing || state.waiting.len() as u64 >= large || state.bytes >= MAX_TRANSACTION_BYTES
    }

    async fn until(&self, holds: impl Fn(&QueueState) -> bool) {
        while !holds(&self.state()) {
            self.wake.notified().await;
        }
    }

    /// Waits for the work of one transaction.
    pub(super) async fn gather(&self) -> Vec<QueuedWrite> {
        self.until(|state| !state.waiting.is_empty()).await;
        let due = self.state().next_due;
        if let Some(due) = due.filter(|&due| due > Instant::now()) {
            let _ = timeout_at(due, self.until(|state| self.is_urgent(state))).await;
        }
        let (mut state, mut gathered, mut bytes) = (self.state(), Vec::new(), 0);
        while gathered.len() < MAX_TRANSACTION_WRITES
            && bytes < MAX_TRANSACTION_BYTES
            && let Some(queued) = state.waiting.pop_front()
        {
            bytes += queued.work.bytes;
            gathered.push(queued);
        }
        let calls = gathered.iter().filter(|queued| !queued.is_bare).count();
        let spacing = if calls < BUSY_CALLS { TRANSACTION_SPACING } else { self.busy_spacing };
        state.next_due = Some(Instant::now() + spacing);
        state.is_flushing &= !state.waiting.is_empty();
        gathered
    }

    /// Takes writes off the books, whether they were made or given up.
    pub(super) fn settle(&self, writes: Vec<QueuedWrite>) {
        let mut state = self.state();
        state.bytes -= writes.iter().map(|queued| queued.work.bytes).sum::<usize>();
        state.stats.queued -= writes.len() as u64;
        state.bare -= writes.iter().filter(|queued| queued.is_bare).count() as u64;
    }
}
