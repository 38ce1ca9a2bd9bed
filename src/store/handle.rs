//! The handles to an open store: opening, writing and closing.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use secrecy::SecretString;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::batch::Batch;
use super::database::{Database, Durability};
use super::engine::Engine;
use super::error::{Result, StoreError};
use super::health::LastWrite;
use super::locks::LockScope;
use super::master_key::KeySource;
use super::pending::PendingWrite;
use super::queue::QueueStats;
use super::schema::MetaRow;
use super::sql::sql;
use super::write::LockedOwners;
use super::{Owner, opening, writer};
use crate::concurrency::lock;
use crate::config::StorePolicy;
use crate::domain::{CallRecord, Clock, TenantId};
use crate::privacy::{Hasher, Key};

/// A flush gives up when nothing has been written for this long.
const FLUSH_PATIENCE: Duration = Duration::from_secs(5);
/// Closing is the last chance, so it outlasts a try that waits in vain for other processes' locks.
const CLOSE_PATIENCE: Duration = Duration::from_secs(12);

/// A handle to the store. Clones share one queue, which is lost unless [`Store::close`] is called before the last
/// is dropped.
#[derive(Clone)]
pub struct Store {
    pub(super) engine: Arc<Engine>,
    /// The task that empties the queue. Dropping the set aborts it.
    writer: Arc<Mutex<JoinSet<()>>>,
    superseded: CancellationToken,
}

/// The only way to a tenant's data, so that no query can forget the tenant.
#[derive(Clone)]
pub struct TenantStore {
    pub(super) store: Store,
    pub(super) tenant: TenantId,
}

impl Store {
    /// Opens the store, or makes it. With no `master_secret` the key is a file in `store.dir`.
    pub async fn open(policy: &StorePolicy, master_secret: Option<SecretString>, clock: Clock) -> Result<Self> {
        Ok(Self::start(Engine::open(policy, &KeySource::new(policy, master_secret)?, clock).await?))
    }

    /// As [`Self::open`], except that an outage is no error. Until it ends, reads and commits fail, and writes queue.
    pub async fn open_or_wait(policy: &StorePolicy, master_secret: Option<SecretString>, clock: Clock) -> Result<Self> {
        let source = KeySource::new(policy, master_secret)?;
        match Engine::open(policy, &source, clock.clone()).await {
            Ok(engine) => {
                opening::write_key_copy(policy, engine.keys()?);
                return Ok(Self::start(engine));
            }
            Err(error) if error.is_outage() => tracing::error!("{error}; calls are served without it until it opens"),
            Err(error) => return Err(error),
        }
        let hashing = opening::read_key_copy(policy, &source).map_or_else(Key::random, Ok)?;
        let store = Self::new(Engine::new(policy, Database::unopened(policy)?, hashing, clock)?);
        let opening = opening::open_later(store.engine.clone(), policy.clone(), source, store.superseded.clone());
        lock(&store.writer).spawn(opening);
        Ok(store)
    }

    fn start(engine: Engine) -> Self {
        let store = Self::new(engine);
        let engine = store.engine.clone();
        lock(&store.writer).spawn(async move { writer::drain_queue(&engine).await });
        store
    }

    fn new(engine: Engine) -> Self {
        Self { engine: Arc::new(engine), writer: Arc::default(), superseded: CancellationToken::new() }
    }

    /// Cancelled once the store can be opened, if this handle never will be, since its ids are not the store's.
    pub fn superseded(&self) -> &CancellationToken {
        &self.superseded
    }

    pub fn hasher(&self) -> &Hasher {
        &self.engine.hasher
    }

    pub fn for_tenant(&self, tenant: TenantId) -> TenantStore {
        TenantStore { store: self.clone(), tenant }
    }

    /// Returns once all that was queued so far is written. It fails after some seconds without progress.
    pub async fn flush(&self) -> Result<()> {
        self.engine.queue.flush(FLUSH_PATIENCE).await
    }

    /// Writes what is queued, if the database lets it, and disconnects. Returns how many writes it had to give up.
    pub async fn close(&self) -> u64 {
        let queue = &self.engine.queue;
        let patience = if self.superseded.is_cancelled() { Duration::ZERO } else { CLOSE_PATIENCE };
        let flushed = queue.flush(patience).await;
        queue.close();
        if flushed.is_ok() {
            // This one is for what came in during the first.
            let _ = queue.flush(patience).await;
        }
        let mut writer = std::mem::take(&mut *lock(&self.writer));
        writer.shutdown().await;
        self.engine.database.close().await;
        self.stats().queued
    }

    pub fn stats(&self) -> QueueStats {
        self.engine.queue.stats()
    }

    /// Whether the database answers, and this process can still use it.
    pub async fn ping(&self) -> Result<()> {
        // It names the tables that calls read, so that it waits if they are locked.
        let tables = sql!("WHERE NOT EXISTS (SELECT 1 FROM owners, records WHERE 0 = 1)");
        self.engine.check_key(&MetaRow::read(&self.engine.database.fetch(MetaRow::query().then(tables)).await?)?)
    }

    /// As [`Self::ping`], and whether it takes writes. If none was made lately, it makes one that changes nothing.
    pub async fn check_health(&self) -> Result<()> {
        self.ping().await?;
        if let Some(takes_writes) = self.engine.health.takes_writes() {
            return if takes_writes { Ok(()) } else { Err(StoreError::Stalled) };
        }
        let mut transaction = self.engine.begin(&LockScope::NO_OWNER, Durability::SurvivesCrash).await?;
        // SQLite writes nothing for a row that is set to what it holds.
        let there_and_back = [1_i64, -1].map(|step| sql!("UPDATE meta SET version_floor = version_floor + ?", step));
        transaction.defer(there_and_back.into()).await?;
        transaction.commit().await?;
        self.engine.health.note(LastWrite::Succeeded(Instant::now()));
        Ok(())
    }
}

impl TenantStore {
    pub fn tenant(&self) -> TenantId {
        self.tenant
    }

    pub fn hasher(&self) -> &Hasher {
        self.store.hasher()
    }

    pub(super) fn engine(&self) -> &Engine {
        &self.store.engine
    }

    /// Queues a batch. It never waits and never fails: what does not fit in the queue is dropped and counted.
    pub fn queue(&self, mut batch: Batch) {
        let calls = std::mem::take(&mut batch.calls);
        self.engine().queue.push(self.pending(Some(batch), calls));
    }

    /// Queues a ledger line alone.
    pub fn queue_call(&self, call: CallRecord) {
        self.engine().queue.push(self.pending(None, vec![call]));
    }

    /// Writes the batch durably if its owner is still at `expected_version`, and returns the new version.
    /// That is one more, except that the first is above every version of an owner that is gone.
    pub async fn commit(&self, batch: Batch, expected_version: u64) -> Result<u64> {
        self.write_now(batch, Some(expected_version)).await
    }

    /// Writes the batch durably whatever its owner's version, for records that depend on no other.
    pub async fn append(&self, batch: Batch) -> Result<()> {
        self.write_now(batch, None).await.map(drop)
    }

    /// Makes the owner's other writers wait, in any process, so that what is read next holds until the commit.
    pub(crate) async fn lock(&self, owner: &Owner) -> Result<LockedOwners<'_>> {
        Box::pin(LockedOwners::new(self.engine(), owner, self.pending(None, Vec::new()))).await
    }

    async fn write_now(&self, mut batch: Batch, expected_version: Option<u64>) -> Result<u64> {
        let ledger = self.pending(None, std::mem::take(&mut batch.calls));
        Box::pin(async {
            LockedOwners::new(self.engine(), &batch.owner, ledger).await?.commit(&batch, expected_version).await
        })
        .await
    }

    fn pending(&self, batch: Option<Batch>, calls: Vec<CallRecord>) -> PendingWrite {
        PendingWrite::new(&self.engine().next_serial, self.tenant, batch, calls)
    }
}
