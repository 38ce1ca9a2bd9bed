//! What all handles to one store share: the database, the keys and the queue.

use std::sync::OnceLock;
use std::sync::atomic::AtomicI64;

use super::database::{Database, Durability};
use super::error::{Result, StoreError};
use super::health::WriteHealth;
use super::locks::LockScope;
use super::master_key::{KeySource, StoreKeys};
use super::queue::WriteQueue;
use super::schema::{self, MetaRow};
use super::sql::{Sql, SqlRow};
use super::transaction::Transaction;
use crate::config::StorePolicy;
use crate::domain::{Clock, Period};
use crate::privacy::{Hasher, Key, KeyError};

pub(super) struct Engine {
    pub(super) database: Database,
    /// Unset until the store has been opened.
    keys: OnceLock<StoreKeys>,
    pub(super) hasher: Hasher,
    pub(super) clock: Clock,
    pub(super) queue: WriteQueue,
    pub(super) health: WriteHealth,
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
        let database = Database::connect(policy)?;
        match schema::prepare(&database, source).await {
            Ok(keys) => Self::new(policy, database, keys.hashing.clone(), clock).inspect(|engine| engine.unlock(keys)),
            Err(error) => {
                database.close().await;
                Err(with_place(error))
            }
        }
    }

    /// An engine that makes ids with `hashing`, and can neither read nor write until [`Self::unlock`].
    pub(super) fn new(policy: &StorePolicy, database: Database, hashing: Key, clock: Clock) -> Result<Self> {
        let first_serial = getrandom::u32().map_err(|_| KeyError::NoRandomness)?;
        Ok(Self {
            database,
            keys: OnceLock::new(),
            hasher: Hasher::new(hashing),
            clock,
            queue: WriteQueue::new(policy),
            health: WriteHealth::default(),
            next_serial: AtomicI64::new(first_serial.into()),
            ledger_retention: policy.ledger_retention,
        })
    }

    pub(super) fn unlock(&self, keys: StoreKeys) {
        self.keys.get_or_init(|| keys);
        self.database.mark_open();
    }

    pub(super) fn keys(&self) -> Result<&StoreKeys> {
        self.keys.get().ok_or(StoreError::Unopened)
    }

    /// Takes the locks, unless another process has since rotated the key or moved to a newer layout.
    pub(super) async fn begin(&self, scope: &LockScope, durability: Durability) -> Result<Transaction> {
        Ok(self.begin_reading(scope, durability, Vec::new()).await?.0)
    }

    /// As [`Self::begin`], and in the same round trip reads the rows of `queries` under the locks.
    pub(super) async fn begin_reading(
        &self,
        scope: &LockScope,
        durability: Durability,
        mut queries: Vec<Sql>,
    ) -> Result<(Transaction, Vec<SqlRow>)> {
        let mut transaction = self.database.begin(scope, durability).await?;
        queries.push(MetaRow::query());
        let mut rows = transaction.fetch_all(queries).await?;
        self.check_key(&MetaRow::read(rows.pop().as_slice())?)?;
        Ok((transaction, rows))
    }

    pub(super) fn check_key(&self, meta: &MetaRow) -> Result<()> {
        if meta.wrapped_hashing == self.keys()?.wrapped_hashing { Ok(()) } else { Err(StoreError::Rotated) }
    }
}
