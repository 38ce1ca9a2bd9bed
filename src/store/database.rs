//! The connections to either database.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Pool, Sqlite};

use super::error::{Result, StoreError};
use super::locks::LockScope;
use super::postgres::PostgresPool;
use super::sql::{Sql, SqlRow, sql};
use super::transaction::{PostgresTransaction, Transaction};
use super::{files, sqlite};
use crate::config::StorePolicy;

const SQLITE_READERS: u32 = 8;
const REPORT_CONNECTIONS: usize = 2;
/// How long to wait for a connection.
const WAIT_TIMEOUT: Duration = Duration::from_secs(5);
const READ_TIMEOUT: Duration = Duration::from_secs(10);
/// How long a report's query may wait for a connection, and on PostgreSQL how long it may then run.
const REPORT_TIMEOUT: Duration = Duration::from_secs(120);

/// The connection pools. Calls' reads, reports and writes each have their own, so none waits behind another kind.
pub(super) struct Database {
    pools: Pools,
    /// False until the store's layout and key have been checked.
    is_open: AtomicBool,
}

enum Pools {
    Sqlite { read: Pool<Sqlite>, report: Pool<Sqlite>, write: Pool<Sqlite> },
    Postgres { read: Arc<PostgresPool>, report: Arc<PostgresPool>, write: Arc<PostgresPool> },
}

/// What a committed transaction survives, on SQLite. PostgreSQL follows its own settings.
#[derive(Clone, Copy)]
pub(super) enum Durability {
    /// The data has reached the operating system. This spares the sync, which is much of a small transaction's cost.
    SurvivesCrash,
    SurvivesPowerLoss,
}

impl Database {
    /// Pools that are ready for use, with SQLite's file made if it was missing.
    pub(super) fn connect(policy: &StorePolicy) -> Result<Self> {
        if policy.url.is_none() {
            // SQLite gives its side files the mode of this one.
            files::ensure_private(&policy.dir, &sqlite::file(&policy.dir))?;
        }
        Self::unopened(policy).inspect(Self::mark_open)
    }

    /// Pools that refuse every query until [`Self::mark_open`].
    pub(super) fn unopened(policy: &StorePolicy) -> Result<Self> {
        let pools = match &policy.url {
            Some(url) => {
                let options = postgres_options(url)?;
                let shared = policy.connections.saturating_sub(REPORT_CONNECTIONS);
                let writers = shared * 2 / 5;
                Pools::Postgres {
                    read: PostgresPool::new(options.clone(), shared - writers, WAIT_TIMEOUT),
                    report: PostgresPool::new(options.clone(), REPORT_CONNECTIONS, REPORT_TIMEOUT),
                    write: PostgresPool::new(options, writers, WAIT_TIMEOUT),
                }
            }
            None => Pools::Sqlite {
                read: sqlite::readers(&policy.dir, SQLITE_READERS, WAIT_TIMEOUT),
                report: sqlite::readers(&policy.dir, REPORT_CONNECTIONS as u32, REPORT_TIMEOUT),
                write: sqlite::writer(&policy.dir, WAIT_TIMEOUT),
            },
        };
        Ok(Self { pools, is_open: AtomicBool::new(false) })
    }

    pub(super) fn mark_open(&self) {
        self.is_open.store(true, Ordering::Release);
    }

    fn open_pools(&self) -> Result<&Pools> {
        if self.is_open.load(Ordering::Acquire) { Ok(&self.pools) } else { Err(StoreError::Unopened) }
    }

    /// Where the store is, for messages: never the password.
    pub(super) fn location(policy: &StorePolicy) -> String {
        match policy.url.as_ref().map(postgres_options) {
            Some(Ok(options)) => format!("{}:{}", options.get_host(), options.get_port()),
            Some(Err(_)) => "store.url".to_owned(),
            None => sqlite::file(&policy.dir).display().to_string(),
        }
    }

    /// Runs a short query, such as a call waits for.
    pub(super) async fn fetch(&self, sql: Sql) -> Result<Vec<SqlRow>> {
        // The drivers' futures are large, and each call that might read would otherwise carry and copy them.
        Box::pin(async {
            match self.open_pools()? {
                Pools::Sqlite { read, .. } => sqlite::fetch(&mut *read.acquire().await?, sql).await,
                Pools::Postgres { read, .. } => read.fetch(sql, READ_TIMEOUT).await,
            }
        })
        .await
    }

    /// Runs a query that may read much of a table, on connections that no call waits for.
    pub(super) async fn fetch_report(&self, sql: Sql) -> Result<Vec<SqlRow>> {
        match self.open_pools()? {
            Pools::Sqlite { report, .. } => sqlite::fetch(&mut *report.acquire().await?, sql).await,
            Pools::Postgres { report, .. } => report.fetch(sql, REPORT_TIMEOUT).await,
        }
    }

    pub(super) async fn begin(&self, scope: &LockScope, durability: Durability) -> Result<Transaction> {
        Ok(match self.open_pools()? {
            Pools::Sqlite { write, .. } => {
                let begin = match durability {
                    Durability::SurvivesCrash => "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE",
                    Durability::SurvivesPowerLoss => "PRAGMA synchronous = FULL; BEGIN IMMEDIATE",
                };
                Transaction::Sqlite(write.begin_with(begin).await?)
            }
            Pools::Postgres { write, .. } => {
                Transaction::Postgres(Box::new(PostgresTransaction::new(write.lease().await?, scope)))
            }
        })
    }

    /// A query that gives a row if the store has been set up.
    pub(super) fn set_up_query(&self) -> Sql {
        match self.pools {
            Pools::Sqlite { .. } => sql!("SELECT 1 FROM sqlite_master WHERE name = 'meta'"),
            Pools::Postgres { .. } => {
                sql!("SELECT 1 FROM pg_tables WHERE tablename = 'meta' AND schemaname = ANY (current_schemas(false))")
            }
        }
    }

    /// Empties SQLite's log, which still holds the old copies of what was deleted.
    pub(super) async fn scrub(&self) -> Result<()> {
        let Pools::Sqlite { write, .. } = self.open_pools()? else { return Ok(()) };
        // Another process's own checkpoint makes this one give up at once.
        for _ in 0..3 {
            let rows = sqlite::fetch(&mut *write.acquire().await?, sql!("PRAGMA wal_checkpoint(TRUNCATE)")).await?;
            if rows.first().map(|row| row.count(0)).transpose()? == Some(0) {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Err(StoreError::Unscrubbed)
    }

    pub(super) async fn close(&self) {
        let closing = async {
            match &self.pools {
                // The last connection to close folds the log into the file, so it must be the one that writes.
                Pools::Sqlite { read, report, write } => {
                    (read.close().await, report.close().await, write.close().await)
                }
                Pools::Postgres { read, report, write } => {
                    (read.close().await, report.close().await, write.close().await)
                }
            }
        };
        let _ = tokio::time::timeout(WAIT_TIMEOUT, closing).await;
    }
}

fn postgres_options(url: &SecretString) -> Result<PgConnectOptions> {
    let url = url.expose_secret();
    let named = url.starts_with("postgres://") || url.starts_with("postgresql://");
    let options = url.parse::<PgConnectOptions>().ok().filter(|_| named).ok_or(StoreError::BadUrl)?;
    // PgBouncer refuses a client that sets `extra_float_digits`, and since PostgreSQL 12 the default loses no digit.
    Ok(options.extra_float_digits(None).disable_statement_logging())
}
