//! The thread that records answered calls, and passes on those that the learner or the summariser wants.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use tokio::sync::mpsc;

use super::entry::{QUEUE_LENGTH, QueueEntry};
use super::record::record;
use crate::store::Store;
use crate::summary::Summariser;
use crate::telemetry::{Fault, Metrics};

/// Waking a thread costs more than recording a call, so under load calls are recorded a few at a time.
const GATHER: Duration = Duration::from_millis(40);

pub(super) struct Recorder {
    pub(super) store: Store,
    pub(super) metrics: Metrics,
    pub(super) to_learner: mpsc::Sender<QueueEntry>,
    pub(super) woken: Receiver<()>,
}

impl Recorder {
    pub(super) fn run(self, mut jobs: mpsc::Receiver<QueueEntry>) {
        let mut gathered = Vec::new();
        while jobs.blocking_recv_many(&mut gathered, QUEUE_LENGTH) > 0 {
            gathered.drain(..).for_each(|job| self.take(job));
            let _ = self.woken.recv_timeout(GATHER);
        }
    }

    fn take(&self, job: QueueEntry) {
        let QueueEntry::Call(call, _) = &job else {
            let _ = self.to_learner.blocking_send(job);
            return;
        };
        if catch_unwind(AssertUnwindSafe(|| record(&self.store, &self.metrics, call))).is_err() {
            self.metrics.fault(Fault::StoreWrite, &"recording a call failed");
        }
        if (call.teaches() || Summariser::follows(call)) && self.to_learner.try_send(job).is_err() {
            self.metrics.fault(Fault::QueueFull, &"the memory queue is full, so a call was not read for memories");
        }
    }
}
