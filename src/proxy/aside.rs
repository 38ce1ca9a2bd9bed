//! Keeps one call's long computation from holding up the others.

use tokio::runtime::{Handle, RuntimeFlavor};

/// Runs `work` while this thread's other calls move to another.
pub(super) fn aside<T>(work: impl FnOnce() -> T) -> T {
    if Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread {
        tokio::task::block_in_place(work)
    } else {
        work()
    }
}
