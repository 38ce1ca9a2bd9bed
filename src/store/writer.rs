//! The task that empties the queue into the database.
//!
//! A transaction that fails is halved, so that one which is too large or holds a bad write gets through in parts. A
//! write that fails alone is set aside and tried apart from the rest, which it then cannot hold up.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::timeout;

use super::engine::Engine;
use super::error::{Result, StoreError};
use super::health::LastWrite;
use super::queue::QueuedWrite;
use super::retry::RetryDelay;
use super::write::write_queued;

const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(30);
/// A write is given up after this many failures with others' successes in between, which takes some minutes.
/// While nothing can be written, nothing is given up.
const MAX_STRIKES: u32 = 400;

struct QueueWriter<'a> {
    engine: &'a Engine,
    transactions_written: AtomicU64,
}

/// A write that has failed in a transaction of its own.
struct FailedWrite {
    queued: QueuedWrite,
    strikes: u32,
    /// `transactions_written` at its last failure.
    written_then: u64,
}

/// Writes what is queued, for as long as it is polled.
pub(super) async fn drain_queue(engine: &Engine) {
    let writer = QueueWriter { engine, transactions_written: AtomicU64::new(0) };
    // What is set aside still counts against the queue's bounds.
    let (set_aside, failed) = unbounded_channel();
    tokio::join!(writer.write_new(set_aside), writer.write_failed(failed));
}

impl QueueWriter<'_> {
    async fn write_new(&self, set_aside: UnboundedSender<QueuedWrite>) {
        let (mut parts, mut delay) = (Vec::new(), RetryDelay::AFTER_FAILURE);
        loop {
            let mut part = match parts.pop() {
                Some(part) => part,
                None => self.engine.queue.gather().await,
            };
            let Err(error) = self.write(&part).await else {
                self.engine.queue.settle(part);
                delay = RetryDelay::AFTER_FAILURE;
                continue;
            };
            if part.len() > 1 {
                parts.extend([part.split_off(part.len() / 2), part]);
            } else if let Some(queued) = part.pop() {
                let _ = set_aside.send(queued);
            }
            if !error.is_bad_data() {
                delay.wait().await;
            }
        }
    }

    /// Tries the writes that were set aside, in turn.
    async fn write_failed(&self, mut arrivals: UnboundedReceiver<QueuedWrite>) {
        let (mut waiting, mut delay) = (VecDeque::new(), RetryDelay::AFTER_FAILURE);
        let first_failure = |queued| FailedWrite { queued, strikes: 0, written_then: self.written() };
        loop {
            while let Ok(queued) = arrivals.try_recv() {
                waiting.push_back(first_failure(queued));
            }
            let Some(mut failed) = waiting.pop_front() else {
                let Some(queued) = arrivals.recv().await else { return };
                waiting.push_back(first_failure(queued));
                continue;
            };
            let Err(error) = self.write(std::slice::from_ref(&failed.queued)).await else {
                self.engine.queue.settle(vec![failed.queued]);
                delay = RetryDelay::AFTER_FAILURE;
                continue;
            };
            failed.strikes += u32::from(self.written() > failed.written_then);
            failed.written_then = self.written();
            if error.is_bad_data() || failed.strikes >= MAX_STRIKES {
                waiting.extend(self.give_up(failed.queued, &error).map(first_failure));
            } else {
                waiting.push_back(failed);
                delay.wait().await;
            }
        }
    }

    /// Drops a write's records. Its ledger lines are returned for another try, since the money was spent all the same.
    fn give_up(&self, mut queued: QueuedWrite, error: &StoreError) -> Option<QueuedWrite> {
        tracing::error!(%error, "the store refused a write, which was dropped");
        self.engine.queue.count_dropped(1);
        if queued.work.batch.take().is_some() && !queued.work.lines.is_empty() {
            return Some(queued);
        }
        self.engine.health.note(LastWrite::Unknown);
        self.engine.queue.settle(vec![queued]);
        None
    }

    async fn write(&self, writes: &[QueuedWrite]) -> Result<()> {
        let Engine { queue, health, .. } = self.engine;
        let work: Vec<_> = writes.iter().map(|queued| &queued.work).collect();
        match timeout(TRANSACTION_TIMEOUT, write_queued(self.engine, &work)).await.unwrap_or(Err(StoreError::Stalled)) {
            Ok(refused) => {
                queue.count_dropped(refused);
                health.note(LastWrite::Succeeded(Instant::now()));
                self.transactions_written.fetch_add(1, Ordering::Relaxed);
                Ok(())
            }
            Err(error) => {
                queue.count_failure();
                if !error.is_bad_data() && health.takes_writes() != Some(false) {
                    tracing::warn!(%error, "could not write to the store; the writes are kept and tried again");
                    health.note(LastWrite::Failed);
                }
                Err(error)
            }
        }
    }

    fn written(&self) -> u64 {
        self.transactions_written.load(Ordering::Relaxed)
    }
}
