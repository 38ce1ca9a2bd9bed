//! Finding and listing sessions, in the tenants that a caller may see.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::Serialize;

use super::Session;
use super::view::SessionHead;
use crate::config::Policy;
use crate::domain::Clock;
use crate::identity::{Tenant, user_id};
use crate::privacy::Redacted;
use crate::state::Activity;
use crate::state::application::AppState;
use crate::state::error::{Result, SessionError};
use crate::store::{OwnerKind, Page, Record, Store, StoredOwner};
use crate::thread::STORED_NAME_BYTES;

const MAX_PAGE: u64 = 200;
/// Pages of several tenants are merged in memory, so their offset is bounded.
const MAX_MERGED_OFFSET: u64 = 10_000;
const MAX_TENANTS_NAMED: usize = 10;

/// The sessions of some tenants.
pub struct SessionDirectory {
    pub store: Store,
    pub policy: Arc<Policy>,
    pub clock: Clock,
    pub tenants: Vec<Tenant>,
}

#[derive(Debug, Clone, Serialize)]
pub struct SessionRow {
    #[serde(flatten)]
    pub head: SessionHead,
    pub task: Option<String>,
    pub step: Option<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct SessionList {
    pub sessions: Vec<SessionRow>,
    pub next_offset: Option<u64>,
}

impl SessionDirectory {
    /// The session of that name in `tenant`, whether or not it exists.
    pub fn in_tenant(&self, tenant: Tenant, name: &str) -> Result<Session> {
        // No call could name such a session, so nothing written to it would ever reach a model.
        if name.is_empty() || name.trim_ascii() != name || name.contains(|c: char| c.is_ascii_control()) {
            return Err(SessionError::Invalid("a session's name must be fit for the x-tersa-session header"));
        }
        if name.len() > STORED_NAME_BYTES {
            return Err(SessionError::TooLarge { what: "a session's name", max: STORED_NAME_BYTES, unit: "bytes" });
        }
        Ok(self.session(tenant, name))
    }

    /// The session of that name, in whichever tenant has it.
    pub async fn find(&self, name: &str) -> Result<Session> {
        let mut found = Vec::new();
        for session in self.tenants.iter().map(|tenant| self.session(tenant.clone(), name)) {
            if session.store.owner(session.owner.id).await?.is_some() {
                found.push(session);
            }
        }
        if found.len() > 1 {
            let names: Vec<_> = found.iter().take(MAX_TENANTS_NAMED).map(|one| one.tenant.to_string()).collect();
            return Err(SessionError::SeveralTenants(names.join(", ")));
        }
        found.pop().ok_or(SessionError::NoSession)
    }

    pub async fn list(&self, user: Option<&str>, limit: u64, offset: u64) -> Result<SessionList> {
        let limit = limit.clamp(1, MAX_PAGE);
        let merged = if self.tenants.len() > 1 { offset } else { 0 };
        if merged > MAX_MERGED_OFFSET {
            return Err(SessionError::Invalid("to page this far, choose a tenant with ?tenant= or --tenant"));
        }
        let page = Page::newest(merged + limit + 1).skip(offset - merged);
        let mut owners = Vec::new();
        for tenant in &self.tenants {
            let user = user.map(|name| user_id(self.store.hasher(), tenant.id, name));
            let listed = self.store.for_tenant(tenant.id).list_owners(OwnerKind::Session, user, page).await?;
            owners.extend(listed.into_iter().map(|stored| (tenant, stored)));
            owners.sort_by_key(|(_, stored)| Reverse(stored.used_at));
            owners.truncate(page.limit as usize);
        }
        let next_offset = (owners.len() as u64 == page.limit).then(|| offset.saturating_add(limit));
        let mut sessions = Vec::new();
        for (tenant, stored) in owners.into_iter().skip(merged as usize).take(limit as usize) {
            sessions.push(self.row(tenant, stored).await?);
        }
        Ok(SessionList { sessions, next_offset })
    }

    fn session(&self, tenant: Tenant, name: &str) -> Session {
        Session {
            store: self.store.for_tenant(tenant.id),
            policy: self.policy.clone(),
            clock: self.clock.clone(),
            owner: crate::thread::session_owner(self.store.hasher(), tenant.id, name, None),
            tenant,
        }
    }

    async fn row(&self, tenant: &Tenant, stored: StoredOwner) -> Result<SessionRow> {
        let (store, id) = (self.store.for_tenant(tenant.id), stored.owner.id);
        let state_id =
            (stored.version > 0).then(|| crate::thread::session_record_id(store.hasher(), AppState::KIND, id));
        let mut state =
            store.get::<AppState>(state_id.as_slice()).await?.pop().map(|state| state.value).unwrap_or_default();
        state.expire_events(self.clock.now());
        let activity = store.get::<Activity>(&[Activity::id(store.hasher(), id)]).await?.pop();
        let user = store.named_owners(stored.owner.user.as_slice()).await?.pop();
        Ok(SessionRow {
            head: SessionHead::new(&stored, tenant, user.as_ref(), state.status(activity.as_ref())),
            task: state.task.as_ref().map(Redacted::to_string),
            step: state.step.as_ref().map(Redacted::to_string),
        })
    }
}
