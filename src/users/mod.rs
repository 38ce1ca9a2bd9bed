//! What is done to a user's stored data on request: export, reveal and erasure, and the audit log of those.
//!
//! `api/schemas` documents the fields of what these return.

mod audit;
mod choice;
mod disclosure;
mod erasure;
mod import;
mod scope;
mod tenants;

use std::sync::atomic::AtomicI64;

pub use audit::Actor;
pub(crate) use audit::{AuditEntry, AuditLine, AuditPage, AuditedAction};
pub(crate) use disclosure::{CallExport, DisclosureError, MemoryExport, Revealed, SessionExport, UserExport};
pub(crate) use erasure::Erased;
pub(crate) use import::{ImportError, MAX_IMPORT_BYTES, read_memories};
pub(crate) use scope::NoSingleScope;
pub use scope::ScopeSelector;
pub(crate) use tenants::{TenantChoiceError, TenantDirectory};

use crate::config::LivePolicy;
use crate::domain::{Clock, HoldsUserData};
use crate::memory::Memories;
use crate::store::Store;

/// Exports, reveals and erases users' data, and keeps the audit log.
pub struct Users {
    store: Store,
    memories: Memories,
    tenants: TenantDirectory,
    policy: LivePolicy,
    clock: Clock,
    /// Every cache and queue of this process that an erasure must reach.
    holders: Vec<Box<dyn HoldsUserData>>,
    /// The time up to which other processes' erasures have been applied to the holders.
    erasures_followed: AtomicI64,
}

impl Users {
    pub fn new(
        store: Store,
        memories: Memories,
        tenants: TenantDirectory,
        policy: LivePolicy,
        clock: Clock,
        holders: Vec<Box<dyn HoldsUserData>>,
    ) -> Self {
        Self { erasures_followed: clock.now().0.into(), store, memories, tenants, policy, clock, holders }
    }
}
