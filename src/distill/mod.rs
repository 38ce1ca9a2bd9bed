//! The work that follows a call, off the request path: the ledger, the session's state, memories and the summary.

mod call;
mod queue;
mod record;

pub use call::{Answered, Origin, Planned};
pub use queue::Background;
