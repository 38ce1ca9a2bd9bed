//! What outlives a session: evaluate, extract, consolidate, persist, recall, and update or forget.
//!
//! Each scope is an owner in the store and has its own index in memory. Every write is a commit that raises the
//! owner's version, which is how other processes learn that their index is stale.

mod error;
mod forgotten;
mod index;
mod learn;
mod manage;
mod propose;
mod record;
pub(crate) mod rules;
mod scope;
mod service;
mod snapshot;
mod statement;
mod tombstone;
mod transaction;
mod transfer;
mod view;

pub use error::MemoryError;
pub use learn::LearningInput;
pub use manage::{Include, Listing, NewMemory};
pub use propose::{Proposal, Proposed};
pub(crate) use record::MemoryAuthor;
pub use scope::ScopeSet;
pub use service::Memories;
pub use snapshot::MemorySnapshot;
pub(crate) use transfer::{Imported, Skipped};
pub(crate) use view::{Explanation, MemoryPage, Outcome, SourceView};
pub use view::{MemoryView, explain};
