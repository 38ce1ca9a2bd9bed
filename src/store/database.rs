//! Connections and transactions. All that differs between SQLite and PostgreSQL is here.

use std::fmt::Write;
use std::path::Path;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use sqlx::pool::PoolOptions;
use sqlx::postgres::PgConnectOptions;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Pool, Postgres, Sqlite};

use super::error::{Result, StoreError};
use super::files;
use super::sql::{Sql, SqlRow, SqlValue, sql};
use crate::config::StorePolicy;

const FILE_NAME: &str = "tersa.db";
const READERS: u32 = 4;
/// How long to wait for another process's lock, or for a connection.
const WAIT_TIMEOUT: Duration = Duration::from_secs(5);

/// Writers take turns, as on SQLite, so that each can read, decide and write with no race. The time-outs keep a
/// replica that hangs from stopping the others.
const POSTGRES_WRITE_LOCK: &str = "SET LOCAL lock_timeout = '5s'; \
    SET LOCAL idle_in_transaction_session_timeout = '30s'; \
    SELECT pg_advisory_xact_lock(hashtext('tersa'), hashtext(current_schema()))";

/// The connection pools. Reads have connections of their own, so they never wait behind a write.
pub(super) enum Database {
    Sqlite { read: Pool<Sqlite>, write: Pool<Sqlite> },
    Postgres { read: Pool<Postgres>, write: Pool<Postgres> },
}

/// A write transaction, which holds the store's one write lock. Dropping it rolls back.
pub(super) enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

/// What a committed transaction durability, on SQLite. PostgreSQL follows its own settings.
#[derive(Clone, Copy)]
pub(super) enum Durability {
    /// The data has reached the operating system. This spares the sync, which is much of a small transaction's cost.
    SurvivesCrash,
    SurvivesPowerLoss,
}

macro_rules! query {
    ($text:expr, $values:expr) => {
        $values.into_iter().fold(sqlx::query(AssertSqlSafe($text)), |query, value| match value {
            SqlValue::Integer(value) => query.bind(value),
            SqlValue::Real(value) => query.bind(value),
            SqlValue::Text(value) => query.bind(value),
            SqlValue::Bytes(value) => query.bind(value),
        })
    };
}

impl Database {
    pub(super) async fn connect(policy: &StorePolicy) -> Result<Self> {
        match &policy.url {
            Some(url) => Self::postgres(url).await,
            None => Self::sqlite(&policy.dir).await,
        }
    }

    /// Where the store is, for messages: never the password.
    pub(super) fn location(policy: &StorePolicy) -> String {
        match policy.url.as_ref().map(postgres_options) {
            Some(Ok(options)) => format!("{}:{}", options.get_host(), options.get_port()),
            Some(Err(_)) => "store.url".to_owned(),
            None => policy.dir.join(FILE_NAME).display().to_string(),
        }
    }

    async fn sqlite(dir: &Path) -> Result<Self> {
        let path = dir.join(FILE_NAME);
        // SQLite gives its side files the mode of this one.
        files::ensure_private(dir, &path)?;
        let options = SqliteConnectOptions::new()
            .filename(path)
            .busy_timeout(WAIT_TIMEOUT)
            .foreign_keys(false)
            .pragma("temp_store", "MEMORY")
            .disable_statement_logging();
        let writing = options
            .clone()
            .journal_mode(SqliteJournalMode::Wal)
            .pragma("secure_delete", "ON")
            .pragma("cache_size", "-8192")
            // A longer log folds more writes of the same page into one.
            .pragma("wal_autocheckpoint", "4000")
            .pragma("journal_size_limit", "25165824");
        let lasting = |size| pool::<Sqlite>(size).test_before_acquire(false).idle_timeout(None).max_lifetime(None);
        Ok(Self::Sqlite {
            read: lasting(READERS).connect_lazy_with(options.pragma("query_only", "ON")),
            write: lasting(1).connect_lazy_with(writing),
        })
    }

    async fn postgres(url: &SecretString) -> Result<Self> {
        let options = postgres_options(url)?;
        // A pool would retry in silence and then report a time-out, not the cause.
        let probe = tokio::time::timeout(WAIT_TIMEOUT, options.connect()).await.map_err(|_| StoreError::Stalled)??;
        probe.close().await?;
        Ok(Self::Postgres {
            read: pool(2 * READERS).connect_lazy_with(options.clone()),
            write: pool(2).connect_lazy_with(options),
        })
    }

    pub(super) async fn fetch(&self, sql: Sql) -> Result<Vec<SqlRow>> {
        // The drivers' futures are large, and each call that might read would otherwise carry and copy them.
        Box::pin(async {
            match self {
                Self::Sqlite { read, .. } => fetch_sqlite(&mut *read.acquire().await?, sql).await,
                Self::Postgres { read, .. } => fetch_postgres(&mut *read.acquire().await?, sql).await,
            }
        })
        .await
    }

    pub(super) async fn begin(&self, durability: Durability) -> Result<Transaction> {
        match self {
            Self::Sqlite { write, .. } => {
                let begin = match durability {
                    Durability::SurvivesCrash => "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
                    Durability::SurvivesPowerLoss => "PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
                };
                Ok(Transaction::Sqlite(write.begin_with(begin).await?))
            }
            Self::Postgres { write, .. } => {
                let mut transaction =
                    Transaction::Postgres(write.begin_with("BEGIN ISOLATION LEVEL READ COMMITTED").await?);
                transaction.run_script(POSTGRES_WRITE_LOCK).await?;
                Ok(transaction)
            }
        }
    }

    /// A query that gives a row if the store has been set up.
    pub(super) fn set_up_query(&self) -> Sql {
        match self {
            Self::Sqlite { .. } => sql!("SELECT 1 FROM sqlite_master WHERE name = 'meta'"),
            Self::Postgres { .. } => {
                sql!("SELECT 1 FROM pg_tables WHERE tablename = 'meta' AND schemaname = ANY (current_schemas(false))")
            }
        }
    }

    /// Empties SQLite's log, which still holds the old copies of what was deleted.
    pub(super) async fn scrub(&self) -> Result<()> {
        let Self::Sqlite { write, .. } = self else { return Ok(()) };
        // Another process's own checkpoint makes this one give up at once.
        for _ in 0..3 {
            let rows = fetch_sqlite(&mut *write.acquire().await?, sql!("PRAGMA wal_checkpoint(TRUNCATE)")).await?;
            if rows.first().map(|row| row.count(0)).transpose()? == Some(0) {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Err(StoreError::Unscrubbed)
    }

    pub(super) async fn close(&self) {
        let closing = async {
            match self {
                // The last connection to close folds the log into the file, so it must be the one that writes.
                Self::Sqlite { read, write } => (read.close().await, write.close().await),
                Self::Postgres { read, write } => (read.close().await, write.close().await),
            }
        };
        let _ = tokio::time::timeout(WAIT_TIMEOUT, closing).await;
    }
}

impl Transaction {
    pub(super) async fn fetch(&mut self, sql: Sql) -> Result<Vec<SqlRow>> {
        match self {
            Self::Sqlite(connection) => fetch_sqlite(connection, sql).await,
            Self::Postgres(connection) => fetch_postgres(connection, sql).await,
        }
    }

    pub(super) async fn fetch_all(&mut self, queries: Vec<Sql>) -> Result<Vec<SqlRow>> {
        let mut rows = Vec::new();
        for query in queries {
            rows.extend(self.fetch(query).await?);
        }
        Ok(rows)
    }

    pub(super) async fn defer(&mut self, statements: Vec<Sql>) -> Result<()> {
        self.fetch_all(statements).await.map(drop)
    }

    /// Runs a query that gives one number.
    pub(super) async fn fetch_count(&mut self, sql: Sql) -> Result<u64> {
        self.fetch(sql).await?.first().ok_or(sqlx::Error::RowNotFound)?.count(0)
    }

    /// Runs a statement, and returns how many rows changed.
    pub(super) async fn run(&mut self, Sql { text, values }: Sql) -> Result<u64> {
        Ok(match self {
            Self::Sqlite(connection) => query!(text, values).execute(&mut **connection).await?.rows_affected(),
            Self::Postgres(connection) => {
                query!(numbered(&text), values).execute(&mut **connection).await?.rows_affected()
            }
        })
    }

    pub(super) async fn run_script(&mut self, script: &'static str) -> Result<()> {
        match self {
            Self::Sqlite(connection) => _ = sqlx::raw_sql(script).execute(&mut **connection).await?,
            Self::Postgres(connection) => _ = sqlx::raw_sql(script).execute(&mut **connection).await?,
        }
        Ok(())
    }

    pub(super) async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(transaction) => Ok(transaction.commit().await?),
            Self::Postgres(transaction) => Ok(transaction.commit().await?),
        }
    }
}

fn pool<D: sqlx::Database>(size: u32) -> PoolOptions<D> {
    PoolOptions::new().max_connections(size).acquire_timeout(WAIT_TIMEOUT)
}

fn postgres_options(url: &SecretString) -> Result<PgConnectOptions> {
    let url = url.expose_secret();
    let named = url.starts_with("postgres://") || url.starts_with("postgresql://");
    let options = url.parse::<PgConnectOptions>().ok().filter(|_| named).ok_or(StoreError::BadUrl)?;
    Ok(options.disable_statement_logging())
}

async fn fetch_sqlite(connection: &mut sqlx::SqliteConnection, sql: Sql) -> Result<Vec<SqlRow>> {
    Ok(query!(sql.text, sql.values).fetch_all(connection).await?.into_iter().map(SqlRow::Sqlite).collect())
}

async fn fetch_postgres(connection: &mut sqlx::PgConnection, sql: Sql) -> Result<Vec<SqlRow>> {
    Ok(query!(numbered(&sql.text), sql.values).fetch_all(connection).await?.into_iter().map(SqlRow::Postgres).collect())
}

/// Puts `$1`, `$2`… in place of `?`. SQLite takes those too, but binds them in quadratic time.
fn numbered(text: &str) -> String {
    let mut pieces = text.split('?');
    let mut numbered = pieces.next().unwrap_or_default().to_owned();
    for (number, piece) in (1..).zip(pieces) {
        let _ = write!(numbered, "${number}{piece}");
    }
    numbered
}
