//! `[store]`: where data is kept, and for how long.

use std::path::PathBuf;

use secrecy::SecretString;
use serde::{Deserialize, Deserializer};

use super::value::{parsed, path, whole};
use crate::domain::Period;

#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StorePolicy {
    #[serde(deserialize_with = "path")]
    pub dir: PathBuf,
    /// Selects PostgreSQL.
    #[serde(deserialize_with = "postgres_url")]
    pub url: Option<SecretString>,
    /// How many calls' writes may wait for the database.
    #[serde(deserialize_with = "whole::<1, 10_000_000, _, _>")]
    pub queue: usize,
    /// The most connections that one process opens to PostgreSQL.
    #[serde(deserialize_with = "whole::<8, 1000, _, _>")]
    pub connections: usize,
    pub ledger_retention: Period,
    pub audit_retention: Period,
}

impl Default for StorePolicy {
    fn default() -> Self {
        Self {
            dir: dirs::data_local_dir().unwrap_or_default().join("tersa"),
            url: None,
            queue: 10_000,
            connections: 32,
            ledger_retention: Period::days(400),
            audit_retention: Period::days(90),
        }
    }
}

fn postgres_url<'de, D: Deserializer<'de>>(input: D) -> Result<Option<SecretString>, D::Error> {
    parsed(input, "a URL that starts with postgres://; for SQLite, leave it out and set `store.dir`", |url| {
        (url.starts_with("postgres://") || url.starts_with("postgresql://")).then(|| Some(url.into()))
    })
}
