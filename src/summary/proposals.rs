//! Turns the model's claims about the user into proposals, where the user's own new words bear them out.
//!
//! The model does the language. These checks stop only what is wrong in any language, or plainly wrong in one that
//! the rules know.

use super::answer::{MemoryAction, MemoryClaim, loops};
use super::grounding::{speaks_of_another, twists};
use super::sources::Quote;
use super::vocabulary::Vocabulary;
use crate::config::MemoryPolicy;
use crate::domain::{MemoryKind, Time};
use crate::memory::rules::{Footing, Judgement, Reach, Refusal, Verdict, is_about_health, judge, may_withdraw};
use crate::memory::{KnownMemory, Proposal, Proposed};
use crate::privacy::Redacted;
use crate::text::{sentences, terms};

/// A quote may run over this many sentences.
const MAX_SENTENCES: usize = 3;
/// The rest of a memory's terms may be the model's rewording.
const MIN_SHARE_SAID: f32 = 0.25;
const MAX_EPISODE_BYTES: usize = 600;

/// A text of the user's that no model has read, with real values but no secret.
pub(super) struct NewWords {
    pub(super) text: String,
    pub(super) at: Time,
    /// The assistant's question that it answers, if there was one.
    pub(super) asked: String,
    pub(super) footing: Footing,
}

/// What the model's claims about the user are checked against.
pub(super) struct MemoryGrounds<'a> {
    pub(super) new_words: &'a [NewWords],
    /// The memories that the model was shown, in the order of their numbers.
    pub(super) known: &'a [KnownMemory],
    /// What the user and the assistant said, and the known memories. Tool output is not in it.
    pub(super) spoken: &'a Vocabulary,
    pub(super) policy: &'a MemoryPolicy,
}

impl MemoryGrounds<'_> {
    /// The proposal that a claim with real values makes, and when the words behind it were said.
    pub(super) fn proposal(&self, claim: &MemoryClaim) -> Option<(Time, Proposal)> {
        let known = claim.number.checked_sub(1).and_then(|at| self.known.get(at));
        let confirm = |old: &KnownMemory| Proposal::Confirm { id: old.id, cues: claim.cues.clone() };
        if let Some((old, noted_at)) = known.and_then(|old| Some((old, old.noted_at?))) {
            match claim.action {
                MemoryAction::Confirm => return Some((noted_at, confirm(old))),
                // A hard limit is not dropped on a model's word alone.
                MemoryAction::Reject if old.reach != Reach::Constraint => {
                    return Some((noted_at, Proposal::Retract(old.id)));
                }
                _ => {}
            }
        }
        let (said, words) = self.source(&Quote::new(&claim.quote)?)?;
        let proposal = match claim.action {
            MemoryAction::Add | MemoryAction::Replace => {
                let replaces =
                    |old: &&KnownMemory| claim.action == MemoryAction::Replace && gives_way(old, words, claim);
                let with = self.proposed(claim, said, words)?;
                match known.filter(replaces) {
                    Some(old) => Proposal::Supersede { id: old.id, with },
                    None => Proposal::Add(with),
                }
            }
            MemoryAction::Confirm => {
                confirm(known.filter(|old| is_about(old, words) && !twists(words, old.text.as_str()))?)
            }
            MemoryAction::Forget => Proposal::Delete(known.filter(|old| may_go(old, words))?.id),
            MemoryAction::ForgetAll => {
                (may_withdraw(words) && !self.states_something(words)).then_some(Proposal::DeleteAll)?
            }
            MemoryAction::Reject => return None,
        };
        Some((said.at, proposal))
    }

    /// The user's newest own words that hold the quote: their text, and the whole sentences around the quote.
    fn source(&self, quote: &Quote) -> Option<(&NewWords, &str)> {
        self.new_words.iter().rev().filter(|said| said.footing != Footing::RolePlay).find_map(|said| {
            let words = sentences_around(&said.text, quote)?;
            let mut clauses = judge(&said.text, self.policy);
            clauses.retain(|clause| !clause.words.is_empty() && words.contains(clause.words));
            if clauses.iter().any(|clause| quote.is_in(clause.words)) {
                clauses.retain(|clause| quote.is_in(clause.words));
            }
            (!clauses.iter().all(is_not_stated)).then_some((said, words))
        })
    }

    fn proposed(&self, claim: &MemoryClaim, said: &NewWords, words: &str) -> Option<Proposed> {
        let text = claim.text.trim();
        // A bare "yes" or "M" takes its meaning from the question.
        let share = Vocabulary::of([words, &said.asked]).share_of(text);
        let holds =
            share >= MIN_SHARE_SAID && self.spoken.has_specifics_of(text) && !twists(words, text) && !loops(text);
        holds.then(|| Proposed {
            text: text.to_owned(),
            kind: MemoryKind::Semantic,
            words: words.to_owned(),
            cues: claim.cues.clone(),
            reach: claim.reach,
        })
    }

    fn states_something(&self, words: &str) -> bool {
        judge(words, self.policy).iter().any(|clause| matches!(clause.verdict, Verdict::Keep(_)))
    }
}

/// The session's episode, if `conversation` bears it out. The caller has found its quote in the user's words.
pub(super) fn episode(claim: &MemoryClaim, conversation: &Vocabulary) -> Option<Proposal> {
    let text = claim.text.trim();
    let is_sound = !terms(text).is_empty() && text.len() <= MAX_EPISODE_BYTES && !loops(text);
    let holds = is_sound && conversation.share_of(text) >= MIN_SHARE_SAID && conversation.has_specifics_of(text);
    let (text, words, cues) = (text.to_owned(), claim.quote.clone(), claim.cues.clone());
    holds.then_some(Proposal::Add(Proposed { text, kind: MemoryKind::Episodic, words, cues, reach: None }))
}

fn is_not_stated(clause: &Judgement<'_>) -> bool {
    clause.is_framed || matches!(clause.verdict, Verdict::Refuse(Refusal::Guess | Refusal::Hypothetical))
}

/// Whether `words` share a term with the memory or its cue words.
fn is_about(old: &KnownMemory, words: &str) -> bool {
    let held: Vec<_> = [&old.text].into_iter().chain(&old.cues).map(Redacted::as_str).flat_map(terms).collect();
    terms(words).iter().any(|term| held.contains(term))
}

/// A hard limit gives way only to words about the same person, and one of health only to words that name it.
fn gives_way(old: &KnownMemory, words: &str, new: &MemoryClaim) -> bool {
    let held = old.text.as_str();
    let is_medical = is_about_health(held) || old.cues.as_ref().is_some_and(|cues| is_about_health(cues.as_str()));
    let is_named = is_about(old, words) || (is_about_health(words) && is_about(old, &new.cues));
    old.reach != Reach::Constraint || (!speaks_of_another(words, held) && (!is_medical || is_named))
}

fn may_go(old: &KnownMemory, words: &str) -> bool {
    let names_it = is_about(old, words) && old.reach != Reach::Constraint;
    !speaks_of_another(words, old.text.as_str()) && (may_withdraw(words) || names_it)
}

/// The fewest whole sentences of `text` that hold the quote. A part of one could leave out its "if" or its "not".
fn sentences_around<'t>(text: &'t str, quote: &Quote) -> Option<&'t str> {
    let ranges: Vec<_> = if quote.is_in(text) { sentences(text).collect() } else { Vec::new() };
    let runs = (1..=MAX_SENTENCES).flat_map(|length| ranges.windows(length));
    runs.filter_map(|run| text.get(run.first()?.start..run.last()?.end)).find(|words| quote.is_in(words))
}
