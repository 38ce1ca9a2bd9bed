//! Finds a call's thread by the longest prefix with a checkpoint, and publishes the next one.

use std::sync::{Arc, Mutex};

use super::chain::{Chain, PrefixKey};
use super::checkpoints::{CachedCheckpoint, CheckpointCache, CheckpointKey, PublishedCheckpoint, StoredCheckpoint};
use super::planner_caches::{CacheUse, PlannerCaches};
use super::redaction::{learn_secrets, learn_tool_secrets};
use super::replicas::{HANDOVER_POLL, HANDOVER_WAIT, Replicas};
use super::session::{FirstUsers, LatestCall, first_user, session_apart, session_owner, session_record_id};
use super::twins::TwinDetector;
use crate::cache::Cache;
use crate::concurrency::lock;
use crate::config::SessionsPolicy;
use crate::context::PlannerCache;
use crate::domain::{Checkpoint, ErasedUsers, History, HoldsUserData, OwnerId, Period, Role, Time};
use crate::identity::{CallerNames, user_id};
use crate::privacy::{PrivacyPolicy, Redactor};
use crate::store::{Owner, Record, StoreError, TenantStore};

const MAX_PLAIN_MESSAGES: usize = 16_384;
/// Secrets are looked for in the tools' results among this many of the latest messages.
const RECENT_MESSAGES: usize = 64;
/// How many of a history's earlier calls are looked for. A client that went back further gets a new fold.
pub(super) const MAX_LOOKUPS: usize = 256;
const MAX_FIRST_USERS: usize = 100_000;
/// Long enough for a slow answer to end and be recorded.
const FIRST_USER_LIFE: Period = Period::minutes(15);

#[derive(Clone)]
pub struct Threads(Arc<ThreadCaches>);

struct ThreadCaches {
    checkpoints: Mutex<CheckpointCache>,
    planner: Mutex<PlannerCaches>,
    /// The prefixes that end in a message with no secret in that role's parts, so that it is searched only once.
    plain: Cache<(PrefixKey, Role), ()>,
    /// Who first called a named session, until the store says so. A deleted session's successor has another key.
    first_users: FirstUsers,
    twins: TwinDetector,
    replicas: Replicas,
}

/// One call's place in its conversation.
pub struct Thread {
    caches: Arc<ThreadCaches>,
    store: TenantStore,
    pub chain: Chain,
    user: Option<OwnerId>,
    named: Option<Owner>,
    found: Option<Arc<CachedCheckpoint>>,
    pub previous: Option<Checkpoint>,
    pub previous_shadow: Option<Checkpoint>,
    /// The thread had edits, but they expired or were erased.
    pub edits_lost: bool,
    /// The version of the named session's application state. None if the store could not say.
    pub state_version: Option<u64>,
}

impl Default for Threads {
    fn default() -> Self {
        Self(Arc::new(ThreadCaches {
            checkpoints: Mutex::default(),
            planner: Mutex::default(),
            plain: Cache::new(MAX_PLAIN_MESSAGES),
            first_users: Cache::new(MAX_FIRST_USERS),
            twins: TwinDetector::default(),
            replicas: Replicas::default(),
        }))
    }
}

impl Threads {
    /// The thread as far as this process knows it. It does no I/O.
    pub fn find(&self, store: TenantStore, names: &CallerNames, history: &History) -> Thread {
        let chain = Chain::new(&store, names, history);
        let mut checkpoints = lock(&self.0.checkpoints);
        let look_up = |length: usize| {
            if let Some(as_sent) = checkpoints.get(CheckpointKey::Whole(chain.link(length))) {
                return Some((as_sent, false));
            }
            let stem = history.end_of_last_reply(length).filter(|_| length < history.messages.len())?;
            Some((checkpoints.get(CheckpointKey::Stem(chain.link(stem)))?, true))
        };
        let (found, is_changed) = history.call_lengths().take(MAX_LOOKUPS).find_map(look_up).unzip();
        drop(checkpoints);
        let (hasher, tenant) = (store.hasher(), store.tenant());
        let user = names.user.as_ref().map(|name| user_id(hasher, tenant, name));
        let named = names.session.as_ref().map(|name| session_owner(hasher, tenant, name, user));
        let mut thread = Thread {
            caches: self.0.clone(),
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
        thread.continue_from(found);
        if is_changed == Some(true) {
            thread.previous = thread.previous.take().map(Checkpoint::rewound);
            thread.previous_shadow = thread.previous_shadow.take().map(Checkpoint::rewound);
        }
        thread
    }

    /// Frees what was kept for a next call that has not come.
    pub fn drop_idle(&self, now: Time) {
        lock(&self.0.planner).drop_idle(now);
        self.0.first_users.retain(|&(_, at)| now < at + FIRST_USER_LIFE);
    }
}

impl HoldsUserData for Threads {
    /// Drops what this process holds of erased users' threads, from before the time that each was erased.
    fn forget_users(&self, erased: &ErasedUsers) {
        let erased_at = |user: Option<OwnerId>| erased.get(&user?).copied();
        lock(&self.0.checkpoints).retain(|entry| erased_at(entry.user).is_none_or(|at| entry.began() > at));
        lock(&self.0.planner).drop_users(|user| erased.contains_key(&user));
    }
}

impl Thread {
    /// Whether the store may know something that this process does not.
    pub fn needs_store(&self, history: &History) -> bool {
        self.user.is_some()
            || self.named.is_some()
            || self.unknown_calls(history).nth(1).is_some()
            || self.caches.twins.opening_in_doubt(&self.chain, history).is_some()
    }

    /// Asks the store for a longer prefix, for an erasure of the user, and for the named session's state.
    pub async fn catch_up(&mut self, history: &History, now: Time) -> Result<(), StoreError> {
        let unknown: Vec<_> = self.unknown_calls(history).collect();
        if unknown.len() > 1 {
            self.load(&unknown).await?;
            self.await_handover(history, now).await?;
        }
        let ids: Vec<_> = self.user.into_iter().chain(self.named.as_ref().map(|session| session.id)).collect();
        if ids.is_empty() {
            let session = self.found.as_ref().and_then(|found| found.session_name());
            return self.caches.twins.ask_store(&self.store, &self.chain, history, session).await;
        }
        let owners = self.store.owners(&ids).await?;
        let state_of = |id| owners.iter().find(|owner| owner.id == id);
        let erased_at = self.user.and_then(state_of).and_then(|user| user.erased_at);
        if self.previous.as_ref().is_some_and(|previous| Some(previous.at) <= erased_at) {
            self.drop_checkpoint();
        }
        let Some(session) = &self.named else { return Ok(()) };
        let state = state_of(session.id);
        self.state_version = Some(state.map_or(0, |state| state.version));
        let first = || first_user(&self.caches.first_users, session, state.and_then(|state| state.erased_at), now);
        if let Some(own) = session_apart(&self.store, session, state.and_then(|state| state.user).or_else(first)) {
            // The name is taken by another user, whose facts this caller must not see.
            self.state_version = None;
            let id = self.named.insert(own).id;
            self.state_version = Some(self.store.owners(&[id]).await?.first().map_or(0, |state| state.version));
        }
        Ok(())
    }

    /// Drops a checkpoint that has outlived its session.
    pub fn expire(&mut self, policy: &SessionsPolicy, now: Time) {
        if self.previous.as_ref().is_some_and(|previous| previous.at + policy.idle < now) {
            self.drop_checkpoint();
        }
    }

    /// What the planner has read of this thread on earlier calls.
    pub fn planner_cache(&self) -> PlannerCache {
        self.fold_key().and_then(|fold| lock(&self.caches.planner).get(fold)).unwrap_or_default()
    }

    pub fn keep_planner_cache(&self, cache: PlannerCache, next: &Checkpoint, history: &History) {
        let Some(fold) = next.edit.fold.as_ref().filter(|_| !cache.is_empty()) else { return };
        let used = CacheUse { user: self.user, at: next.at, history_tokens: history.tokens() };
        lock(&self.caches.planner).keep(self.fold_key(), self.chain.link(fold.cut), cache, &used);
    }

    /// The one way from this conversation's text to the store: a redactor for `owner` that knows the secrets which
    /// the user typed and tools lately showed from message `from` on, as far back as `max_bytes` of reading reach.
    pub fn redactor<'a>(
        &'a self,
        policy: &'a PrivacyPolicy,
        owner: &'a OwnerId,
        history: &History,
        from: usize,
        max_bytes: usize,
    ) -> Redactor<'a> {
        let mut redactor = Redactor::new(policy, self.store.hasher(), &owner.0);
        let (plain, key) = (&self.caches.plain, |number: usize, role| (self.chain.link(number + 1), role));
        let (end, is_unread) = (history.messages.len(), |number, role| plain.get(&key(number, role)).is_none());
        let typed = history.user_turns(from..end).filter(|&number| is_unread(number, Role::User));
        for number in learn_secrets(history, typed, max_bytes, &mut redactor) {
            plain.insert(key(number, Role::User), ());
        }
        let recent = from.max(end.saturating_sub(RECENT_MESSAGES))..end;
        let results =
            recent.filter(|&number| history.messages[number].role == Role::Tool && is_unread(number, Role::Tool));
        for number in learn_tool_secrets(history, results, max_bytes, &mut redactor) {
            plain.insert(key(number, Role::Tool), ());
        }
        redactor
    }

    /// Makes the call's checkpoint the thread's latest. It is for a request that the provider has accepted.
    pub fn publish(&self, history: &History, real: Checkpoint, shadow: Option<Checkpoint>) -> PublishedCheckpoint {
        let is_anonymous = self.user.is_none() && self.named.is_none();
        let twins = if is_anonymous { self.caches.twins.note(&self.chain, history) } else { Default::default() };
        // Where the store could not say who holds the name, this process may know.
        let unchecked = self.named.as_ref().filter(|_| self.state_version.is_none());
        let holder = unchecked.and_then(|named| first_user(&self.caches.first_users, named, None, real.at));
        let apart = unchecked.and_then(|named| session_apart(&self.store, named, holder));
        let session = apart.or_else(|| self.named.clone()).unwrap_or_else(|| {
            let name = self.continued_session(history).filter(|_| !twins.needs_new_session);
            session_owner(self.store.hasher(), self.store.tenant(), &name.unwrap_or_else(new_session_name), self.user)
        });
        let leads_on = self.named.is_none() && !twins.is_shared;
        let saved = StoredCheckpoint { real, shadow, session: leads_on.then(|| session.name.to_string()) };
        let entry = CachedCheckpoint::new(saved, &self.chain, self.user);
        lock(&self.caches.checkpoints).publish(&entry, self.found.as_deref());
        PublishedCheckpoint { entry, session }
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

    /// The name of the session whose conversation this call goes on with. None for an opening.
    pub fn continued_session_name(&self, history: &History) -> Option<String> {
        let found = self.found.as_ref().filter(|_| history.new_from() > 0)?;
        self.named.as_ref().map(|session| session.name.to_string()).or_else(|| found.session_name().cloned())
    }

    /// A session that Tersa named goes on only from its latest call: thousands of customers open with the same word.
    fn continued_session(&self, history: &History) -> Option<String> {
        let found = self.found.as_ref()?;
        let is_opening = history.call_lengths().count() == 1;
        (!is_opening && found.take_over()).then(|| found.session_name().cloned())?
    }

    /// The calls of this history after the last known one, this call included.
    fn unknown_calls(&self, history: &History) -> impl Iterator<Item = usize> {
        let known = self.previous.as_ref().map(|previous| previous.length);
        history.call_lengths().take(MAX_LOOKUPS).take_while(move |&length| Some(length) > known)
    }

    /// Looks again, for a moment, if the thread is known up to its last call but one, and has moved between replicas.
    async fn await_handover(&mut self, history: &History, now: Time) -> Result<(), StoreError> {
        let (opening, deadline) = (self.chain.link(1), tokio::time::Instant::now() + HANDOVER_WAIT);
        while let [_, last] = self.unknown_calls(history).take(3).collect::<Vec<_>>()[..]
            && self.previous.is_some()
            && self.rewritten_call(history).is_none()
            && self.caches.replicas.may_wait(opening, now)
        {
            if tokio::time::Instant::now() >= deadline {
                self.caches.replicas.note_vain_wait(opening, now);
                break;
            }
            tokio::time::sleep(HANDOVER_POLL).await;
            self.load(&[last]).await?;
        }
        Ok(())
    }

    /// Most often the last call is there, so the older ones, which are many and large, are asked for later.
    async fn load(&mut self, lengths: &[usize]) -> Result<(), StoreError> {
        let groups = [lengths.get(..2.min(lengths.len())), lengths.get(2..16.min(lengths.len())), lengths.get(16..)];
        for lengths in groups.into_iter().flatten() {
            let ids: Vec<_> = lengths.iter().map(|&length| self.chain.record_id::<StoredCheckpoint>(length)).collect();
            let Some(stored) = self
                .store
                .get::<StoredCheckpoint>(&ids)
                .await?
                .into_iter()
                .max_by_key(|stored| stored.value.real.length)
            else {
                continue;
            };
            let (prefix, is_unnamed) = (self.chain.prefix(stored.value.real.length), stored.value.session.is_some());
            let entry = CachedCheckpoint::new(stored.value, &self.chain, self.user);
            if is_unnamed {
                let id = session_record_id(self.store.hasher(), LatestCall::KIND, stored.owner);
                // A checkpoint that is stored while its answer streams is ahead of the session's latest call.
                let latest = self.store.get::<LatestCall>(&[id]).await?.pop();
                if latest.is_some_and(|latest| latest.value.head != prefix && latest.at >= stored.at) {
                    entry.take_over();
                }
            }
            self.caches.replicas.note_loaded(entry.began());
            let entry = lock(&self.caches.checkpoints).restore(entry);
            self.continue_from(Some(entry));
            break;
        }
        Ok(())
    }

    fn continue_from(&mut self, found: Option<Arc<CachedCheckpoint>>) {
        let saved = found.as_ref().map(|entry| entry.stored());
        (self.previous, self.previous_shadow) = saved.map_or((None, None), |saved| (Some(saved.real), saved.shadow));
        self.found = found;
    }

    fn drop_checkpoint(&mut self) {
        self.edits_lost = self.previous.as_ref().is_some_and(|previous| !previous.edit.is_empty());
        self.continue_from(None);
    }

    fn fold_key(&self) -> Option<PrefixKey> {
        let fold =
            self.previous_shadow.iter().chain(&self.previous).find_map(|previous| previous.edit.fold.as_ref())?;
        Some(self.chain.link(fold.cut))
    }
}

fn new_session_name() -> String {
    format!("t-{:016x}", getrandom::u64().unwrap_or_else(|_| crate::domain::Clock::default().now().0.unsigned_abs()))
}
