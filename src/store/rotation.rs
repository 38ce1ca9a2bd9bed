//! Changing the master key.

use secrecy::SecretString;

use super::Store;
use super::database::Durability;
use super::engine::Engine;
use super::error::Result;
use super::locks::LockScope;
use super::master_key::{KeySource, StoreKeys};
use super::opening::remove_key_copy;
use super::sql::sql;
use crate::config::StorePolicy;
use crate::domain::{Clock, OwnerId, TenantId};

const OWNERS_PER_PAGE: u64 = 1000;

impl Store {
    /// Rewraps every key in one transaction, and returns how many owners there were. For either secret, None means
    /// the key file, which is made anew. A process that still runs with the old key can write no more.
    pub async fn rotate_key(policy: &StorePolicy, old: Option<SecretString>, new: Option<SecretString>) -> Result<u64> {
        let (old, new) = (KeySource::new(policy, old)?, KeySource::new(policy, new)?);
        let engine = Engine::open(policy, &old, Clock::default()).await?;
        let outcome = rotate(&engine, &old, &new).await;
        engine.database.close().await;
        outcome.inspect(|_| remove_key_copy(policy))
    }
}

async fn rotate(engine: &Engine, old: &KeySource, new: &KeySource) -> Result<u64> {
    let mut transaction = engine.begin(&LockScope::Store, Durability::SurvivesPowerLoss).await?;
    let keys = StoreKeys::new(new.next_key()?, engine.keys()?.hashing.clone())?;
    transaction.run(sql!("UPDATE meta SET hashing_key = ?", keys.wrapped_hashing.clone())).await?;
    let page = "SELECT id, tenant, wrapped_key FROM owners WHERE wrapped_key IS NOT NULL AND (id, tenant) > (?, ?) \
                ORDER BY id, tenant LIMIT ?";
    let (mut after, mut rewrapped) = ((Vec::new(), Vec::new()), 0);
    loop {
        let rows = transaction.fetch(sql!(page, after.0, after.1, OWNERS_PER_PAGE)).await?;
        let Some(last) = rows.last() else { break };
        after = (last.get(0)?, last.get(1)?);
        for row in &rows {
            let (id, tenant) = (OwnerId(row.id(0)?), TenantId(row.id(1)?));
            let wrapped = keys.wrap(tenant, id, &engine.keys()?.owner_key(tenant, id, &row.bytes(2)?)?)?;
            let update = sql!("UPDATE owners SET wrapped_key = ? WHERE id = ? AND tenant = ?", wrapped, id, tenant);
            transaction.defer(vec![update]).await?;
            rewrapped += 1;
        }
    }
    transaction.commit().await?;
    new.finish_rotation(old)?;
    // The rotation stands either way, and the caller must not be told otherwise.
    if let Err(error) = engine.database.scrub().await {
        tracing::warn!(%error, "keys wrapped with the old master key stay in SQLite's log until it is reused");
    }
    Ok(rewrapped)
}
