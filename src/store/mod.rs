//! The store: SQLite or PostgreSQL, with one set of queries. Only this module speaks SQL.
//!
//! Every record belongs to an owner and is sealed under that owner's key, which the master key wraps. Writers take
//! turns across all processes. Reads wait for no writer and never return what has expired.
//!
//! A queued write goes from `handle` as a `batch`, through `queue` and `writer`, to `write`, where a `write_set`
//! decides the rows. `records`, `owner_queries`, `ledger_queries` and `sums` read.

mod batch;
mod database;
mod engine;
mod error;
mod files;
mod handle;
mod ledger;
mod ledger_queries;
mod master_key;
mod measures;
mod owner;
mod owner_queries;
mod pending;
mod queue;
mod records;
mod removal;
mod roll_up;
mod rotation;
mod schema;
mod sql;
mod sums;
mod sweep;
mod write;
mod write_set;
mod writer;

pub(crate) use batch::vault_id;
pub use batch::{Batch, Record};
pub use error::StoreError;
pub use handle::{Store, TenantStore};
pub(crate) use measures::LedgerSums;
pub use owner::{Owner, OwnerKind};
pub(crate) use owner::{OwnerState, StoredOwner};
pub use queue::QueueStats;
pub use records::Page;
pub(crate) use records::Stored;
pub(crate) use sums::{LedgerFilter, OwnerSums};
