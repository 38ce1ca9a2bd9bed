//! The thread that records answered calls, and passes on those that the learner or the summariser wants.
//! It waits for nothing, so neither a database nor a model can cost a call its ledger line here.

use std::sync::mpsc::Receiver;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};

use super::learner::MemoryLearner;
use super::record::{contain, record};
use crate::call::CompletedCall;
use crate::prompts::PromptCache;
use crate::store::Store;
use crate::summary::Summariser;
use crate::telemetry::Metrics;

/// Waking a thread costs more than recording a call, so under load calls are recorded a few at a time.
const GATHER: Duration = Duration::from_millis(40);

pub(super) enum QueueEntry {
    Call(Box<CompletedCall>, OwnedSemaphorePermit),
    /// Answered once everything ahead of it is recorded.
    Barrier(oneshot::Sender<()>),
}

pub(super) struct Recorder {
    pub(super) store: Store,
    pub(super) metrics: Metrics,
    pub(super) prompts: PromptCache,
    pub(super) learner: MemoryLearner,
    pub(super) woken: Receiver<()>,
}

impl Recorder {
    pub(super) fn run(self, mut entries: mpsc::UnboundedReceiver<QueueEntry>) {
        let mut gathered = Vec::new();
        while entries.blocking_recv_many(&mut gathered, usize::MAX) > 0 {
            for entry in gathered.drain(..) {
                match entry {
                    QueueEntry::Call(call, _room) => self.take(call),
                    QueueEntry::Barrier(reached) => drop(reached.send(())),
                }
            }
            let _ = self.woken.recv_timeout(GATHER);
        }
    }

    fn take(&self, call: Box<CompletedCall>) {
        contain(&self.metrics, || {
            record(&self.store, &self.metrics, &call);
            self.prompts.keep(&call);
        });
        if call.teaches() || Summariser::follows(&call) {
            self.learner.submit(call);
        }
    }
}
