//! The only ways in which real values leave the store. Each is in the audit log before its answer exists.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::Value;

use super::audit::{Actor, AuditEntry, AuditedAction};
use super::{ScopeSelector, Users};
use crate::domain::{CallRecord, OwnerId, TenantId};
use crate::identity::user_id;
use crate::memory::{MemoryError, MemoryView, ScopeSet};
use crate::privacy::{labels_in, resolve};
use crate::store::{OwnerKind, Page, StoreError, StoredOwner, TenantStore};
use crate::thread::session_owner;

const MAX_LABELS: usize = 1000;
const MAX_CALLS: u64 = 100_000;

#[derive(Debug, thiserror::Error)]
pub enum DisclosureError {
    #[error("nothing is stored for this user")]
    NoSuchUser,
    #[error("name either a user or a session")]
    NoSingleSubject,
    #[error("one reveal takes {MAX_LABELS} labels at most")]
    TooManyLabels,
    #[error(transparent)]
    Memory(#[from] MemoryError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

#[derive(Serialize)]
pub struct MemoryExport {
    pub memories: Vec<MemoryView>,
}

/// All that is stored of one user, with real values.
#[derive(Serialize)]
pub struct UserExport {
    pub user: String,
    pub exported_at: String,
    pub memories: Vec<MemoryView>,
    pub sessions: Vec<SessionExport>,
    pub projects: Vec<String>,
    pub calls: Vec<CallExport>,
}

#[derive(Serialize)]
pub struct SessionExport {
    pub name: String,
    pub last_used: String,
    pub expires: String,
    pub records: BTreeMap<String, Vec<Value>>,
}

#[derive(Serialize)]
pub struct CallExport {
    pub at: String,
    pub model: String,
    pub input_tokens: u32,
    pub output_tokens: u32,
}

#[derive(Serialize)]
pub struct Revealed {
    pub values: BTreeMap<String, String>,
}

impl Users {
    pub async fn export_memories(&self, scopes: &ScopeSet, by: Actor) -> Result<MemoryExport, DisclosureError> {
        let memories = self.memories.export(scopes).await?;
        if !memories.is_empty() {
            self.audit(scopes.tenant(), AuditEntry::new(AuditedAction::ExportMemories, by, scopes.subject())).await?;
        }
        Ok(MemoryExport { memories })
    }

    pub async fn export(&self, tenant: TenantId, name: &str, by: Actor) -> Result<UserExport, DisclosureError> {
        let (store, hasher) = (self.store.for_tenant(tenant), self.store.hasher());
        let scopes = ScopeSelector::user(name).scope_set(hasher, tenant).map_err(|_| DisclosureError::NoSuchUser)?;
        let user = user_id(hasher, tenant, name);
        if !store.knows_user(user).await? {
            return Err(DisclosureError::NoSuchUser);
        }
        let mut sessions = Vec::new();
        for session in store.list_owners(OwnerKind::Session, Some(user), Page::all()).await? {
            sessions.push(export_session(&store, session).await?);
        }
        let projects = store.list_owners(OwnerKind::Project, Some(user), Page::all()).await?;
        let export = UserExport {
            user: name.to_owned(),
            exported_at: self.clock.now().to_string(),
            memories: self.memories.export(&scopes).await?,
            sessions,
            projects: projects.iter().map(|project| project.owner.name.to_string()).collect(),
            calls: store.calls_of_user(user, MAX_CALLS).await?.into_iter().map(CallExport::from).collect(),
        };
        self.audit(tenant, AuditEntry::new(AuditedAction::ExportUser, by, user)).await?;
        Ok(export)
    }

    /// Resolves the labels in `texts` from the vault of either a user or a session.
    pub async fn reveal(
        &self,
        tenant: TenantId,
        user: Option<&str>,
        session: Option<&str>,
        texts: &[String],
        by: Actor,
    ) -> Result<Revealed, DisclosureError> {
        let (store, hasher) = (self.store.for_tenant(tenant), self.store.hasher());
        let labels: Vec<_> = texts.iter().flat_map(|text| labels_in(text)).collect();
        if labels.len() > MAX_LABELS {
            return Err(DisclosureError::TooManyLabels);
        }
        let subject = match (user, session) {
            (Some(user), None) => user_id(hasher, tenant, user),
            (None, Some(session)) => session_owner(hasher, tenant, session, None).id,
            _ => return Err(DisclosureError::NoSingleSubject),
        };
        let mut values = BTreeMap::new();
        for owner in vault_owners(&store, subject).await? {
            values.extend(store.resolve(owner, &labels).await?);
        }
        if !values.is_empty() {
            let labels = values.keys().cloned().collect();
            self.audit(tenant, AuditEntry { labels, ..AuditEntry::new(AuditedAction::Reveal, by, subject) }).await?;
        }
        Ok(Revealed { values })
    }
}

/// The owners of the subject's vaults: a user has one within each project too.
async fn vault_owners(store: &TenantStore, subject: OwnerId) -> Result<Vec<OwnerId>, StoreError> {
    let scopes = store.list_owners(OwnerKind::Scope, Some(subject), Page::all()).await?;
    Ok(scopes.into_iter().map(|scope| scope.owner.id).chain([subject]).collect())
}

async fn export_session(store: &TenantStore, session: StoredOwner) -> Result<SessionExport, StoreError> {
    let mut records = store.dump(session.owner.id).await?;
    let vault = store.vault(session.owner.id).await?;
    records.values_mut().flatten().for_each(|record| resolve_labels(record, &vault));
    Ok(SessionExport {
        name: session.owner.name.to_string(),
        last_used: session.used_at.to_string(),
        expires: session.expires.to_string(),
        records,
    })
}

fn resolve_labels(value: &mut Value, vault: &HashMap<String, String>) {
    let real = |text: &str| resolve(text, |label| vault.get(label));
    match value {
        Value::String(text) => *text = real(text),
        Value::Array(items) => items.iter_mut().for_each(|item| resolve_labels(item, vault)),
        Value::Object(fields) => {
            *fields = std::mem::take(fields).into_iter().map(|(name, field)| (real(&name), field)).collect();
            fields.values_mut().for_each(|field| resolve_labels(field, vault));
        }
        _ => {}
    }
}

impl From<CallRecord> for CallExport {
    fn from(CallRecord { at, model, usage, .. }: CallRecord) -> Self {
        Self { at: at.to_string(), model, input_tokens: usage.input, output_tokens: usage.output }
    }
}
