//! The handles to an open store: opening, writing and closing.

use std::sync::{Arc, Mutex};

use secrecy::SecretString;
use tokio::task::JoinSet;

use super::batch::Batch;
use super::engine::Engine;
use super::error::Result;
use super::master_key::KeySource;
use super::pending::PendingWrite;
use super::queue::QueueStats;
use super::schema::MetaRow;
use super::{write, writer};
use crate::concurrency::lock;
use crate::config::StorePolicy;
use crate::domain::{CallRecord, Clock, TenantId};
use crate::privacy::Hasher;

/// A handle to the store. Clones share one queue, which is lost unless [`Store::close`] is called before the last
/// is dropped.
#[derive(Clone)]
pub struct Store {
    pub(super) engine: Arc<Engine>,
    /// The task that empties the queue. Dropping the set aborts it.
    writer: Arc<Mutex<JoinSet<()>>>,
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
        let engine = Arc::new(Engine::open(policy, &KeySource::new(policy, master_secret)?, clock).await?);
        let mut writer = JoinSet::new();
        writer.spawn(writer::drain_queue(engine.clone()));
        Ok(Self { engine, writer: Arc::new(Mutex::new(writer)) })
    }

    pub fn hasher(&self) -> &Hasher {
        &self.engine.hasher
    }

    pub fn for_tenant(&self, tenant: TenantId) -> TenantStore {
        TenantStore { store: self.clone(), tenant }
    }

    /// Returns once all that was queued so far is written. It fails after some seconds without progress.
    pub async fn flush(&self) -> Result<()> {
        self.engine.queue.flush().await
    }

    /// Writes what is queued, if the database lets it, and disconnects.
    pub async fn close(&self) {
        let flushed = self.flush().await;
        self.engine.queue.close();
        // The second flush is for what came in during the first.
        if flushed.is_err() || self.flush().await.is_err() {
            tracing::error!(lost = self.stats().queued, "the store closed with writes that it could not make");
        }
        let mut writer = std::mem::take(&mut *lock(&self.writer));
        writer.shutdown().await;
        self.engine.database.close().await;
    }

    pub fn stats(&self) -> QueueStats {
        self.engine.queue.stats()
    }

    /// Whether the database answers, and this process can still use it.
    pub async fn ping(&self) -> Result<()> {
        self.engine.check_key(&MetaRow::read(&self.engine.database.fetch(MetaRow::query()).await?)?)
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

    async fn write_now(&self, mut batch: Batch, expected_version: Option<u64>) -> Result<u64> {
        let ledger = self.pending(None, std::mem::take(&mut batch.calls));
        write::write_now(self.engine(), batch, ledger, expected_version).await
    }

    fn pending(&self, batch: Option<Batch>, calls: Vec<CallRecord>) -> PendingWrite {
        PendingWrite::new(&self.engine().next_serial, self.tenant, batch, calls)
    }
}
