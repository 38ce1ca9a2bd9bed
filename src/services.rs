//! Wires together the parts that the proxy, the API and the commands share.

use std::time::Duration;

use secrecy::SecretString;

use crate::config::{LivePolicy, Policy};
use crate::domain::{Clock, HoldsUserData};
use crate::embedding::Embedder;
use crate::identity::Tenant;
use crate::memory::Memories;
use crate::prompts::PromptCache;
use crate::state::{FactCache, SessionDirectory};
use crate::store::{Store, StoreError};
use crate::summary::Summariser;
use crate::telemetry::{Fault, Metrics};
use crate::thread::Threads;
use crate::upstream::{Clients, SetupError};
use crate::users::{TenantDirectory, Users};
use crate::worker::Worker;

/// How often expired records are deleted. Reads never return one in the meantime.
pub(crate) const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Upstream(#[from] SetupError),
}

/// What could not be stored before the store was closed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error(
    "work was lost because the store did not take it in time (writes unwritten: {writes}, calls not read for memories: {unread_calls})"
)]
pub struct LostWork {
    pub writes: u64,
    pub unread_calls: u64,
}

pub struct Services {
    pub policy: LivePolicy,
    pub clock: Clock,
    pub store: Store,
    pub threads: Threads,
    pub facts: FactCache,
    pub prompts: PromptCache,
    pub memories: Memories,
    pub embedder: Embedder,
    pub clients: Clients,
    pub worker: Worker,
    pub metrics: Metrics,
    pub tenants: TenantDirectory,
    pub users: Users,
}

impl Services {
    /// Opens the store and starts the background workers.
    pub async fn start(policy: Policy, master_key: Option<SecretString>, clock: Clock) -> Result<Self, StartError> {
        let store = Store::open(&policy.store, master_key, clock.clone()).await?;
        Self::start_on(store, policy, clock)
    }

    pub fn start_on(store: Store, policy: Policy, clock: Clock) -> Result<Self, StartError> {
        let clients = Clients::default();
        clients.check(&policy)?;
        Ok(Self::wire(store, LivePolicy::new(policy), clients, Metrics::default(), clock))
    }

    /// Services on another store, with nothing cached, that share the policy, the connections and the counters.
    pub fn successor(&self, store: Store) -> Self {
        Self::wire(store, self.policy.clone(), self.clients.clone(), self.metrics.clone(), self.clock.clone())
    }

    fn wire(store: Store, policy: LivePolicy, clients: Clients, metrics: Metrics, clock: Clock) -> Self {
        let memories = Memories::new(store.clone(), clock.clone());
        let summariser =
            Summariser::start(store.clone(), memories.clone(), clients.clone(), metrics.clone(), clock.clone());
        let prompts = PromptCache::default();
        let worker = Worker::start(store.clone(), memories.clone(), metrics.clone(), summariser, prompts.clone());
        let (threads, facts) = (Threads::default(), FactCache::default());
        let tenants = TenantDirectory::new(store.clone(), policy.clone());
        // Every cache or queue that holds a user's data belongs in this list, or an erasure misses it.
        let holders: Vec<Box<dyn HoldsUserData>> = vec![
            Box::new(threads.clone()),
            Box::new(facts.clone()),
            Box::new(prompts.clone()),
            Box::new(memories.clone()),
            Box::new(worker.clone()),
        ];
        let users =
            Users::new(store.clone(), memories.clone(), tenants.clone(), policy.clone(), clock.clone(), holders);
        let embedder = Embedder::start(
            policy.clone(),
            clock.clone(),
            store.clone(),
            memories.clone(),
            clients.clone(),
            metrics.clone(),
        );
        Self {
            policy,
            clock,
            store,
            threads,
            facts,
            prompts,
            memories,
            embedder,
            clients,
            worker,
            metrics,
            tenants,
            users,
        }
    }

    /// The sessions of the `chosen` tenant, or of all.
    pub async fn sessions(&self, chosen: Option<&Tenant>) -> Result<SessionDirectory, StoreError> {
        let (store, policy, clock) = (self.store.clone(), self.policy.current(), self.clock.clone());
        Ok(SessionDirectory { store, policy, clock, tenants: self.tenants.list(chosen).await? })
    }

    /// Deletes what has expired, and the least recently used sessions past each tenant's limit.
    pub async fn sweep(&self) {
        self.threads.drop_idle(self.clock.now());
        self.prompts.drop_idle(self.clock.now());
        if let Err(error) = self.users.follow_erasures().await {
            self.metrics.fault(Fault::StoreRead, &error);
        }
        let policy = self.policy.current();
        let max_sessions =
            |id| policy.rules(Tenant::with_id(&policy, self.store.hasher(), id).name.as_deref()).sessions.max;
        if let Err(error) = self.store.sweep(max_sessions).await {
            self.metrics.fault(Fault::StoreWrite, &error);
        }
    }

    /// Finishes the queued work and closes the store. None if nothing was lost.
    pub async fn stop(&self) -> Option<LostWork> {
        let unread_calls = self.worker.stop().await;
        let writes = self.store.close().await;
        (writes + unread_calls > 0).then_some(LostWork { writes, unread_calls })
    }
}
