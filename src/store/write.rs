//! The two ways in which batches reach the database: many from the queue, or one as a commit.

use std::collections::BTreeSet;

use super::batch::Batch;
use super::database::Durability;
use super::engine::Engine;
use super::error::{Result, StoreError};
use super::ledger::{NewLine, insert_lines};
use super::locks::{LockScope, TenantOwner};
use super::pending::{LedgerLine, PendingWrite};
use super::schema::{raise_version_floor, version_floor};
use super::sql::sql;
use super::transaction::Transaction;
use super::write_set::{Precedence, WriteSet};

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

async fn save<'a>(
    mut transaction: Transaction,
    write_set: WriteSet<'_>,
    work: &[&'a PendingWrite],
    precedence: Precedence,
) -> Result<()> {
    let lines = work.iter().flat_map(|work| work.lines.iter().map(|line| (work.tenant, line)));
    let new = |(tenant, line): (_, &'a LedgerLine)| NewLine {
        tenant,
        line,
        may_name: write_set.may_name(tenant, &line.call),
    };
    let lines = Vec::from_iter(lines.map(new));
    transaction.defer(write_set.into_statements(precedence)?).await?;
    insert_lines(&mut transaction, &lines).await?;
    transaction.commit().await
}
