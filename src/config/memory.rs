//! `[memory]`: what outlives a session, and for how long.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};

use super::document::PolicyKey;
use super::value::{MAX_TOKENS, choices, flag, number, period_or_zero, text, text_up_to, variable_name, whole};
use super::{ConfigError, UpstreamPolicy};
use crate::domain::{MemoryKind, Period, ScopeKind, Topic};

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MemoryPolicy {
    #[serde(deserialize_with = "flag")]
    pub enabled: bool,
    /// The most that memories add to one prompt.
    #[serde(deserialize_with = "whole::<0, MAX_TOKENS, _, _>")]
    pub max_tokens: u32,
    /// What the operator tells the model about what to remember.
    #[serde(deserialize_with = "text_up_to::<2000, _, _>")]
    pub instructions: Option<String>,
    pub embeddings: Option<EmbeddingsPolicy>,
    /// The user of a call that names none.
    #[serde(deserialize_with = "text")]
    pub default_user: Option<String>,
    /// The project of a call that names none.
    #[serde(deserialize_with = "text")]
    pub default_project: Option<String>,
    /// The project of a call that names none, unless it announces a folder outside this one. `tersa run` sets it.
    #[serde(deserialize_with = "text")]
    pub default_folder: Option<String>,
    /// The gate refuses a candidate that it is less sure of.
    #[serde(deserialize_with = "confidence")]
    pub min_confidence: f32,
    /// The kinds that are extracted.
    #[serde(deserialize_with = "choices")]
    pub kinds: Vec<MemoryKind>,
    #[serde(deserialize_with = "choices")]
    pub exclude_topics: Vec<Topic>,
    /// Where procedures learned from tools are written.
    pub procedural_scope: ScopeKind,
    /// Past this, the least valuable memory of the scope goes.
    #[serde(deserialize_with = "whole::<1, 1_000_000, _, _>")]
    pub max_per_scope: usize,
    pub semantic_ttl: Period,
    pub episodic_ttl: Period,
    pub procedural_ttl: Period,
    /// How long a replaced memory stays as history.
    #[serde(deserialize_with = "period_or_zero")]
    pub superseded_ttl: Period,
}

impl Default for MemoryPolicy {
    fn default() -> Self {
        Self {
            enabled: true,
            max_tokens: 600,
            instructions: None,
            embeddings: None,
            default_user: None,
            default_project: None,
            default_folder: None,
            min_confidence: 0.6,
            kinds: vec![MemoryKind::Semantic, MemoryKind::Episodic, MemoryKind::Procedural],
            exclude_topics: vec![Topic::Religion, Topic::Politics, Topic::Sexuality],
            procedural_scope: ScopeKind::User,
            max_per_scope: 10_000,
            semantic_ttl: Period::days(365),
            episodic_ttl: Period::days(30),
            procedural_ttl: Period::days(180),
            superseded_ttl: Period::days(90),
        }
    }
}

impl MemoryPolicy {
    pub(super) fn check(
        &self,
        key: &PolicyKey<'_>,
        upstreams: &BTreeMap<String, UpstreamPolicy>,
    ) -> Result<(), ConfigError> {
        let upstream = key.at("embeddings").at("upstream");
        self.embeddings.iter().try_for_each(|embeddings| upstream.check_upstream(&embeddings.upstream, upstreams))
    }
}

/// The model that ranks memories by their meaning.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmbeddingsPolicy {
    #[serde(deserialize_with = "text")]
    pub upstream: String,
    #[serde(deserialize_with = "text")]
    pub model: String,
    /// The environment variable that holds the key for `upstream`.
    #[serde(default, deserialize_with = "variable_name")]
    pub api_key_env: Option<String>,
    /// How long a call waits for its turn's embedding.
    #[serde(default = "default_deadline")]
    pub deadline: Period,
}

fn default_deadline() -> Period {
    Period(std::time::Duration::from_millis(250))
}

fn confidence<'de, D: Deserializer<'de>>(input: D) -> Result<f32, D::Error> {
    number::<0, 1, f64, D>(input).map(|share| share as f32)
}
