//! The two ways in which batches reach the database: many from the queue, or one as a commit.

use std::collections::BTreeSet;

use super::Owner;
use super::batch::Batch;
use super::database::Durability;
use super::engine::Engine;
use super::error::{Result, StoreError};
use super::ledger::{NewLine, insert_lines};
use super::locks::{LockScope, TenantOwner};
use super::pending::PendingWrite;
use super::schema::{raise_version_floor, version_floor};
use super::sql::sql;
use super::transaction::Transaction;
use super::write_set::{Precedence, WriteSet};
use crate::domain::TenantId;

/// The owners of one commit, which no other writer can change until that is made or this is dropped.
pub(crate) struct LockedOwners<'a> {
    engine: &'a Engine,
    ledger: PendingWrite,
    transaction: Transaction,
    write_set: WriteSet<'a>,
}

impl<'a> LockedOwners<'a> {
    /// Locks `owner`, its user, and those that `ledger` names.
    pub(super) async fn new(engine: &'a Engine, owner: &Owner, ledger: PendingWrite) -> Result<Self> {
        let own = [Some(owner.id), owner.user].into_iter().flatten().map(|id| (ledger.tenant, id));
        let owners = ledger.owners().chain(own).collect();
        let (transaction, write_set) = begin(engine, owners, Durability::SurvivesPowerLoss).await?;
        Ok(Self { engine, ledger, transaction, write_set })
    }

    /// Writes the batch durably, with the lines that the lock was taken for, and returns its owner's new version.
    pub(crate) async fn commit(self, batch: &Batch, expected: Option<u64>) -> Result<u64> {
        let Self { engine, ledger, mut transaction, write_set } = self;
        let (mut write_set, tenant, owner) = (write_set, ledger.tenant, (ledger.tenant, batch.owner.id));
        let admitted = write_set.admit(tenant, batch, engine.clock.now());
        let current = match admitted.and_then(|()| write_set.check_version(owner, expected)) {
            Ok(current) => current,
            Err(refusal) => {
                transaction.roll_back().await;
                return Err(refusal);
            }
        };
        clear_restarted(&mut transaction, &write_set).await?;
        let version = 1 + if current == 0 { version_floor(&mut transaction).await? } else { current };
        write_set.set_version(owner, version);
        write_set.add(tenant, batch)?;
        let lines = Vec::from_iter(new_lines(&write_set, &ledger, Admission::Taken));
        save(transaction, write_set, &lines, Precedence::Incoming).await?;
        Ok(version)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Admission {
    Taken,
    /// The batch named another user than its owner's, so its lines may not name that owner either.
    Refused,
}

/// Writes queued work in one transaction, whose round trips are as many for a thousand tenants as for one.
/// Returns how many batches named another user than their owner's.
pub(super) async fn write_queued(engine: &Engine, work: &[&PendingWrite]) -> Result<u64> {
    let owners = work.iter().flat_map(|work| work.owners()).collect();
    let (mut transaction, mut write_set) = begin(engine, owners, Durability::SurvivesCrash).await?;
    let (mut refused, mut lines) = (0, Vec::new());
    for &work in work {
        let admission =
            work.batch.as_ref().map_or(Ok(Admission::Taken), |batch| take(&mut write_set, work.tenant, batch))?;
        refused += u64::from(admission == Admission::Refused);
        lines.extend(new_lines(&write_set, work, admission));
    }
    clear_restarted(&mut transaction, &write_set).await?;
    save(transaction, write_set, &lines, Precedence::Latest).await?;
    Ok(refused)
}

/// Adds a queued batch to the set, unless it is a stranger's or its owner has been erased.
fn take<'a>(write_set: &mut WriteSet<'a>, tenant: TenantId, batch: &'a Batch) -> Result<Admission> {
    // By `began`: time spent in the queue must not let an owner that was in use expire.
    match write_set.admit(tenant, batch, batch.began) {
        Ok(()) if write_set.is_from_a_stranger(tenant, batch) => Ok(Admission::Refused),
        Ok(()) => write_set.add(tenant, batch).map(|()| Admission::Taken),
        Err(StoreError::Erased) => Ok(Admission::Taken),
        Err(_) => Ok(Admission::Refused),
    }
}

fn new_lines<'a>(
    write_set: &WriteSet<'_>,
    work: &'a PendingWrite,
    admission: Admission,
) -> impl Iterator<Item = NewLine<'a>> {
    let tenant = work.tenant;
    work.lines.iter().map(move |line| NewLine {
        tenant,
        line,
        may_name: admission == Admission::Taken && write_set.may_name(tenant, &line.call),
    })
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
    lines: &[NewLine<'_>],
    precedence: Precedence,
) -> Result<()> {
    transaction.defer(write_set.into_statements(precedence)?).await?;
    insert_lines(&mut transaction, lines).await?;
    transaction.commit().await
}
