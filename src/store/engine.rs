//! What all handles to one open store share: the database, the keys and the queue.

use std::sync::atomic::AtomicI64;

use super::database::{Database, Durability, Transaction};
use super::error::{Result, StoreError};
use super::master_key::{KeySource, StoreKeys};
use super::queue::WriteQueue;
use super::schema::{self, MetaRow};
use crate::config::StorePolicy;
use crate::domain::{Clock, Period};
use crate::privacy::{Hasher, KeyError};

pub(super) struct Engine {
    pub(super) database: Database,
    pub(super) keys: StoreKeys,
    pub(super) hasher: Hasher,
    pub(super) clock: Clock,
    pub(super) queue: WriteQueue,
    /// The serial of the next ledger line. It starts at random, so that replicas do not collide.
    pub(super) next_serial: AtomicI64,
    pub(super) ledger_retention: Period,
}

impl Engine {
    pub(super) async fn open(policy: &StorePolicy, source: &KeySource, clock: Clock) -> Result<Self> {
        let with_place = |error| match error {
            StoreError::Database(_) | StoreError::Stalled => {
                StoreError::Open { place: Database::location(policy), cause: Box::new(error) }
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
            queue: WriteQueue::new(policy.queue),
            next_serial: AtomicI64::new(first_serial.into()),
            ledger_retention: policy.ledger_retention,
        })
    }

    /// Takes the write lock, unless another process has since rotated the key or moved to a newer layout.
    pub(super) async fn begin(&self, durability: Durability) -> Result<Transaction> {
        let mut transaction = self.database.begin(durability).await?;
        self.check_key(&MetaRow::read(&transaction.fetch(MetaRow::query()).await?)?)?;
        Ok(transaction)
    }

    pub(super) fn check_key(&self, meta: &MetaRow) -> Result<()> {
        if meta.wrapped_hashing == self.keys.wrapped_hashing { Ok(()) } else { Err(StoreError::Rotated) }
    }
}
