//! `[store]`: where data is kept, and for how long.

use std::path::PathBuf;

use secrecy::SecretString;

use super::Period;

#[derive(Debug, Clone)]
pub struct StorePolicy {
    pub dir: PathBuf,
    /// Selects PostgreSQL.
    pub url: Option<SecretString>,
    /// How many calls' writes may wait for the database.
    pub queue: usize,
    pub ledger_retention: Period,
    pub audit_retention: Period,
}

impl Default for StorePolicy {
    fn default() -> Self {
        Self {
            dir: dirs::data_local_dir().unwrap_or_default().join("tersa"),
            url: None,
            queue: 10_000,
            ledger_retention: Period::days(400),
            audit_retention: Period::days(90),
        }
    }
}
