//! Erasing a user: from the store, and from the caches of every process.

use std::sync::atomic::Ordering;

use serde::Serialize;

use super::Users;
use super::audit::{Actor, AuditEntry, AuditedAction};
use crate::domain::{ErasedUsers, Period, Time};
use crate::identity::{Tenant, user_id};
use crate::memory::MemoryError;
use crate::store::StoreError;

/// How far back erasures are read again: one is dated before it commits, and by another machine's clock.
const OVERLAP: Period = Period::minutes(1);

#[derive(Serialize)]
pub struct Erased {
    pub tenants: usize,
}

impl Users {
    /// Erases a user in the `chosen` tenant, or else in all. Work of theirs that is under way is refused too.
    ///
    /// `drain` stores the background work first, since what makes a session the user's may still be queued.
    pub async fn erase(
        &self,
        chosen: Option<&Tenant>,
        name: &str,
        by: Actor,
        drain: impl Future<Output = Result<(), StoreError>>,
    ) -> Result<Erased, MemoryError> {
        drain.await?;
        let mut tenants = 0;
        for tenant in self.tenants.list(chosen).await? {
            let user = user_id(self.store.hasher(), tenant.id, name);
            let was_known = self.store.for_tenant(tenant.id).knows_user(user).await?;
            self.memories.erase(tenant.id, user).await?;
            self.forget_in_holders(&[(user, self.clock.now())].into());
            if was_known {
                self.audit(tenant.id, AuditEntry::new(AuditedAction::Erase, by, user)).await?;
                tenants += 1;
            }
        }
        // Last, since a reader can hold it up, and whether or not anything was found, so that a retry finishes it.
        self.store.scrub().await?;
        Ok(Erased { tenants })
    }

    /// Applies other processes' erasures to this one's caches. A call checks for its own user's erasure, but the
    /// copies of a user who calls no more would stay in memory, and be served if the store went away.
    pub(crate) async fn follow_erasures(&self) -> Result<(), StoreError> {
        let (now, since) = (self.clock.now(), Time(self.erasures_followed.load(Ordering::Relaxed)));
        let erased = self.store.erased_since(since - OVERLAP).await?;
        if !erased.is_empty() {
            self.forget_in_holders(&erased);
        }
        self.erasures_followed.store(now.0, Ordering::Relaxed);
        Ok(())
    }

    fn forget_in_holders(&self, erased: &ErasedUsers) {
        self.holders.iter().for_each(|holder| holder.forget_users(erased));
    }
}
