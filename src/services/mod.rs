//! What the proxy and the API share for the life of the process.

mod audit;
mod disclosure;
mod erasure;
mod import;
mod whose;

use std::sync::atomic::AtomicI64;
use std::time::Duration;

use moka::sync::Cache;
use secrecy::SecretString;
use tokio_util::task::TaskTracker;

pub use audit::{Actor, AuditPage};
pub use disclosure::{DisclosureError, MemoryExport, Reveal, Revealed, UserExport};
pub use erasure::Erased;
pub use import::{ImportError, MAX_IMPORT_BYTES, read_memories};
pub use whose::{NoSingleScope, Whose};

use crate::config::{Live, Policy, TenancyMode};
use crate::distill::{Background, Summariser};
use crate::domain::{Clock, TenantId};
use crate::identity::Tenant;
use crate::ledger::{Fault, Metrics};
use crate::memory::Memories;
use crate::session::{FactCache, Sessions, Threads};
use crate::store::{Store, StoreError};
use crate::upstream::{Clients, SetupError};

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

#[derive(Debug, thiserror::Error)]
pub enum TenantChoiceError {
    #[error("there is no tenant yet; make a call through Tersa first, or set tenancy.mode = \"single\"")]
    None,
    #[error("there are several tenants; choose one with ?tenant= or --tenant: {0}")]
    Several(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Services {
    pub policy: Live,
    pub clock: Clock,
    pub store: Store,
    pub threads: Threads,
    pub facts: FactCache,
    pub memories: Memories,
    pub clients: Clients,
    pub background: Background,
    pub metrics: Metrics,
    /// A tenant's first writes may still be queued when someone erases one of its users.
    tenants_seen: Cache<TenantId, ()>,
    /// The time up to which other processes' erasures have been applied to the caches.
    erasures_followed: AtomicI64,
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
        let background =
            Background::start(&TaskTracker::new(), store.clone(), memories.clone(), metrics.clone(), summariser);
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
            background,
            metrics,
        })
    }

    /// A rotated key makes a new tenant, with no memories; the log is where an operator would notice.
    pub fn welcome(&self, tenant: &Tenant) {
        if !self.tenants_seen.contains_key(&tenant.id) {
            self.tenants_seen.insert(tenant.id, ());
            tracing::info!(tenant = %tenant.id, name = tenant.name, "first call of a tenant since start-up");
        }
    }

    /// Every tenant that has data, has called or is configured, or just the `chosen` one.
    pub async fn tenants(&self, chosen: Option<&Tenant>) -> Result<Vec<Tenant>, StoreError> {
        let (policy, hasher) = (self.policy.current(), self.store.hasher());
        if let Some(tenant) = chosen {
            return Ok(vec![tenant.clone()]);
        }
        let mut ids = self.store.tenants().await?;
        ids.extend(self.tenants_seen.iter().map(|(id, ())| *id));
        ids.extend(policy.tenants.keys().map(|name| Tenant::named(hasher, name).id));
        ids.extend((policy.tenancy.mode == TenancyMode::Single).then(|| Tenant::single(hasher).id));
        ids.sort_unstable();
        ids.dedup();
        Ok(ids.into_iter().map(|id| Tenant::with_id(&policy, hasher, id)).collect())
    }

    /// The `chosen` tenant, or the only one that there is.
    pub async fn one_tenant(&self, chosen: Option<&Tenant>) -> Result<Tenant, TenantChoiceError> {
        if chosen.is_none() && self.policy.current().tenancy.mode == TenancyMode::Single {
            return Ok(Tenant::single(self.store.hasher()));
        }
        match <[Tenant; 1]>::try_from(self.tenants(chosen).await?) {
            Ok([tenant]) => Ok(tenant),
            Err(tenants) if tenants.is_empty() => Err(TenantChoiceError::None),
            Err(tenants) => {
                let names =
                    tenants.into_iter().take(10).map(|tenant| tenant.name.unwrap_or_else(|| tenant.id.to_string()));
                Err(TenantChoiceError::Several(names.collect::<Vec<_>>().join(", ")))
            }
        }
    }

    /// The sessions of the `chosen` tenant, or of all.
    pub async fn sessions(&self, chosen: Option<&Tenant>) -> Result<Sessions, StoreError> {
        let (store, policy, clock) = (self.store.clone(), self.policy.current(), self.clock.clone());
        Ok(Sessions { store, policy, clock, tenants: self.tenants(chosen).await? })
    }

    /// Deletes what has expired, and the least recently used sessions past each tenant's limit.
    pub async fn sweep(&self) {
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
        if let Err(error) = self.background.stop().await {
            self.metrics.fault(Fault::StoreWrite, &error);
        }
        self.store.close().await;
    }
}
