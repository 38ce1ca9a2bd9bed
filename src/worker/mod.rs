//! The work that follows a call, off the request path: the ledger, the session's state, memories and the summary.

mod learner;
mod ledger_line;
mod queue;
mod record;
mod recorder;
mod room;

pub(crate) use queue::Worker;
