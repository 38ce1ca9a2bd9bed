//! Erasing a user: from the store, and from the caches of every process.

use std::collections::HashMap;
use std::sync::atomic::Ordering;

use serde::Serialize;
use utoipa::ToSchema;

use super::audit::{Actor, AuditEntry, Audited};
use crate::domain::{HoldsUserData, OwnerId, Period, Time};
use crate::identity::{Tenant, user_id};
use crate::memory::MemoryError;
use crate::services::Services;
use crate::store::StoreError;

/// An erasure is dated before it commits, and by another machine's clock.
const OVERLAP: Period = Period::minutes(1);

#[derive(Serialize, ToSchema)]
pub struct Erased {
    /// In how many tenants something of the user was stored.
    pub tenants: usize,
}

impl Services {
    /// In the `chosen` tenant, or else in all. Where nothing is stored yet, work that is under way is still refused.
    pub async fn erase_user(&self, chosen: Option<&Tenant>, name: &str, by: Actor) -> Result<Erased, MemoryError> {
        // What makes a session the user's may still be queued.
        self.worker.drain().await?;
        let mut tenants = 0;
        for tenant in self.tenants(chosen).await? {
            let user = user_id(self.store.hasher(), tenant.id, name);
            let was_known = self.store.for_tenant(tenant.id).knows_user(user).await?;
            self.memories.erase(tenant.id, user).await?;
            self.drop_copies(&[(user, self.clock.now())].into());
            if was_known {
                self.audit(tenant.id, AuditEntry::new(Audited::Erase, by, user)).await?;
                tenants += 1;
            }
        }
        // Last, since a reader can hold it up, and whether or not anything was found, so that a retry finishes it.
        self.store.scrub().await?;
        Ok(Erased { tenants })
    }

    /// A call checks for its user's erasure itself. This clears the copies of users who call no more, which would
    /// otherwise stay in this process's memory, and be served if the store went away.
    pub(crate) async fn follow_erasures(&self) -> Result<(), StoreError> {
        let (now, since) = (self.clock.now(), Time(self.erasures_followed.load(Ordering::Relaxed)));
        let erased = self.store.erased_since(since - OVERLAP).await?;
        if !erased.is_empty() {
            self.memories.drop_cached(|user| erased.contains_key(&user));
            self.drop_copies(&erased);
        }
        self.erasures_followed.store(now.0, Ordering::Relaxed);
        Ok(())
    }

    fn drop_copies(&self, erased: &HashMap<OwnerId, Time>) {
        self.threads.forget_users(erased);
        self.facts.forget_users(erased);
        self.worker.forget_users(erased);
    }
}
