//! Finds a call's thread by the longest prefix with a checkpoint, and publishes the next one.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use serde::{Deserialize, Serialize};

use super::{Activity, Chain};
use crate::config::SessionsPolicy;
use crate::context::Readings;
use crate::domain::{Checkpoint, History, Item, OwnerId, Prefix, Role, Summary, Time};
use crate::identity::{Names, user_id};
use crate::store::{Batch, Owner, Record, StoreError, TenantStore};

const CHECKPOINT_CACHE_BYTES: u64 = 24 << 20;
const READINGS_CACHE_BYTES: u64 = 32 << 20;
const MOST_PREFIXES: u64 = 20_000;
/// How many of a history's earlier calls are looked for. A client that went back further gets a new fold.
const MOST_LOOKUPS: usize = 256;
const MOST_FIRST_USERS: u64 = 100_000;
/// Long enough for a slow answer to end and be recorded.
const FIRST_USER_LIFE: Duration = Duration::from_secs(15 * 60);

/// A checkpoint as it is cached and stored.
#[derive(Clone, Serialize, Deserialize)]
struct Saved {
    real: Checkpoint,
    /// In shadow mode, the checkpoint that `auto` would have left.
    shadow: Option<Checkpoint>,
    /// The session's name, if Tersa chose it.
    session: Option<String>,
}

impl Record for Saved {
    const KIND: &'static str = "checkpoint";
}

impl Record for Summary {
    const KIND: &'static str = "summary";
}

struct Entry {
    /// The usage arrives after the checkpoint is published, and is added here.
    saved: Mutex<Saved>,
    /// A later call has taken the session on from here.
    continued: AtomicBool,
    user: Option<OwnerId>,
}

impl Entry {
    fn saved(&self) -> MutexGuard<'_, Saved> {
        self.saved.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Clone)]
pub struct Threads {
    checkpoints: Cache<Prefix, Arc<Entry>>,
    /// From a call's history without its newest messages to the whole, for clients that do not keep those as sent.
    stems: Cache<Prefix, Prefix>,
    /// The prefixes that end in a user's message with no secret in it, so that it is not searched on every call.
    pub(super) plain: Cache<Prefix, ()>,
    /// By the prefix that a fold replaces, with their weight and their user.
    readings: Cache<Prefix, (Readings, u32, Option<OwnerId>)>,
    /// Who first called a named session, until the store says so. A deleted session's successor has another key.
    first_users: Cache<(OwnerId, Option<Time>), OwnerId>,
}

/// One call's place in its conversation.
pub struct Thread {
    pub(super) threads: Threads,
    store: TenantStore,
    pub chain: Chain,
    user: Option<OwnerId>,
    named: Option<Owner>,
    found: Option<Arc<Entry>>,
    pub previous: Option<Checkpoint>,
    pub previous_shadow: Option<Checkpoint>,
    /// The thread had edits, but they expired or were erased.
    pub edits_lost: bool,
    /// The version of the named session's application state. None if the store could not say.
    pub state_version: Option<u64>,
}

/// A checkpoint that later calls can find.
#[derive(Clone)]
pub struct Published {
    entry: Arc<Entry>,
    pub session: Owner,
}

impl Default for Threads {
    fn default() -> Self {
        // The default policy can turn a new entry away, and the newest checkpoint is the one that matters.
        let checkpoints = Cache::builder().eviction_policy(EvictionPolicy::lru()).max_capacity(CHECKPOINT_CACHE_BYTES);
        let readings = Cache::builder().eviction_policy(EvictionPolicy::lru()).max_capacity(READINGS_CACHE_BYTES);
        Self {
            checkpoints: checkpoints.weigher(|_, entry: &Arc<Entry>| entry.saved().weight()).build(),
            stems: Cache::builder().eviction_policy(EvictionPolicy::lru()).max_capacity(MOST_PREFIXES).build(),
            plain: Cache::new(MOST_PREFIXES),
            readings: readings.weigher(|_, entry: &(_, u32, _)| entry.1).build(),
            first_users: Cache::builder()
                .eviction_policy(EvictionPolicy::lru())
                .max_capacity(MOST_FIRST_USERS)
                .time_to_live(FIRST_USER_LIFE)
                .build(),
        }
    }
}

impl Threads {
    /// The thread as far as this process knows it. It does no I/O.
    pub fn find(&self, store: TenantStore, names: &Names, history: &History) -> Thread {
        let chain = Chain::new(&store, names, history);
        let by_stem = |length: usize| {
            let stem = history.messages[..length].iter().rposition(|message| message.role == Role::Assistant)? + 1;
            self.checkpoints.get(&self.stems.get(&chain.prefix(stem))?)
        };
        let look_up = |length: usize| {
            let as_sent = self.checkpoints.get(&chain.prefix(length)).map(|entry| (entry, false));
            as_sent.or_else(|| Some(((length < history.messages.len()).then(|| by_stem(length))??, true)))
        };
        let (found, is_changed) = history.call_lengths().take(MOST_LOOKUPS).find_map(look_up).unzip();
        let (hasher, tenant) = (store.hasher(), store.tenant());
        let user = names.user.as_ref().map(|name| user_id(hasher, tenant, name));
        let named = names.session.as_ref().map(|name| super::owner(hasher, tenant, name, user));
        let mut thread = Thread {
            threads: self.clone(),
            store,
            chain,
            user,
            named,
            found: None,
            previous: None,
            previous_shadow: None,
            edits_lost: false,
            state_version: None,
        };
        thread.adopt(found);
        if is_changed == Some(true) {
            thread.previous = thread.previous.take().map(Checkpoint::rewound);
            thread.previous_shadow = thread.previous_shadow.take().map(Checkpoint::rewound);
        }
        thread
    }

    /// Drops what this process holds of erased users' threads, from before the time that each was erased.
    pub fn forget_users(&self, erased: &HashMap<OwnerId, Time>) {
        let erased_at = |user: Option<OwnerId>| erased.get(&user?).copied();
        for (prefix, _) in
            self.checkpoints.iter().filter(|(_, entry)| Some(entry.saved().real.at) <= erased_at(entry.user))
        {
            self.checkpoints.invalidate(&*prefix);
        }
        for (prefix, _) in self.readings.iter().filter(|(_, entry)| erased_at(entry.2).is_some()) {
            self.readings.invalidate(&*prefix);
        }
    }
}

impl Thread {
    /// Whether the store may know something that this process does not.
    pub fn needs_store(&self, history: &History) -> bool {
        self.user.is_some() || self.named.is_some() || self.unknown_calls(history).nth(1).is_some()
    }

    /// Asks the store for a longer prefix, for an erasure of the user, and for the named session's state.
    pub async fn catch_up(&mut self, history: &History) -> Result<(), StoreError> {
        let unknown: Vec<_> = self.unknown_calls(history).collect();
        if unknown.len() > 1 {
            self.load(&unknown).await?;
        }
        let ids: Vec<_> = self.user.into_iter().chain(self.named.as_ref().map(|session| session.id)).collect();
        if ids.is_empty() {
            return Ok(());
        }
        let owners = self.store.owners(&ids).await?;
        let state_of = |id| owners.iter().find(|owner| owner.id == id);
        let erased_at = self.user.and_then(state_of).and_then(|user| user.erased_at);
        if self.previous.as_ref().is_some_and(|previous| Some(previous.at) <= erased_at) {
            self.disown();
        }
        let Some(session) = &self.named else { return Ok(()) };
        let state = state_of(session.id);
        self.state_version = Some(state.map_or(0, |state| state.version));
        let (first_users, key) = (&self.threads.first_users, (session.id, state.and_then(|state| state.erased_at)));
        let first = || self.user.map(|user| first_users.get_with(key, || user)).or_else(|| first_users.get(&key));
        if state.and_then(|state| state.user).or_else(first).is_some_and(|holder| Some(holder) != self.user) {
            // The name is taken by another user, whose facts this caller must not see.
            let name = format!("{}~{:.8}", session.name, self.user.unwrap_or_default().to_string());
            let own = super::owner(self.store.hasher(), self.store.tenant(), &name, self.user);
            self.state_version = None;
            let id = self.named.insert(own).id;
            self.state_version = Some(self.store.owners(&[id]).await?.first().map_or(0, |state| state.version));
        }
        Ok(())
    }

    /// Drops a checkpoint that has outlived its session.
    pub fn expire(&mut self, policy: &SessionsPolicy, now: Time) {
        if self.previous.as_ref().is_some_and(|previous| previous.at + policy.idle < now) {
            self.disown();
        }
    }

    /// The stored summary that covers most of this history, if it is newer than the one in the brief.
    pub async fn summary(&self, history: &History) -> Result<Option<Arc<Summary>>, StoreError> {
        let items = self.previous.iter().flat_map(|previous| previous.edit.items());
        let adopted =
            items.filter_map(|item| if let Item::Summary(summary) = item { Some(summary.covers) } else { None }).max();
        let newer = history.call_lengths().take(MOST_LOOKUPS).take_while(|&length| Some(length) > adopted);
        let ids: Vec<_> = newer.map(|length| self.chain.record_id::<Summary>(length)).collect();
        let summaries = self.store.get::<Summary>(&ids).await?.into_iter().map(|stored| stored.value);
        Ok(summaries.max_by_key(|summary| summary.covers).map(Arc::new))
    }

    /// What the planner has read of this thread on earlier calls.
    pub fn readings(&self) -> Readings {
        self.readings_key().and_then(|key| self.threads.readings.get(&key)).map(|entry| entry.0).unwrap_or_default()
    }

    pub fn keep_readings(&self, readings: Readings, next: &Checkpoint, history: &History) {
        let Some(fold) = next.edit.fold.as_ref().filter(|_| !readings.is_empty()) else { return };
        let (old, new) = (self.readings_key(), self.chain.prefix(fold.cut));
        if old != Some(new) || !self.threads.readings.contains_key(&new) {
            // Later calls fill in more of the readings, in place.
            let weight = u32::try_from(readings.bytes()).unwrap_or(u32::MAX).saturating_add(history.tokens());
            self.threads.readings.insert(new, (readings, weight, self.user));
            old.filter(|&old| old != new).inspect(|old| self.threads.readings.invalidate(old));
        }
    }

    /// Call it once the provider has accepted the request.
    pub fn publish(&self, history: &History, real: Checkpoint, shadow: Option<Checkpoint>) -> Published {
        let session = self.named.clone().unwrap_or_else(|| {
            let name = self.continued_session(history).unwrap_or_else(new_session_name);
            super::owner(self.store.hasher(), self.store.tenant(), &name, self.user)
        });
        let saved = Saved { real, shadow, session: self.named.is_none().then(|| session.name.to_string()) };
        let entry = Arc::new(Entry { saved: Mutex::new(saved), continued: AtomicBool::new(false), user: self.user });
        let whole = self.chain.prefix(history.messages.len());
        self.threads.checkpoints.insert(whole, entry.clone());
        if history.new_from() > 0 {
            self.threads.stems.insert(self.chain.prefix(history.new_from()), whole);
        }
        Published { entry, session }
    }

    pub fn store(&self) -> &TenantStore {
        &self.store
    }

    pub fn user(&self) -> Option<OwnerId> {
        self.user
    }

    /// The session that the client named.
    pub fn named_session(&self) -> Option<&Owner> {
        self.named.as_ref()
    }

    /// A session that Tersa named goes on only from its latest call: thousands of customers open with the same word.
    fn continued_session(&self, history: &History) -> Option<String> {
        let found = self.found.as_ref()?;
        let is_opening = history.call_lengths().count() == 1;
        (!is_opening && !found.continued.swap(true, Ordering::Relaxed)).then(|| found.saved().session.clone())?
    }

    /// The calls of this history after the last known one, this call included.
    fn unknown_calls(&self, history: &History) -> impl Iterator<Item = usize> {
        let known = self.previous.as_ref().map(|previous| previous.length);
        history.call_lengths().take(MOST_LOOKUPS).take_while(move |&length| Some(length) > known)
    }

    /// Most often the last call is there, so the older ones, which are many and large, are asked for later.
    async fn load(&mut self, lengths: &[usize]) -> Result<(), StoreError> {
        for lengths in
            [lengths.get(..2), lengths.get(2..16.min(lengths.len())), lengths.get(16..)].into_iter().flatten()
        {
            let ids: Vec<_> = lengths.iter().map(|&length| self.chain.record_id::<Saved>(length)).collect();
            let Some(stored) =
                self.store.get::<Saved>(&ids).await?.into_iter().max_by_key(|stored| stored.value.real.length)
            else {
                continue;
            };
            let prefix = self.chain.prefix(stored.value.real.length);
            let mut continued = false;
            if stored.value.session.is_some() {
                let activity = self.store.get::<Activity>(&[Activity::id(self.store.hasher(), stored.owner)]).await?;
                continued = activity.first().is_some_and(|activity| activity.value.head != prefix);
            }
            let entry =
                Entry { saved: Mutex::new(stored.value), continued: AtomicBool::new(continued), user: self.user };
            self.adopt(Some(self.threads.checkpoints.get_with(prefix, || Arc::new(entry))));
            break;
        }
        Ok(())
    }

    fn adopt(&mut self, found: Option<Arc<Entry>>) {
        let saved = found.as_ref().map(|entry| entry.saved().clone());
        (self.previous, self.previous_shadow) = saved.map_or((None, None), |saved| (Some(saved.real), saved.shadow));
        self.found = found;
    }

    fn disown(&mut self) {
        self.edits_lost = self.previous.as_ref().is_some_and(|previous| !previous.edit.is_empty());
        self.adopt(None);
    }

    fn readings_key(&self) -> Option<Prefix> {
        let fold =
            self.previous_shadow.iter().chain(&self.previous).find_map(|previous| previous.edit.fold.as_ref())?;
        Some(self.chain.prefix(fold.cut))
    }
}

impl Published {
    /// Changes the checkpoints in place, for what is learned from the answer.
    pub fn amend(&self, change: impl Fn(&mut Checkpoint)) {
        let saved = &mut *self.entry.saved();
        [&mut saved.real].into_iter().chain(&mut saved.shadow).for_each(change);
    }

    /// A batch of the session's that holds the checkpoint.
    pub fn batch(&self, chain: &Chain, policy: &SessionsPolicy) -> Batch {
        let saved = self.entry.saved().clone();
        let expires = saved.real.at + policy.idle;
        let mut batch = Batch::new(self.session.clone(), saved.real.at, expires);
        batch.put(chain.record_id::<Saved>(saved.real.length), saved, Some(expires));
        batch
    }
}

impl Saved {
    /// Checkpoints of one thread share their edits, so this errs on the high side.
    fn weight(&self) -> u32 {
        let items = [&self.real].into_iter().chain(&self.shadow).flat_map(|checkpoint| checkpoint.edit.items());
        let bytes = items.map(|item| match item {
            Item::Values(quotes) | Item::View(_, quotes) => size_of::<Item>() + size_of_val(quotes.as_slice()),
            Item::Summary(summary) => 2 * summary.text.as_str().len(),
            _ => size_of::<Item>(),
        });
        u32::try_from(2 * size_of::<Entry>() + bytes.sum::<usize>()).unwrap_or(u32::MAX)
    }
}

fn new_session_name() -> String {
    format!("t-{:016x}", getrandom::u64().unwrap_or_else(|_| crate::domain::Clock::default().now().0.unsigned_abs()))
}
