//! Setting a store up, bringing an old one up to date, and refusing a newer one.

use std::time::Duration;

use super::database::{Database, Survives, Transaction};
use super::error::{Result, StoreError};
use super::master::{KeySource, Keys};
use super::sql::{Row, Sql, sql};

/// Only ever append: a store's layout number is how many of these it has had.
const MIGRATIONS: &[&str] = &[include_str!("migrations/0001_start.sql")];
const LAYOUT: i64 = MIGRATIONS.len() as i64;

/// The store's one row about itself.
pub(super) struct Meta {
    layout: i64,
    pub(super) wrapped_hashing: Vec<u8>,
}

impl Meta {
    pub(super) fn query() -> Sql {
        sql!("SELECT schema_version, hashing_key FROM meta")
    }

    pub(super) fn read(rows: &[Row]) -> Result<Self> {
        let row = rows.first().ok_or(sqlx::Error::RowNotFound)?;
        match row.get(0)? {
            found if found > LAYOUT => Err(StoreError::Newer { found, known: LAYOUT }),
            layout => Ok(Self { layout, wrapped_hashing: row.get(1)? }),
        }
    }
}

/// Nothing is written until the layout and the key have been checked.
pub(super) async fn prepare(database: &Database, source: &KeySource) -> Result<Keys> {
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

async fn try_prepare(database: &Database, source: &KeySource) -> Result<Keys> {
    // The usual start needs no write lock.
    if !database.fetch(database.is_set_up()).await?.is_empty() {
        let meta = Meta::read(&database.fetch(Meta::query()).await?)?;
        let keys = source.unlock(&meta.wrapped_hashing)?;
        if meta.layout == LAYOUT {
            return Ok(keys);
        }
    }
    let mut transaction = database.begin(Survives::PowerLoss).await?;
    let keys = if transaction.fetch(database.is_set_up()).await?.is_empty() {
        let keys = source.first_keys()?;
        migrate(&mut transaction, 0).await?;
        let insert = "INSERT INTO meta (schema_version, hashing_key, version_floor) VALUES (?, ?, 0)";
        transaction.run(sql!(insert, LAYOUT, keys.wrapped_hashing.clone())).await?;
        keys
    } else {
        let meta = Meta::read(&transaction.fetch(Meta::query()).await?)?;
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
