//! Erasing a user: from the store, and from the caches of this process.

use serde::Serialize;
use utoipa::ToSchema;

use super::Services;
use super::audit::{Actor, AuditEntry, Audited};
use crate::identity::{Tenant, user_id};
use crate::memory::MemoryError;

#[derive(Serialize, ToSchema)]
pub struct Erased {
    /// In how many tenants something of the user was stored.
    pub tenants: usize,
}

impl Services {
    /// In the `chosen` tenant, or else in all. Where nothing is stored yet, work that is under way is still refused.
    pub async fn erase_user(&self, chosen: Option<&Tenant>, name: &str, by: Actor) -> Result<Erased, MemoryError> {
        let mut tenants = 0;
        for tenant in self.tenants(chosen).await? {
            let user = user_id(self.store.hasher(), tenant.id, name);
            let was_known = self.store.for_tenant(tenant.id).knows_user(user).await?;
            self.memories.erase(tenant.id, user).await?;
            self.threads.forget_user(user);
            self.facts.forget_user(user);
            self.background.forget_user(user);
            if was_known {
                self.audit(tenant.id, AuditEntry::new(Audited::Erase, by, user)).await?;
                tenants += 1;
            }
        }
        Ok(Erased { tenants })
    }
}
