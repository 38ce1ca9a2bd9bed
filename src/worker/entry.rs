//! What waits in the queues behind the request path.

use tokio::sync::{OwnedSemaphorePermit, oneshot};

use crate::call::CompletedCall;

pub(super) const QUEUE_LENGTH: usize = 4096;

pub(super) enum QueueEntry {
    Call(Box<CompletedCall>, OwnedSemaphorePermit),
    /// Answered once everything ahead of it is done.
    Barrier(oneshot::Sender<()>),
}
