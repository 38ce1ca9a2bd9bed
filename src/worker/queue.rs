//! The bounded queues behind the request path. When one is full, work is dropped and counted; no call waits.

use std::sync::Arc;
use std::sync::mpsc::{SyncSender, sync_channel};
use std::time::Duration;

use tokio::sync::{Semaphore, mpsc, oneshot, watch};
use tokio::task::JoinSet;

use super::entry::{QUEUE_LENGTH, QueueEntry};
use super::learner::MemoryLearner;
use super::recorder::Recorder;
use crate::call::CompletedCall;
use crate::domain::{ErasedUsers, HoldsUserData, TenantId};
use crate::memory::Memories;
use crate::store::{Store, StoreError};
use crate::summary::Summariser;
use crate::telemetry::{Fault, Metrics};

/// Each waiting call holds its request, so the queues are bounded in size too.
const QUEUE_KIB: usize = 128 * 1024;

/// A flush gives up once memories have waited this long for the database.
const OUTAGE_WAIT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Worker {
    calls: mpsc::Sender<QueueEntry>,
    /// Ends the recorder's wait for more calls.
    wake: SyncSender<()>,
    learner_stalled: watch::Receiver<bool>,
    room: Arc<Semaphore>,
    store: Store,
    metrics: Metrics,
    summariser: Summariser,
    _tasks: Arc<JoinSet<()>>,
}

impl Worker {
    /// The workers end when the last clone is dropped.
    pub fn start(store: Store, memories: Memories, metrics: Metrics, summariser: Summariser) -> Self {
        let mut tasks = JoinSet::new();
        let (calls, to_record) = mpsc::channel(QUEUE_LENGTH);
        let (to_learner, to_learn) = mpsc::channel(QUEUE_LENGTH);
        let (wake, woken) = sync_channel(1);
        let recorder = Recorder { store: store.clone(), metrics: metrics.clone(), to_learner, woken };
        // Redaction and counting are plain computation, so they get a thread and hold up no stream.
        tasks.spawn_blocking(move || recorder.run(to_record));
        let (stalled, learner_stalled) = watch::channel(false);
        let learner = MemoryLearner {
            store: store.clone(),
            memories,
            metrics: metrics.clone(),
            summariser: summariser.clone(),
            stalled,
        };
        tasks.spawn(learner.run(to_learn));
        Self {
            calls,
            wake,
            learner_stalled,
            room: Arc::new(Semaphore::new(QUEUE_KIB)),
            store,
            metrics,
            summariser,
            _tasks: Arc::new(tasks),
        }
    }

    pub fn submit(&self, call: CompletedCall) {
        let kib = (call.context.request_bytes / 1024 + 2).min(QUEUE_KIB / 2) as u32;
        let room = self.room.clone().try_acquire_many_owned(kib).ok();
        if room.is_none_or(|room| self.calls.try_send(QueueEntry::Call(Box::new(call), room)).is_err()) {
            self.metrics.fault(Fault::QueueFull, &"the background queue is full, so a call went unrecorded");
        }
        if self.room.available_permits() < QUEUE_KIB * 7 / 8 {
            let _ = self.wake.try_send(());
        }
    }

    /// Returns once the work of all answered calls is done and stored, deferred work included.
    /// With no tenant, that of every tenant.
    pub async fn flush(&self, tenant: Option<TenantId>) -> Result<(), StoreError> {
        self.catch_up().await?;
        self.summariser.flush(tenant).await;
        self.store.flush().await
    }

    /// Records every answered call, but starts no call to a model and waits for none.
    pub async fn stop(&self) -> Result<(), StoreError> {
        self.summariser.stop().await;
        self.drain().await
    }

    /// Stores the work of all answered calls, and leaves the summariser's as it is.
    pub async fn drain(&self) -> Result<(), StoreError> {
        let caught_up = self.catch_up().await;
        self.store.flush().await.and(caught_up)
    }

    async fn catch_up(&self) -> Result<(), StoreError> {
        let (reached, barrier) = oneshot::channel();
        let passed = async {
            let _ = self.calls.send(QueueEntry::Barrier(reached)).await;
            let _ = self.wake.try_send(());
            barrier.await
        };
        let mut stalled = self.learner_stalled.clone();
        let outage = async {
            while stalled.wait_for(|stalled| *stalled).await.is_ok()
                && tokio::time::timeout(OUTAGE_WAIT, stalled.wait_for(|stalled| !stalled)).await.is_ok()
            {}
        };
        tokio::select! {
            _ = passed => Ok(()),
            () = outage => Err(StoreError::Stalled),
        }
    }
}

impl HoldsUserData for Worker {
    /// Drops the deferred work of users who were erased, each at the time given.
    fn forget_users(&self, erased: &ErasedUsers) {
        self.summariser.forget_users(erased);
    }
}
