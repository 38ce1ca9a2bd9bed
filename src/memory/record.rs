//! A memory as it is stored.

use serde::{Deserialize, Serialize};

use super::embedding::Embedding;
use super::rules::Reach;
use crate::config::MemoryPolicy;
use crate::domain::{MemoryKind, Period, RecordId, ScopeKind, Time};
use crate::privacy::{Redacted, labels_in};
use crate::store::Record;

/// A stored memory. Its text and `valid_from` never change, so a prompt that shows it stays the same.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Memory {
    pub text: Redacted,
    pub kind: MemoryKind,
    pub scope: ScopeKind,
    pub reach: Reach,
    pub confidence: f32,
    pub source: MemorySource,
    pub valid_from: Time,
    pub last_confirmed: Time,
    pub expires: Time,
    pub superseded_by: Option<RecordId>,
    /// Memories of the user that this one repeats or overrides within its project, and that still hold elsewhere.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shadows: Vec<RecordId>,
    /// Someone put its text right by hand, so even a conversation under way must stop showing it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub was_corrected: bool,
    /// Other words by which it may be asked for, which a model wrote. They hold no label.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cues: Option<Redacted>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub embedding: Option<Embedding>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct MemorySource {
    pub by: MemoryAuthor,
    pub session: Option<String>,
    /// The clause that it was taken from, and no more: its neighbours may be forgotten separately.
    pub words: Option<Redacted>,
}

/// What wrote a memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryAuthor {
    Rule,
    Model,
    Api,
    Import,
}

impl Record for Memory {
    const KIND: &'static str = "memory";
}

impl Memory {
    pub(super) fn labels(&self) -> impl Iterator<Item = &str> {
        [&self.text].into_iter().chain(&self.source.words).map(Redacted::as_str).flat_map(labels_in)
    }
}

pub(super) fn time_to_live(kind: MemoryKind, policy: &MemoryPolicy) -> Period {
    match kind {
        MemoryKind::Semantic => policy.semantic_ttl,
        MemoryKind::Episodic => policy.episodic_ttl,
        MemoryKind::Procedural => policy.procedural_ttl,
    }
}
