//! Reads answered calls for memories, one at a time and in order, so that a correction follows what it corrects.

use std::time::Duration;

use tokio::sync::{mpsc, watch};
use tokio::task::JoinSet;

use super::entry::QueueEntry;
use crate::call::CompletedCall;
use crate::memory::{LearningInput, Memories, MemoryError};
use crate::store::Store;
use crate::summary::Summariser;
use crate::telemetry::{Fault, Metrics};

const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// A request to forget must not be lost to a short outage, nor one call hold up the rest for ever.
const MAX_TRIES: u32 = 600;

#[derive(Clone)]
pub(super) struct MemoryLearner {
    pub(super) store: Store,
    pub(super) memories: Memories,
    pub(super) metrics: Metrics,
    pub(super) summariser: Summariser,
    /// True while it waits for the database to come back.
    pub(super) stalled: watch::Sender<bool>,
}

impl MemoryLearner {
    pub(super) async fn run(self, mut jobs: mpsc::Receiver<QueueEntry>) {
        while let Some(job) = jobs.recv().await {
            match job {
                QueueEntry::Barrier(reached) => drop(reached.send(())),
                QueueEntry::Call(call, _room) => {
                    // A task of its own, so that a bug in the rules costs one call and not all later ones.
                    let mut task = JoinSet::new();
                    task.spawn(self.clone().read(*call));
                    if let Some(Err(_)) = task.join_next().await {
                        self.metrics.fault(Fault::Memory, &"reading a call for memories failed");
                    }
                    self.stalled.send_if_modified(std::mem::take);
                }
            }
        }
    }

    /// The summariser hears of the call last, so that it sees what the rules made of it.
    async fn read(self, call: CompletedCall) {
        if call.teaches() {
            self.learn(&call).await;
        }
        self.summariser.consider(call);
    }

    async fn learn(&self, call: &CompletedCall) {
        let (context, Some(conversation)) = (&call.context, &call.conversation) else { return };
        let scopes = context.scopes(self.store.hasher());
        for _ in 0..MAX_TRIES {
            let session = Some(&*conversation.published.session.name);
            let input = LearningInput {
                history: &conversation.request.history,
                reply: &call.answer,
                session,
                began: context.began,
                redactor: &|| call.redactor(conversation),
            };
            let Err(error) = self.memories.learn(&scopes, &context.rules, input).await else { break };
            self.metrics.fault(Fault::Memory, &error);
            if !matches!(error, MemoryError::Store(error) if error.is_transient()) {
                break;
            }
            self.stalled.send_replace(true);
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
}
