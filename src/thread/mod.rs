//! Threads: one line of history, found by its content, with the checkpoint that each call leaves for the next.

mod chain;
mod checkpoints;
mod lookup;
mod planner_caches;
mod redaction;
mod replicas;
mod session;
mod summaries;
mod twins;

pub(crate) use checkpoints::{AnswerFindings, PublishedCheckpoint};
pub(crate) use lookup::{Thread, Threads};
pub(crate) use redaction::{closing_sentences, learn_secrets, learn_tool_secrets};
pub use session::session_owner;
pub(crate) use session::{LatestCall, STORED_NAME_BYTES, session_record_id, user_owner};
pub(crate) use summaries::drop_summaries;
