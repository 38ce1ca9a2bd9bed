//! What a model may do to a user's memories. Its proposals are untrusted.

use super::audience::ScopeSet;
use super::draft::ScopeTransaction;
use super::error::Result;
use super::index::Index;
use super::learn::unless_erased;
use super::record::MemoryAuthor;
use super::rules::{Refusal, Verdict, judge};
use super::service::Memories;
use super::shelf::MemorySnapshot;
use super::statement::Statement;
use crate::config::Rules;
use crate::domain::{MemoryKind, RecordId, Time};
use crate::privacy::{Redacted, resolve};

#[derive(Clone, PartialEq)]
pub enum Proposal {
    Add(Proposed),
    Confirm(RecordId),
    Supersede { id: RecordId, with: Proposed },
    Delete(RecordId),
}

/// The caller resolves its own labels first. Those that came from [`Memories::related`] may stay.
#[derive(Clone, PartialEq)]
pub struct Proposed {
    pub text: String,
    pub kind: MemoryKind,
    /// The words of the conversation that it rests on.
    pub words: String,
}

impl Memories {
    /// The user's memories that bear on `text`, best first, with labels.
    pub async fn related(&self, audience: &ScopeSet, text: &str, limit: usize) -> Result<Vec<(RecordId, Redacted)>> {
        let indexes = self.current(&self.store.for_tenant(audience.tenant), audience.personal()).await?;
        let shelf = MemorySnapshot { indexes, erased_at: None, now: self.clock.now() };
        Ok(shelf
            .matches(text)
            .into_iter()
            .take(limit)
            .map(|(entry, _)| (entry.id, entry.memory.text.clone()))
            .collect())
    }

    /// Carries out the proposals that pass the checks, in the user's own scopes, and says how many did.
    pub async fn apply(
        &self,
        audience: &ScopeSet,
        rules: &Rules,
        proposals: Vec<Proposal>,
        session: Option<&str>,
        began: Time,
    ) -> Result<usize> {
        if proposals.is_empty() || !rules.memory.enabled {
            return Ok(0);
        }
        let (wider, mut applied) = (self.wider(audience).await?, 0);
        for (number, scope) in audience.personal().iter().enumerate() {
            let review = Review { rules, session, began, wider: wider.as_deref().filter(|_| number == 0) };
            let here = || proposals.iter().filter(|proposal| number == 0 || !matches!(proposal, Proposal::Add(_)));
            let change = |draft: &mut ScopeTransaction<'_>| {
                Ok(here().filter_map(|proposal| review.carry_out(proposal, draft)).count())
            };
            applied += unless_erased(self.update(audience.tenant, scope, rules, began, change).await)?;
        }
        Ok(applied)
    }
}

struct Review<'a> {
    rules: &'a Rules,
    session: Option<&'a str>,
    began: Time,
    wider: Option<&'a Index>,
}

impl Review<'_> {
    fn carry_out(&self, proposal: &Proposal, draft: &mut ScopeTransaction<'_>) -> Option<RecordId> {
        // What the user has said again since stands.
        let older = |draft: &ScopeTransaction<'_>, id| {
            draft.in_force(id).filter(|entry| entry.memory.last_confirmed <= self.began).map(|_| id)
        };
        match proposal {
            Proposal::Add(new) => {
                let statement = self.check(new, draft).filter(|statement| !draft.is_known(statement))?;
                draft.consolidate(&statement, self.wider)
            }
            Proposal::Confirm(id) => draft.confirm(*id),
            Proposal::Supersede { id, with } => {
                let old = older(draft, *id)?;
                let new = draft.consolidate(&self.check(with, draft)?, self.wider)?;
                if new != old {
                    draft.supersede(old, new);
                }
                Some(new)
            }
            Proposal::Delete(id) => older(draft, *id).inspect(|&id| draft.delete(vec![id])),
        }
    }

    fn check(&self, proposed: &Proposed, draft: &ScopeTransaction<'_>) -> Option<Statement> {
        let real = |text| resolve(&draft.resolve(text), |label| self.wider?.vault.get(label));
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
            || shows_a_drop(&text)
        {
            return None;
        }
        let statement = Statement::written(&text, Some(&words), proposed.kind, MemoryAuthor::Model, self.rules).ok()?;
        (statement.confidence >= policy.min_confidence).then(|| statement.in_session(self.session))
    }
}

/// Whether `text` has a mark such as `<CARD>`, which the redactor leaves where a secret was.
fn shows_a_drop(text: &str) -> bool {
    let is_mark = |name: &str| name.len() > 2 && name.bytes().all(|b| b.is_ascii_uppercase() || b == b'_');
    text.split('<').skip(1).any(|rest| rest.split_once('>').is_some_and(|(name, _)| is_mark(name)))
}
