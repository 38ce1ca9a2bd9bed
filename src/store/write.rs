//! The two ways in which batches reach the database: many from the queue, or one as a commit.

use std::collections::BTreeMap;

use super::calls::{self, Line};
use super::database::{Survives, Transaction};
use super::draft::{Precedence, WriteSet};
use super::error::{Result, StoreError};
use super::removal::{raise_floor, version_floor};
use super::sql::{MAX_IDS, sql};
use super::{Batch, Core, TenantStore};
use crate::domain::{CallRecord, OwnerId, TenantId};

/// A batch, ledger lines, or both.
pub(super) struct Work {
    tenant: TenantId,
    batch: Option<Batch>,
    lines: Vec<Line>,
    pub(super) bytes: usize,
}

impl Work {
    fn new(core: &Core, tenant: TenantId, batch: Option<Batch>, calls: Vec<CallRecord>) -> Self {
        let lines: Vec<_> = calls.into_iter().map(|call| Line::new(core, call)).collect();
        let bytes = size_of::<Self>() + lines.len() * Line::BYTES + batch.as_ref().map_or(0, Batch::bytes);
        Self { tenant, batch, lines, bytes }
    }

    pub(super) fn ledger_only(&self) -> Self {
        Self { batch: None, lines: self.lines.clone(), ..*self }
    }

    fn owners(&self) -> impl Iterator<Item = OwnerId> {
        let of_batch = self.batch.iter().flat_map(|batch| [Some(batch.owner.id), batch.owner.user]);
        of_batch.chain(self.lines.iter().flat_map(|line| [line.call.user, line.call.session])).flatten()
    }
}

impl TenantStore {
    /// Never waits and never fails: what does not fit in the queue is dropped and counted.
    pub fn queue(&self, mut batch: Batch) {
        let calls = std::mem::take(&mut batch.calls);
        self.core().queue.push(Work::new(self.core(), self.tenant, Some(batch), calls));
    }

    /// Queues a ledger line alone.
    pub fn queue_call(&self, call: CallRecord) {
        self.core().queue.push(Work::new(self.core(), self.tenant, None, vec![call]));
    }

    /// Writes the batch durably if its owner is still at `expected_version`, and returns the new version.
    /// That is one more, except that the first is above every version of an owner that is gone.
    pub async fn commit(&self, batch: Batch, expected_version: u64) -> Result<u64> {
        self.write_now(batch, Some(expected_version)).await
    }

    /// Writes the batch durably whatever its owner's version, for records that depend on no other.
    pub async fn append(&self, batch: Batch) -> Result<()> {
        self.write_now(batch, None).await.map(drop)
    }

    async fn write_now(&self, mut batch: Batch, expected_version: Option<u64>) -> Result<u64> {
        let (core, id, calls) = (self.core(), batch.owner.id, std::mem::take(&mut batch.calls));
        let ledger = Work::new(core, self.tenant, None, calls);
        let owners = ledger.owners().chain([id]).chain(batch.owner.user).collect();
        let mut transaction = core.begin(Survives::PowerLoss).await?;
        let mut draft = load(core, &mut transaction, self.tenant, owners).await?;
        draft.admit(&batch, core.clock.now())?;
        let current = draft.check_version(id, expected_version)?;
        empty_restarted(&mut transaction, self.tenant, &draft).await?;
        let version = 1 + if current == 0 { version_floor(&mut transaction).await? } else { current };
        draft.set_version(id, version);
        draft.add(&batch)?;
        save(&mut transaction, self.tenant, draft, &[&ledger], Precedence::This).await?;
        transaction.commit().await?;
        Ok(version)
    }
}

/// Writes queued work in one transaction. Returns how many batches named another user than their owner's.
pub(super) async fn write_queued(core: &Core, work: &[Work]) -> Result<u64> {
    let mut by_tenant = BTreeMap::<_, Vec<_>>::new();
    for work in work {
        by_tenant.entry(work.tenant).or_default().push(work);
    }
    let (mut transaction, mut refused) = (core.begin(Survives::Crash).await?, 0);
    for (tenant, work) in by_tenant {
        let owners = work.iter().flat_map(|work| work.owners()).collect();
        let mut draft = load(core, &mut transaction, tenant, owners).await?;
        for batch in work.iter().filter_map(|work| work.batch.as_ref()) {
            // By `began`: time spent in the queue must not let an owner that was in use expire.
            match draft.admit(batch, batch.began) {
                Ok(()) => draft.add(batch)?,
                Err(StoreError::Erased) => {}
                Err(_) => refused += 1,
            }
        }
        empty_restarted(&mut transaction, tenant, &draft).await?;
        save(&mut transaction, tenant, draft, &work, Precedence::Latest).await?;
    }
    transaction.commit().await?;
    Ok(refused)
}

async fn load<'a>(
    core: &'a Core,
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
    WriteSet::new(core, tenant, &rows)
}

async fn empty_restarted(transaction: &mut Transaction, tenant: TenantId, draft: &WriteSet<'_>) -> Result<()> {
    for &(owner, version) in &draft.restarted {
        transaction.run(sql!("DELETE FROM records WHERE owner = ? AND tenant = ?", owner, tenant)).await?;
        raise_floor(transaction, version).await?;
    }
    Ok(())
}

async fn save(
    transaction: &mut Transaction,
    tenant: TenantId,
    draft: WriteSet<'_>,
    work: &[&Work],
    precedence: Precedence,
) -> Result<()> {
    let mut statements = calls::inserts(tenant, work.iter().flat_map(|work| &work.lines), &draft);
    statements.extend(draft.into_statements(precedence)?);
    for statement in statements {
        transaction.run(statement).await?;
    }
    Ok(())
}
