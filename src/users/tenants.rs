//! Which tenants there are, and which one an operator means.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::cache::Cache;
use crate::config::{LivePolicy, TenancyMode};
use crate::domain::TenantId;
use crate::identity::{Tenant, user_id};
use crate::store::{Store, StoreError};

const MAX_TENANTS_NAMED: usize = 10;
const MAX_TENANTS_SEEN: usize = 10_000;
/// So many keys since start-up are worth a warning, and so is each doubling. Two short-lived tokens are enough.
const MANY_TENANTS: u64 = 16;

#[derive(Debug, thiserror::Error)]
pub enum TenantChoiceError {
    #[error("there is no tenant yet; make a call through Tersa first, or set tenancy.mode = \"single\"")]
    None,
    #[error(
        "there is no such tenant; give a name under [tenants], `local`, `keyless`, an id, or 4 or more characters of its start"
    )]
    Unknown,
    #[error("there are several tenants; choose one with ?tenant= or --tenant: {0}")]
    Several(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Lists the tenants, and finds the one that a request or a command is about. Clones share what they have seen.
#[derive(Clone)]
pub struct TenantDirectory {
    store: Store,
    policy: LivePolicy,
    /// The tenants that have called. Their first writes may still be queued when one of their users is erased.
    seen: Arc<Cache<TenantId, ()>>,
    arrivals: Arc<TenantArrivals>,
}

/// How many tenants with no name have called since start-up, by the kind of their key.
#[derive(Default)]
struct TenantArrivals {
    short_lived: AtomicU64,
    others: AtomicU64,
}

impl TenantArrivals {
    fn count(&self, tenant: &Tenant) {
        let (counter, min, cause) = if tenant.is_short_lived {
            (&self.short_lived, 2, "each renewal of a short-lived token makes one")
        } else {
            (&self.others, MANY_TENANTS, "each new key makes one")
        };
        let tenants = counter.fetch_add(1, Ordering::Relaxed) + 1;
        if tenants >= min && tenants.is_power_of_two() {
            tracing::warn!(
                tenants,
                "new tenants keep appearing: {cause}, with no memories; callers whose keys change should send \
                 x-tersa-tenant-key, or be named under [tenants]"
            );
        }
    }
}

impl TenantDirectory {
    pub fn new(store: Store, policy: LivePolicy) -> Self {
        Self { store, policy, seen: Arc::new(Cache::new(MAX_TENANTS_SEEN)), arrivals: Arc::default() }
    }

    /// Notes that a tenant called. The first call is logged, since a rotated key makes a new tenant with no memories.
    pub fn note_call(&self, tenant: &Tenant) {
        if self.seen.get(&tenant.id).is_none() {
            self.seen.insert(tenant.id, ());
            tracing::info!(tenant = %tenant.id, name = tenant.name, "first call of a tenant since start-up");
            if tenant.name.is_none() {
                self.arrivals.count(tenant);
            }
        }
    }

    /// Every tenant that has data, has called or is configured, or just the `chosen` one.
    pub async fn list(&self, chosen: Option<&Tenant>) -> Result<Vec<Tenant>, StoreError> {
        let (policy, hasher) = (self.policy.current(), self.store.hasher());
        if let Some(tenant) = chosen {
            return Ok(vec![tenant.clone()]);
        }
        let mut ids = self.store.tenants().await?;
        ids.extend(self.seen.keys());
        ids.extend(policy.tenants.keys().map(|name| Tenant::named(hasher, name).id));
        ids.extend((policy.tenancy.mode == TenancyMode::Single).then(|| Tenant::single(hasher).id));
        ids.sort_unstable();
        ids.dedup();
        Ok(ids.into_iter().map(|id| Tenant::with_id(&policy, hasher, id)).collect())
    }

    /// The tenant with this name or id, or the only one whose id starts so. None if nothing is `given`.
    pub async fn find(&self, given: Option<&str>) -> Result<Option<Tenant>, TenantChoiceError> {
        let Some(given) = given else { return Ok(None) };
        if let Some(tenant) = Tenant::called(&self.policy.current(), self.store.hasher(), given) {
            return Ok(Some(tenant));
        }
        let mut tenants = self.list(None).await?;
        tenants.retain(|tenant| tenant.answers_to(given));
        at_most_one(tenants)?.ok_or(TenantChoiceError::Unknown).map(Some)
    }

    /// The `chosen` tenant, or the only one that has the `user`, or else the only one that there is.
    pub async fn resolve(&self, chosen: Option<&Tenant>, user: Option<&str>) -> Result<Tenant, TenantChoiceError> {
        let hasher = self.store.hasher();
        if chosen.is_none() && self.policy.current().tenancy.mode == TenancyMode::Single {
            return Ok(Tenant::single(hasher));
        }
        let (tenants, mut with_user) = (self.list(chosen).await?, Vec::new());
        if let Some(name) = user.filter(|_| tenants.len() > 1) {
            for tenant in &tenants {
                if self.store.for_tenant(tenant.id).knows_user(user_id(hasher, tenant.id, name)).await? {
                    with_user.push(tenant.clone());
                }
            }
        }
        at_most_one(if with_user.is_empty() { tenants } else { with_user })?.ok_or(TenantChoiceError::None)
    }
}

fn at_most_one(mut tenants: Vec<Tenant>) -> Result<Option<Tenant>, TenantChoiceError> {
    if tenants.len() <= 1 {
        return Ok(tenants.pop());
    }
    tenants.sort_by_key(|tenant| tenant.name.is_none());
    let names: Vec<_> = tenants.iter().take(MAX_TENANTS_NAMED).map(Tenant::to_string).collect();
    Err(TenantChoiceError::Several(names.join(", ")))
}
