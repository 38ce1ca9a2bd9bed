//! What outlives a session: evaluate, extract, consolidate, persist, recall, and update or forget.
//!
//! Each scope is an owner in the store and has its own index in memory. Every write is a commit that raises the
//! owner's version, which is how other processes learn that their index is stale.

mod embedding;
mod error;
mod forgotten;
mod grounding;
mod index;
mod learn;
mod manage;
mod propose;
mod ranking;
mod record;
pub(crate) mod rules;
mod scope;
mod search;
mod service;
mod shown;
mod snapshot;
mod statement;
mod tombstone;
mod transaction;
mod transfer;
mod unembedded;
mod vectors;
mod view;

pub use embedding::Embedding;
pub(crate) use embedding::EmbeddingSpace;
pub use error::MemoryError;
pub(crate) use grounding::{speaks_of_another, speaks_of_another_person, twists};
pub use learn::LearningInput;
pub use manage::{Include, Listing, NewMemory};
pub(crate) use propose::KnownMemory;
pub use propose::{Proposal, Proposed};
pub(crate) use record::MemoryAuthor;
pub use scope::ScopeSet;
pub use service::Memories;
pub(crate) use shown::ShownMemory;
pub use snapshot::{MemoryQuery, MemorySnapshot};
pub(crate) use transfer::{Imported, Skipped};
pub use unembedded::UnembeddedScope;
pub(crate) use view::{Explanation, MemoryPage, Outcome, SourceView};
pub use view::{MemoryView, explain};
