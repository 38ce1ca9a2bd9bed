//! What the proxy and the API share for the life of the process.

use std::sync::atomic::AtomicI64;
use std::time::Duration;

use moka::sync::Cache;
use secrecy::SecretString;

use crate::config::{Live, Policy};
use crate::domain::{Clock, TenantId};
use crate::identity::Tenant;
use crate::memory::Memories;
use crate::state::{FactCache, Sessions};
use crate::store::{Store, StoreError};
use crate::summary::Summariser;
use crate::telemetry::{Fault, Metrics};
use crate::thread::Threads;
use crate::upstream::{Clients, SetupError};
use crate::worker::Worker;

/// How often expired records are deleted. Reads never return one in the meantime.
pub const SWEEP_INTERVAL: Duration = Duration::from_secs(60);
const TENANTS_REMEMBERED: u64 = 10_000;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Upstream(#[from] SetupError),
}

pub struct Services {
    pub policy: Live,
    pub clock: Clock,
    pub store: Store,
    pub threads: Threads,
    pub facts: FactCache,
    pub memories: Memories,
    pub clients: Clients,
    pub worker: Worker,
    pub metrics: Metrics,
    /// A tenant's first writes may still be queued when someone erases one of its users.
    pub(crate) tenants_seen: Cache<TenantId, ()>,
    /// The time up to which other processes' erasures have been applied to the caches.
    pub(crate) erasures_followed: AtomicI64,
}

impl Services {
    /// Opens the store and starts the background workers.
    pub async fn start(policy: Policy, master_key: Option<SecretString>, clock: Clock) -> Result<Self, StartError> {
        let (clients, metrics) = (Clients::default(), Metrics::default());
        clients.check(&policy)?;
        let store = Store::open(&policy.store, master_key, clock.clone()).await?;
        let memories = Memories::new(store.clone(), clock.clone());
        let summariser =
            Summariser::start(store.clone(), memories.clone(), clients.clone(), metrics.clone(), clock.clone());
        let worker = Worker::start(store.clone(), memories.clone(), metrics.clone(), summariser);
        Ok(Self {
            tenants_seen: Cache::new(TENANTS_REMEMBERED),
            erasures_followed: clock.now().0.into(),
            policy: Live::new(policy),
            clock,
            store,
            threads: Threads::default(),
            facts: FactCache::default(),
            memories,
            clients,
            worker,
            metrics,
        })
    }

    /// The sessions of the `chosen` tenant, or of all.
    pub async fn sessions(&self, chosen: Option<&Tenant>) -> Result<Sessions, StoreError> {
        let (store, policy, clock) = (self.store.clone(), self.policy.current(), self.clock.clone());
        Ok(Sessions { store, policy, clock, tenants: self.tenants(chosen).await? })
    }

    /// Deletes what has expired, and the least recently used sessions past each tenant's limit.
    pub async fn sweep(&self) {
        self.threads.drop_idle(self.clock.now());
        if let Err(error) = self.follow_erasures().await {
            self.metrics.fault(Fault::StoreRead, &error);
        }
        let policy = self.policy.current();
        let most_sessions =
            |id| policy.rules(Tenant::with_id(&policy, self.store.hasher(), id).name.as_deref()).sessions.max;
        if let Err(error) = self.store.sweep(most_sessions).await {
            self.metrics.fault(Fault::StoreWrite, &error);
        }
    }

    /// Finishes the queued work and closes the store.
    pub async fn stop(&self) {
        if let Err(error) = self.worker.stop().await {
            self.metrics.fault(Fault::StoreWrite, &error);
        }
        self.store.close().await;
    }
}
