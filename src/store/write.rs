//! The two ways in which batches reach the database: many from the queue, or one as a commit.

use std::collections::BTreeMap;

use super::batch::Batch;
use super::database::{Durability, Transaction};
use super::engine::Engine;
use super::error::{Result, StoreError};
use super::pending::{LEDGER_COLUMNS, LedgerLine, PendingWrite};
use super::schema::{raise_version_floor, version_floor};
use super::sql::{MAX_IDS, Sql, SqlValue, sql};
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
    save(&mut transaction, tenant, write_set, &[&ledger], Precedence::Incoming).await?;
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
    for (tenant, work) in by_tenant {
        let owners = work.iter().flat_map(|work| work.owners()).collect();
        let mut write_set = load(engine, &mut transaction, tenant, owners).await?;
        for batch in work.iter().filter_map(|work| work.batch.as_ref()) {
            // By `began`: time spent in the queue must not let an owner that was in use expire.
            match write_set.admit(batch, batch.began) {
                Ok(()) if write_set.is_from_a_stranger(batch) => refused += 1,
                Ok(()) => write_set.add(batch)?,
                Err(StoreError::Erased) => {}
                Err(_) => refused += 1,
            }
        }
        clear_restarted(&mut transaction, tenant, &write_set).await?;
        save(&mut transaction, tenant, write_set, &work, Precedence::Latest).await?;
    }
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

async fn save(
    transaction: &mut Transaction,
    tenant: TenantId,
    write_set: WriteSet<'_>,
    work: &[&PendingWrite],
    precedence: Precedence,
) -> Result<()> {
    let mut statements = ledger_inserts(tenant, work.iter().flat_map(|work| &work.lines), &write_set);
    statements.extend(write_set.into_statements(precedence)?);
    for statement in statements {
        transaction.run(statement).await?;
    }
    Ok(())
}

fn ledger_inserts<'a>(
    tenant: TenantId,
    lines: impl Iterator<Item = &'a LedgerLine>,
    write_set: &WriteSet<'_>,
) -> Vec<Sql> {
    let row = |LedgerLine { serial, call }: &LedgerLine| -> [SqlValue; 26] {
        let [user, session, project] =
            if write_set.may_name(call) { [call.user, call.session, call.project] } else { [None; 3] };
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
