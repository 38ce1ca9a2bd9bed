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

    /// Whether the same write may succeed later.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Stalled | Self::Database(_)) && !self.is_bad_data()
    }

    /// Whether the data itself was refused, so that trying again cannot help.
    pub(super) fn is_bad_data(&self) -> bool {
        match self {
            Self::Sealing(error) => !matches!(error, KeyError::NoRandomness),
            Self::Database(sqlx::Error::Encode(_) | sqlx::Error::ColumnDecode { .. }) => true,
            Self::Database(sqlx::Error::Database(error)) => {
                match error.try_downcast_ref::<sqlx::postgres::PgDatabaseError>() {
                    // Bad data, a broken constraint, a limit passed.
                    Some(error) => ["22", "23", "54"].iter().any(|class| error.code().starts_with(class)),
                    // Too big, a broken constraint, a wrong type.
                    None => matches!(self.sqlite_code(), Some(18..=20)),
                }
            }
            _ => false,
        }
    }

    pub(super) fn is_sqlite_busy(&self) -> bool {
        self.sqlite_code() == Some(5)
    }

    fn sqlite_code(&self) -> Option<u32> {
        let Self::Database(sqlx::Error::Database(error)) = self else { return None };
        error.try_downcast_ref::<sqlx::sqlite::SqliteError>()?;
        Some(error.code()?.parse::<u32>().ok()? & 0xff)
    }
}
