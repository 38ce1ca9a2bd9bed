//! `[memory]`: what outlives a session, and for how long.

use super::read::value::{MAX_TOKENS, choice, flag, list, number, period, period_or_zero, some, text, whole};
use super::read::{ConfigError, Node, Section};
use crate::domain::{MemoryKind, Period, ScopeKind, Topic};

#[derive(Debug, Clone, PartialEq)]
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

impl MemoryPolicy {
    pub(super) fn read(&mut self, section: &mut Section<'_>) -> Result<(), ConfigError> {
        section.set("enabled", &mut self.enabled, flag)?;
        section.set("max_tokens", &mut self.max_tokens, whole(0..=MAX_TOKENS))?;
        section.set("default_user", &mut self.default_user, some(text))?;
        section.set("default_project", &mut self.default_project, some(text))?;
        section.set("min_confidence", &mut self.min_confidence, confidence)?;
        section.set("kinds", &mut self.kinds, list(choice))?;
        section.set("exclude_topics", &mut self.exclude_topics, list(choice))?;
        section.set("procedural_scope", &mut self.procedural_scope, choice)?;
        section.set("max_per_scope", &mut self.max_per_scope, whole(1..=1_000_000))?;
        section.set("semantic_ttl", &mut self.semantic_ttl, period)?;
        section.set("episodic_ttl", &mut self.episodic_ttl, period)?;
        section.set("procedural_ttl", &mut self.procedural_ttl, period)?;
        section.set("superseded_ttl", &mut self.superseded_ttl, period_or_zero)?;
        Ok(())
    }
}

fn confidence(node: &Node) -> Result<f32, String> {
    number(0.0..=1.0)(node).map(|share| share as f32)
}
