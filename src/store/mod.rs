//! The store: SQLite or PostgreSQL, with one set of queries. Only this module speaks SQL.
//!
//! Every record belongs to an owner and is sealed under that owner's key, which the master key wraps. Writers of one
//! owner take turns across all processes, by `locks`. Reads wait for no writer and never return what has expired.
//!
//! A queued write goes from `handle` as a `batch`, through `queue` and `writer`, to `write`, where a `write_set`
//! decides the rows. `records`, `owner_queries`, `ledger_queries` and `sums` read.

mod backlog;
mod backup;
mod batch;
mod database;
mod engine;
mod error;
mod files;
mod handle;
mod health;
mod ledger;
mod ledger_queries;
mod locks;
mod master_key;
mod measures;
mod opening;
mod owner;
mod owner_queries;
mod pending;
mod postgres;
mod queue;
mod records;
mod removal;
mod retry;
mod roll_up;
mod rotation;
mod schema;
mod session_ledger;
mod sql;
mod sqlite;
mod sums;
mod sweep;
mod transaction;
mod write;
mod write_set;
mod writer;

pub(crate) use backlog::{Backlog, Ticket};
pub(crate) use batch::vault_id;
pub use batch::{Batch, Record};
pub use error::StoreError;
pub(crate) use error::is_out_of_room;
pub use handle::{Store, TenantStore};
pub(crate) use measures::LedgerSums;
pub use owner::{Owner, OwnerKind};
pub(crate) use owner::{OwnerState, StoredOwner};
pub use queue::QueueStats;
pub use records::Page;
pub(crate) use records::Stored;
pub(crate) use retry::RetryDelay;
pub(crate) use session_ledger::NumberedCall;
pub(crate) use sums::{LedgerFilter, OwnerSums};
