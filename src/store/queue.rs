//! The bounded queue of writes, and the task that empties it.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::sync::{Notify, watch};
use tokio::time::{sleep, timeout};

use super::Core;
use super::error::{Result, StoreError};
use super::write::{Work, write_queued};
use crate::concurrency::lock;

const MAX_BYTES: usize = 64 << 20;
/// A transaction costs much the same for one call as for many, so the writer waits this long for more.
const GATHER: Duration = Duration::from_millis(250);
const TRANSACTION_WORK: usize = 512;
const TRANSACTION_BYTES: usize = 4 << 20;
/// For a connection that went silent.
const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(30);
/// A flush gives up when nothing has been written for this long.
const FLUSH_PATIENCE: Duration = Duration::from_secs(5);
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Stats {
    /// Batches and ledger lines that are not yet written.
    pub queued: u64,
    /// Those that never will be: the queue was full, they named the wrong user, or the database refused them.
    pub dropped: u64,
    /// Transactions that failed, most of which were tried again.
    pub failed_writes: u64,
}

pub(super) struct Queue {
    capacity: u64,
    state: Mutex<State>,
    wake: Notify,
    /// How much of all the work ever accepted has been dealt with.
    settled: watch::Sender<u64>,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Work>,
    /// Like `stats.queued`, this includes the work that is being written.
    bytes: usize,
    stats: Stats,
    accepted: u64,
    /// A flush waits for the work up to here.
    wanted: u64,
    closed: bool,
}

impl Queue {
    pub(super) fn new(capacity: usize) -> Self {
        Self { capacity: capacity as u64, state: Mutex::default(), wake: Notify::new(), settled: watch::Sender::new(0) }
    }

    pub(super) fn push(&self, work: Work) {
        let mut state = self.state();
        if state.closed || state.stats.queued >= self.capacity || state.bytes + work.bytes > MAX_BYTES {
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
            timeout(FLUSH_PATIENCE, settled.changed()).await.ok().and_then(Result::ok).ok_or(StoreError::Stalled)?;
        }
        Ok(())
    }

    /// Takes no more work. The writer ends once the queue is empty or a write fails.
    pub(super) fn close(&self) {
        self.state().closed = true;
        self.wake.notify_one();
    }

    pub(super) fn stats(&self) -> Stats {
        self.state().stats
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    fn is_urgent(&self, state: &State) -> bool {
        let first_waiting = state.accepted - state.waiting.len() as u64;
        let large = (self.capacity / 2).min(TRANSACTION_WORK as u64);
        state.closed
            || state.wanted > first_waiting
            || state.waiting.len() as u64 >= large
            || state.bytes >= TRANSACTION_BYTES
    }

    async fn until(&self, holds: impl Fn(&State) -> bool) {
        while !holds(&self.state()) {
            self.wake.notified().await;
        }
    }

    /// The work for one transaction. Empty when the queue is closed and drained.
    async fn gather(&self) -> Vec<Work> {
        self.until(|state| state.closed || !state.waiting.is_empty()).await;
        let _ = timeout(GATHER, self.until(|state| self.is_urgent(state))).await;
        let (mut state, mut gathered, mut bytes) = (self.state(), Vec::new(), 0);
        while gathered.len() < TRANSACTION_WORK
            && bytes < TRANSACTION_BYTES
            && let Some(work) = state.waiting.pop_front()
        {
            bytes += work.bytes;
            gathered.push(work);
        }
        gathered
    }

    fn settle(&self, work: &[Work], dropped: u64) {
        let mut state = self.state();
        state.bytes -= work.iter().map(|work| work.bytes).sum::<usize>();
        state.stats.queued -= work.len() as u64;
        state.stats.dropped += dropped;
        self.settled.send_modify(|settled| *settled += work.len() as u64);
    }
}

/// The writer's task.
pub(super) async fn drain(core: Arc<Core>) {
    loop {
        let gathered = core.queue.gather().await;
        if gathered.is_empty() {
            return;
        }
        // Halving finds a bad batch and lets the others through, in their order.
        let mut parts = vec![gathered.as_slice()];
        while let Some(part) = parts.pop() {
            match write_patiently(&core, part).await {
                Ok(refused) => core.queue.settle(part, refused),
                Err(error) if !error.blames_the_data() => return,
                Err(error) if part.len() == 1 => {
                    tracing::error!(%error, "the store refused a write, which was dropped");
                    // The money was spent all the same.
                    let _ = write_patiently(&core, &[part[0].ledger_only()]).await;
                    core.queue.settle(part, 1);
                }
                Err(_) => {
                    let (first, second) = part.split_at(part.len() / 2);
                    parts.extend([second, first]);
                }
            }
        }
    }
}

/// Tries until the work is written, is itself at fault, or the queue is closed.
async fn write_patiently(core: &Core, work: &[Work]) -> Result<u64> {
    let mut pause = FIRST_PAUSE;
    loop {
        let error = match timeout(TRANSACTION_TIMEOUT, write_queued(core, work)).await {
            Ok(Ok(refused)) => return Ok(refused),
            Ok(Err(error)) => error,
            Err(_) => StoreError::Stalled,
        };
        core.queue.state().stats.failed_writes += 1;
        if error.blames_the_data() || core.queue.state().closed {
            return Err(error);
        }
        if pause == FIRST_PAUSE {
            tracing::warn!(%error, "could not write to the store; the writes are kept and tried again");
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
