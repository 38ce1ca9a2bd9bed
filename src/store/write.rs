//! The two ways in which batches reach the database: many from the queue, or one as a commit.

use std::collections::BTreeMap;

use super::batch::Batch;
use super::database::{Durability, Transaction};
use super::engine::Engine;
use super::error::{Result, StoreError};
use super::ledger::{NewLine, insert_lines};
use super::pending::{LedgerLine, PendingWrite};
use super::schema::{raise_version_floor, version_floor};
use super::sql::{MAX_IDS, sql};
use super::write_set::{Precedence, WriteSet};
use crate::domain::{OwnerId, TenantId};

/// Writes one batch durably, with the ledger lines in `ledger`, and returns its owner's new version.
pub(super) async fn write_now(
    engine: &Engine,
    batch: Batch,
    ledger: PendingWrite,
    expected_version: Option<u64>,
) -> Result<u64> {
    let (tenant, id) = (ledger.tenant, batch.owner.id);
    let owners = ledger.owners().chain([id]).chain(batch.owner.user).collect();
    let mut transaction = engine.begin(Durability::SurvivesPowerLoss).await?;
    let mut write_set = load(engine, &mut transaction, tenant, owners).await?;
    write_set.admit(&batch, engine.clock.now())?;
    let current = write_set.check_version(id, expected_version)?;
    clear_restarted(&mut transaction, tenant, &write_set).await?;
    let version = 1 + if current == 0 { version_floor(&mut transaction).await? } else { current };
    write_set.set_version(id, version);
    write_set.add(&batch)?;
    let lines = new_lines(&ledger, &write_set);
    save(&mut transaction, write_set, Precedence::Incoming).await?;
    insert_lines(&mut transaction, &lines).await?;
    transaction.commit().await?;
    Ok(version)
}

/// Writes queued work in one transaction. Returns how many batches named another user than their owner's.
pub(super) async fn write_queued(engine: &Engine, work: &[PendingWrite]) -> Result<u64> {
    let mut by_tenant = BTreeMap::<_, Vec<_>>::new();
    for work in work {
        by_tenant.entry(work.tenant).or_default().push(work);
    }
    let (mut transaction, mut refused) = (engine.begin(Durability::SurvivesCrash).await?, 0);
    let mut lines = Vec::new();
    for (tenant, work) in by_tenant {
        let owners = work.iter().flat_map(|work| work.owners()).collect();
        let mut write_set = load(engine, &mut transaction, tenant, owners).await?;
        for batch in work.iter().filter_map(|work| work.batch.as_ref()) {
            // By `began`: time spent in the queue must not let an owner that was in use expire.
            match write_set.admit(batch, batch.began) {
                Ok(()) => write_set.add(batch)?,
                Err(StoreError::Erased) => {}
                Err(_) => refused += 1,
            }
        }
        clear_restarted(&mut transaction, tenant, &write_set).await?;
        lines.extend(work.iter().flat_map(|work| new_lines(work, &write_set)));
        save(&mut transaction, write_set, Precedence::Latest).await?;
    }
    insert_lines(&mut transaction, &lines).await?;
    transaction.commit().await?;
    Ok(refused)
}

async fn load<'a>(
    engine: &'a Engine,
    transaction: &mut Transaction,
    tenant: TenantId,
    mut owners: Vec<OwnerId>,
) -> Result<WriteSet<'a>> {
    owners.sort_unstable();
    owners.dedup();
    let mut rows = Vec::new();
    for ids in owners.chunks(MAX_IDS) {
        rows.extend(transaction.fetch(WriteSet::query(tenant, ids)).await?);
    }
    WriteSet::new(engine, tenant, &rows)
}

async fn clear_restarted(transaction: &mut Transaction, tenant: TenantId, write_set: &WriteSet<'_>) -> Result<()> {
    for &(owner, version) in &write_set.restarted {
        transaction.run(sql!("DELETE FROM records WHERE owner = ? AND tenant = ?", owner, tenant)).await?;
        raise_version_floor(transaction, version).await?;
    }
    Ok(())
}

async fn save(transaction: &mut Transaction, write_set: WriteSet<'_>, precedence: Precedence) -> Result<()> {
    for statement in write_set.into_statements(precedence)? {
        transaction.run(statement).await?;
    }
    Ok(())
}

fn new_lines<'a>(work: &'a PendingWrite, write_set: &WriteSet<'_>) -> Vec<NewLine<'a>> {
    let new = |line: &'a LedgerLine| NewLine { tenant: work.tenant, line, may_name: write_set.may_name(&line.call) };
    work.lines.iter().map(new).collect()
}
