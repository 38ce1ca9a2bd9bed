//! A write transaction on either database.

use std::time::Duration;

use sqlx::Sqlite;

use super::error::Result;
use super::locks::LockScope;
use super::postgres::{PostgresLease, Script, StatementResult};
use super::sql::{Sql, SqlRow, sql};
use super::sqlite;

/// The time-outs keep a replica that hangs from stopping the others.
const POSTGRES_BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '5s'; \
    SET LOCAL idle_in_transaction_session_timeout = '30s'";
/// The first round trip only takes locks and reads a little, so a longer silence means that the server is gone.
const FIRST_ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

/// A write transaction, which holds the locks of its [`LockScope`]. Dropping it rolls back.
pub(super) enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(Box<PostgresTransaction>),
}

pub(super) struct PostgresTransaction {
    lease: PostgresLease,
    /// Statements that go out with the next one whose result is wanted.
    unsent: Script,
    next_limit: Duration,
    limit: Duration,
}

impl PostgresTransaction {
    pub(super) fn new(lease: PostgresLease, scope: &LockScope) -> Self {
        let mut unsent = Script::default();
        unsent.push(sql!(POSTGRES_BEGIN));
        scope.statements().into_iter().for_each(|statement| unsent.push(statement));
        Self { lease, unsent, next_limit: FIRST_ANSWER_TIMEOUT, limit: scope.time_limit() }
    }

    /// The results of `statements`, in one round trip with all that was deferred.
    async fn send(&mut self, statements: Vec<Sql>) -> Result<Vec<StatementResult>> {
        let (mut script, count) = (std::mem::take(&mut self.unsent), statements.len());
        statements.into_iter().for_each(|statement| script.push(statement));
        let mut results = self.lease.send(&script, std::mem::replace(&mut self.next_limit, self.limit)).await?;
        Ok(results.split_off(results.len().saturating_sub(count)))
    }

    async fn end(mut self, statement: &'static str) -> Result<()> {
        self.send(vec![sql!(statement)]).await?;
        self.lease.release();
        Ok(())
    }
}

impl Transaction {
    /// The locking `clause` on PostgreSQL, and nothing on SQLite, which has one writer at a time and no locks on rows.
    pub(super) fn row_lock(&self, clause: &'static str) -> &'static str {
        if matches!(self, Self::Postgres(_)) { clause } else { "" }
    }

    pub(super) async fn fetch(&mut self, sql: Sql) -> Result<Vec<SqlRow>> {
        self.fetch_all(vec![sql]).await
    }

    /// The rows of all the queries, one after another, in one round trip.
    pub(super) async fn fetch_all(&mut self, queries: Vec<Sql>) -> Result<Vec<SqlRow>> {
        let mut rows = Vec::new();
        match self {
            Self::Sqlite(connection) => {
                for query in queries {
                    rows.extend(sqlite::fetch(connection, query).await?);
                }
            }
            Self::Postgres(_) if queries.is_empty() => {}
            Self::Postgres(open) => rows.extend(open.send(queries).await?.into_iter().flat_map(|result| result.rows)),
        }
        Ok(rows)
    }

    /// Runs a query that gives one number.
    pub(super) async fn fetch_count(&mut self, sql: Sql) -> Result<u64> {
        self.fetch(sql).await?.first().ok_or(sqlx::Error::RowNotFound)?.count(0)
    }

    /// Runs a statement, and returns how many rows changed.
    pub(super) async fn run(&mut self, sql: Sql) -> Result<u64> {
        match self {
            Self::Sqlite(connection) => sqlite::run(connection, sql).await,
            Self::Postgres(open) => Ok(open.send(vec![sql]).await?.pop().unwrap_or_default().changed),
        }
    }

    /// Runs statements whose results nobody needs. They cost no round trip, and a later step may get their error.
    pub(super) async fn defer(&mut self, statements: Vec<Sql>) -> Result<()> {
        for statement in statements {
            match self {
                Self::Sqlite(connection) => _ = sqlite::run(connection, statement).await?,
                Self::Postgres(open) => open.unsent.push(statement),
            }
        }
        Ok(())
    }

    /// Runs several statements that have no values.
    pub(super) async fn run_script(&mut self, script: &'static str) -> Result<()> {
        match self {
            Self::Sqlite(connection) => _ = sqlx::raw_sql(script).execute(&mut **connection).await?,
            Self::Postgres(open) => _ = open.send(vec![sql!(script)]).await?,
        }
        Ok(())
    }

    pub(super) async fn commit(self) -> Result<()> {
        match self {
            Self::Sqlite(transaction) => Ok(transaction.commit().await?),
            Self::Postgres(open) => open.end("COMMIT").await,
        }
    }

    /// As dropping it, but PostgreSQL's connection is kept.
    pub(super) async fn roll_back(self) {
        if let Self::Postgres(open) = self {
            let _ = open.end("ROLLBACK").await;
        }
    }
}
