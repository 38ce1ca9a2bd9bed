//! The store: SQLite or PostgreSQL, with one set of queries. Only this module speaks SQL.
//!
//! Every record belongs to an owner and is sealed under that owner's key, which the master key wraps. Writers take
//! turns across all processes. Reads wait for no writer and never return what has expired.

mod batch;
mod calls;
mod database;
mod draft;
mod error;
mod files;
mod master;
mod owners;
mod queue;
mod records;
mod removal;
mod rotation;
mod schema;
mod sql;
mod sweep;
mod totals;
mod write;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::AtomicI64;

use secrecy::SecretString;
use tokio_util::task::AbortOnDropHandle;

pub use batch::{Batch, Record};
pub use error::StoreError;
pub use owners::{Owner, OwnerKind, OwnerState, StoredOwner};
pub use queue::Stats;
pub(crate) use records::vault_id;
pub use records::{Order, Page, Stored};
pub use totals::{Selection, Sums};

use self::database::{Database, Survives, Transaction};
use self::error::Result;
use self::master::{KeySource, Keys};
use self::queue::Queue;
use self::schema::Meta;
use self::sql::sql;
use crate::config::StorePolicy;
use crate::domain::{Clock, Period, TenantId, Time};
use crate::privacy::{Hasher, KeyError};

/// Clones share one queue. Call [`Store::close`] before the last is dropped, or what is queued is lost.
#[derive(Clone)]
pub struct Store {
    core: Arc<Core>,
    writer: Arc<AbortOnDropHandle<()>>,
}

/// The only way to a tenant's data, so that no query can forget the tenant.
#[derive(Clone)]
pub struct TenantStore {
    store: Store,
    tenant: TenantId,
}

struct Core {
    database: Database,
    keys: Keys,
    hasher: Hasher,
    clock: Clock,
    queue: Queue,
    /// For ledger lines. It starts at random, so that replicas do not collide.
    next_serial: AtomicI64,
    ledger_retention: Period,
}

impl Store {
    /// Opens the store, or makes it. With no `master_secret` the key is a file in `store.dir`.
    pub async fn open(policy: &StorePolicy, master_secret: Option<SecretString>, clock: Clock) -> Result<Self> {
        let core = Arc::new(Core::open(policy, &KeySource::new(policy, master_secret)?, clock).await?);
        let writer = tokio_util::task::TaskTracker::new().spawn(queue::drain(core.clone()));
        Ok(Self { core, writer: Arc::new(AbortOnDropHandle::new(writer)) })
    }

    pub fn hasher(&self) -> &Hasher {
        &self.core.hasher
    }

    pub fn for_tenant(&self, tenant: TenantId) -> TenantStore {
        TenantStore { store: self.clone(), tenant }
    }

    /// Every tenant that has anything stored.
    pub async fn tenants(&self) -> Result<Vec<TenantId>> {
        let mut tenants: BTreeSet<_> = self.ledger_tenants().await?.into_iter().map(|(tenant, _)| tenant).collect();
        for row in self.core.database.fetch(sql!("SELECT DISTINCT tenant FROM owners WHERE kind IS NOT NULL")).await? {
            tenants.insert(TenantId(row.id(0)?));
        }
        Ok(tenants.into_iter().collect())
    }

    /// Each tenant in the ledger, with the time of its oldest line. It hops along the index and reads no other line.
    async fn ledger_tenants(&self) -> Result<Vec<(TenantId, Time)>> {
        let (mut tenants, mut after) = (Vec::new(), Vec::new());
        let next = "SELECT tenant, at FROM calls WHERE tenant > ? ORDER BY tenant, at LIMIT 1";
        while let Some(row) = self.core.database.fetch(sql!(next, after)).await?.pop() {
            tenants.push((TenantId(row.id(0)?), row.time(1)?));
            after = row.get(0)?;
        }
        Ok(tenants)
    }

    /// Returns once all that was queued so far is written. It fails after some seconds without progress.
    pub async fn flush(&self) -> Result<()> {
        self.core.queue.flush().await
    }

    /// Writes what is queued, if the database lets it, and disconnects.
    pub async fn close(&self) {
        let flushed = self.flush().await;
        self.core.queue.close();
        // The second flush is for what came in during the first.
        if flushed.is_err() || self.flush().await.is_err() {
            tracing::error!(lost = self.stats().queued, "the store closed with writes that it could not make");
        }
        self.writer.abort();
        self.core.database.close().await;
    }

    pub fn stats(&self) -> Stats {
        self.core.queue.stats()
    }

    /// Whether the database answers, and this process can still use it.
    pub async fn ping(&self) -> Result<()> {
        self.core.check(&Meta::read(&self.core.database.fetch(Meta::query()).await?)?)
    }
}

impl TenantStore {
    pub fn tenant(&self) -> TenantId {
        self.tenant
    }

    pub fn hasher(&self) -> &Hasher {
        self.store.hasher()
    }

    fn core(&self) -> &Core {
        &self.store.core
    }
}

impl Core {
    async fn open(policy: &StorePolicy, source: &KeySource, clock: Clock) -> Result<Self> {
        let with_place = |error| match error {
            StoreError::Database(_) | StoreError::Stalled => {
                StoreError::Open { place: Database::place(policy), cause: Box::new(error) }
            }
            other => other,
        };
        let database = Database::connect(policy).await.map_err(with_place)?;
        let keys = match schema::prepare(&database, source).await {
            Ok(keys) => keys,
            Err(error) => {
                database.close().await;
                return Err(with_place(error));
            }
        };
        let first_serial = getrandom::u32().map_err(|_| KeyError::NoRandomness)?;
        Ok(Self {
            database,
            hasher: Hasher::new(keys.hashing.clone()),
            keys,
            clock,
            queue: Queue::new(policy.queue),
            next_serial: AtomicI64::new(first_serial.into()),
            ledger_retention: policy.ledger_retention,
        })
    }

    /// Takes the write lock, unless another process has since rotated the key or moved to a newer layout.
    async fn begin(&self, survives: Survives) -> Result<Transaction> {
        let mut transaction = self.database.begin(survives).await?;
        self.check(&Meta::read(&transaction.fetch(Meta::query()).await?)?)?;
        Ok(transaction)
    }

    fn check(&self, meta: &Meta) -> Result<()> {
        if meta.wrapped_hashing == self.keys.wrapped_hashing { Ok(()) } else { Err(StoreError::Rotated) }
    }
}
