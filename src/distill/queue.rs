//! The bounded queues behind the request path. When one is full, work is dropped and counted; no call waits.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio_util::task::TaskTracker;

use super::Answered;
use super::record::record;
use crate::config::Mode;
use crate::domain::TenantId;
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
}

impl Background {
    /// The workers end when the last clone is dropped.
    pub fn start(tasks: &TaskTracker, store: Store, memories: Memories, metrics: Metrics) -> Self {
        let (calls, to_record) = mpsc::channel(QUEUE_LENGTH);
        let (lessons, to_learn) = mpsc::channel(QUEUE_LENGTH);
        let recorder = Recorder { store: store.clone(), metrics: metrics.clone(), lessons };
        // Redaction and counting are plain computation, so they get a thread and hold up no stream.
        tasks.spawn_blocking(move || recorder.run(to_record));
        tasks.spawn(learn(store.clone(), memories, metrics.clone(), to_learn));
        Self { calls, room: Arc::new(Semaphore::new(QUEUE_KIB)), store, metrics }
    }

    pub fn submit(&self, call: Answered) {
        let kib = (call.request_bytes / 1024 + 2).min(QUEUE_KIB / 2) as u32;
        let room = self.room.clone().try_acquire_many_owned(kib).ok();
        if room.is_none_or(|room| self.calls.try_send(Job::Call(Box::new(call), room)).is_err()) {
            self.metrics.fault(Fault::QueueFull, &"the background queue is full, so a call went unrecorded");
        }
    }

    /// Returns once the work of all answered calls is done and stored. With no tenant, that of every tenant.
    pub async fn flush(&self, _tenant: Option<TenantId>) -> Result<(), StoreError> {
        let (reached, barrier) = oneshot::channel();
        if self.calls.send(Job::Barrier(reached)).await.is_ok() {
            let _ = barrier.await;
        }
        self.store.flush().await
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
            if teaches(call) && self.lessons.try_send(job).is_err() {
                self.metrics.fault(Fault::QueueFull, &"the memory queue is full, so a call was not read for memories");
            }
        }
    }
}

fn teaches(call: &Answered) -> bool {
    let origin = &call.origin;
    let learns = origin.rules.memory.enabled && origin.names.user.is_some() && origin.names.subagent.is_none();
    learns
        && call
            .planned
            .as_ref()
            .is_some_and(|planned| matches!(planned.mode, Mode::Auto | Mode::Always) && !planned.is_retry())
}

/// Memories are committed one call at a time and in order, so that a correction follows what it corrects.
async fn learn(store: Store, memories: Memories, metrics: Metrics, mut jobs: mpsc::Receiver<Job>) {
    while let Some(job) = jobs.recv().await {
        match job {
            Job::Barrier(reached) => drop(reached.send(())),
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
            }
        }
    }
}
