//! One session by name: reading its application state, and changing it by compare-and-swap.

mod actions;
mod directory;
mod events;
mod patch;
mod sent;
mod usage;
mod versions;
mod view;

use std::sync::Arc;

pub(crate) use directory::{SessionDirectory, SessionFilter, SessionList, SessionOrder, SessionRow};
pub(crate) use patch::SessionPatch;
pub(crate) use sent::SentView;
pub(crate) use usage::{CallView, FoldView, SessionUsage};
pub(crate) use versions::{VersionPage, VersionView};
pub(crate) use view::{FactsView, SessionHead, SessionView, StateView};

use super::activity::Activity;
use super::application::AppState;
use super::change::{ChangeKind, Precondition, StateChange};
use super::error::{Result, SessionError};
use super::fact_cache::ModelFacts;
use super::json_redactor::JsonRedactor;
use crate::config::{Policy, Rules};
use crate::domain::{Clock, OwnerId, RecordId, Time};
use crate::identity::Tenant;
use crate::privacy::Redacted;
use crate::store::{Batch, Owner, Record, StoreError, Stored, StoredOwner, TenantStore};

/// Each lost race is another writer's success, so this many can write at once and all get through.
const MAX_TRIES: usize = 100;
/// Past this many changes, each overwrites the oldest in the audit log.
const MAX_VERSIONS_KEPT: u64 = 10_000;

/// A handle to one session's application state, which the first write creates.
pub struct Session {
    store: TenantStore,
    policy: Arc<Policy>,
    clock: Clock,
    tenant: Tenant,
    owner: Owner,
}

/// A session as it stood at one version.
#[derive(Default)]
struct StateSnapshot {
    stored: Option<StoredOwner>,
    version: u64,
    state: AppState,
}

/// What a write needs besides the edit itself.
struct StateWrite<'a> {
    change: ChangeKind,
    subject: Option<&'a Redacted>,
    /// The redactor of the write's values, which holds their vault entries.
    redactor: JsonRedactor<'a>,
    precondition: Precondition,
    user: Option<&'a str>,
}

impl<'a> StateWrite<'a> {
    fn new(change: ChangeKind, redactor: JsonRedactor<'a>) -> Self {
        Self { change, subject: None, redactor, precondition: Precondition::None, user: None }
    }

    fn about(subject: &'a Redacted, change: ChangeKind, redactor: JsonRedactor<'a>) -> Self {
        Self { subject: Some(subject), ..Self::new(change, redactor) }
    }
}

impl Session {
    /// Deletes the session's key, and with it all that the session holds.
    pub async fn delete(&self) -> Result<()> {
        self.store.owner(self.owner.id).await?.ok_or(SessionError::NoSession)?;
        Ok(self.store.remove_owner(self.owner.id).await?)
    }

    pub(crate) fn id(&self) -> OwnerId {
        self.owner.id
    }

    pub(crate) fn store(&self) -> &TenantStore {
        &self.store
    }

    /// Where it stood after its latest call. None if it has had none.
    pub(crate) async fn activity(&self) -> Result<Option<Stored<Activity>>> {
        Ok(self.store.get(&[self.id_of::<Activity>()]).await?.pop())
    }

    pub(crate) fn rules(&self) -> &Rules {
        self.policy.rules(self.tenant.name.as_deref())
    }

    fn now(&self) -> Time {
        self.clock.now()
    }

    fn redactor(&self) -> JsonRedactor<'_> {
        JsonRedactor::new(&self.rules().privacy, self.store.hasher(), &self.owner.id)
    }

    /// The id of a name within this session, so that two names that redact alike stay apart.
    fn digest(&self, purpose: &str, name: impl AsRef<[u8]>) -> RecordId {
        RecordId(self.store.hasher().hash(purpose, &[&self.owner.id.0, name.as_ref()]))
    }

    fn id_of<R: Record>(&self) -> RecordId {
        crate::thread::session_record_id(self.store.hasher(), R::KIND, self.owner.id)
    }

    fn audit_id(&self, changes: u64) -> RecordId {
        self.digest(StateChange::KIND, (changes % MAX_VERSIONS_KEPT).to_le_bytes())
    }

    async fn existing(&self) -> Result<StateSnapshot> {
        let current = self.current().await?;
        if current.stored.is_some() { Ok(current) } else { Err(SessionError::NoSession) }
    }

    /// Applies `edit` to the latest state and stores the result durably. After a lost race it runs again.
    async fn change<'a, T>(
        &'a self,
        mut write: StateWrite<'a>,
        edit: impl Fn(&mut AppState, Time) -> Result<T>,
    ) -> Result<T> {
        let user = write.user.map(|name| crate::thread::user_owner(self.store.hasher(), self.tenant.id, name));
        let mut vault = Vec::new();
        for _ in 0..MAX_TRIES {
            let (current, now) = (self.current().await?, self.now());
            current.check(&write.precondition)?;
            let old_user = current.stored.as_ref().and_then(|stored| stored.owner.user);
            let new_user = user.as_ref().map(|user| user.id).or(old_user);
            if old_user.is_some() && old_user != new_user {
                return Err(SessionError::OtherUser);
            }
            let mut state = current.state.clone();
            let answer = edit(&mut state, now)?;
            if state == current.state && state.changes > 0 && old_user == new_user {
                return Ok(answer);
            }
            state.check_limits()?;
            let expires = now + self.rules().sessions.state_idle;
            let mut batch = Batch::new(Owner { user: new_user, ..self.owner.clone() }, now, expires);
            if state.facts != current.state.facts {
                batch.put(self.id_of::<ModelFacts>(), ModelFacts::of(&state.facts, &mut write.redactor), None);
            }
            vault.extend(std::mem::replace(&mut write.redactor, self.redactor()).into_vault());
            batch.vault(vault.clone(), None);
            let entry = StateChange { at: now, change: write.change, subject: write.subject.cloned(), state };
            if self.commit(batch, entry, current.version).await? {
                if let Some(user) = user {
                    // So that views can name a user who has made no call yet.
                    self.store.queue(Batch::new(user, now, expires));
                }
                return Ok(answer);
            }
        }
        Err(SessionError::Contended)
    }

    /// Reads the latest state. Whoever first sees an overdue event stores its expiry, so that replicas agree on it.
    async fn current(&self) -> Result<StateSnapshot> {
        for _ in 0..MAX_TRIES {
            let Some(stored) = self.store.owner(self.owner.id).await? else { return Ok(StateSnapshot::default()) };
            let state = self.store.get::<AppState>(&[self.id_of::<AppState>()]).await?.pop();
            let mut state = state.map(|stored| stored.value).unwrap_or_default();
            if let Some(at) = state.expire_events(self.now()) {
                let batch = Batch::new(stored.owner, at, stored.expires);
                self.commit(
                    batch,
                    StateChange { at, change: ChangeKind::EventExpired, subject: None, state },
                    stored.version,
                )
                .await?;
            } else if self.store.owners(&[self.owner.id]).await?.iter().any(|latest| latest.version == stored.version) {
                return Ok(StateSnapshot { version: stored.version, stored: Some(stored), state });
            }
        }
        Err(SessionError::Contended)
    }

    /// Stores a change on top of `version`, and returns false if another writer came first.
    async fn commit(&self, mut batch: Batch, mut entry: StateChange, version: u64) -> Result<bool> {
        entry.state.changes += 1;
        let kept_until = entry.at + self.policy.store.audit_retention;
        batch.put(self.id_of::<AppState>(), entry.state.clone(), None);
        batch.put(self.audit_id(entry.state.changes), entry, Some(kept_until));
        match self.store.commit(batch, version).await {
            Ok(_) => Ok(true),
            Err(StoreError::Conflict { .. } | StoreError::Erased) => Ok(false),
            Err(StoreError::OtherUser) => Err(SessionError::OtherUser),
            Err(error) => Err(error.into()),
        }
    }
}

impl StateSnapshot {
    fn check(&self, precondition: &Precondition) -> Result<()> {
        let holds = match precondition {
            Precondition::None => true,
            Precondition::Exists => self.stored.is_some(),
            Precondition::OneOf(versions) => versions.contains(&self.version),
        };
        if holds { Ok(()) } else { Err(SessionError::Stale { current: self.version }) }
    }
}
