//! What a write transaction locks, so that it can read, decide and write with no race.
//!
//! SQLite has one writer at a time. On PostgreSQL, writers of different owners work side by side. Each takes all its
//! locks at its start and in one order (the store, tenants, owners), so none can wait for another in a circle.

use std::collections::BTreeSet;
use std::time::Duration;

use super::sql::{Sql, sql};
use crate::domain::{OwnerId, TenantId};

/// An owner with its tenant, which together name its row.
pub(super) type TenantOwner = (TenantId, OwnerId);

pub(super) enum LockScope {
    /// Nobody else writes: for a migration or a new master key.
    Store,
    /// Nobody else writes the tenant's owners or names them in the ledger: for an erasure, which has yet to find them.
    Tenant(TenantId),
    /// Nobody else writes these owners, whether they exist yet or not.
    Owners(BTreeSet<TenantOwner>),
}

impl LockScope {
    /// Only keeps the layout and the master key from changing.
    pub(super) const NO_OWNER: Self = Self::Owners(BTreeSet::new());

    /// How long one round trip under these locks may take.
    pub(super) fn time_limit(&self) -> Duration {
        match self {
            Self::Store => Duration::from_hours(6),
            Self::Tenant(_) => Duration::from_mins(10),
            Self::Owners(_) => Duration::from_secs(30),
        }
    }

    /// The statements that take PostgreSQL's advisory locks.
    pub(super) fn statements(&self) -> Vec<Sql> {
        let store = |mode| sql!(format!("SELECT {mode}(hashtext('tersa'), hashtext(current_schema()))"));
        match self {
            Self::Store => vec![store(EXCLUSIVE)],
            Self::Tenant(tenant) => vec![store(SHARED), lock_keys(EXCLUSIVE, [tenant_key(*tenant)].into())],
            Self::Owners(owners) => vec![
                store(SHARED),
                lock_keys(SHARED, owners.iter().map(|&(tenant, _)| tenant_key(tenant)).collect()),
                lock_keys(EXCLUSIVE, owners.iter().map(|&(_, owner)| owner_key(owner)).collect()),
            ],
        }
    }
}

const EXCLUSIVE: &str = "pg_advisory_xact_lock";
const SHARED: &str = "pg_advisory_xact_lock_shared";

/// Tenants share 256 locks, since the server has room for only some thousands.
fn tenant_key(tenant: TenantId) -> i64 {
    tenant.0[0].into()
}

/// An id is a keyed hash, so its start is as good as unique. Two owners that did share a key would only take turns.
fn owner_key(owner: OwnerId) -> i64 {
    (u128::from_be_bytes(owner.0) >> 65) as i64 | 1 << 62
}

/// The schema's name is mixed in, since the stores of one database share its locks.
fn lock_keys(mode: &str, keys: BTreeSet<i64>) -> Sql {
    let keys = keys.iter().map(i64::to_string).collect::<Vec<_>>().join(",");
    sql!(format!("SELECT COUNT({mode}(key # hashtext(current_schema()))) FROM unnest('{{{keys}}}'::int8[]) AS key"))
}
