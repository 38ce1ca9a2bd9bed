//! The work that follows a call, off the request path: the ledger, the session's state, memories and the summary.

mod entry;
mod learner;
mod queue;
mod record;
mod recorder;

pub(crate) use queue::Worker;
