//! Reading the ledger's lines.

use super::error::Result;
use super::ledger::LEDGER_COLUMNS;
use super::sql::{SqlRow, sql};
use super::{Owner, OwnerKind, Store, TenantStore};
use crate::domain::{Action, Baseline, CallRecord, Cost, OwnerId, Reason, TenantId, Time, Usage};
use crate::privacy::KeyError;
use crate::text::clip;

/// A client chooses a project's name, so it needs a bound.
const MAX_PROJECT_BYTES: usize = 512;

impl Store {
    /// Each tenant in the ledger, with the time of its oldest line. It hops along the index and reads no other line.
    pub(super) async fn ledger_tenants(&self) -> Result<Vec<(TenantId, Time)>> {
        let query = "WITH RECURSIVE hops (tenant) AS (\
                SELECT (SELECT tenant FROM calls ORDER BY tenant LIMIT 1) UNION ALL \
                SELECT (SELECT tenant FROM calls WHERE calls.tenant > hops.tenant ORDER BY tenant LIMIT 1) \
                FROM hops WHERE tenant IS NOT NULL) \
            SELECT tenant, (SELECT MIN(at) FROM calls WHERE calls.tenant = hops.tenant) FROM hops WHERE tenant IS NOT NULL";
        let rows = self.engine.database.fetch(sql!(query)).await?;
        rows.iter().map(|row| Ok((TenantId(row.id(0)?), row.time(1)?))).collect()
    }
}

impl TenantStore {
    /// The owner by which ledger lines name a project. A folder's path often names its user, so each user has their
    /// own, which their erasure takes with it.
    pub fn project_owner(&self, name: &str, user: Option<OwnerId>) -> Owner {
        let parts = [&self.tenant.0[..], user.as_ref().map_or(&[][..], |user| &user.0), name.as_bytes()];
        let id = OwnerId(self.hasher().hash("project in the ledger", &parts));
        Owner { id, kind: OwnerKind::Project, name: clip(name, MAX_PROJECT_BYTES).into(), user }
    }

    /// A user's latest `limit` ledger lines, oldest first.
    pub async fn calls_of_user(&self, user: OwnerId, limit: u64) -> Result<Vec<CallRecord>> {
        let query =
            format!("SELECT {LEDGER_COLUMNS} FROM calls WHERE user_id = ? AND tenant = ? ORDER BY at DESC LIMIT ?");
        self.engine().database.fetch(sql!(query, user, self.tenant, limit)).await?.iter().rev().map(read_line).collect()
    }
}

pub(super) fn read_line(row: &SqlRow) -> Result<CallRecord> {
    let tokens = |column| row.count(column).map(|count| count.try_into().unwrap_or(u32::MAX));
    let cost = match row.get(14)? {
        Some(actual) => Some(Cost {
            actual,
            direct: row.get(15)?,
            shadow: row.get(16)?,
            is_assumed: row.count(26)? != 0,
            marker_saving: row.get(27)?,
        }),
        None => None,
    };
    let optional_tokens = |column| row.get::<Option<i64>>(column)?.map(|_| tokens(column)).transpose();
    let baseline = match optional_tokens(19)? {
        Some(input_tokens) => Some(Baseline {
            input_tokens,
            cost: row.get(20)?,
            compacts_at: optional_tokens(21)?,
            compacted: row.count(22)? != 0,
        }),
        None => None,
    };
    Ok(CallRecord {
        at: row.time(0)?,
        model: row.get(1)?,
        user: row.optional_owner(2)?,
        session: row.optional_owner(3)?,
        project: row.optional_owner(17)?,
        action: row.get::<&str>(4)?.parse::<Action>().ok().ok_or(KeyError::Shape)?,
        reason: row.get::<&str>(5)?.parse::<Reason>().ok().ok_or(KeyError::Shape)?,
        rescued: row.count(6)? != 0,
        estimated: row.count(7)? != 0,
        usage: Usage { input: tokens(8)?, cache_read: tokens(9)?, cache_write: tokens(10)?, output: tokens(11)? },
        original_tokens: tokens(12)?,
        shadow_tokens: tokens(13)?,
        cost,
        recalls: tokens(18)?,
        baseline,
    })
}
