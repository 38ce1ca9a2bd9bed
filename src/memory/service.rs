//! Keeps the indexes in step with the store, and commits changes to them.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;

use super::embedding::EmbeddingSpace;
use super::error::{MemoryError, Result};
use super::forgotten::clear_sessions;
use super::index::ScopeIndex;
use super::scope::{MemoryScope, ScopeSet};
use super::snapshot::MemorySnapshot;
use super::transaction::ScopeTransaction;
use super::unembedded::EmbeddingBacklog;
use crate::cache::Cache;
use crate::concurrency::detached;
use crate::config::{MemoryPolicy, Rules};
use crate::domain::{Clock, ErasedUsers, HoldsUserData, OwnerId, ScopeKind, TenantId, Time};
use crate::store::{Owner, OwnerKind, OwnerState, Page, Store, StoreError, TenantStore};

const CACHE_BYTES: usize = 64 << 20;
const MAX_TRACKED_SCOPES: usize = 10_000;
/// How stale the organisation's memories may be for a call that names no user, project or agent.
const MAX_ANONYMOUS_LAG: Duration = Duration::from_secs(1);
const MAX_COMMIT_TRIES: usize = 3;
const WRITER_LOCKS: usize = 64;

/// The memory service. Clones share one cache.
#[derive(Clone)]
pub struct Memories {
    pub(super) store: Store,
    pub(super) clock: Clock,
    /// Owner ids are keyed by tenant, so they are unique across tenants.
    indexes: Arc<Cache<OwnerId, Arc<ScopeIndex>>>,
    /// When each organisation's version was last read for an anonymous call.
    checked: Arc<Cache<OwnerId, Time>>,
    /// Held while a scope loads, so that the callers that come meanwhile share the one load.
    loading: Arc<Cache<OwnerId, Arc<Mutex<()>>>>,
    /// Writers of one scope take turns, so that only other processes can make a commit conflict.
    writers: Arc<[Mutex<()>; WRITER_LOCKS]>,
    pub(crate) unembedded: Arc<EmbeddingBacklog>,
}

impl Memories {
    pub fn new(store: Store, clock: Clock) -> Self {
        let writers = Arc::new(std::array::from_fn(|_| Mutex::new(())));
        let (checked, loading) = (Arc::new(Cache::new(MAX_TRACKED_SCOPES)), Arc::new(Cache::new(MAX_TRACKED_SCOPES)));
        let indexes = Arc::new(Cache::new(CACHE_BYTES));
        Self { store, clock, indexes, checked, loading, writers, unembedded: Arc::default() }
    }

    /// The memories of `scopes` as they are stored now. With memory turned off, there are none.
    pub async fn snapshot(&self, scopes: &ScopeSet, policy: &MemoryPolicy) -> Result<MemorySnapshot> {
        let now = self.clock.now();
        if !policy.enabled {
            return Ok(MemorySnapshot::default());
        }
        if let [organisation] = &scopes.all[..] {
            let id = organisation.owner.id;
            let fresh = self.checked.get(&id).is_some_and(|at| now.since(at) < MAX_ANONYMOUS_LAG);
            if fresh && let Some(index) = self.indexes.get(&id) {
                return Ok(MemorySnapshot::new(vec![index], now));
            }
            self.checked.insert(id, now);
        }
        Ok(MemorySnapshot::new(self.fresh_indexes(scopes.tenant, &scopes.all).await?, now))
    }

    /// The last known indexes, for when the store is away.
    pub fn cached_snapshot(&self, scopes: &ScopeSet) -> MemorySnapshot {
        let indexes = scopes.all.iter().map(|scope| self.indexes.get(&scope.owner.id).unwrap_or_default());
        MemorySnapshot { is_stale: true, ..MemorySnapshot::new(indexes.collect(), self.clock.now()) }
    }

    /// Erases a user from the store, sessions included, and drops this process's copies of their memories.
    pub async fn erase(&self, tenant: TenantId, user: OwnerId) -> Result<()> {
        self.store.for_tenant(tenant).erase(user).await?;
        self.indexes.retain(|index| index.erased_with != Some(user));
        // This stands in for the user's index, so that a load under way does not cache what was erased.
        let erased = ScopeIndex { erased_at: Some(self.clock.now()), version: u64::MAX, ..ScopeIndex::default() };
        self.cache(user, Arc::new(erased));
        Ok(())
    }

    fn cache(&self, id: OwnerId, index: Arc<ScopeIndex>) {
        let weight = cache_weight(&index, CACHE_BYTES);
        self.indexes.insert_weighted(id, index, weight);
    }

    /// The index of each scope, in order. One query tells which of the cached ones still hold.
    pub(super) async fn fresh_indexes(&self, tenant: TenantId, scopes: &[MemoryScope]) -> Result<Vec<Arc<ScopeIndex>>> {
        let store = self.store.for_tenant(tenant);
        let states = store.owners(&scopes.iter().map(|scope| scope.owner.id).collect::<Vec<_>>()).await?;
        let mut indexes = Vec::with_capacity(scopes.len());
        for scope in scopes {
            let state = states.iter().find(|state| state.id == scope.owner.id);
            indexes.push(self.fresh_index(&store, scope, state).await?);
        }
        Ok(indexes)
    }

    /// The cached index if it matches `state`, or else one that is loaded from the store.
    async fn fresh_index(
        &self,
        store: &TenantStore,
        scope: &MemoryScope,
        state: Option<&OwnerState>,
    ) -> Result<Arc<ScopeIndex>> {
        let id = scope.owner.id;
        if let Some(index) = self.indexes.get(&id).filter(|index| index.is_current(state)) {
            return Ok(index);
        }
        if state.is_none_or(|state| state.version == 0) {
            let index = Arc::new(ScopeIndex::empty(&scope.owner, state));
            self.cache(id, index.clone());
            return Ok(index);
        }
        let turn = self.loading.get_or_insert_with(id, Arc::default).lock_owned().await;
        if let Some(index) = self.indexes.get(&id).filter(|index| index.is_current(state)) {
            return Ok(index);
        }
        let (memories, store, owner) = (self.clone(), store.clone(), scope.owner.clone());
        let load = detached(async move {
            let _turn = turn;
            memories.load(&store, &owner).await
        });
        load.await.ok_or(StoreError::Stalled)?
    }

    async fn load(&self, store: &TenantStore, owner: &Owner) -> Result<Arc<ScopeIndex>> {
        let began = self.clock.now();
        // The scope may have moved on while this load waited for its turn.
        let state = store.owners(&[owner.id]).await?.pop();
        let cached = self.indexes.get(&owner.id);
        if let Some(index) = cached.as_ref().filter(|index| index.is_current(state.as_ref())) {
            return Ok(index.clone());
        }
        let mut index = ScopeIndex::empty(owner, state.as_ref());
        index.load(store, owner.id, cached.as_deref()).await?;
        let index = Arc::new(index);
        // An erasure that overtook the load must not be undone in the cache.
        let user = self.indexes.get(&owner.user.unwrap_or(owner.id));
        if user.is_none_or(|user| user.erased_at < Some(began)) {
            self.cache(owner.id, index.clone());
        }
        Ok(index)
    }

    /// The user's own index, if `scopes` writes to the user within a project.
    pub(super) async fn user_index(&self, scopes: &ScopeSet) -> Result<Option<Arc<ScopeIndex>>> {
        let [_, user] = scopes.personal() else { return Ok(None) };
        Ok(self.fresh_indexes(scopes.tenant, std::slice::from_ref(user)).await?.pop())
    }

    /// The user's own scope, and theirs within every project.
    pub(super) async fn user_scopes(&self, scopes: &ScopeSet) -> Result<Vec<MemoryScope>> {
        let Some(user) = scopes.user else { return Ok(Vec::new()) };
        let mut targets = scopes.personal().to_vec();
        let store = self.store.for_tenant(scopes.tenant);
        for stored in store.list_owners(OwnerKind::Scope, Some(user), Page::all()).await? {
            if targets.iter().all(|scope| scope.owner.id != stored.owner.id) {
                targets.push(MemoryScope { kind: ScopeKind::User, owner: stored.owner });
            }
        }
        Ok(targets)
    }

    /// Runs `change` on the scope as it is stored, and commits what it did. After a conflict it runs again, locked.
    pub(super) async fn update<T>(
        &self,
        tenant: TenantId,
        scope: &MemoryScope,
        rules: &Rules,
        began: Time,
        change: impl Fn(&mut ScopeTransaction<'_>) -> Result<T>,
    ) -> Result<T> {
        let (store, id) = (self.store.for_tenant(tenant), scope.owner.id);
        let turn = self.writers[usize::from(id.0[0]) % WRITER_LOCKS].lock().await;
        for conflicts in 0..MAX_COMMIT_TRIES {
            // The loser of a race has to reload and the winner has not, so without the lock it would keep losing.
            let lock = if conflicts > 0 { Some(store.lock(&scope.owner).await?) } else { None };
            let index = ScopeIndex::clone(&*self.fresh_index(&store, scope, store.owners(&[id]).await?.first()).await?);
            let mut tx = ScopeTransaction::new(scope, index, rules, store.hasher(), began, self.clock.now());
            let outcome = change(&mut tx)?;
            if tx.is_unchanged() {
                return Ok(outcome);
            }
            tx.evict();
            let has_forgotten = tx.has_forgotten();
            let (batch, index) = tx.finish();
            let committed = match lock {
                Some(lock) => Box::pin(lock.commit(&batch, Some(index.version))).await,
                None => store.commit(batch, index.version).await,
            };
            match committed {
                Ok(version) => {
                    let index = Arc::new(ScopeIndex { version, ..index });
                    self.cache(id, index.clone());
                    drop(turn);
                    if let Some(embeddings) = &rules.memory.embeddings {
                        self.unembedded.check(tenant, scope, &index, EmbeddingSpace::new(&embeddings.model), began);
                    }
                    if has_forgotten {
                        clear_sessions(&self.store, tenant, scope, index, self.clock.now()).await?;
                    }
                    return Ok(outcome);
                }
                Err(StoreError::Conflict { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Err(MemoryError::Contended)
    }
}

impl HoldsUserData for Memories {
    fn forget_users(&self, erased: &ErasedUsers) {
        self.indexes.retain(|index| !index.erased_with.is_some_and(|user| erased.contains_key(&user)));
    }
}

/// The cache refuses what outweighs it, and such a scope would be read from the store on every call.
fn cache_weight(index: &ScopeIndex, cache_bytes: usize) -> usize {
    index.bytes().min(cache_bytes / 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scopes_larger_than_the_cache_are_kept_but_only_two_at_a_time() {
        let cache = Cache::new(2000);
        let large =
            ScopeIndex { vault: (0..100).map(|n| (n.to_string(), String::new())).collect(), ..ScopeIndex::default() };
        (0..5).for_each(|n| cache.insert_weighted(n, (), cache_weight(&large, 2000)));
        assert_eq!(cache.keys(), [3, 4]);
    }
}
