//! The two ways in which batches reach the database: many from the queue, or one as a commit.

use std::collections::BTreeSet;

use super::batch::Batch;
use super::database::{Durability, Transaction};
use super::engine::Engine;
use super::error::{Result, StoreError};
use super::locks::{LockScope, TenantOwner};
use super::pending::{LEDGER_COLUMNS, LedgerLine, PendingWrite};
use super::schema::{raise_version_floor, version_floor};
use super::sql::{Sql, SqlValue, sql};
use super::write_set::{Precedence, WriteSet};
use crate::domain::TenantId;

/// Writes one batch durably, with the ledger lines in `ledger`, and returns its owner's new version.
pub(super) async fn write_now(
    engine: &Engine,
    batch: Batch,
    ledger: PendingWrite,
    expected_version: Option<u64>,
) -> Result<u64> {
    let (tenant, owner) = (ledger.tenant, (ledger.tenant, batch.owner.id));
    let owners = ledger.owners().chain([owner]).chain(batch.owner.user.map(|user| (tenant, user))).collect();
    let (mut transaction, mut write_set) = begin(engine, owners, Durability::SurvivesPowerLoss).await?;
    let admitted = write_set.admit(tenant, &batch, engine.clock.now());
    let current = match admitted.and_then(|()| write_set.check_version(owner, expected_version)) {
        Ok(current) => current,
        Err(refusal) => {
            transaction.roll_back().await;
            return Err(refusal);
        }
    };
    clear_restarted(&mut transaction, &write_set).await?;
    let version = 1 + if current == 0 { version_floor(&mut transaction).await? } else { current };
    write_set.set_version(owner, version);
    write_set.add(tenant, &batch)?;
    save(transaction, write_set, &[&ledger], Precedence::Incoming).await?;
    Ok(version)
}

/// Writes queued work in one transaction, whose round trips are as many for a thousand tenants as for one.
/// Returns how many batches named another user than their owner's.
pub(super) async fn write_queued(engine: &Engine, work: &[&PendingWrite]) -> Result<u64> {
    let owners = work.iter().flat_map(|work| work.owners()).collect();
    let (mut transaction, mut write_set) = begin(engine, owners, Durability::SurvivesCrash).await?;
    let mut refused = 0;
    for PendingWrite { tenant, batch, .. } in work {
        let Some(batch) = batch else { continue };
        // By `began`: time spent in the queue must not let an owner that was in use expire.
        match write_set.admit(*tenant, batch, batch.began) {
            Ok(()) if write_set.is_from_a_stranger(*tenant, batch) => refused += 1,
            Ok(()) => write_set.add(*tenant, batch)?,
            Err(StoreError::Erased) => {}
            Err(_) => refused += 1,
        }
    }
    clear_restarted(&mut transaction, &write_set).await?;
    save(transaction, write_set, work, Precedence::Latest).await?;
    Ok(refused)
}

/// Locks the owners and reads them.
async fn begin(
    engine: &Engine,
    owners: BTreeSet<TenantOwner>,
    durability: Durability,
) -> Result<(Transaction, WriteSet<'_>)> {
    let queries = WriteSet::queries(&owners);
    let (transaction, rows) = engine.begin_reading(&LockScope::Owners(owners), durability, queries).await?;
    Ok((transaction, WriteSet::new(engine, &rows)?))
}

async fn clear_restarted(transaction: &mut Transaction, write_set: &WriteSet<'_>) -> Result<()> {
    let Some(highest) = write_set.restarted.iter().map(|&(_, version)| version).max() else { return Ok(()) };
    raise_version_floor(transaction, highest).await?;
    let clear = |&((tenant, owner), _): &(TenantOwner, u64)| {
        sql!("DELETE FROM records WHERE owner = ? AND tenant = ?", owner, tenant)
    };
    transaction.defer(write_set.restarted.iter().map(clear).collect()).await
}

async fn save(
    mut transaction: Transaction,
    write_set: WriteSet<'_>,
    work: &[&PendingWrite],
    precedence: Precedence,
) -> Result<()> {
    let lines = work.iter().flat_map(|work| work.lines.iter().map(|line| (work.tenant, line)));
    let ledger = ledger_inserts(lines, &write_set);
    transaction.defer(write_set.into_statements(precedence)?).await?;
    transaction.defer(ledger).await?;
    transaction.commit().await
}

fn ledger_inserts<'a>(lines: impl Iterator<Item = (TenantId, &'a LedgerLine)>, write_set: &WriteSet<'_>) -> Vec<Sql> {
    let row = |(tenant, LedgerLine { serial, call }): (TenantId, &LedgerLine)| -> [SqlValue; 26] {
        let [user, session, project] =
            if write_set.may_name(tenant, call) { [call.user, call.session, call.project] } else { [None; 3] };
        [
            call.at.into(),
            call.model.as_str().into(),
            user.into(),
            session.into(),
            call.action.name().into(),
            call.reason.name().into(),
            call.rescued.into(),
            call.estimated.into(),
            call.usage.input.into(),
            call.usage.cache_read.into(),
            call.usage.cache_write.into(),
            call.usage.output.into(),
            call.original_tokens.into(),
            call.shadow_tokens.into(),
            call.cost.map(|cost| cost.actual).into(),
            call.cost.map(|cost| cost.direct).into(),
            call.cost.map(|cost| cost.shadow).into(),
            project.into(),
            call.recalls.into(),
            call.baseline.map(|baseline| baseline.input_tokens).into(),
            call.baseline.and_then(|baseline| baseline.cost).into(),
            call.baseline.and_then(|baseline| baseline.compacts_at).into(),
            call.baseline.is_some_and(|baseline| baseline.compacted).into(),
            tenant.into(),
            (*serial).into(),
            call.user.is_some().into(),
        ]
    };
    Sql::inserts(&format!("calls ({LEDGER_COLUMNS})"), lines.map(row).collect(), "DO NOTHING")
}
