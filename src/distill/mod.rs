//! The work that follows a call, off the request path: the ledger, the session's state, memories and the summary.

mod call;
mod learner;
mod queue;
mod record;
mod recorder;
mod summariser;

pub use call::{Answered, Origin, Planned};
pub use queue::Background;
pub use summariser::Summariser;
