//! What is stored: memories, and the traces of those that were forgotten.

use serde::{Deserialize, Serialize};

use super::rules::{Reach, covers};
use crate::config::MemoryPolicy;
use crate::domain::{MemoryKind, OwnerId, Period, RecordId, ScopeKind, Time};
use crate::privacy::{Hasher, Redacted, labels};
use crate::store::Record;
use crate::text::Term;

/// The text and `valid_from` of an id never change, so a prompt that shows it stays the same.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Memory {
    pub text: Redacted,
    pub kind: MemoryKind,
    pub scope: ScopeKind,
    pub reach: Reach,
    pub confidence: f32,
    pub source: Source,
    pub valid_from: Time,
    pub last_confirmed: Time,
    pub expires: Time,
    pub superseded_by: Option<RecordId>,
    /// Memories of the user that this one repeats or overrides within its project, and that still hold elsewhere.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shadows: Vec<RecordId>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Source {
    pub by: MemoryAuthor,
    pub session: Option<String>,
    /// The clause that it was taken from, and no more: its neighbours may be forgotten separately.
    pub words: Option<Redacted>,
}

/// What wrote a memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, utoipa::ToSchema)]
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
        let texts = [&self.text].into_iter().chain(&self.source.words).map(Redacted::as_str);
        texts.flat_map(|text| labels(text).map(|at| &text[at]))
    }
}

pub(super) fn time_to_live(kind: MemoryKind, policy: &MemoryPolicy) -> Period {
    match kind {
        MemoryKind::Semantic => policy.semantic_ttl,
        MemoryKind::Episodic => policy.episodic_ttl,
        MemoryKind::Procedural => policy.procedural_ttl,
    }
}

/// Keeps earlier words from bringing back what was forgotten. It holds no text.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Tombstone {
    /// Keyed hashes of the terms that were forgotten. None at all stands for everything.
    pub marks: Vec<Term>,
    pub at: Time,
    pub expires: Time,
}

impl Record for Tombstone {
    const KIND: &'static str = "forgotten";
}

impl Tombstone {
    pub(super) fn covers(&self, marks: &[Term]) -> bool {
        self.marks.is_empty() || covers(marks, &self.marks)
    }
}

pub(super) fn marks(hasher: &Hasher, owner: OwnerId, terms: &[Term]) -> Vec<Term> {
    let mark = |term: &Term| {
        let [a, b, c, d, ..] = hasher.hash("forgotten", &[&owner.0, &term.to_le_bytes()]);
        Term::from_le_bytes([a, b, c, d])
    };
    terms.iter().map(mark).collect()
}
