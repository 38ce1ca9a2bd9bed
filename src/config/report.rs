//! `[report]`: what the report assumes.

use std::path::PathBuf;

use serde::Deserialize;

use super::ConfigError;
use super::document::PolicyKey;
use super::models::PriceFile;
use super::value::{MAX_TOKENS, path, whole};

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReportPolicy {
    /// The window within which a coding agent would keep itself without Tersa, in place of its default.
    #[serde(deserialize_with = "whole::<1000, MAX_TOKENS, _, _>")]
    pub compact_window: Option<u32>,
    /// Prices in LiteLLM's format, which outrank the bundled ones.
    #[serde(deserialize_with = "path")]
    price_file: Option<PathBuf>,
}

impl ReportPolicy {
    /// Empty if the policy names no file. `key` is the section's.
    pub(super) fn read_price_file(&mut self, key: &PolicyKey<'_>) -> Result<PriceFile, ConfigError> {
        let Some(path) = &mut self.price_file else { return Ok(PriceFile::default()) };
        key.at("price_file").resolve(path)?;
        PriceFile::read(path)
    }
}
