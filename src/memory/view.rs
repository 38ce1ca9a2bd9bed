//! Memories and verdicts as the API shows them.

use serde::{Deserialize, Serialize};

use super::record::{Memory, MemoryAuthor};
use super::rules::{Reach, Verdict, judge};
use super::scope::MemoryScope;
use super::statement::Statement;
use crate::config::Rules;
use crate::domain::{MemoryKind, RecordId, ScopeKind};
use crate::privacy::Redacted;
use crate::store::OwnerKind;

/// A memory. Its texts hold labels, except in an export. Times are RFC 3339.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct MemoryView {
    pub id: RecordId,
    pub text: String,
    /// `semantic`, `episodic` or `procedural`.
    pub kind: MemoryKind,
    /// `user`, `project`, `agent` or `organisation`.
    pub scope: ScopeKind,
    /// The project that it belongs to, or within which it belongs to the user.
    pub project: Option<String>,
    pub agent: Option<String>,
    pub reach: Reach,
    pub confidence: f32,
    pub source: SourceView,
    pub valid_from: String,
    pub last_confirmed: String,
    pub expires: String,
    pub superseded_by: Option<RecordId>,
}

/// Where a memory came from. It was said at the memory's `valid_from`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SourceView {
    pub by: MemoryAuthor,
    pub session: Option<String>,
    pub words: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct MemoryPage {
    /// Newest first.
    pub memories: Vec<MemoryView>,
    pub total: usize,
    /// The offset of the next page, if there is one.
    pub next_offset: Option<usize>,
}

impl MemoryView {
    pub(super) fn new(id: RecordId, memory: &Memory, scope: &MemoryScope) -> Self {
        let name = (scope.owner.kind == OwnerKind::Scope).then(|| scope.owner.name.to_string());
        let source = &memory.source;
        Self {
            id,
            text: memory.text.to_string(),
            kind: memory.kind,
            scope: memory.scope,
            project: name.clone().filter(|_| matches!(scope.kind, ScopeKind::User | ScopeKind::Project)),
            agent: name.filter(|_| scope.kind == ScopeKind::Agent),
            reach: memory.reach,
            confidence: memory.confidence,
            source: SourceView {
                by: source.by,
                session: source.session.clone(),
                words: source.words.as_ref().map(Redacted::to_string),
            },
            valid_from: memory.valid_from.to_string(),
            last_confirmed: memory.last_confirmed.to_string(),
            expires: memory.expires.to_string(),
            superseded_by: memory.superseded_by,
        }
    }
}

/// The gate's verdict on one clause.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Explanation {
    pub words: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Outcome {
    Keep { text: String, reach: Reach, confidence: f32 },
    Forget,
    Refuse { reason: String },
}

/// What would be remembered of `text` if a user said it, and why the rest would not. Nothing is stored.
pub fn explain(text: &str, rules: &Rules) -> Vec<Explanation> {
    let explanations = judge(text, &rules.memory).into_iter().map(|judgement| {
        let outcome = match judgement.verdict {
            Verdict::Keep(candidate) => Statement::from_rule(candidate, Some(judgement.words), rules)
                .map(|Statement { text, reach, confidence, .. }| Outcome::Keep { text, reach, confidence }),
            Verdict::Forget(_) => Ok(Outcome::Forget),
            Verdict::Refuse(refusal) => Err(refusal),
        };
        let outcome = outcome.unwrap_or_else(|refusal| Outcome::Refuse { reason: refusal.to_string() });
        Explanation { words: judgement.words.to_owned(), outcome }
    });
    explanations.collect()
}
