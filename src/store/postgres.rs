//! Talking to PostgreSQL in few round trips, and with no state on the server between transactions.
//!
//! Statements go out several at a time as one simple query, with their values written in. Nothing is prepared, so a
//! pooler may hand each transaction to another backend. The pool is Tersa's own because the driver's spends a round
//! trip on every release, which halves what a distant database can take, and waits for it without limit.

use std::fmt::Write;
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Either, PgConnection};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout};
use tokio_util::task::TaskTracker;

use super::error::{Result, StoreError};
use super::sql::{Sql, SqlRow, SqlValue};
use crate::concurrency::lock;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Firewalls forget an idle connection without telling either end.
const MAX_IDLE: Duration = Duration::from_secs(60);

/// The text of one simple query.
#[derive(Default)]
pub(super) struct Script(String);

/// What one statement gave.
#[derive(Default)]
pub(super) struct StatementResult {
    pub(super) rows: Vec<SqlRow>,
    pub(super) changed: u64,
}

/// A bounded set of connections, each made when it is first needed.
pub(super) struct PostgresPool {
    options: PgConnectOptions,
    slots: Arc<Semaphore>,
    /// How long to wait for a free connection.
    wait: Duration,
    /// The most recently used last.
    idle: Mutex<Vec<(PgConnection, Instant)>>,
    tasks: TaskTracker,
}

/// The use of one connection. Unless it is released, the connection is closed, which rolls back.
pub(super) struct PostgresLease {
    pool: Arc<PostgresPool>,
    connection: Option<PgConnection>,
    /// It comes from the pool and has not answered yet, so the server may have closed it meanwhile.
    may_be_stale: bool,
    _slot: OwnedSemaphorePermit,
}

impl Script {
    pub(super) fn push(&mut self, Sql { text, values }: Sql) {
        let mut pieces = text.splitn(values.len() + 1, '?');
        self.0.push_str(pieces.next().unwrap_or_default());
        for (value, piece) in values.iter().zip(pieces) {
            // Writing to a string cannot fail.
            let _ = write_literal(&mut self.0, value);
            self.0.push_str(piece);
        }
        self.0.push_str("\n;");
    }
}

/// Of text, only ASCII letters and digits are written as they are, so no value can end its literal or add a statement.
fn write_literal(out: &mut String, value: &SqlValue) -> std::fmt::Result {
    match value {
        SqlValue::Integer(Some(number)) => write!(out, "'{number}'::int8"),
        SqlValue::Real(Some(number)) => write!(out, "'{number:e}'::float8"),
        SqlValue::Bytes(Some(bytes)) => write!(out, "E'\\\\x{}'::bytea", hex::encode(bytes)),
        SqlValue::Text(Some(text)) => {
            out.push_str("E'");
            for byte in text.bytes() {
                if byte.is_ascii_alphanumeric() { out.push(byte.into()) } else { write!(out, "\\x{byte:02x}")? }
            }
            out.write_str("'::text")
        }
        SqlValue::Integer(None) => out.write_str("NULL::int8"),
        SqlValue::Real(None) => out.write_str("NULL::float8"),
        SqlValue::Bytes(None) => out.write_str("NULL::bytea"),
        SqlValue::Text(None) => out.write_str("NULL::text"),
    }
}

impl PostgresPool {
    pub(super) fn new(options: PgConnectOptions, size: usize, wait: Duration) -> Arc<Self> {
        let slots = Arc::new(Semaphore::new(size));
        Arc::new(Self { options, slots, wait, idle: Mutex::default(), tasks: TaskTracker::new() })
    }

    pub(super) async fn lease(self: &Arc<Self>) -> Result<PostgresLease> {
        let slot = timeout(self.wait, self.slots.clone().acquire_owned()).await;
        let slot = slot.ok().and_then(Result::ok).ok_or(StoreError::Stalled)?;
        let mut idle = lock(&self.idle);
        idle.retain(|(_, since)| since.elapsed() < MAX_IDLE);
        let connection = idle.pop().map(|(connection, _)| connection);
        Ok(PostgresLease { pool: self.clone(), may_be_stale: connection.is_some(), connection, _slot: slot })
    }

    /// Runs one query. If the caller gives up, it still runs to its end, since the server would go on with it anyway.
    pub(super) async fn fetch(self: &Arc<Self>, sql: Sql, limit: Duration) -> Result<Vec<SqlRow>> {
        let mut script = Script(format!("SET LOCAL statement_timeout = {};", limit.as_millis()));
        script.push(sql);
        let mut lease = self.lease().await?;
        let query = self.tasks.spawn(async move {
            let rows = lease.send(&script, limit).await?.pop().unwrap_or_default().rows;
            lease.release();
            Ok(rows)
        });
        query.await.map_err(|_| StoreError::Stalled)?
    }

    pub(super) async fn close(&self) {
        self.slots.close();
        let idle = std::mem::take(&mut *lock(&self.idle));
        for (connection, _) in idle {
            let _ = connection.close().await;
        }
    }
}

impl PostgresLease {
    /// One round trip. The first script of a lease may be sent twice, so it must commit nothing.
    pub(super) async fn send(&mut self, script: &Script, limit: Duration) -> Result<Vec<StatementResult>> {
        let may_be_stale = std::mem::take(&mut self.may_be_stale);
        match self.send_once(script, limit).await {
            Err(error) if may_be_stale && error.is_disconnect() => self.send_once(script, limit).await,
            outcome => outcome,
        }
    }

    /// The connection is put back only after a whole answer, so one in an unknown state is never used again.
    async fn send_once(&mut self, script: &Script, limit: Duration) -> Result<Vec<StatementResult>> {
        let mut connection = match self.connection.take() {
            Some(connection) => connection,
            None => timeout(CONNECT_TIMEOUT, self.pool.options.connect()).await.map_err(|_| StoreError::Stalled)??,
        };
        let results = timeout(limit, run(&mut connection, script)).await.map_err(|_| StoreError::Stalled)??;
        self.connection = Some(connection);
        Ok(results)
    }

    /// Gives the connection back. It must be in no transaction.
    pub(super) fn release(mut self) {
        lock(&self.pool.idle).extend(self.connection.take().map(|connection| (connection, Instant::now())));
    }
}

async fn run(connection: &mut PgConnection, script: &Script) -> Result<Vec<StatementResult>> {
    let mut answer = sqlx::raw_sql(AssertSqlSafe(script.0.as_str())).fetch_many(connection);
    let (mut results, mut rows) = (Vec::new(), Vec::new());
    while let Some(part) = poll_fn(|context| answer.as_mut().poll_next(context)).await {
        match part? {
            Either::Right(row) => rows.push(SqlRow::Postgres(row)),
            Either::Left(end) => {
                results.push(StatementResult { rows: std::mem::take(&mut rows), changed: end.rows_affected() });
            }
        }
    }
    Ok(results)
}
