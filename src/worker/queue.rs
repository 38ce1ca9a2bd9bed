//! The two bounded queues behind the request path: one for the ledger, and after it one for learning. When one is
//! full, work is dropped and counted; no call waits for room.

use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use super::learner::MemoryLearner;
use super::record::{contain, record_cost};
use super::recorder::{QueueEntry, Recorder};
use super::room::QueueRoom;
use crate::call::CompletedCall;
use crate::concurrency::run_blocking;
use crate::domain::{ErasedUsers, HoldsUserData, TenantId};
use crate::memory::Memories;
use crate::prompts::PromptCache;
use crate::store::{Store, StoreError};
use crate::summary::Summariser;
use crate::telemetry::{Loss, Metrics};

/// A flush gives up once no call has been read for this long, which is more than one wait for a lock.
const FLUSH_PATIENCE: Duration = Duration::from_secs(8);
/// Stopping is the last chance, so it allows for several.
const STOP_PATIENCE: Duration = Duration::from_secs(16);

#[derive(Clone)]
pub struct Worker {
    /// `room` bounds it.
    calls: mpsc::UnboundedSender<QueueEntry>,
    room: QueueRoom,
    /// Ends the recorder's wait for more calls.
    wake: SyncSender<()>,
    learner: MemoryLearner,
    store: Store,
    metrics: Metrics,
    summariser: Summariser,
    _recorder: Arc<JoinSet<()>>,
}

impl Worker {
    /// The recorder ends when the last clone is dropped.
    pub fn start(
        store: Store,
        memories: Memories,
        metrics: Metrics,
        summariser: Summariser,
        prompts: PromptCache,
    ) -> Self {
        let ((calls, to_record), (wake, woken)) = (mpsc::unbounded_channel(), sync_channel(1));
        let learner = MemoryLearner::new(store.clone(), memories, metrics.clone(), summariser.clone());
        let recorder =
            Recorder { store: store.clone(), metrics: metrics.clone(), prompts, learner: learner.clone(), woken };
        // Redaction and counting are plain computation, so they get a thread and hold up no stream.
        let mut thread = JoinSet::new();
        thread.spawn_blocking(move || recorder.run(to_record));
        Self { calls, room: QueueRoom::new(), wake, learner, store, metrics, summariser, _recorder: Arc::new(thread) }
    }

    pub fn submit(&self, call: CompletedCall) {
        match self.room.try_take(&call).filter(|_| !self.calls.is_closed()) {
            Some(room) => drop(self.calls.send(QueueEntry::Call(Box::new(call), room))),
            None => self.keep_only_cost(&call),
        }
        if self.room.is_filling() {
            let _ = self.wake.try_send(());
        }
    }

    /// Returns once the work of all answered calls is done and stored, deferred work included.
    /// The deferred work is only that of `tenant` and `session`, where they are given.
    pub async fn flush(&self, tenant: Option<TenantId>, session: Option<&str>) -> Result<(), StoreError> {
        self.catch_up(FLUSH_PATIENCE).await?;
        self.summariser.flush(tenant, session).await;
        self.store.flush().await
    }

    /// Records every answered call, but starts no call to a model and waits for none.
    /// Returns how many calls could not be read for memories.
    pub async fn stop(&self) -> u64 {
        self.summariser.stop().await;
        let patience = if self.store.superseded().is_cancelled() { Duration::ZERO } else { STOP_PATIENCE };
        let _ = self.catch_up(patience).await;
        self.learner.stop().await
    }

    /// Stores the work of all answered calls, and leaves the summariser's as it is.
    pub async fn drain(&self) -> Result<(), StoreError> {
        let caught_up = self.catch_up(FLUSH_PATIENCE).await;
        self.store.flush().await.and(caught_up)
    }

    /// For a call that has no room to wait. Its line is small, and a bill must not miss the largest calls.
    fn keep_only_cost(&self, call: &CompletedCall) {
        self.metrics.lose(Loss::LedgerQueue, 1, &"the ledger's queue is full, so only a call's cost was recorded");
        let write = || contain(&self.metrics, || record_cost(&self.store, &self.metrics, call));
        // With no usage the line needs the tokeniser, which may still have to load.
        if call.answer.usage.is_none() { run_blocking(write) } else { write() }
    }

    async fn catch_up(&self, patience: Duration) -> Result<(), StoreError> {
        let (reached, barrier) = oneshot::channel();
        let _ = self.calls.send(QueueEntry::Barrier(reached));
        let _ = self.wake.try_send(());
        let _ = barrier.await;
        self.learner.catch_up(patience).await
    }
}

impl HoldsUserData for Worker {
    /// Drops the deferred work of users who were erased, each at the time given.
    fn forget_users(&self, erased: &ErasedUsers) {
        self.summariser.forget_users(erased);
    }
}
