//! Work that was accepted and is not done yet, for a flush to wait on. It may be done in any order.

use std::collections::BTreeSet;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::error::{Result, StoreError};

#[derive(Clone, Default)]
pub(crate) struct Backlog(watch::Sender<OpenTickets>);

#[derive(Default)]
struct OpenTickets {
    numbers: BTreeSet<u64>,
    next: u64,
}

/// Stands for one piece of work in a [`Backlog`], until it is dropped.
pub(crate) struct Ticket {
    backlog: Backlog,
    number: u64,
}

impl Backlog {
    pub(crate) fn add(&self) -> Ticket {
        let mut number = 0;
        self.0.send_if_modified(|open| {
            number = open.next;
            open.next += 1;
            open.numbers.insert(number);
            false
        });
        Ticket { backlog: self.clone(), number }
    }

    pub(crate) fn count(&self) -> u64 {
        self.0.borrow().numbers.len() as u64
    }

    /// Waits for the work that was added before this call. It fails once none of that has ended for `patience`.
    pub(crate) async fn wait(&self, patience: Duration) -> Result<()> {
        let mut open = self.0.subscribe();
        let (end, mut least, mut deadline) = (open.borrow().next, usize::MAX, Instant::now());
        loop {
            let left = open.borrow_and_update().numbers.range(..end).count();
            if left == 0 {
                return Ok(());
            }
            if left < least {
                (least, deadline) = (left, Instant::now() + patience);
            }
            timeout_at(deadline, open.changed()).await.ok().and_then(Result::ok).ok_or(StoreError::Stalled)?;
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        self.backlog.0.send_modify(|open| _ = open.numbers.remove(&self.number));
    }
}
