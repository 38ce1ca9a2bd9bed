//! A write on its way to the database.

use std::sync::atomic::{AtomicI64, Ordering};

use super::batch::Batch;
use super::locks::TenantOwner;
use crate::domain::{CallRecord, TenantId};

/// The client chooses the model's name, so it needs a bound.
const MAX_MODEL_BYTES: usize = 128;

/// One tenant's batch, ledger lines, or both, not yet written.
pub(super) struct PendingWrite {
    pub(super) tenant: TenantId,
    pub(super) batch: Option<Batch>,
    pub(super) lines: Vec<LedgerLine>,
    pub(super) bytes: usize,
}

impl PendingWrite {
    pub(super) fn new(serials: &AtomicI64, tenant: TenantId, batch: Option<Batch>, calls: Vec<CallRecord>) -> Self {
        let lines: Vec<_> = calls.into_iter().map(|call| LedgerLine::new(serials, call)).collect();
        let bytes = size_of::<Self>() + lines.len() * LedgerLine::BYTES + batch.as_ref().map_or(0, Batch::bytes);
        Self { tenant, batch, lines, bytes }
    }

    /// Whether it only keeps an owner alive. A call brings up to three such writes beside its own.
    pub(super) fn is_bare(&self) -> bool {
        self.lines.is_empty() && self.batch.as_ref().is_some_and(|batch| batch.changes.is_empty())
    }

    /// The owners that it writes to or names.
    pub(super) fn owners(&self) -> impl Iterator<Item = TenantOwner> {
        let of_batch = self.batch.iter().flat_map(|batch| [Some(batch.owner.id), batch.owner.user]);
        let of_lines = self.lines.iter().flat_map(|line| [line.call.user, line.call.session]);
        of_batch.chain(of_lines).flatten().map(|id| (self.tenant, id))
    }
}

pub(super) struct LedgerLine {
    pub(super) serial: i64,
    pub(super) call: CallRecord,
}

impl LedgerLine {
    const BYTES: usize = size_of::<Self>() + MAX_MODEL_BYTES;

    fn new(serials: &AtomicI64, mut call: CallRecord) -> Self {
        if call.model.len() > MAX_MODEL_BYTES || call.model.contains('\0') {
            // PostgreSQL cannot store a NUL.
            call.model = call.model[..call.model.floor_char_boundary(MAX_MODEL_BYTES)].replace('\0', "?");
        }
        call.cost = call.cost.filter(|cost| (cost.actual + cost.direct + cost.shadow).is_finite());
        if let Some(baseline) = &mut call.baseline {
            baseline.cost = call.cost.and(baseline.cost).filter(|cost| cost.is_finite());
        }
        Self { serial: serials.fetch_add(1, Ordering::Relaxed), call }
    }
}
