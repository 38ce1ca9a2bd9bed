//! Threads: one line of history, found by its content, with the checkpoint that each call leaves for the next.

mod chain;
mod checkpoints;
mod indexes;
mod lookup;
mod redaction;
mod session;
mod summaries;

pub use chain::Chain;
pub use checkpoints::{AnswerFindings, PublishedCheckpoint};
pub use lookup::{Thread, Threads};
pub use redaction::closing_sentences;
pub use session::{LatestCall, STORED_NAME_BYTES, session_owner, session_record_id, user_owner};
