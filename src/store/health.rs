//! Whether writes get through. A full disk still answers reads, so reading proves too little.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::concurrency::lock;

/// For this long, a write's success stands for the next one's.
const PROOF_LIFE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct WriteHealth(Mutex<LastWrite>);

#[derive(Clone, Copy, Default)]
pub(super) enum LastWrite {
    #[default]
    Unknown,
    Succeeded(Instant),
    /// Queued work waits for another try, whose outcome will replace this.
    Failed,
}

impl WriteHealth {
    pub(super) fn note(&self, outcome: LastWrite) {
        *lock(&self.0) = outcome;
    }

    /// None if only a new write can tell.
    pub(super) fn takes_writes(&self) -> Option<bool> {
        match *lock(&self.0) {
            LastWrite::Failed => Some(false),
            LastWrite::Succeeded(at) if at.elapsed() < PROOF_LIFE => Some(true),
            LastWrite::Succeeded(_) | LastWrite::Unknown => None,
        }
    }
}
