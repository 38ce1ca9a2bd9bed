//! What can go wrong in the store.

use std::io;
use std::path::{Path, PathBuf};

use crate::privacy::KeyError;

pub(super) type Result<T, E = StoreError> = std::result::Result<T, E>;

/// A failure of the store. Each message is complete in itself, and holds no key, password or stored text.
#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("could not use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("could not open the store at {place}: {cause}")]
    Open { place: String, cause: Box<StoreError> },
    #[error("store.url is not a PostgreSQL URL such as postgres://USER:PASSWORD@HOST/DATABASE")]
    BadUrl,
    #[error("the store was written by a newer Tersa (layout {found}, and this one knows {known}); upgrade Tersa")]
    Newer { found: i64, known: i64 },
    #[error(
        "the key is too short: it needs {minimum} characters or more; `openssl rand -hex 32` makes one for TERSA_KEY"
    )]
    ShortKey { minimum: usize },
    #[error("store.url needs a key in TERSA_KEY, the same on every replica; `openssl rand -hex 32` makes one")]
    KeyRequired,
    #[error("the store's key is missing: set TERSA_KEY, or put back {}", file.display())]
    MissingKey { file: PathBuf },
    #[error("the key in {origin} is not the one that this store was sealed with")]
    WrongKey { origin: String },
    #[error("the store's key was rotated; restart Tersa with the new key")]
    Rotated,
    #[error("the stored version is {current}, not the one expected")]
    Conflict { current: u64 },
    #[error("the data was erased after this write began")]
    Erased,
    #[error("the session or scope belongs to another user")]
    OtherUser,
    #[error("the store could not be opened yet; the log has the cause")]
    Unopened,
    #[error("store.url selects PostgreSQL, which pg_dump backs up")]
    NotSqlite,
    #[error("the database is locked, full or out of reach")]
    Stalled,
    #[error(
        "the change is made, but another program is reading the database, so old sealed copies remain in its \
         write-ahead log; close that program, and the next erasure clears them"
    )]
    Unscrubbed,
    #[error("database: {0}")]
    Database(sqlx::Error),
    #[error(transparent)]
    Sealing(#[from] KeyError),
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        Self::Database(error)
    }
}

impl StoreError {
    pub(super) fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }

    /// Whether the same work may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Stalled | Self::Unopened | Self::Database(_)) && !self.is_bad_data()
    }

    /// Whether the store could not be opened for a cause that may pass, and not for a mistake in the settings.
    pub(super) fn is_outage(&self) -> bool {
        match self {
            Self::Open { cause, .. } => cause.is_outage(),
            Self::File { cause, .. } => is_out_of_room(cause),
            Self::Stalled | Self::Database(sqlx::Error::PoolTimedOut) => true,
            // A certificate that is not trusted comes as invalid data.
            Self::Database(sqlx::Error::Io(cause)) => cause.kind() != io::ErrorKind::InvalidData,
            // No connection, read-only for now, out of room, locked, shutting down, a fault of the disk.
            _ if self.has_postgres_code(&["08", "25006", "53", "55P03", "57", "58"]) => true,
            // Busy, locked, out of memory, a fault of the disk, full, no side file can be made, a race for the log.
            _ => matches!(self.sqlite_code(), Some(5..=7 | 10 | 13..=15)),
        }
    }

    /// Whether PostgreSQL or a pooler has closed the connection.
    pub(super) fn is_disconnect(&self) -> bool {
        matches!(self, Self::Database(sqlx::Error::Io(_))) || self.has_postgres_code(&["08", "57P"])
    }

    /// Whether the data itself was refused, so that trying again cannot help.
    pub(super) fn is_bad_data(&self) -> bool {
        match self {
            Self::Sealing(error) => !matches!(error, KeyError::NoRandomness),
            Self::Database(sqlx::Error::Encode(_) | sqlx::Error::ColumnDecode { .. }) => true,
            // Bad data, a broken constraint, a limit passed.
            _ if self.has_postgres_code(&["22", "23", "54"]) => true,
            // Too big, a broken constraint, a wrong type.
            _ => matches!(self.sqlite_code(), Some(18..=20)),
        }
    }

    pub(super) fn is_sqlite_busy(&self) -> bool {
        self.sqlite_code() == Some(5)
    }

    fn has_postgres_code(&self, starts: &[&str]) -> bool {
        let Self::Database(sqlx::Error::Database(error)) = self else { return false };
        let error = error.try_downcast_ref::<sqlx::postgres::PgDatabaseError>();
        error.is_some_and(|error| starts.iter().any(|start| error.code().starts_with(start)))
    }

    fn sqlite_code(&self) -> Option<u32> {
        let Self::Database(sqlx::Error::Database(error)) = self else { return None };
        error.try_downcast_ref::<sqlx::sqlite::SqliteError>()?;
        Some(error.code()?.parse::<u32>().ok()? & 0xff)
    }
}

/// Whether a file could not be written because the disk is full, or the system has made it read-only after a fault.
pub(crate) fn is_out_of_room(error: &io::Error) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, ReadOnlyFilesystem, StorageFull};
    matches!(error.kind(), StorageFull | QuotaExceeded | FileTooLarge | ReadOnlyFilesystem)
}
