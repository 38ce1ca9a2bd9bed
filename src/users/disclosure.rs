//! The only ways in which real values leave the store. Each is in the audit log before its answer exists.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::ScopeSelector;
use super::audit::{Actor, AuditEntry, Audited};
use crate::domain::{CallRecord, OwnerId, TenantId};
use crate::identity::user_id;
use crate::memory::{MemoryError, MemoryView, ScopeSet};
use crate::privacy::resolve;
use crate::services::Services;
use crate::store::{OwnerKind, Page, StoreError, StoredOwner, TenantStore};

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

#[derive(Serialize, ToSchema)]
pub struct MemoryExport {
    /// Oldest first, superseded ones too, with real values.
    pub memories: Vec<MemoryView>,
}

/// All that is stored of one user, with real values.
#[derive(Serialize, ToSchema)]
pub struct UserExport {
    pub user: String,
    pub exported_at: String,
    pub memories: Vec<MemoryView>,
    pub sessions: Vec<SessionExport>,
    /// The latest 100,000 lines of the ledger, oldest first.
    pub calls: Vec<CallExport>,
}

#[derive(Serialize, ToSchema)]
pub struct SessionExport {
    pub name: String,
    pub last_used: String,
    pub expires: String,
    /// By kind, as they are stored. Their shapes are for reading, and may change between releases.
    #[schema(value_type = Object)]
    pub records: BTreeMap<String, Vec<Value>>,
}

#[derive(Serialize, ToSchema)]
pub struct CallExport {
    pub at: String,
    pub model: String,
    pub input_tokens: u32,
    pub output_tokens: u32,
}

#[derive(Deserialize, ToSchema, clap::Args)]
#[serde(deny_unknown_fields)]
pub struct Reveal {
    /// The user whose memories hold the labels
    #[arg(long, value_name = "ID")]
    pub user: Option<String>,
    /// Or the session whose state holds them
    #[arg(long, value_name = "NAME")]
    pub session: Option<String>,
    /// Labels such as <EMAIL_7f3a9c01>, or texts with labels in them
    #[arg(required = true, value_name = "LABEL")]
    pub labels: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Revealed {
    /// By label. One that is unknown to this user or session is left out.
    pub values: BTreeMap<String, String>,
}

impl Services {
    pub async fn export_memories(&self, audience: &ScopeSet, by: Actor) -> Result<MemoryExport, DisclosureError> {
        let memories = self.memories.export(audience).await?;
        if !memories.is_empty() {
            self.audit(audience.tenant(), AuditEntry::new(Audited::ExportMemories, by, audience.subject())).await?;
        }
        Ok(MemoryExport { memories })
    }

    pub async fn export_user(&self, tenant: TenantId, name: &str, by: Actor) -> Result<UserExport, DisclosureError> {
        let (store, hasher) = (self.store.for_tenant(tenant), self.store.hasher());
        let audience = ScopeSelector::user(name).audience(hasher, tenant).map_err(|_| DisclosureError::NoSuchUser)?;
        let user = user_id(hasher, tenant, name);
        if !store.knows_user(user).await? {
            return Err(DisclosureError::NoSuchUser);
        }
        let mut sessions = Vec::new();
        for session in store.list_owners(OwnerKind::Session, Some(user), Page::all()).await? {
            sessions.push(export_session(&store, session).await?);
        }
        let export = UserExport {
            user: name.to_owned(),
            exported_at: self.clock.now().to_string(),
            memories: self.memories.export(&audience).await?,
            sessions,
            calls: store.calls_of_user(user, MAX_CALLS).await?.into_iter().map(CallExport::from).collect(),
        };
        self.audit(tenant, AuditEntry::new(Audited::ExportUser, by, user)).await?;
        Ok(export)
    }

    pub async fn reveal(&self, tenant: TenantId, asked: &Reveal, by: Actor) -> Result<Revealed, DisclosureError> {
        let (store, hasher) = (self.store.for_tenant(tenant), self.store.hasher());
        let labels: Vec<_> =
            asked.labels.iter().flat_map(|text| crate::privacy::labels(text).map(|at| &text[at])).collect();
        if labels.len() > MAX_LABELS {
            return Err(DisclosureError::TooManyLabels);
        }
        let subject = match (&asked.user, &asked.session) {
            (Some(user), None) => user_id(hasher, tenant, user),
            (None, Some(session)) => crate::thread::session_owner(hasher, tenant, session, None).id,
            _ => return Err(DisclosureError::NoSingleSubject),
        };
        let mut values = BTreeMap::new();
        for owner in with_scopes(&store, subject).await? {
            values.extend(store.resolve(owner, &labels).await?);
        }
        if !values.is_empty() {
            let labels = values.keys().cloned().collect();
            self.audit(tenant, AuditEntry { labels, ..AuditEntry::new(Audited::Reveal, by, subject) }).await?;
        }
        Ok(Revealed { values })
    }
}

/// A user has a vault within each project too.
async fn with_scopes(store: &TenantStore, subject: OwnerId) -> Result<Vec<OwnerId>, StoreError> {
    let scopes = store.list_owners(OwnerKind::Scope, Some(subject), Page::all()).await?;
    Ok(scopes.into_iter().map(|scope| scope.owner.id).chain([subject]).collect())
}

async fn export_session(store: &TenantStore, session: StoredOwner) -> Result<SessionExport, StoreError> {
    let mut records = store.dump(session.owner.id).await?;
    let vault = store.vault(session.owner.id).await?;
    records.values_mut().flatten().for_each(|record| resolve_within(record, &vault));
    Ok(SessionExport {
        name: session.owner.name.to_string(),
        last_used: session.used_at.to_string(),
        expires: session.expires.to_string(),
        records,
    })
}

fn resolve_within(value: &mut Value, vault: &HashMap<String, String>) {
    let real = |text: &str| resolve(text, |label| vault.get(label));
    match value {
        Value::String(text) => *text = real(text),
        Value::Array(items) => items.iter_mut().for_each(|item| resolve_within(item, vault)),
        Value::Object(fields) => {
            *fields = std::mem::take(fields).into_iter().map(|(name, field)| (real(&name), field)).collect();
            fields.values_mut().for_each(|field| resolve_within(field, vault));
        }
        _ => {}
    }
}

impl From<CallRecord> for CallExport {
    fn from(CallRecord { at, model, usage, .. }: CallRecord) -> Self {
        Self { at: at.to_string(), model, input_tokens: usage.input, output_tokens: usage.output }
    }
}
