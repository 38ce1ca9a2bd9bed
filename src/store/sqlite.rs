//! SQLite's file and its connections.

use std::path::{Path, PathBuf};
use std::time::Duration;

use sqlx::pool::PoolOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{AssertSqlSafe, ConnectOptions, Pool, Sqlite, SqliteConnection};

use super::error::Result;
use super::sql::{Sql, SqlRow, SqlValue};

/// How long to wait for another process's lock.
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

macro_rules! query {
    ($sql:expr) => {
        $sql.values.into_iter().fold(sqlx::query(AssertSqlSafe($sql.text)), |query, value| match value {
            SqlValue::Integer(value) => query.bind(value),
            SqlValue::Real(value) => query.bind(value),
            SqlValue::Text(value) => query.bind(value),
            SqlValue::Bytes(value) => query.bind(value),
        })
    };
}

pub(super) fn file(dir: &Path) -> PathBuf {
    dir.join("tersa.db")
}

pub(super) fn options(dir: &Path) -> SqliteConnectOptions {
    SqliteConnectOptions::new()
        .filename(file(dir))
        .busy_timeout(BUSY_TIMEOUT)
        .foreign_keys(false)
        .pragma("temp_store", "MEMORY")
        .disable_statement_logging()
}

/// Up to `size` connections that only read. A query waits for one for `wait` at most.
pub(super) fn readers(dir: &Path, size: u32, wait: Duration) -> Pool<Sqlite> {
    pool(size, wait).connect_lazy_with(options(dir).pragma("query_only", "ON"))
}

pub(super) fn writer(dir: &Path, wait: Duration) -> Pool<Sqlite> {
    let options = options(dir)
        .journal_mode(SqliteJournalMode::Wal)
        .pragma("secure_delete", "ON")
        .pragma("cache_size", "-8192")
        // A longer log folds more writes of the same page into one.
        .pragma("wal_autocheckpoint", "4000")
        .pragma("journal_size_limit", "25165824");
    pool(1, wait).connect_lazy_with(options)
}

fn pool(size: u32, wait: Duration) -> PoolOptions<Sqlite> {
    let lasting = PoolOptions::new().test_before_acquire(false).idle_timeout(None).max_lifetime(None);
    lasting.max_connections(size).acquire_timeout(wait)
}

pub(super) async fn fetch(connection: &mut SqliteConnection, sql: Sql) -> Result<Vec<SqlRow>> {
    Ok(query!(sql).fetch_all(connection).await?.into_iter().map(SqlRow::Sqlite).collect())
}

/// Returns how many rows changed.
pub(super) async fn run(connection: &mut SqliteConnection, sql: Sql) -> Result<u64> {
    Ok(query!(sql).execute(connection).await?.rows_affected())
}
