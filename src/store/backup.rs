//! Copying a SQLite store while it is in use.

use std::io::{self, ErrorKind};
use std::path::Path;

use sqlx::{ConnectOptions, Connection};

use super::error::{Result, StoreError};
use super::sql::sql;
use super::{Store, sqlite};
use crate::config::StorePolicy;

impl Store {
    /// Writes the store, as it stands at one instant, to a new private file, and returns the file's size. It needs no
    /// key and migrates nothing, so it also serves before an upgrade.
    pub async fn back_up(policy: &StorePolicy, to: &Path) -> Result<u64> {
        if policy.url.is_some() {
            return Err(StoreError::NotSqlite);
        }
        let (from, to) = (sqlite::file(&policy.dir), &std::path::absolute(to).map_err(StoreError::file(to))?);
        from.metadata().map_err(StoreError::file(&from))?;
        if to.symlink_metadata().is_ok() {
            return Err(StoreError::file(to)(io::Error::new(ErrorKind::AlreadyExists, "it exists; choose a new name")));
        }
        let folder = to.parent().unwrap_or(to);
        folder.metadata().map_err(StoreError::file(folder))?;
        // The copy gets its name only once it is whole.
        let copy = tempfile::NamedTempFile::new_in(folder).map_err(StoreError::file(to))?;
        let mut connection = sqlite::options(&policy.dir).connect().await?;
        let name = copy.path().as_os_str().as_encoded_bytes().to_vec();
        let copied = sqlite::run(&mut connection, sql!("VACUUM INTO CAST(? AS TEXT)", name)).await;
        connection.close().await?;
        copied?;
        let keep = || {
            copy.as_file().sync_all()?;
            Ok(copy.persist_noclobber(to)?.metadata()?.len())
        };
        keep().map_err(StoreError::file(to))
    }
}
