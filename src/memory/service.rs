//! Keeps the indexes in step with the store, and commits changes to them.

use std::sync::Arc;
use std::time::Duration;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use tokio::sync::Mutex;

use super::audience::{Scope, ScopeSet};
use super::draft::ScopeTransaction;
use super::error::{MemoryError, Result};
use super::index::Index;
use super::shelf::MemorySnapshot;
use crate::concurrency::detached;
use crate::config::{MemoryPolicy, Rules};
use crate::domain::{Clock, OwnerId, ScopeKind, TenantId, Time};
use crate::store::{Owner, OwnerKind, OwnerState, Page, Store, StoreError, TenantStore};

const CACHE_BYTES: u32 = 64 << 20;
const TRACKED_SCOPES: u64 = 10_000;
/// An index holds real values, so one that nobody uses does not stay.
const CACHE_IDLE: Duration = Duration::from_secs(3600);
/// How stale the organisation's memories may be for a call that names no user, project or agent.
const ANONYMOUS_LAG: Duration = Duration::from_secs(1);
const COMMIT_TRIES: usize = 16;
const WRITER_LOCKS: usize = 64;

/// The memory service. Clones share one cache.
#[derive(Clone)]
pub struct Memories {
    pub(super) store: Store,
    pub(super) clock: Clock,
    /// Owner ids are keyed by tenant, so they are unique across tenants.
    indexes: Cache<OwnerId, Arc<Index>>,
    /// When each organisation's version was last read for an anonymous call.
    checked: Cache<OwnerId, Time>,
    /// Held while a scope loads, so that the callers that come meanwhile share the one load.
    loading: Cache<OwnerId, Arc<Mutex<()>>>,
    /// Writers of one scope take turns, so that only other processes can make a commit conflict.
    writers: Arc<[Mutex<()>; WRITER_LOCKS]>,
}

impl Memories {
    pub fn new(store: Store, clock: Clock) -> Self {
        let writers = Arc::new(std::array::from_fn(|_| Mutex::new(())));
        let loading = Cache::builder().max_capacity(TRACKED_SCOPES).eviction_policy(EvictionPolicy::lru()).build();
        Self { store, clock, indexes: index_cache(CACHE_BYTES), checked: Cache::new(TRACKED_SCOPES), loading, writers }
    }

    /// The audience's memories as they are stored now. With memory turned off it only tells of erasure.
    pub async fn shelf(&self, audience: &ScopeSet, policy: &MemoryPolicy) -> Result<MemorySnapshot> {
        let (store, now) = (self.store.for_tenant(audience.tenant), self.clock.now());
        if !policy.enabled {
            let states = store.owners(audience.user.as_slice()).await?;
            return Ok(MemorySnapshot {
                erased_at: states.first().and_then(|user| user.erased_at),
                ..MemorySnapshot::default()
            });
        }
        if let [organisation] = &audience.scopes[..] {
            let id = organisation.owner.id;
            let fresh = self.checked.get(&id).is_some_and(|at| now.since(at) < ANONYMOUS_LAG);
            if fresh && let Some(index) = self.indexes.get(&id) {
                return Ok(MemorySnapshot { indexes: vec![index], erased_at: None, now });
            }
            self.checked.insert(id, now);
        }
        Ok(self.shelve(audience, self.current(&store, &audience.scopes).await?))
    }

    /// The last known indexes, for when the store is away.
    pub fn cached_shelf(&self, audience: &ScopeSet) -> MemorySnapshot {
        let indexes = audience.scopes.iter().map(|scope| self.indexes.get(&scope.owner.id).unwrap_or_default());
        self.shelve(audience, indexes.collect())
    }

    /// Erases a user from the store, sessions included, and drops this process's copies of their memories.
    pub async fn erase(&self, tenant: TenantId, user: OwnerId) -> Result<()> {
        self.store.for_tenant(tenant).erase(user).await?;
        self.drop_cached(|erased| erased == user);
        self.indexes
            .insert(user, Arc::new(Index { erased_at: Some(self.clock.now()), version: u64::MAX, ..Index::default() }));
        Ok(())
    }

    /// Drops this process's copies of the memories of the users that `is_erased` picks.
    pub fn drop_cached(&self, is_erased: impl Fn(OwnerId) -> bool) {
        for (id, _) in self.indexes.iter().filter(|(id, index)| is_erased(index.user.unwrap_or(**id))) {
            self.indexes.invalidate(&*id);
        }
    }

    fn shelve(&self, audience: &ScopeSet, indexes: Vec<Arc<Index>>) -> MemorySnapshot {
        let user = audience.personal().len().checked_sub(1).and_then(|last| indexes.get(last));
        MemorySnapshot { erased_at: user.and_then(|index| index.erased_at), indexes, now: self.clock.now() }
    }

    /// The index of each scope, in order. One query tells which of the cached ones still hold.
    pub(super) async fn current(&self, store: &TenantStore, scopes: &[Scope]) -> Result<Vec<Arc<Index>>> {
        let states = store.owners(&scopes.iter().map(|scope| scope.owner.id).collect::<Vec<_>>()).await?;
        let mut indexes = Vec::with_capacity(scopes.len());
        for scope in scopes {
            indexes.push(self.renewed(store, scope, states.iter().find(|state| state.id == scope.owner.id)).await?);
        }
        Ok(indexes)
    }

    async fn renewed(&self, store: &TenantStore, scope: &Scope, state: Option<&OwnerState>) -> Result<Arc<Index>> {
        let id = scope.owner.id;
        if let Some(index) = self.indexes.get(&id).filter(|index| index.shows(state)) {
            return Ok(index);
        }
        if state.is_none_or(|state| state.version == 0) {
            let index = Arc::new(Index::empty(&scope.owner, state));
            self.indexes.insert(id, index.clone());
            return Ok(index);
        }
        let turn = self.loading.get_with(id, Arc::default).lock_owned().await;
        if let Some(index) = self.indexes.get(&id).filter(|index| index.shows(state)) {
            return Ok(index);
        }
        let (memories, store, owner) = (self.clone(), store.clone(), scope.owner.clone());
        let load = detached(async move {
            let _turn = turn;
            memories.load(&store, &owner).await
        });
        load.await.ok_or(StoreError::Stalled)?
    }

    async fn load(&self, store: &TenantStore, owner: &Owner) -> Result<Arc<Index>> {
        let began = self.clock.now();
        // The scope may have moved on while this load waited for its turn.
        let state = store.owners(&[owner.id]).await?.pop();
        let cached = self.indexes.get(&owner.id);
        if let Some(index) = cached.as_ref().filter(|index| index.shows(state.as_ref())) {
            return Ok(index.clone());
        }
        let mut index = Index::empty(owner, state.as_ref());
        index.load(store, owner.id, cached.as_deref()).await?;
        let index = Arc::new(index);
        // An erasure that overtook the load must not be undone in the cache.
        let user = self.indexes.get(&owner.user.unwrap_or(owner.id));
        if user.is_none_or(|user| user.erased_at < Some(began)) {
            self.indexes.insert(owner.id, index.clone());
        }
        Ok(index)
    }

    /// The user's own scope, and theirs within every project.
    pub(super) async fn all_of_user(&self, audience: &ScopeSet) -> Result<Vec<Scope>> {
        let Some(user) = audience.user else { return Ok(Vec::new()) };
        let mut scopes = audience.personal().to_vec();
        for stored in
            self.store.for_tenant(audience.tenant).list_owners(OwnerKind::Scope, Some(user), Page::all()).await?
        {
            if scopes.iter().all(|scope| scope.owner.id != stored.owner.id) {
                scopes.push(Scope { kind: ScopeKind::User, owner: stored.owner });
            }
        }
        Ok(scopes)
    }

    /// Runs `change` on the scope as it is stored, and commits what it did. After a conflict it runs again.
    pub(super) async fn update<T>(
        &self,
        tenant: TenantId,
        scope: &Scope,
        rules: &Rules,
        began: Time,
        change: impl Fn(&mut ScopeTransaction<'_>) -> Result<T>,
    ) -> Result<T> {
        let (store, id) = (self.store.for_tenant(tenant), scope.owner.id);
        let _turn = self.writers[usize::from(id.0[0]) % WRITER_LOCKS].lock().await;
        for _ in 0..COMMIT_TRIES {
            let index = Index::clone(&*self.renewed(&store, scope, store.owners(&[id]).await?.first()).await?);
            let mut draft = ScopeTransaction::new(scope, index, rules, store.hasher(), began, self.clock.now());
            let outcome = change(&mut draft)?;
            if draft.is_unchanged() {
                return Ok(outcome);
            }
            draft.evict();
            let (batch, index) = draft.finish();
            match store.commit(batch, index.version).await {
                Ok(version) => {
                    self.indexes.insert(id, Arc::new(Index { version, ..index }));
                    return Ok(outcome);
                }
                Err(StoreError::Conflict { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Err(MemoryError::Contended)
    }
}

fn index_cache(bytes: u32) -> Cache<OwnerId, Arc<Index>> {
    // The cache refuses what outweighs it, and such a scope would be read from the store on every call.
    let weigh = move |_: &OwnerId, index: &Arc<Index>| u32::try_from(index.bytes()).unwrap_or(u32::MAX).min(bytes / 2);
    Cache::builder().max_capacity(bytes.into()).weigher(weigh).time_to_idle(CACHE_IDLE).build()
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot;

    use super::*;

    #[test]
    fn scopes_larger_than_the_cache_are_kept_but_only_two_at_a_time() {
        let cache = index_cache(2000);
        let large =
            Arc::new(Index { vault: (0..100).map(|n| (n.to_string(), String::new())).collect(), ..Index::default() });
        (0..5).for_each(|n| cache.insert(OwnerId([n; 16]), large.clone()));
        cache.run_pending_tasks();
        assert_eq!(cache.entry_count(), 2);
    }

    #[tokio::test]
    async fn detached_work_outlives_a_caller_that_gives_up() {
        let ((start, started), (resume, resumed), (finish, finished)) =
            (oneshot::channel(), oneshot::channel(), oneshot::channel());
        let work = detached(async move {
            start.send(()).unwrap();
            finish.send(resumed.await.unwrap()).unwrap();
        });
        tokio::select! {
            _ = work => panic!("the work cannot have ended"),
            _ = started => {}
        }
        resume.send(7).unwrap();
        assert_eq!(finished.await, Ok(7));
    }
}
