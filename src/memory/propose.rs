//! What a model may do to a user's memories. The summariser has checked its proposals against the conversation;
//! here they meet the memories as they are stored.

use super::error::{Result, ignore_erased};
use super::index::ScopeIndex;
use super::ranking::{by_score, scored, top};
use super::record::{Memory, MemoryAuthor};
use super::rules::{Reach, Refusal, screen};
use super::scope::ScopeSet;
use super::service::Memories;
use super::snapshot::MemorySnapshot;
use super::statement::Statement;
use super::transaction::ScopeTransaction;
use crate::config::Rules;
use crate::domain::{MemoryKind, OwnerId, RecordId, Time};
use crate::privacy::{DataKind, Redacted, has_dropped_value, resolve};

/// A model is shown this much of each memory.
const KNOWN_BYTES: usize = 200;
const MIN_LINE_BYTES: usize = 16;
/// More than any match of words scores.
const OWN_SESSION_SCORE: f32 = 1000.0;

/// A change to memories that a model asks for.
#[derive(Clone, PartialEq)]
pub enum Proposal {
    Add(Proposed),
    Confirm {
        id: RecordId,
        cues: String,
    },
    Supersede {
        id: RecordId,
        with: Proposed,
    },
    /// The user asked for it to be forgotten.
    Delete(RecordId),
    DeleteAll,
    /// A rule misread this session's words.
    Retract(RecordId),
    /// The episode that a model wrote of this session earlier no longer tells how it stands.
    RetireEpisode,
    /// A personal value, which the proposals after this one store as a label.
    Hide(DataKind, String),
}

/// A memory in a model's words. The caller resolves its own labels first; those of a [`KnownMemory`] may stay.
#[derive(Clone, PartialEq)]
pub struct Proposed {
    pub text: String,
    pub kind: MemoryKind,
    /// The words of the conversation that it rests on.
    pub words: String,
    /// Other words by which it may be asked for.
    pub cues: String,
    /// It counts where it is wider than what the rules read from the text.
    pub reach: Option<Reach>,
    /// The memory that a rule made of the same words.
    pub rewords: Option<RecordId>,
}

/// A memory as a model is shown it, with labels.
pub struct KnownMemory {
    pub id: RecordId,
    pub text: Redacted,
    pub(crate) kind: MemoryKind,
    pub(crate) cues: Option<Redacted>,
    pub(crate) reach: Reach,
    /// When a rule took it from the session that is being read, if one did and no model has seen it since.
    pub(crate) noted_at: Option<Time>,
}

impl Memories {
    /// The user's facts and preferences and their last visit, oldest first: all of them, or else what fits `max_bytes`
    /// of those that this session gave, those that bear on `text`, the standing ones and the newest.
    pub async fn known(
        &self,
        scopes: &ScopeSet,
        session: &str,
        text: &str,
        max_bytes: usize,
    ) -> Result<Vec<KnownMemory>> {
        let snapshot =
            MemorySnapshot::new(self.fresh_indexes(scopes.tenant, scopes.personal()).await?, self.clock.now());
        let mut entries = snapshot.in_force();
        let is_earlier_visit =
            |memory: &Memory| memory.kind == MemoryKind::Episodic && memory.source.session.as_deref() != Some(session);
        let visits = entries.iter().filter(|entry| is_earlier_visit(&entry.memory));
        let last_visit = visits.max_by_key(|entry| entry.memory.valid_from).map(|entry| entry.id);
        entries.retain(|entry| entry.memory.kind == MemoryKind::Semantic || Some(entry.id) == last_visit);
        let mut hits = scored(&entries, text, None);
        for hit in &mut hits {
            let is_own = hit.entry.memory.source.session.as_deref() == Some(session);
            hit.score += if is_own { OWN_SESSION_SCORE } else { f32::from(hit.entry.memory.reach as u8) };
        }
        let mut left = max_bytes;
        let mut chosen: Vec<_> = top(hits, max_bytes / MIN_LINE_BYTES, by_score).collect();
        chosen.retain(|entry| left.checked_sub(entry.line.len().min(KNOWN_BYTES)).map(|rest| left = rest).is_some());
        chosen.sort_by_key(|entry| entry.memory.valid_from);
        let known = chosen.into_iter().map(|entry| {
            let memory = &entry.memory;
            let is_unchecked = memory.source.by == MemoryAuthor::Rule && memory.cues.is_none();
            let noted_at =
                (is_unchecked && memory.source.session.as_deref() == Some(session)).then_some(memory.valid_from);
            KnownMemory {
                id: entry.id,
                text: memory.text.clipped(KNOWN_BYTES),
                kind: memory.kind,
                cues: memory.cues.clone(),
                reach: memory.reach,
                noted_at,
            }
        });
        Ok(known.collect())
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
        let forgets_all = proposals.contains(&Proposal::DeleteAll);
        let targets = if forgets_all { self.user_scopes(scopes).await? } else { scopes.personal().to_vec() };
        let (user_index, mut applied) = (self.user_index(scopes).await?, 0);
        for (number, scope) in targets.iter().enumerate() {
            let user_index = user_index.as_deref().filter(|_| number == 0);
            let review = ProposalReview { scopes, scope: scope.owner.id, rules, session, began, user_index };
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
                let statement =
                    self.check(new, tx).filter(|statement| self.scopes.home_of(statement) == Some(self.scope))?;
                self.add(&statement, None, new.rewords, tx)
            }
            Proposal::Confirm { id, cues } => tx.confirm(*id, Some(cues)),
            Proposal::Supersede { id, with } => {
                let old = older(tx, *id)?;
                let new = self.add(&self.check(with, tx)?, Some(old), with.rewords, tx)?;
                if new != old {
                    tx.supersede(old, new);
                }
                Some(new)
            }
            Proposal::Delete(id) => older(tx, *id).inspect(|&id| tx.delete(vec![id])),
            Proposal::DeleteAll => {
                tx.forget_everything();
                None
            }
            Proposal::Retract(id) => older(tx, *id).inspect(|&id| tx.retract(id)),
            Proposal::RetireEpisode => tx.episode_by_model(self.session?).inspect(|&id| tx.remove_quietly(id)),
            Proposal::Hide(kind, value) => {
                tx.personal_values.push((*kind, value.clone()));
                None
            }
        }
    }

    /// A rule's memory and the model's, made from the same words, are one record. `replaced` is never that record.
    fn add(
        &self,
        statement: &Statement,
        replaced: Option<RecordId>,
        reworded: Option<RecordId>,
        tx: &mut ScopeTransaction<'_>,
    ) -> Option<RecordId> {
        match tx.made_from(statement).filter(|&id| statement.kind == MemoryKind::Semantic && Some(id) != replaced) {
            Some(id) => {
                tx.confirm(id, statement.cues.as_deref());
                tx.amend(id, |memory| memory.reach = memory.reach.max(statement.reach))
            }
            None => {
                let new = tx.consolidate(statement, self.user_index)?;
                let Some(old) = reworded.and_then(|id| tx.in_force(id)).filter(|old| old.id != new).cloned() else {
                    return Some(new);
                };
                tx.supersede(old.id, new);
                tx.amend(new, |memory| memory.reach = memory.reach.max(old.memory.reach))
            }
        }
    }

    fn check(&self, proposed: &Proposed, tx: &ScopeTransaction<'_>) -> Option<Statement> {
        let real = |text| resolve(&tx.resolve(text), |label| self.user_index?.vault.get(label));
        let (text, words, policy) = (real(&proposed.text), real(&proposed.words), &self.rules.memory);
        // The cue words are in English too, so they show a topic that the rules cannot read in the text.
        let is_excluded = matches!(screen(&proposed.cues, policy), Err(Refusal::Excluded(_)));
        if is_excluded || !policy.kinds.contains(&proposed.kind) || has_dropped_value(&text) {
            return None;
        }
        let statement = Statement::written(&text, Some(&words), proposed.kind, MemoryAuthor::Model, self.rules).ok()?;
        let reach = statement.reach.max(proposed.reach.unwrap_or(Reach::Topical));
        let statement = Statement { reach, cues: Some(proposed.cues.clone()), ..statement.in_session(self.session) };
        (statement.confidence >= policy.min_confidence).then_some(statement)
    }
}
