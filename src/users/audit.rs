//! The tenant's audit log: each time that real values left the store, and each erasure. It holds no value or name.

use serde::{Deserialize, Serialize};

use super::Users;
use crate::domain::{OwnerId, RecordId, TenantId};
use crate::privacy::KeyError;
use crate::store::{Batch, Owner, OwnerKind, Page, Record, StoreError};

const MAX_PAGE: u64 = 1000;

/// Who asked for an audited action.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Actor {
    /// The admin token.
    Admin,
    /// The tenant's own credential.
    Tenant,
    /// The command line.
    Command,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuditedAction {
    Reveal,
    ExportUser,
    ExportMemories,
    Erase,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AuditEntry {
    pub action: AuditedAction,
    pub by: Actor,
    pub subject: OwnerId,
    pub labels: Vec<String>,
}

impl Record for AuditEntry {
    const KIND: &'static str = "disclosure";
}

#[derive(Serialize)]
pub struct AuditLine {
    pub at: String,
    #[serde(flatten)]
    pub entry: AuditEntry,
    pub name: Option<String>,
}

#[derive(Serialize)]
pub struct AuditPage {
    pub entries: Vec<AuditLine>,
    pub next_offset: Option<u64>,
}

impl AuditEntry {
    pub(super) fn new(action: AuditedAction, by: Actor, subject: OwnerId) -> Self {
        Self { action, by, subject, labels: Vec::new() }
    }
}

impl Users {
    /// Appends an entry to the log, and returns once it is durable.
    pub(super) async fn audit(&self, tenant: TenantId, entry: AuditEntry) -> Result<(), StoreError> {
        let (now, mut id) = (self.clock.now(), RecordId::default());
        getrandom::fill(&mut id.0).map_err(|_| KeyError::NoRandomness)?;
        let expires = now + self.policy.current().store.audit_retention;
        let mut batch = Batch::new(self.audit_owner(tenant), now, expires);
        batch.put(id, entry, Some(expires));
        self.store.for_tenant(tenant).append(batch).await
    }

    pub async fn audit_log(&self, tenant: TenantId, offset: u64, limit: u64) -> Result<AuditPage, StoreError> {
        let (store, limit) = (self.store.for_tenant(tenant), limit.clamp(1, MAX_PAGE));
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
