//! The bounded queues behind the request path. When one is full, work is dropped and counted; no call waits.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio_util::task::TaskTracker;

use super::record::record;
use super::{Answered, Summariser};
use crate::domain::{OwnerId, TenantId, Time};
use crate::ledger::{Fault, Metrics};
use crate::memory::{Lesson, Memories};
use crate::store::{Store, StoreError};

const QUEUE_LENGTH: usize = 4096;
/// Each waiting call holds its request, so the queues are bounded in size too.
const QUEUE_KIB: usize = 128 * 1024;

enum Job {
    Call(Box<Answered>, OwnedSemaphorePermit),
    /// Answered once everything ahead of it is done.
    Barrier(oneshot::Sender<()>),
}

#[derive(Clone)]
pub struct Background {
    calls: mpsc::Sender<Job>,
    room: Arc<Semaphore>,
    store: Store,
    metrics: Metrics,
    summariser: Summariser,
}

impl Background {
    /// The workers end when the last clone is dropped.
    pub fn start(
        tasks: &TaskTracker,
        store: Store,
        memories: Memories,
        metrics: Metrics,
        summariser: Summariser,
    ) -> Self {
        let (calls, to_record) = mpsc::channel(QUEUE_LENGTH);
        let (lessons, to_learn) = mpsc::channel(QUEUE_LENGTH);
        let recorder = Recorder { store: store.clone(), metrics: metrics.clone(), lessons };
        // Redaction and counting are plain computation, so they get a thread and hold up no stream.
        tasks.spawn_blocking(move || recorder.run(to_record));
        tasks.spawn(learn(store.clone(), memories, metrics.clone(), summariser.clone(), to_learn));
        Self { calls, room: Arc::new(Semaphore::new(QUEUE_KIB)), store, metrics, summariser }
    }

    pub fn submit(&self, call: Answered) {
        let kib = (call.request_bytes / 1024 + 2).min(QUEUE_KIB / 2) as u32;
        let room = self.room.clone().try_acquire_many_owned(kib).ok();
        if room.is_none_or(|room| self.calls.try_send(Job::Call(Box::new(call), room)).is_err()) {
            self.metrics.fault(Fault::QueueFull, &"the background queue is full, so a call went unrecorded");
        }
    }

    /// Returns once the work of all answered calls is done and stored, deferred work included.
    /// With no tenant, that of every tenant.
    pub async fn flush(&self, tenant: Option<TenantId>) -> Result<(), StoreError> {
        self.catch_up().await;
        self.summariser.flush(tenant).await;
        self.store.flush().await
    }

    /// Records every answered call, but starts no call to a model and waits for none.
    pub async fn stop(&self) -> Result<(), StoreError> {
        self.summariser.stop().await;
        self.catch_up().await;
        self.store.flush().await
    }

    /// Drops the deferred work of users who were erased, each at the time given.
    pub fn forget_users(&self, erased: &HashMap<OwnerId, Time>) {
        self.summariser.forget_users(erased);
    }

    async fn catch_up(&self) {
        let (reached, barrier) = oneshot::channel();
        if self.calls.send(Job::Barrier(reached)).await.is_ok() {
            let _ = barrier.await;
        }
    }
}

struct Recorder {
    store: Store,
    metrics: Metrics,
    lessons: mpsc::Sender<Job>,
}

impl Recorder {
    fn run(self, mut jobs: mpsc::Receiver<Job>) {
        while let Some(job) = jobs.blocking_recv() {
            let Job::Call(call, _) = &job else {
                let _ = self.lessons.blocking_send(job);
                continue;
            };
            if catch_unwind(AssertUnwindSafe(|| record(&self.store, &self.metrics, call))).is_err() {
                self.metrics.fault(Fault::StoreWrite, &"recording a call failed");
            }
            if (call.teaches() || Summariser::follows(call)) && self.lessons.try_send(job).is_err() {
                self.metrics.fault(Fault::QueueFull, &"the memory queue is full, so a call was not read for memories");
            }
        }
    }
}

/// Memories are committed one call at a time and in order, so that a correction follows what it corrects.
/// The summariser hears of a call after that, so that it sees what the rules made of it.
async fn learn(
    store: Store,
    memories: Memories,
    metrics: Metrics,
    summariser: Summariser,
    mut jobs: mpsc::Receiver<Job>,
) {
    while let Some(job) = jobs.recv().await {
        match job {
            Job::Barrier(reached) => drop(reached.send(())),
            Job::Call(call, _room) if !call.teaches() => summariser.consider(*call),
            Job::Call(call, _room) => {
                let (origin, Some(planned)) = (&call.origin, &call.planned) else { continue };
                let audience = origin.audience(store.hasher());
                let lesson = Lesson {
                    history: &planned.request.history,
                    reply: &call.answer,
                    session: Some(&planned.published.session.name),
                    began: origin.began,
                };
                if let Err(error) = memories.learn(&audience, &origin.rules, lesson).await {
                    metrics.fault(Fault::Memory, &error);
                }
                summariser.consider(*call);
            }
        }
    }
}
