//! Finding and listing sessions, in the tenants that a caller may see.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Session;
use super::usage::SessionUsage;
use super::view::SessionHead;
use crate::config::Policy;
use crate::domain::{Clock, OwnerId};
use crate::identity::{Tenant, user_id};
use crate::privacy::Redacted;
use crate::state::application::AppState;
use crate::state::error::{Result, SessionError};
use crate::state::{Activity, Status};
use crate::store::{OwnerKind, Page, Record, Store, Stored, StoredOwner, TenantStore};
use crate::thread::{STORED_NAME_BYTES, session_record_id};

const MAX_PAGE: u64 = 200;
const SCANNED_AT_ONCE: u64 = 1000;
/// Pages of several tenants, or of one status, are merged in memory, so their offset is bounded.
const MAX_MERGED_OFFSET: u64 = 10_000;
const MAX_TENANTS_NAMED: usize = 10;

/// The sessions of some tenants.
pub struct SessionDirectory {
    pub store: Store,
    pub policy: Arc<Policy>,
    pub clock: Clock,
    pub tenants: Vec<Tenant>,
}

#[derive(Clone, Copy, Default)]
pub struct SessionFilter<'a> {
    pub user: Option<&'a str>,
    pub status: Option<Status>,
    pub order: SessionOrder,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum SessionOrder {
    /// The most recently used first.
    #[default]
    Recent,
    /// The costliest first, and by tokens where there is no price.
    Cost,
}

struct ListedSession<'t> {
    tenant: &'t Tenant,
    stored: StoredOwner,
    status: Status,
    task: Option<Redacted>,
    step: Option<Redacted>,
    /// Read only where the order or the page needs it.
    usage: Option<SessionUsage>,
}

#[derive(Debug, Clone, Serialize)]
pub struct SessionRow {
    #[serde(flatten)]
    pub head: SessionHead,
    pub task: Option<String>,
    pub step: Option<String>,
    pub usage: SessionUsage,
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

    pub async fn list(&self, filter: SessionFilter<'_>, limit: u64, offset: u64) -> Result<SessionList> {
        let limit = limit.clamp(1, MAX_PAGE);
        let is_merged = self.tenants.len() > 1 || filter.status.is_some();
        let merged = if is_merged { offset } else { 0 };
        if merged > MAX_MERGED_OFFSET {
            return Err(SessionError::Invalid(
                "to page this far, give one tenant (?tenant= or --tenant) and no status",
            ));
        }
        let wanted = merged + limit + 1;
        let mut found = Vec::new();
        for tenant in &self.tenants {
            let mut first = self.first(tenant, filter, wanted, offset - merged).await?;
            if filter.order == SessionOrder::Cost {
                self.read_usage(&mut first).await?;
            }
            found.extend(first);
            found.sort_by(|a, b| b.rank().partial_cmp(&a.rank()).unwrap_or(Ordering::Equal));
            found.truncate(wanted as usize);
        }
        let next_offset = (found.len() as u64 == wanted).then(|| offset.saturating_add(limit));
        let mut page: Vec<_> = found.into_iter().skip(merged as usize).take(limit as usize).collect();
        self.read_usage(&mut page).await?;
        let mut sessions = Vec::new();
        for session in page {
            sessions.push(self.row(session).await?);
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

    /// The tenant's first `wanted` sessions that pass the filter, after `skipped` of any kind.
    async fn first<'t>(
        &self,
        tenant: &'t Tenant,
        filter: SessionFilter<'_>,
        wanted: u64,
        skipped: u64,
    ) -> Result<Vec<ListedSession<'t>>> {
        let (store, mut found) = (self.store.for_tenant(tenant.id), Vec::new());
        let user = filter.user.map(|name| user_id(store.hasher(), tenant.id, name));
        // A status is sealed with its session, so finding one means reading them.
        let step = if filter.status.is_some() { SCANNED_AT_ONCE } else { wanted };
        for skipped in (skipped..).step_by(step as usize) {
            let page = Page::newest(step).skip(skipped);
            let owners = match filter.order {
                SessionOrder::Recent => store.list_owners(OwnerKind::Session, user, page).await?,
                SessionOrder::Cost => store.costliest_sessions(user, page).await?,
            };
            let is_last = (owners.len() as u64) < step;
            let mut states = by_session::<AppState>(&store, owners.iter().filter(|stored| stored.version > 0)).await?;
            let activities = by_session::<Activity>(&store, owners.iter()).await?;
            for stored in owners {
                let mut state = states.remove(&stored.owner.id).map(|state| state.value).unwrap_or_default();
                state.expire_events(self.clock.now());
                let status = state.status(activities.get(&stored.owner.id));
                if filter.status.is_none_or(|chosen| chosen == status) {
                    found.push(ListedSession {
                        tenant,
                        stored,
                        status,
                        task: state.task,
                        step: state.step,
                        usage: None,
                    });
                }
            }
            if is_last || found.len() as u64 >= wanted {
                break;
            }
        }
        Ok(found)
    }

    async fn read_usage(&self, sessions: &mut [ListedSession<'_>]) -> Result<()> {
        let mut unread: Vec<_> = sessions.iter_mut().filter(|session| session.usage.is_none()).collect();
        unread.sort_by_key(|session| session.tenant.id);
        for of_tenant in unread.chunk_by_mut(|a, b| a.tenant.id == b.tenant.id) {
            let ids: Vec<_> = of_tenant.iter().map(|session| session.stored.owner.id).collect();
            let mut usage = SessionUsage::read(&self.store.for_tenant(of_tenant[0].tenant.id), &ids).await?;
            for session in of_tenant {
                session.usage = Some(usage.remove(&session.stored.owner.id).unwrap_or_default());
            }
        }
        Ok(())
    }

    async fn row(&self, session: ListedSession<'_>) -> Result<SessionRow> {
        let ListedSession { tenant, stored, status, task, step, usage } = session;
        let user = self.store.for_tenant(tenant.id).named_owners(stored.owner.user.as_slice()).await?.pop();
        Ok(SessionRow {
            head: SessionHead::new(&stored, tenant, user.as_ref(), status),
            task: task.as_ref().map(Redacted::to_string),
            step: step.as_ref().map(Redacted::to_string),
            usage: usage.unwrap_or_default(),
        })
    }
}

impl ListedSession<'_> {
    /// Its cost and its tokens, where those have been read, and then its time.
    fn rank(&self) -> impl PartialOrd {
        let figures = self.usage.as_ref().map(|usage| usage.figures);
        (figures.map(|figures| (figures.actual_cost_usd, figures.forwarded_input_tokens)), self.stored.used_at)
    }
}

/// The one record of this kind that each of the sessions has.
async fn by_session<'s, R: Record>(
    store: &TenantStore,
    sessions: impl Iterator<Item = &'s StoredOwner>,
) -> Result<HashMap<OwnerId, Stored<R>>> {
    let ids: Vec<_> = sessions.map(|stored| session_record_id(store.hasher(), R::KIND, stored.owner.id)).collect();
    Ok(store.get::<R>(&ids).await?.into_iter().map(|stored| (stored.owner, stored)).collect())
}
