//! `[memory]`: what outlives a session, and for how long.

use serde::{Deserialize, Serialize};

use super::Period;

/// What sort of thing a memory is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryKind {
    /// A fact or a preference.
    Semantic,
    /// A task with tools, and how it ended.
    Episodic,
    /// How to do something.
    Procedural,
}

/// Whom a memory belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScopeKind {
    User,
    Project,
    Agent,
    Organisation,
}

/// A subject that the operator may keep out of memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Topic {
    Health,
    Religion,
    Politics,
    Sexuality,
}

#[derive(Debug, Clone)]
pub struct MemoryPolicy {
    pub enabled: bool,
    /// The most that memories add to one prompt.
    pub max_tokens: u32,
    /// The user of a call that names none.
    pub default_user: Option<String>,
    /// The project of a call that names none.
    pub default_project: Option<String>,
    /// The gate refuses a candidate that it is less sure of.
    pub min_confidence: f32,
    /// The kinds that are extracted.
    pub kinds: Vec<MemoryKind>,
    pub exclude_topics: Vec<Topic>,
    /// Where procedures learned from tools are written.
    pub procedural_scope: ScopeKind,
    /// Past this, the least valuable memory of the scope goes.
    pub max_per_scope: usize,
    pub semantic_ttl: Period,
    pub episodic_ttl: Period,
    pub procedural_ttl: Period,
    /// How long a replaced memory stays as history.
    pub superseded_ttl: Period,
}

impl Default for MemoryPolicy {
    fn default() -> Self {
        Self {
            enabled: true,
            max_tokens: 600,
            default_user: None,
            default_project: None,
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
