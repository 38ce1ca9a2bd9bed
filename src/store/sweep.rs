//! Deleting what has expired, in steps short enough for other writes to get in between.

use std::collections::{BTreeMap, BTreeSet};

use super::database::Durability;
use super::error::Result;
use super::locks::{LockScope, TenantOwner};
use super::removal::discard;
use super::sql::{MAX_IDS, Sql, SqlRow, sql};
use super::{OwnerKind, Store};
use crate::domain::{OwnerId, TenantId, Time};

const ROWS_PER_STEP: u64 = 1000;
const OWNERS_PER_STEP: u64 = MAX_IDS as u64;

impl Store {
    /// Deletes expired records, owners and tombstones, ledger lines past their retention, and in each tenant the
    /// least recently used sessions past its maximum. Those with and without a commit are counted apart.
    pub async fn sweep(&self, max_sessions: impl Fn(TenantId) -> u64) -> Result<()> {
        let now = self.engine.clock.now();
        let expired = || sql!("SELECT tenant, id FROM owners WHERE expires_at <= ? LIMIT ?", now, OWNERS_PER_STEP);
        while self.discard_owners(expired).await? > 0 {}

        while self.delete_records(now).await? == ROWS_PER_STEP {}

        let cutoff = now - self.engine.ledger_retention;
        for (tenant, oldest) in self.ledger_tenants().await? {
            while oldest < cutoff && self.delete_lines(tenant, cutoff).await? == ROWS_PER_STEP {}
        }

        // Sessions with a commit hold application state, which a flood of plain conversations must not push out.
        for class in ["version = 0", "version > 0"] {
            let counts = sql!("SELECT tenant, COUNT(*) FROM owners WHERE kind = ? AND", OwnerKind::Session.name());
            for row in self.engine.database.fetch_report(counts.then(sql!(class)).then(sql!("GROUP BY tenant"))).await?
            {
                let tenant = TenantId(row.id(0)?);
                let max = max_sessions(tenant);
                if row.count(1)? > max {
                    self.evict(tenant, class, max).await?;
                }
            }
        }
        Ok(())
    }

    /// Each step counts afresh under its locks, so replicas that sweep at once do not evict twice over.
    async fn evict(&self, tenant: TenantId, class: &'static str, max: u64) -> Result<()> {
        let past = || {
            sql!("SELECT tenant, id FROM owners WHERE kind = ? AND tenant = ? AND", OwnerKind::Session.name(), tenant)
                .then(sql!(class))
                .then(sql!("ORDER BY used_at DESC LIMIT ? OFFSET ?", OWNERS_PER_STEP, max))
        };
        while self.discard_owners(past).await? > 0 {}
        Ok(())
    }

    /// Discards the owners that `query` finds both before and after they are locked, and returns how many those are.
    async fn discard_owners(&self, query: impl Fn() -> Sql) -> Result<u64> {
        let found = tenant_owners(&self.engine.database.fetch_report(query()).await?)?;
        if found.is_empty() {
            return Ok(0);
        }
        let scope = LockScope::Owners(found.clone());
        let (mut transaction, rows) =
            self.engine.begin_reading(&scope, Durability::SurvivesCrash, vec![query()]).await?;
        let (mut by_tenant, mut count) = (BTreeMap::<_, Vec<_>>::new(), 0);
        for &(tenant, id) in tenant_owners(&rows)?.intersection(&found) {
            by_tenant.entry(tenant).or_default().push(id);
            count += 1;
        }
        let now = self.engine.clock.now();
        transaction.defer(by_tenant.iter().flat_map(|(&tenant, ids)| discard(tenant, ids, now)).collect()).await?;
        transaction.commit().await?;
        Ok(count)
    }

    async fn delete_lines(&self, tenant: TenantId, cutoff: Time) -> Result<u64> {
        let mut transaction = self.engine.begin(&LockScope::NO_OWNER, Durability::SurvivesCrash).await?;
        let deleted = super::ledger::delete_lines(&mut transaction, tenant, cutoff, ROWS_PER_STEP).await?;
        transaction.commit().await?;
        Ok(deleted)
    }

    async fn delete_records(&self, now: Time) -> Result<u64> {
        let mut transaction = self.engine.begin(&LockScope::NO_OWNER, Durability::SurvivesCrash).await?;
        let delete = format!(
            "DELETE FROM records WHERE (id, tenant) IN \
             (SELECT id, tenant FROM records WHERE expires_at <= ? LIMIT ? {})",
            transaction.row_lock("FOR UPDATE SKIP LOCKED")
        );
        let deleted = transaction.run(sql!(delete, now, ROWS_PER_STEP)).await?;
        transaction.commit().await?;
        Ok(deleted)
    }
}

fn tenant_owners(rows: &[SqlRow]) -> Result<BTreeSet<TenantOwner>> {
    rows.iter().map(|row| Ok((TenantId(row.id(0)?), OwnerId(row.id(1)?)))).collect()
}
