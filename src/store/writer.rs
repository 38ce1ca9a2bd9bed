//! The task that empties the queue into the database.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::{sleep, timeout};

use super::engine::Engine;
use super::error::{Result, StoreError};
use super::pending::PendingWrite;
use super::write::write_queued;

/// Ends a transaction whose connection went silent.
const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(30);
const MIN_RETRY_DELAY: Duration = Duration::from_millis(50);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(2);

/// Writes what is queued, until the queue is closed.
pub(super) async fn drain_queue(engine: Arc<Engine>) {
    loop {
        let gathered = engine.queue.gather().await;
        if gathered.is_empty() {
            return;
        }
        // Halving finds a bad batch and lets the others through, in their order.
        let mut parts = vec![gathered.as_slice()];
        while let Some(part) = parts.pop() {
            match write_with_retries(&engine, part).await {
                Ok(refused) => engine.queue.settle(part, refused),
                Err(error) if !error.is_bad_data() => return,
                Err(error) if part.len() == 1 => {
                    tracing::error!(%error, "the store refused a write, which was dropped");
                    // The money was spent all the same.
                    let _ = write_with_retries(&engine, &[part[0].ledger_only()]).await;
                    engine.queue.settle(part, 1);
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
async fn write_with_retries(engine: &Engine, work: &[PendingWrite]) -> Result<u64> {
    let mut delay = MIN_RETRY_DELAY;
    loop {
        let error = match timeout(TRANSACTION_TIMEOUT, write_queued(engine, work)).await {
            Ok(Ok(refused)) => return Ok(refused),
            Ok(Err(error)) => error,
            Err(_) => StoreError::Stalled,
        };
        engine.queue.count_failure();
        if error.is_bad_data() || engine.queue.is_closed() {
            return Err(error);
        }
        if delay == MIN_RETRY_DELAY {
            tracing::warn!(%error, "could not write to the store; the writes are kept and tried again");
        }
        sleep(delay).await;
        delay = MAX_RETRY_DELAY.min(delay * 2);
    }
}
