//! Setting a store up, bringing an old one up to date, and refusing a newer one.

use std::time::Duration;

use super::database::{Database, Durability};
use super::error::{Result, StoreError};
use super::locks::LockScope;
use super::master_key::{KeySource, StoreKeys};
use super::sql::{Sql, SqlRow, sql};
use super::transaction::Transaction;

/// Only ever append: a store's layout number is how many of these it has had.
const MIGRATIONS: &[&str] = &[
    include_str!("migrations/0001_start.sql"),
    include_str!("migrations/0002_projects_and_baseline.sql"),
    include_str!("migrations/0003_roll_ups.sql"),
];
const LAYOUT: i64 = MIGRATIONS.len() as i64;

/// The store's one row about itself.
pub(super) struct MetaRow {
    layout: i64,
    pub(super) wrapped_hashing: Vec<u8>,
}

impl MetaRow {
    pub(super) fn query() -> Sql {
        sql!("SELECT schema_version, hashing_key FROM meta")
    }

    pub(super) fn read(rows: &[SqlRow]) -> Result<Self> {
        let row = rows.first().ok_or(sqlx::Error::RowNotFound)?;
        match row.get(0)? {
            found if found > LAYOUT => Err(StoreError::Newer { found, known: LAYOUT }),
            layout => Ok(Self { layout, wrapped_hashing: row.get(1)? }),
        }
    }
}

/// Sets up or migrates the store, and returns its keys. It checks the layout and the key before any write.
pub(super) async fn prepare(database: &Database, source: &KeySource) -> Result<StoreKeys> {
    // While another process turns a new file to WAL mode, SQLite answers "busy" without waiting.
    let deadline = tokio::time::Instant::now() + Duration::from_secs(5);
    loop {
        match try_prepare(database, source).await {
            Err(error) if error.is_sqlite_busy() && tokio::time::Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            outcome => return outcome,
        }
    }
}

async fn try_prepare(database: &Database, source: &KeySource) -> Result<StoreKeys> {
    // The usual start needs no write lock.
    if !database.fetch(database.set_up_query()).await?.is_empty() {
        let meta = MetaRow::read(&database.fetch(MetaRow::query()).await?)?;
        let keys = source.unlock(&meta.wrapped_hashing)?;
        if meta.layout == LAYOUT {
            return Ok(keys);
        }
    }
    let mut transaction = database.begin(&LockScope::Store, Durability::SurvivesPowerLoss).await?;
    let keys = if transaction.fetch(database.set_up_query()).await?.is_empty() {
        let keys = source.create_keys()?;
        migrate(&mut transaction, 0).await?;
        let insert = "INSERT INTO meta (schema_version, hashing_key, version_floor) VALUES (?, ?, 0)";
        transaction.run(sql!(insert, LAYOUT, keys.wrapped_hashing.clone())).await?;
        keys
    } else {
        let meta = MetaRow::read(&transaction.fetch(MetaRow::query()).await?)?;
        let keys = source.unlock(&meta.wrapped_hashing)?;
        migrate(&mut transaction, meta.layout).await?;
        transaction.run(sql!("UPDATE meta SET schema_version = ?", LAYOUT)).await?;
        keys
    };
    transaction.commit().await?;
    Ok(keys)
}

async fn migrate(transaction: &mut Transaction, from: i64) -> Result<()> {
    for migration in MIGRATIONS.iter().skip(from.try_into().unwrap_or(0)) {
        transaction.run_script(migration).await?;
    }
    Ok(())
}

/// The highest version that an owner which is now gone has had. A new owner's versions start above it.
pub(super) async fn version_floor(transaction: &mut Transaction) -> Result<u64> {
    transaction.fetch_count(sql!("SELECT version_floor FROM meta")).await
}

pub(super) async fn raise_version_floor(transaction: &mut Transaction, version: u64) -> Result<()> {
    transaction.run(sql!("UPDATE meta SET version_floor = ? WHERE version_floor < ?", version, version)).await?;
    Ok(())
}
