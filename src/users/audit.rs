//! The tenant's audit log: each time that real values left the store, and each erasure. It holds no value or name.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{OwnerId, RecordId, TenantId};
use crate::privacy::KeyError;
use crate::services::Services;
use crate::store::{Batch, Owner, OwnerKind, Page, Record, StoreError};

const LONGEST_PAGE: u64 = 1000;

/// Who asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    /// The admin token.
    Admin,
    /// The tenant's own credential.
    Tenant,
    /// The command line.
    Command,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Audited {
    Reveal,
    ExportUser,
    ExportMemories,
    Erase,
}

#[derive(Debug, Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Disclosure)]
pub struct AuditEntry {
    pub action: Audited,
    pub by: Actor,
    /// The keyed hash of the user, session or scope.
    #[schema(value_type = String)]
    pub subject: OwnerId,
    /// Those that a reveal resolved.
    pub labels: Vec<String>,
}

impl Record for AuditEntry {
    const KIND: &'static str = "disclosure";
}

#[derive(Serialize, ToSchema)]
#[schema(as = DisclosureLine)]
pub struct AuditLine {
    pub at: String,
    #[serde(flatten)]
    pub entry: AuditEntry,
    /// The subject's name, until it is erased or expires.
    pub name: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = DisclosurePage)]
pub struct AuditPage {
    /// Newest first.
    pub entries: Vec<AuditLine>,
    /// The offset of the next page, if there is one.
    pub next_offset: Option<u64>,
}

impl AuditEntry {
    pub(super) fn new(action: Audited, by: Actor, subject: OwnerId) -> Self {
        Self { action, by, subject, labels: Vec::new() }
    }
}

impl Services {
    /// Returns once the entry is durable.
    pub(super) async fn audit(&self, tenant: TenantId, entry: AuditEntry) -> Result<(), StoreError> {
        let (now, mut id) = (self.clock.now(), RecordId::default());
        getrandom::fill(&mut id.0).map_err(|_| KeyError::NoRandomness)?;
        let expires = now + self.policy.current().store.audit_retention;
        let mut batch = Batch::new(self.audit_owner(tenant), now, expires);
        batch.put(id, entry, Some(expires));
        self.store.for_tenant(tenant).append(batch).await
    }

    pub async fn audit_log(&self, tenant: TenantId, offset: u64, limit: u64) -> Result<AuditPage, StoreError> {
        let (store, limit) = (self.store.for_tenant(tenant), limit.clamp(1, LONGEST_PAGE));
        let page = Page::newest(limit + 1).skip(offset);
        let stored = store.list::<AuditEntry>(self.audit_owner(tenant).id, page).await?;
        let next_offset = (stored.len() as u64 > limit).then(|| offset.saturating_add(limit));
        let known = store.named_owners(&stored.iter().map(|stored| stored.value.subject).collect::<Vec<_>>()).await?;
        let entries = stored.into_iter().take(limit as usize).map(|stored| {
            let subject = known.iter().find(|known| known.owner.id == stored.value.subject);
            let name = subject.map(|subject| subject.owner.name.to_string()).filter(|name| !name.is_empty());
            AuditLine { at: stored.at.to_string(), entry: stored.value, name }
        });
        Ok(AuditPage { entries: entries.collect(), next_offset })
    }

    fn audit_owner(&self, tenant: TenantId) -> Owner {
        let id = OwnerId(self.store.hasher().hash("audit log", &[&tenant.0]));
        Owner { id, kind: OwnerKind::Scope, name: "".into(), user: None }
    }
}
