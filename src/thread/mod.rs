//! Threads: one line of history, found by its content, with the checkpoint that each call leaves for the next.

mod chain;
mod checkpoints;
mod readings;
mod session;
mod summaries;
mod threads;

pub use chain::Chain;
pub use checkpoints::Published;
pub use session::{LatestCall, STORED_NAME_BYTES, session_owner, session_record_id, user_owner};
pub use threads::{Thread, Threads};
