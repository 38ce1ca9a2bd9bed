//! `[store]`: where data is kept, and for how long.

use std::path::PathBuf;

use secrecy::SecretString;

use super::read::value::{parsed, path, period, some, whole};
use super::read::{ConfigError, Node, Section};
use crate::domain::Period;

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

impl StorePolicy {
    pub(super) fn read(&mut self, section: &mut Section<'_>) -> Result<(), ConfigError> {
        section.set("dir", &mut self.dir, path)?;
        section.set("url", &mut self.url, some(postgres_url))?;
        section.set("queue", &mut self.queue, whole(1..=10_000_000))?;
        section.set("ledger_retention", &mut self.ledger_retention, period)?;
        section.set("audit_retention", &mut self.audit_retention, period)?;
        Ok(())
    }
}

fn postgres_url(node: &Node) -> Result<SecretString, String> {
    parsed(node, "a URL that starts with postgres://; for SQLite, leave it out and set `store.dir`", |url| {
        (url.starts_with("postgres://") || url.starts_with("postgresql://")).then(|| url.into())
    })
}
