//! One session by name: reading its application state, and changing it by compare-and-swap.

use std::sync::Arc;

use super::audit::Entry;
use super::error::{Result, SessionError};
use super::json::Scrubber;
use super::shown::Shown;
use super::state::State;
use super::{Change, Precondition};
use crate::config::{Policy, Rules};
use crate::domain::{Clock, RecordId, Time};
use crate::identity::Tenant;
use crate::privacy::Redacted;
use crate::store::{Batch, Owner, Record, StoreError, StoredOwner, TenantStore};

/// Each lost race is another writer's success, so this many can write at once and all get through.
const MAX_TRIES: usize = 100;

/// It need not exist yet.
pub struct Session {
    pub(super) store: TenantStore,
    pub(super) policy: Arc<Policy>,
    pub(super) clock: Clock,
    pub(super) tenant: Tenant,
    pub(super) owner: Owner,
}

/// A session as it stood at one version.
#[derive(Default)]
pub(super) struct Current {
    pub(super) stored: Option<StoredOwner>,
    pub(super) version: u64,
    pub(super) state: State,
}

/// What goes with a change.
pub(super) struct Terms<'a> {
    pub(super) change: Change,
    pub(super) subject: Option<&'a Redacted>,
    /// The one that redacted its values.
    pub(super) scrubber: Scrubber<'a>,
    pub(super) precondition: Precondition,
    pub(super) user: Option<&'a str>,
}

impl<'a> Terms<'a> {
    pub(super) fn new(change: Change, scrubber: Scrubber<'a>) -> Self {
        Self { change, subject: None, scrubber, precondition: Precondition::None, user: None }
    }

    pub(super) fn about(subject: &'a Redacted, change: Change, scrubber: Scrubber<'a>) -> Self {
        Self { subject: Some(subject), ..Self::new(change, scrubber) }
    }
}

impl Session {
    /// Deletes its key, and with it all that it holds.
    pub async fn delete(&self) -> Result<()> {
        self.store.owner(self.owner.id).await?.ok_or(SessionError::NoSession)?;
        Ok(self.store.remove_owner(self.owner.id).await?)
    }

    pub(super) fn rules(&self) -> &Rules {
        self.policy.rules(self.tenant.name.as_deref())
    }

    pub(super) fn now(&self) -> Time {
        self.clock.now()
    }

    pub(super) fn scrubber(&self) -> Scrubber<'_> {
        Scrubber::new(&self.rules().privacy, self.store.hasher(), &self.owner.id)
    }

    /// Stands for a name within this session. Two names that redact alike stay apart.
    pub(super) fn digest(&self, purpose: &str, name: impl AsRef<[u8]>) -> RecordId {
        RecordId(self.store.hasher().hash(purpose, &[&self.owner.id.0, name.as_ref()]))
    }

    pub(super) fn id_of<R: Record>(&self) -> RecordId {
        crate::thread::session_record_id(self.store.hasher(), R::KIND, self.owner.id)
    }

    pub(super) async fn existing(&self) -> Result<Current> {
        Some(self.current().await?).filter(|current| current.stored.is_some()).ok_or(SessionError::NoSession)
    }

    /// Applies `edit` to the latest state and stores the result durably. After a lost race it runs again.
    pub(super) async fn change<'a, T>(
        &'a self,
        mut terms: Terms<'a>,
        edit: impl Fn(&mut State, Time) -> Result<T>,
    ) -> Result<T> {
        let user = terms.user.map(|name| crate::thread::user_owner(self.store.hasher(), self.tenant.id, name));
        let mut vault = Vec::new();
        for _ in 0..MAX_TRIES {
            let (current, now) = (self.current().await?, self.now());
            current.check(&terms.precondition)?;
            let held_by = current.stored.as_ref().and_then(|stored| stored.owner.user);
            let given_to = user.as_ref().map(|user| user.id).or(held_by);
            if held_by.is_some() && held_by != given_to {
                return Err(SessionError::OtherUser);
            }
            let mut state = current.state.clone();
            let answer = edit(&mut state, now)?;
            if state == current.state && state.changes > 0 && held_by == given_to {
                return Ok(answer);
            }
            state.check_limits()?;
            let expires = now + self.rules().sessions.state_idle;
            let mut batch = Batch::new(Owner { user: given_to, ..self.owner.clone() }, now, expires);
            if state.facts != current.state.facts {
                batch.put(self.id_of::<Shown>(), Shown::of(&state.facts, &mut terms.scrubber), None);
            }
            vault.extend(std::mem::replace(&mut terms.scrubber, self.scrubber()).into_vault());
            batch.vault(vault.clone(), None);
            let entry = Entry { at: now, change: terms.change, subject: terms.subject.cloned(), state };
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

    /// Whoever first sees an overdue event stores its expiry, so replicas whose clocks differ still agree on it.
    async fn current(&self) -> Result<Current> {
        for _ in 0..MAX_TRIES {
            let Some(stored) = self.store.owner(self.owner.id).await? else { return Ok(Current::default()) };
            let state = self.store.get::<State>(&[self.id_of::<State>()]).await?.pop();
            let mut state = state.map(|stored| stored.value).unwrap_or_default();
            if let Some(at) = state.expire_events(self.now()) {
                let batch = Batch::new(stored.owner, at, stored.expires);
                self.commit(batch, Entry { at, change: Change::EventExpired, subject: None, state }, stored.version)
                    .await?;
            } else if self.store.owners(&[self.owner.id]).await?.iter().any(|now| now.version == stored.version) {
                return Ok(Current { version: stored.version, stored: Some(stored), state });
            }
        }
        Err(SessionError::Contended)
    }

    /// False if another writer came first.
    async fn commit(&self, mut batch: Batch, mut entry: Entry, version: u64) -> Result<bool> {
        entry.state.changes += 1;
        let kept_until = entry.at + self.policy.store.audit_retention;
        batch.put(self.id_of::<State>(), entry.state.clone(), None);
        batch.put(self.audit_id(entry.state.changes), entry, Some(kept_until));
        match self.store.commit(batch, version).await {
            Ok(_) => Ok(true),
            Err(StoreError::Conflict { .. } | StoreError::Erased) => Ok(false),
            Err(StoreError::OtherUser) => Err(SessionError::OtherUser),
            Err(error) => Err(error.into()),
        }
    }
}

impl Current {
    fn check(&self, precondition: &Precondition) -> Result<()> {
        let holds = match precondition {
            Precondition::None => true,
            Precondition::Exists => self.stored.is_some(),
            Precondition::OneOf(versions) => versions.contains(&self.version),
        };
        if holds { Ok(()) } else { Err(SessionError::Stale { current: self.version }) }
    }
}
