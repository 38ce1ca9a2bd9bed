//! What outlives a session: evaluate, extract, consolidate, persist, recall, and update or forget.
//!
//! Each scope is an owner in the store and has its own index in memory. Every write is a commit that raises the
//! owner's version, which is how other processes learn that their index is stale.

mod audience;
mod draft;
mod error;
mod index;
mod learn;
mod manage;
mod propose;
mod record;
pub mod rules;
mod service;
mod shelf;
mod statement;
mod transfer;
mod view;

pub use audience::ScopeSet;
pub use error::MemoryError;
pub use learn::Lesson;
pub use manage::{Include, Listing, NewMemory};
pub use propose::{Proposal, Proposed};
pub use record::MemoryAuthor;
pub use service::Memories;
pub use shelf::{MemorySnapshot, Recall};
pub use transfer::{Imported, Skipped};
pub use view::{Explanation, MemoryPage, MemoryView, Outcome, SourceView, explain};
