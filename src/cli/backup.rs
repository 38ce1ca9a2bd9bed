//! `tersa backup`.

use std::path::PathBuf;

use anyhow::Context;

use super::output;
use super::setup::{Setup, secret};
use crate::store::Store;

#[derive(clap::Args)]
#[command(after_long_help = "\
The proxy can go on running. The copy is sealed like the store, and the master key is not in it.

To restore it, stop every proxy, delete tersa.db, tersa.db-wal and tersa.db-shm in store.dir, and copy the file there as
tersa.db. Use the master key that was in force when the copy was made.

Examples:
  tersa backup tersa-$(date +%F).db
  tersa backup --config tersa.toml /backups/tersa.db")]
pub(super) struct BackupArgs {
    /// The file to make; it must not exist
    file: PathBuf,
}

pub(super) async fn run(args: BackupArgs, setup: &Setup) -> anyhow::Result<()> {
    let store = setup.policy()?.store;
    let bytes = Store::back_up(&store, &args.file).await.context("no backup was made")?;
    let key = match secret("TERSA_KEY") {
        Some(_) => "TERSA_KEY".to_owned(),
        None => store.dir.join("master.key").display().to_string(),
    };
    output::text(&format!(
        "Wrote {} ({:.1} MB). Only the master key in {key} opens it, so keep a copy of that somewhere else.\n",
        args.file.display(),
        bytes as f64 / 1e6
    ))
}
