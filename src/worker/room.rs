//! The bound on a queue of answered calls.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::call::CompletedCall;

/// Each waiting call holds its request, so a queue is bounded by their size.
const ROOM_KIB: usize = 128 * 1024;
/// What a call holds besides its request, which bounds the number of calls too.
const CALL_KIB: usize = 8;

/// The room in one queue. Clones share it.
#[derive(Clone)]
pub(super) struct QueueRoom(Arc<Semaphore>);

impl QueueRoom {
    pub(super) fn new() -> Self {
        Self(Arc::new(Semaphore::new(ROOM_KIB)))
    }

    /// Room for the call until the permit is dropped, if there is any.
    pub(super) fn try_take(&self, call: &CompletedCall) -> Option<OwnedSemaphorePermit> {
        let kib = (call.context.request_bytes / 1024 + CALL_KIB).min(ROOM_KIB / 2);
        self.0.clone().try_acquire_many_owned(kib as u32).ok()
    }

    pub(super) fn is_filling(&self) -> bool {
        self.0.available_permits() < ROOM_KIB * 7 / 8
    }
}
