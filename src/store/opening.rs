//! Going on without a store that cannot be opened for now, and opening it when it can.
//!
//! Ids are hashed with a key that the store holds. A sealed copy of that key in `store.dir` lets calls be served and
//! queued under their true ids meanwhile. With no copy the ids are stand-ins, and nothing made with them is written.

use std::path::PathBuf;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::engine::Engine;
use super::error::Result;
use super::master_key::{KeySource, StoreKeys};
use super::retry::RetryDelay;
use super::{files, writer};
use crate::config::StorePolicy;
use crate::privacy::{Hasher, Key};

fn key_copy_file(policy: &StorePolicy) -> PathBuf {
    policy.dir.join("hashing.key")
}

/// The hashing key as it was at the last start, if the master key still opens that copy.
pub(super) fn read_key_copy(policy: &StorePolicy, source: &KeySource) -> Option<Key> {
    let wrapped = hex::decode(std::fs::read(key_copy_file(policy)).ok()?).ok()?;
    Some(source.unlock(&wrapped).ok()?.hashing)
}

/// The copy only helps a later start, so a folder that cannot be written is no error.
pub(super) fn write_key_copy(policy: &StorePolicy, keys: &StoreKeys) {
    let (file, text) = (key_copy_file(policy), hex::encode(&keys.wrapped_hashing));
    if std::fs::read_to_string(&file).ok().as_ref() != Some(&text)
        && let Err(error) = files::ensure_private(&policy.dir, &file).and_then(|()| files::write_private(&file, &text))
    {
        tracing::debug!(%error, "no copy of the hashing key is kept");
    }
}

/// The copy is sealed with the master key, so it must not outlive that.
pub(super) fn remove_key_copy(policy: &StorePolicy) {
    let _ = std::fs::remove_file(key_copy_file(policy));
}

/// Waits for the store, and then writes the queue. If the engine's ids were stand-ins, it cancels `superseded` instead.
pub(super) async fn open_later(
    engine: Arc<Engine>,
    policy: StorePolicy,
    source: KeySource,
    superseded: CancellationToken,
) {
    let (mut delay, mut logged) = (RetryDelay::AFTER_FAILURE, String::new());
    let keys = loop {
        delay.wait().await;
        match read_keys(&engine, &policy, &source).await {
            Ok(keys) => break keys,
            Err(error) if !error.is_outage() && error.to_string() != logged => {
                logged = error.to_string();
                tracing::error!("{logged}");
            }
            Err(_) => {}
        }
    };
    tracing::info!("the store is open now");
    write_key_copy(&policy, &keys);
    let fingerprint = |hasher: &Hasher| hasher.hash("fingerprint", &[]);
    if fingerprint(&Hasher::new(keys.hashing.clone())) != fingerprint(&engine.hasher) {
        return superseded.cancel();
    }
    engine.unlock(keys);
    writer::drain_queue(&engine).await;
}

async fn read_keys(waiting: &Engine, policy: &StorePolicy, source: &KeySource) -> Result<StoreKeys> {
    let opened = Engine::open(policy, source, waiting.clock.clone()).await?;
    opened.database.close().await;
    opened.keys().cloned()
}
