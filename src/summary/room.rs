//! The memory that waiting jobs may hold, shared fairly between tenants.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::concurrency::lock;
use crate::domain::TenantId;

/// The least that a job counts for, which bounds their number too.
const MIN_KIB: usize = 8;

#[derive(Clone)]
pub(super) struct JobRoom {
    total_kib: usize,
    held: Arc<Mutex<HeldRoom>>,
}

#[derive(Default)]
struct HeldRoom {
    kib: usize,
    by_tenant: HashMap<TenantId, usize>,
}

/// One job's part of the room, which is free again once this is dropped.
pub(super) struct RoomShare {
    held: Arc<Mutex<HeldRoom>>,
    tenant: TenantId,
    pub(super) kib: usize,
}

impl JobRoom {
    pub(super) fn new(total_kib: usize) -> Self {
        Self { total_kib, held: Arc::default() }
    }

    /// None if it does not fit. The last quarter is only for tenants that hold less than an equal share.
    pub(super) fn take(&self, tenant: TenantId, bytes: usize) -> Option<RoomShare> {
        let (kib, held) = ((bytes / 1024).clamp(MIN_KIB, self.total_kib / 4), &mut *lock(&self.held));
        let has_its_share =
            held.by_tenant.get(&tenant).is_some_and(|&own| own >= self.total_kib / (held.by_tenant.len() + 1));
        if held.kib + kib > if has_its_share { self.total_kib / 4 * 3 } else { self.total_kib } {
            return None;
        }
        held.kib += kib;
        *held.by_tenant.entry(tenant).or_default() += kib;
        Some(RoomShare { held: self.held.clone(), tenant, kib })
    }

    /// Whether so much is held that jobs should stop waiting for their sessions to go quiet.
    pub(super) fn is_short(&self) -> bool {
        lock(&self.held).kib > self.comfortable_kib()
    }

    pub(super) fn comfortable_kib(&self) -> usize {
        self.total_kib / 3
    }
}

impl Drop for RoomShare {
    fn drop(&mut self) {
        let held = &mut *lock(&self.held);
        held.kib -= self.kib;
        let left = held.by_tenant.remove(&self.tenant).unwrap_or_default().saturating_sub(self.kib);
        held.by_tenant.extend((left > 0).then_some((self.tenant, left)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_tenant_cannot_fill_the_room_and_what_is_dropped_is_free_again() {
        let (room, busy, other) = (JobRoom::new(400), TenantId([1; 16]), TenantId([2; 16]));
        let held: Vec<_> = std::iter::from_fn(|| room.take(busy, 10 << 10)).collect();
        assert_eq!(held.len(), 30);
        assert!(room.is_short() && room.take(other, 100 << 10).is_some());
        drop(held);
        assert!(!room.is_short() && lock(&room.held).by_tenant.is_empty());
    }
}
