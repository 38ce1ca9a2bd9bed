//! Files that only their owner can read.

use std::fs::{self, DirBuilder, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::Path;

use super::error::{Result, StoreError};

/// Makes the folder and an empty file, where they are missing.
pub(super) fn ensure_private(dir: &Path, path: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(dir).map_err(StoreError::file(dir))?;
    // Never open a file that exists: closing it would drop this process's SQLite locks on it.
    match private().create_new(true).open(path) {
        Err(error) if error.kind() != ErrorKind::AlreadyExists => Err(StoreError::file(path)(error)),
        _ => Ok(()),
    }
}

/// After a crash the file is either whole or as it was.
pub(super) fn write_private(path: &Path, text: &str) -> Result<()> {
    let temporary = path.with_added_extension("tmp");
    let write = || {
        let mut file = private().create(true).truncate(true).open(&temporary)?;
        file.write_all(text.as_bytes())?;
        file.sync_all()
    };
    write().map_err(StoreError::file(&temporary))?;
    rename(&temporary, path)
}

pub(super) fn rename(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).map_err(StoreError::file(to))?;
    // Not every system can sync a folder.
    if let Some(Ok(dir)) = to.parent().map(fs::File::open) {
        let _ = dir.sync_all();
    }
    Ok(())
}

fn private() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true);
    options
}
