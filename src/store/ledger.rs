//! Reading the ledger's lines.

use super::error::Result;
use super::pending::LEDGER_COLUMNS;
use super::sql::{SqlRow, sql};
use super::{Store, TenantStore};
use crate::domain::{Action, CallRecord, Cost, OwnerId, Reason, TenantId, Time, Usage};
use crate::privacy::KeyError;

impl Store {
    /// Each tenant in the ledger, with the time of its oldest line. It hops along the index and reads no other line.
    pub(super) async fn ledger_tenants(&self) -> Result<Vec<(TenantId, Time)>> {
        let (mut tenants, mut after) = (Vec::new(), Vec::new());
        let next = "SELECT tenant, at FROM calls WHERE tenant > ? ORDER BY tenant, at LIMIT 1";
        while let Some(row) = self.engine.database.fetch(sql!(next, after)).await?.pop() {
            tenants.push((TenantId(row.id(0)?), row.time(1)?));
            after = row.get(0)?;
        }
        Ok(tenants)
    }
}

impl TenantStore {
    /// A session's latest `limit` ledger lines, oldest first.
    pub async fn calls(&self, session: OwnerId, limit: u64) -> Result<Vec<CallRecord>> {
        self.latest_calls("session_id", session, limit).await
    }

    /// A user's latest `limit` ledger lines, oldest first.
    pub async fn calls_of_user(&self, user: OwnerId, limit: u64) -> Result<Vec<CallRecord>> {
        self.latest_calls("user_id", user, limit).await
    }

    async fn latest_calls(&self, column: &'static str, id: OwnerId, limit: u64) -> Result<Vec<CallRecord>> {
        let query =
            format!("SELECT {LEDGER_COLUMNS} FROM calls WHERE {column} = ? AND tenant = ? ORDER BY at DESC LIMIT ?");
        self.engine().database.fetch(sql!(query, id, self.tenant, limit)).await?.iter().rev().map(read).collect()
    }
}

fn read(row: &SqlRow) -> Result<CallRecord> {
    let tokens = |column| row.count(column).map(|count| count.try_into().unwrap_or(u32::MAX));
    let cost = match row.get(14)? {
        Some(actual) => Some(Cost { actual, direct: row.get(15)?, shadow: row.get(16)? }),
        None => None,
    };
    Ok(CallRecord {
        at: row.time(0)?,
        model: row.get(1)?,
        user: row.optional_owner(2)?,
        session: row.optional_owner(3)?,
        action: row.get::<&str>(4)?.parse::<Action>().ok().ok_or(KeyError::Shape)?,
        reason: row.get::<&str>(5)?.parse::<Reason>().ok().ok_or(KeyError::Shape)?,
        rescued: row.count(6)? != 0,
        estimated: row.count(7)? != 0,
        usage: Usage { input: tokens(8)?, cache_read: tokens(9)?, cache_write: tokens(10)?, output: tokens(11)? },
        original_tokens: tokens(12)?,
        shadow_tokens: tokens(13)?,
        cost,
    })
}
