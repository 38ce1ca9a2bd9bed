//! What a model may do to a user's memories. Its proposals are untrusted.

use super::error::{Result, ignore_erased};
use super::index::ScopeIndex;
use super::record::MemoryAuthor;
use super::rules::{Refusal, Verdict, judge};
use super::scope::ScopeSet;
use super::service::Memories;
use super::snapshot::MemorySnapshot;
use super::statement::Statement;
use super::transaction::ScopeTransaction;
use crate::config::Rules;
use crate::domain::{MemoryKind, OwnerId, RecordId, Time};
use crate::privacy::{DataKind, Redacted, has_dropped_value, resolve};

/// A change to memories that a model asks for.
#[derive(Clone, PartialEq)]
pub enum Proposal {
    Add(Proposed),
    Confirm(RecordId),
    Supersede {
        id: RecordId,
        with: Proposed,
    },
    Delete(RecordId),
    /// A personal value, which the proposals after this one store as a label.
    Hide(DataKind, String),
}

/// A memory in a model's words. The caller resolves its own labels first; those from [`Memories::related`] may stay.
#[derive(Clone, PartialEq)]
pub struct Proposed {
    pub text: String,
    pub kind: MemoryKind,
    /// The words of the conversation that it rests on.
    pub words: String,
}

impl Memories {
    /// The user's memories that bear on `text`, best first, with labels.
    pub async fn related(&self, scopes: &ScopeSet, text: &str, limit: usize) -> Result<Vec<(RecordId, Redacted)>> {
        let indexes = self.fresh_indexes(scopes.tenant, scopes.personal()).await?;
        let snapshot = MemorySnapshot { indexes, now: self.clock.now() };
        Ok(snapshot.matches(text).take(limit).map(|entry| (entry.id, entry.memory.text.clone())).collect())
    }

    /// Carries out the proposals that pass the checks, in the user's own scopes, and says how many did.
    pub async fn apply(
        &self,
        scopes: &ScopeSet,
        rules: &Rules,
        proposals: Vec<Proposal>,
        session: Option<&str>,
        began: Time,
    ) -> Result<usize> {
        if proposals.is_empty() || !rules.memory.enabled {
            return Ok(0);
        }
        let (user_index, mut applied) = (self.user_index(scopes).await?, 0);
        for (number, scope) in scopes.personal().iter().enumerate() {
            let review = ProposalReview {
                scopes,
                scope: scope.owner.id,
                rules,
                session,
                began,
                user_index: user_index.as_deref().filter(|_| number == 0),
            };
            let change = |tx: &mut ScopeTransaction<'_>| {
                Ok(proposals.iter().filter_map(|proposal| review.apply(proposal, tx)).count())
            };
            applied += ignore_erased(self.update(scopes.tenant, scope, rules, began, change).await)?;
        }
        Ok(applied)
    }
}

struct ProposalReview<'a> {
    scopes: &'a ScopeSet,
    /// The one of `scopes` that is being changed.
    scope: OwnerId,
    rules: &'a Rules,
    session: Option<&'a str>,
    began: Time,
    user_index: Option<&'a ScopeIndex>,
}

impl ProposalReview<'_> {
    fn apply(&self, proposal: &Proposal, tx: &mut ScopeTransaction<'_>) -> Option<RecordId> {
        // What the user has said again since stands.
        let older = |tx: &ScopeTransaction<'_>, id| {
            tx.in_force(id).filter(|entry| entry.memory.last_confirmed <= self.began).map(|_| id)
        };
        match proposal {
            Proposal::Add(new) => {
                let statement = self.check(new, tx).filter(|statement| {
                    self.scopes.home_of(statement).owner.id == self.scope && !tx.is_known(statement)
                })?;
                tx.consolidate(&statement, self.user_index)
            }
            Proposal::Confirm(id) => tx.confirm(*id),
            Proposal::Supersede { id, with } => {
                let old = older(tx, *id)?;
                let new = tx.consolidate(&self.check(with, tx)?, self.user_index)?;
                if new != old {
                    tx.supersede(old, new);
                }
                Some(new)
            }
            Proposal::Delete(id) => older(tx, *id).inspect(|&id| tx.delete(vec![id])),
            Proposal::Hide(kind, value) => {
                tx.personal_values.push((*kind, value.clone()));
                None
            }
        }
    }

    fn check(&self, proposed: &Proposed, tx: &ScopeTransaction<'_>) -> Option<Statement> {
        let real = |text| resolve(&tx.resolve(text), |label| self.user_index?.vault.get(label));
        let (text, words) = (real(&proposed.text), real(&proposed.words));
        let policy = &self.rules.memory;
        let judgements = judge(&words, policy);
        let unsound = judgements.iter().all(|judgement| match judgement.verdict {
            Verdict::Refuse(refusal) => matches!(refusal, Refusal::Guess | Refusal::Hypothetical | Refusal::Quoted),
            Verdict::Forget(_) => true,
            Verdict::Keep(_) => false,
        });
        if (unsound && proposed.kind == MemoryKind::Semantic)
            || !policy.kinds.contains(&proposed.kind)
            || has_dropped_value(&text)
        {
            return None;
        }
        let statement = Statement::written(&text, Some(&words), proposed.kind, MemoryAuthor::Model, self.rules).ok()?;
        (statement.confidence >= policy.min_confidence).then(|| statement.in_session(self.session))
    }
}
