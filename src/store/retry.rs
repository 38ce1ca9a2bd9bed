//! The pauses between tries.

use std::time::Duration;

/// Pauses that double up to a limit. Each is cut short at random, so that processes which collided do not meet again.
#[derive(Clone, Copy)]
pub(crate) struct RetryDelay {
    next: Duration,
    max: Duration,
}

impl RetryDelay {
    /// For a database that has failed.
    pub(crate) const AFTER_FAILURE: Self = Self { next: Duration::from_millis(50), max: Duration::from_secs(2) };

    pub(crate) async fn wait(&mut self) {
        let share = f64::from(getrandom::u32().unwrap_or(u32::MAX)) / f64::from(u32::MAX);
        tokio::time::sleep(self.next.mul_f64(0.25 + 0.75 * share)).await;
        self.next = self.max.min(self.next * 2);
    }
}
