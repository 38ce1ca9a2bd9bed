//! Turns the model's claims about the user into proposals, where the user's own new words bear them out.
//!
//! The model does the language. These checks stop only what is wrong in any language, or plainly wrong in one that
//! the rules know.

use super::answer::{MemoryAction, MemoryClaim, loops};
use super::sources::Quote;
use super::vocabulary::Vocabulary;
use crate::config::MemoryPolicy;
use crate::domain::{MemoryKind, RecordId, Time};
use crate::memory::rules::{
    Footing, Forget, Judgement, Reach, Refusal, Verdict, is_about_forgetting_all, is_about_health, is_about_own_data,
    is_change_of_order, is_off_the_record, judge, names_a_limit, plainly_takes_back, reach, share_read,
    speaks_of_forgetting, takes_back, without_dates,
};
use crate::memory::{KnownMemory, Proposal, Proposed, speaks_of_another, speaks_of_another_person, twists};
use crate::privacy::Redacted;
use crate::text::{is_unspaced, numbers, sentences, terms};

/// A quote may run over this many sentences.
const MAX_SENTENCES: usize = 3;
/// The rest of a memory's terms may be the model's rewording.
const MIN_SHARE_SAID: f32 = 0.25;
const MAX_EPISODE_BYTES: usize = 600;
/// The rules read up to the first share of a sentence in another language by chance, and up to the second in a close one.
const BARELY_READ: f32 = 0.5;
const PARTLY_READ: f32 = 0.75;
const MIN_FOREIGN_WORDS: usize = 3;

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
                // A hard limit that was plainly stated is not dropped on a model's word alone.
                MemoryAction::Reject if old.reach != Reach::Constraint || self.may_hold_pasted_text(noted_at) => {
                    return Some((noted_at, Proposal::Retract(old.id)));
                }
                _ => {}
            }
        }
        let quote = Quote::new(&claim.quote)?;
        let (said, words) = self.source(&quote, claim.reach)?;
        let proposal = match claim.action {
            MemoryAction::Add | MemoryAction::Replace => {
                let replaces =
                    |old: &&KnownMemory| claim.action == MemoryAction::Replace && may_be_replaced(old, words, claim);
                let with = Proposed { rewords: self.noted_from(&quote, said), ..self.proposed(claim, said, words)? };
                match known.filter(replaces) {
                    Some(old) => Proposal::Supersede { id: old.id, with },
                    None => Proposal::Add(with),
                }
            }
            MemoryAction::Confirm => {
                confirm(known.filter(|old| is_about(old, words) && !twists(words, old.text.as_str()))?)
            }
            MemoryAction::Forget => {
                Proposal::Delete(known.filter(|old| self.asks_to_forget(old, words, &claim.text))?.id)
            }
            MemoryAction::ForgetAll => {
                let asks = is_about_forgetting_all(words)
                    || (self.needs_translation(words)
                        && is_about_forgetting_all(&claim.text)
                        && numbers(words).is_empty());
                (asks && !is_change_of_order(words) && !self.states_something(words)).then_some(Proposal::DeleteAll)?
            }
            MemoryAction::Reject => return None,
        };
        Some((said.at, proposal))
    }

    /// The user's newest own words that hold the quote: their text, and the whole sentences around the quote.
    fn source(&self, quote: &Quote, reach: Option<Reach>) -> Option<(&NewWords, &str)> {
        self.new_words.iter().rev().filter(|said| said.footing != Footing::RolePlay).find_map(|said| {
            let words = sentences_around(&said.text, quote)?;
            // After a question, an unaccented "si" is a yes and no condition.
            let answer = said
                .text
                .split_once(' ')
                .filter(|(first, _)| first.eq_ignore_ascii_case("si") && !said.asked.is_empty());
            let mut clauses = judge(answer.map_or(&said.text, |(_, rest)| rest), self.policy);
            clauses.retain(|clause| !clause.words.is_empty() && words.contains(clause.words));
            if clauses.iter().any(|clause| quote.is_in(clause.words)) {
                clauses.retain(|clause| quote.is_in(clause.words));
            }
            (!clauses.iter().all(|clause| is_not_stated(clause, reach))).then_some((said, words))
        })
    }

    fn proposed(&self, claim: &MemoryClaim, said: &NewWords, words: &str) -> Option<Proposed> {
        let text = claim.text.trim();
        // A bare "yes" or "M" takes its meaning from the question.
        let share = Vocabulary::of([words, &said.asked]).share_of(text);
        let holds =
            share >= MIN_SHARE_SAID && self.spoken.has_specifics_of(text) && !twists(words, text) && !loops(text);
        (holds && !self.reads_health_into(words, text)).then(|| Proposed {
            text: text.to_owned(),
            kind: MemoryKind::Semantic,
            words: words.to_owned(),
            cues: claim.cues.clone(),
            reach: claim.reach,
            rewords: None,
        })
    }

    /// Whether `text` finds a condition in what is only an order or small talk.
    fn reads_health_into(&self, words: &str, text: &str) -> bool {
        use Refusal::{Choice, Request, SmallTalk};
        let is_errand =
            |clause: &Judgement<'_>| matches!(clause.verdict, Verdict::Refuse(Request | Choice | SmallTalk));
        let is_unprompted = !is_about_health(words) && !self.new_words.iter().any(|said| is_about_health(&said.asked));
        is_about_health(text) && is_unprompted && !is_foreign(words) && judge(words, self.policy).iter().all(is_errand)
    }

    /// The memory that a rule made of the quoted words. Of a hard limit, the quote must leave nothing out.
    fn noted_from(&self, quote: &Quote, said: &NewWords) -> Option<RecordId> {
        let is_same = |noted: &&KnownMemory| {
            let text = noted.text.as_str();
            quote.holds(text) || (noted.reach != Reach::Constraint && quote.is_in(text))
        };
        self.known.iter().filter(|noted| noted.noted_at == Some(said.at)).find(is_same).map(|noted| noted.id)
    }

    fn may_hold_pasted_text(&self, said_at: Time) -> bool {
        self.new_words.iter().any(|said| said.at == said_at && said.text.trim().contains([':', '\n', '"']))
    }

    /// Whether `words` ask to forget `old`. Where the rules cannot read them, they read the model's `translation`.
    fn asks_to_forget(&self, old: &KnownMemory, words: &str, translation: &str) -> bool {
        let clauses = judge(words, self.policy);
        let asks = clauses.iter().any(|clause| matches!(clause.verdict, Verdict::Forget(_)));
        // "Forget that I live in Porto" says exactly what it means, where "the nut thing" leaves that to the model.
        let is_exact = clauses
            .iter()
            .any(|clause| matches!(&clause.verdict, Verdict::Forget(Forget::About(gist)) if gist.is_of_the_user()));
        let is_translated = plainly_takes_back(translation) && self.needs_translation(words);
        let is_of_their_data = is_about_own_data(words) && (is_translated || speaks_of_forgetting(words));
        let is_named = is_about(old, words) || (is_translated && is_about(old, translation));
        // "No peanuts, please" does not end an allergy, nor does a request that is plainly about something else.
        let is_meant = match old.reach {
            _ if is_named && is_off_the_record(words) => true,
            Reach::Constraint if is_named => {
                plainly_takes_back(words)
                    || (speaks_of_forgetting(translation) && (is_translated || names_a_limit(words)))
            }
            Reach::Constraint => is_of_their_data || (asks && (names_a_limit(words) || !is_exact)),
            _ if is_named => takes_back(words) || is_translated,
            _ => is_of_their_data || asks || (is_translated && is_foreign(words)),
        };
        is_meant && !speaks_of_another(words, &terms(old.text.as_str()))
    }

    /// Whether the rules read too little of `words` to tell what they say.
    fn needs_translation(&self, words: &str) -> bool {
        let is_choice =
            |clause: &Judgement<'_>| matches!(clause.verdict, Verdict::Refuse(Refusal::Choice | Refusal::Request));
        is_foreign(words) || (share_read(words) <= PARTLY_READ && !judge(words, self.policy).iter().any(is_choice))
    }

    fn states_something(&self, words: &str) -> bool {
        judge(words, self.policy).iter().any(|clause| matches!(clause.verdict, Verdict::Keep(_)))
    }
}

/// The session's episode, if `conversation` bears it out. The caller has found its quote in the user's words.
pub(super) fn episode(claim: &MemoryClaim, conversation: &Vocabulary) -> Option<Proposal> {
    let text = claim.text.trim();
    let is_sound = !terms(text).is_empty() && text.len() <= MAX_EPISODE_BYTES && !loops(text);
    let undated = without_dates(text);
    let holds =
        is_sound && conversation.share_of(&undated) >= MIN_SHARE_SAID && conversation.has_specifics_of(&undated);
    let (text, words, cues) = (text.to_owned(), claim.quote.clone(), claim.cues.clone());
    holds.then_some(Proposal::Add(Proposed {
        text,
        kind: MemoryKind::Episodic,
        words,
        cues,
        reach: None,
        rewords: None,
    }))
}

/// A standing wish is often put with "if" or "would", and an allergy is better kept than doubted.
fn is_not_stated(clause: &Judgement<'_>, reach: Option<Reach>) -> bool {
    match clause.verdict {
        _ if clause.is_framed => true,
        Verdict::Refuse(Refusal::Guess) => reach != Some(Reach::Constraint),
        Verdict::Refuse(Refusal::Hypothetical) => !matches!(reach, Some(Reach::Instruction | Reach::Preference)),
        _ => false,
    }
}

/// Whether `words` share a term with the memory or its cue words.
fn is_about(old: &KnownMemory, words: &str) -> bool {
    let held: Vec<_> = [&old.text].into_iter().chain(&old.cues).map(Redacted::as_str).flat_map(terms).collect();
    terms(words).iter().any(|term| held.contains(term))
}

/// A hard limit gives way only to words about the same person, and one of health only to words that name it and
/// do not just add another. An episode is a record of what happened, which nothing later changes.
fn may_be_replaced(old: &KnownMemory, words: &str, new: &MemoryClaim) -> bool {
    let held = old.text.as_str();
    let is_medical = is_about_health(held) || old.cues.as_ref().is_some_and(|cues| is_about_health(cues.as_str()));
    let is_named = is_about(old, words) || (is_about_health(words) && is_about(old, &new.cues));
    // An allergy to shrimp leaves out the peanuts, whatever else the sentence says.
    let is_of_another_thing = || {
        let said = terms(&format!("{words}\n{}", new.text));
        is_about_health(&new.text) && !takes_back(&new.text) && terms(held).iter().any(|term| !said.contains(term))
    };
    let adds_a_limit = || (reach(words) == Reach::Constraint && !takes_back(words)) || is_of_another_thing();
    // "Chicken is fine now" has a subject too, but names no diet of its own.
    let speaks_of_one = if is_medical { speaks_of_another } else { speaks_of_another_person };
    let is_limit_lifted = || !speaks_of_one(words, &terms(held)) && (!is_medical || (is_named && !adds_a_limit()));
    old.kind == MemoryKind::Semantic && (old.reach != Reach::Constraint || is_limit_lifted())
}

/// Whether `words` are a sentence in a language that the rules do not know, and not just a product's name.
fn is_foreign(words: &str) -> bool {
    let spelt = words.split_whitespace().filter(|word| word.starts_with(char::is_alphabetic));
    (spelt.count() >= MIN_FOREIGN_WORDS || words.contains(is_unspaced)) && share_read(words) < BARELY_READ
}

/// The fewest whole sentences of `text` that hold the quote. A part of one could leave out its "if" or its "not".
fn sentences_around<'t>(text: &'t str, quote: &Quote) -> Option<&'t str> {
    let ranges: Vec<_> = if quote.is_in(text) { sentences(text).collect() } else { Vec::new() };
    let runs = (1..=MAX_SENTENCES).flat_map(|length| ranges.windows(length));
    runs.filter_map(|run| text.get(run.first()?.start..run.last()?.end)).find(|words| quote.is_in(words))
}
