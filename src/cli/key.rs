//! `tersa key`.

use anyhow::ensure;

use super::output;
use super::setup::{Setup, secret};
use crate::store::Store;

pub(super) const HELP: &str = "Stop every proxy first: one that runs with the old key can no longer use the store.

Examples:
  tersa key rotate
  TERSA_KEY=$OLD TERSA_NEW_KEY=$NEW tersa key rotate";

#[derive(clap::Subcommand)]
pub(super) enum KeyCommand {
    /// Put a new master key in force: the one in TERSA_NEW_KEY, or else a new key file
    #[command(after_long_help = HELP)]
    Rotate,
}

pub(super) async fn run(KeyCommand::Rotate: KeyCommand, setup: &Setup) -> anyhow::Result<()> {
    let (old, new) = (secret("TERSA_KEY"), secret("TERSA_NEW_KEY"));
    // A key that was kept apart from the data must not land beside it by an oversight.
    ensure!(
        old.is_none() || new.is_some(),
        "TERSA_KEY is set, so put the new key in TERSA_NEW_KEY; `openssl rand -hex 32` makes one"
    );
    let next = match new {
        Some(_) => "Set TERSA_KEY to the new key, and restart every proxy.",
        None => "The key file in store.dir is new. Restart every proxy.",
    };
    let keys = Store::rotate_key(&setup.policy()?.store, old, new).await?;
    output::text(&format!("Keys rewrapped: {keys}. {next}\n"))
}
