//! What a statement says, and whether it repeats or replaces an older one.

use super::clause::{ClauseParts, trim};
use super::cue::*;
use super::lexicon::{EMPLOYER, HOME, STREET};
use super::tagger::tokens;
use super::token::{Pause, QuoteState, Token, cues_of};
use crate::text::{Term, terms, word_forms};

const ATTITUDE: Cues = Cues::of(&[PREFER, LIKE, DISLIKE, WANT, THEIR_TASTE]);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relation {
    Same,
    Replaces,
    /// Both can be true.
    Independent,
}

/// What a statement says, reduced to what comparing needs. Term lists are sorted.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Proposition {
    /// The "sister" of "my sister"; empty for the user.
    subject: Vec<Term>,
    /// The subject of a clause, or the "son" of "my son's allergy".
    owner: Vec<Term>,
    /// What it is about. These are word forms, as the other lists are, since only the same word is the same thing.
    words: Vec<Term>,
    /// The stems of those words, for finding a mention of it in other words.
    topic: Vec<Term>,
    /// The option that it turns down: what follows "instead of".
    rejected: Vec<Term>,
    /// What it gives up: "switched from npm", "sold my car".
    ended: Vec<Term>,
    slot: Option<FactSlot>,
    /// Its slot's value may be no answer at all, so it takes a word of change to replace one.
    is_loose: bool,
    /// It has a subject and a verb, unlike "my nut allergy" or "Porto".
    is_clause: bool,
    /// The set of alternatives that it picks from, and its topic without the pick.
    choice: Option<(Facet, Vec<Term>)>,
    cues: Cues,
    negative: bool,
    /// A wish or a taste, as against a fact.
    attitude: bool,
    past: bool,
}

/// A question about the user that has one answer at a time.
#[derive(Debug, Clone, PartialEq, Eq)]
enum FactSlot {
    /// "Work in Acme" and "work in sales" can both hold, so a name only replaces a name.
    Named(Facet),
    Unnamed(Facet),
    /// "My phone is…": the subject is the question. A number only replaces a number, and a name a name.
    Attribute(Cues),
    Marital,
    /// "I have three cats", "I am 41 years old": the topic without the number.
    Count(Vec<Term>),
}

impl Proposition {
    pub fn of(text: &str) -> Self {
        Self::read(&tokens(text, &mut QuoteState::Closed), text)
    }

    pub(super) fn read(all: &[Token], text: &str) -> Self {
        let clause = trim(all);
        let parts = ClauseParts::of(clause);
        let owned = parts.as_ref().map_or(&[][..], |parts| parts.owned);
        let head = parts.as_ref().map_or(clause.len().min(2), |parts| clause.len() - parts.rest.len());
        let verb = cues_of(&clause[..head]);
        // "I prefer tea to coffee", but not "I prefer to go to the coast".
        let compares = if verb.any(PREFER) && clause.get(head).is_some_and(|next| !next.is(TO)) {
            RATHER_THAN | TO
        } else {
            RATHER_THAN
        };
        // "I use pnpm, not npm".
        let turns_down = |at: &usize| {
            let token = &clause[*at];
            token.is(compares) || (*at >= head && token.is(NOT) && !token.is(ALWAYS) && token.pause == Pause::Comma)
        };
        let (chosen, rejected) = clause.split_at((0..clause.len()).find(turns_down).unwrap_or(clause.len()));
        let attitude = verb.any(ATTITUDE) || (parts.is_none() && cues_of(clause).any(COMMAND | ATTITUDE));
        // One can like both French and Italian films, but not be answered in both.
        let picks = verb.any(ALWAYS) || (attitude && (!verb.any(LIKE) || cues_of(clause).any(OUTPUT)));
        let choice = chosen.iter().find_map(|token| token.facet.filter(|facet| matches!(facet, Facet::Choice(_))));
        let without =
            |facet| telling_forms(chosen.iter().filter(|token| token.facet != Some(facet) && !token.is(COMMAND)), text);
        let (slot, is_loose) = slot(clause, head, owned, text).unzip();
        let subject = telling_forms(owned.iter().filter(|token| !token.is(NEW)), text);
        let is_clause = parts.is_some() && verb.any(I | BE | HAVE | LASTING | PAST);
        Self {
            owner: if is_clause { subject.clone() } else { telling_forms(possessor(clause, text).into_iter(), text) },
            subject,
            words: telling_forms(chosen.iter(), text),
            topic: sorted(terms(&telling_words(chosen.iter(), text))),
            rejected: telling_forms(rejected.iter(), text),
            ended: telling_forms(ended(&clause[head..], verb).iter(), text),
            slot,
            is_loose: is_loose == Some(true),
            is_clause,
            choice: choice.filter(|_| picks).map(|facet| (facet, without(facet))),
            cues: cues_of(all),
            negative: verb.any(NOT) != verb.any(DISLIKE),
            attitude,
            past: verb.any(PAST) && !verb.any(CHANGE | LASTING),
        }
    }

    /// The stems that say what it is about.
    pub fn topic(&self) -> &[Term] {
        &self.topic
    }

    /// Whether `text` says this. One word must be there as it is, while several may be there in other forms.
    pub fn is_said_by(&self, text: &str) -> bool {
        let forms = word_forms(text);
        let has_one_of = |words: &[Term]| words.iter().any(|form| forms.contains(form));
        let has_subject = self.owner.is_empty() || has_one_of(&self.owner);
        has_subject && (covers(&forms, &self.words) || (has_one_of(&self.words) && covers(&terms(text), &self.topic)))
    }

    /// Whether its subject is "I", or it is the user's own allergy or the like.
    pub fn is_of_the_user(&self) -> bool {
        self.owner.is_empty() && (self.is_clause || (self.cues.any(MY) && self.cues.any(CONSTRAINT | HEALTH)))
    }

    /// Whether this names the question that `other` answers, as "where I live" does for "I moved to Graz".
    pub fn names(&self, other: &Proposition) -> bool {
        let at_home = matches!(other.slot, Some(FactSlot::Named(HOME | STREET) | FactSlot::Unnamed(HOME | STREET)));
        at_home && self.words.len() == 1 && self.cues.any(DWELLING)
    }

    /// How this statement bears on an `older` one.
    pub fn relation(&self, older: &Proposition) -> Relation {
        if self.subject != older.subject || self.words.is_empty() {
            return Relation::Independent;
        }
        let alike = self.attitude == older.attitude && self.past == older.past;
        let same_words = self.words == older.words;
        let changes = self.cues.any(CHANGE);
        let same_slot =
            self.slot.is_some() && self.slot == older.slot && (self.cues.any(CHANGE | NEW) || !self.is_loose);
        if self.ends(older) {
            return Relation::Replaces;
        }
        if self.negative != older.negative {
            // Taking back one item of a list must not lose the others.
            let withdraws = changes && is_subset(&self.words, &older.words) && !older.cues.any(AND);
            // A bare denial of an allergy may be a question, and both are shown in order anyway.
            let denies = alike && same_words && (changes || !older.cues.contains(CONSTRAINT | HEALTH));
            return if denies || withdraws { Relation::Replaces } else { Relation::Independent };
        }
        if (alike && same_words && is_subset(&self.rejected, &older.rejected))
            || (same_slot && is_subset(&self.words, &older.words))
        {
            return Relation::Same;
        }
        if self.negative || self.cues.any(ALSO) {
            return Relation::Independent;
        }
        let same_choice = match (&self.choice, &older.choice) {
            (Some((set, rest)), Some((older_set, older_rest))) => {
                set == older_set && (rest == older_rest || (changes && is_subset(rest, older_rest)))
            }
            _ => false,
        };
        let turned_down = !older.words.is_empty()
            && older.words.iter().any(|term| self.rejected.contains(term))
            && older.words.iter().all(|term| self.rejected.contains(term) || self.words.contains(term));
        let shared = self.words.iter().filter(|term| older.words.contains(term)).count();
        let revises = changes && alike && shared > 0 && self.cues.any(EXCLUSIVE) && older.cues.any(EXCLUSIVE);
        if same_slot || same_choice || (alike && turned_down) || revises {
            Relation::Replaces
        } else {
            Relation::Independent
        }
    }

    /// Whether this gives up the one thing that `older` says the user has or uses.
    fn ends(&self, older: &Proposition) -> bool {
        let holds = older.cues.any(HAVE | LASTING) && older.ended.is_empty() && !(older.past || older.negative);
        let says_no_more = older.words.len() <= self.ended.len() + 1 && !older.cues.any(AND | NUMBER);
        let names_it = !self.ended.is_empty() && is_subset(&self.ended, &older.words);
        names_it && holds && says_no_more && !self.negative
    }
}

/// The noun of "my son's…" or of "…de mi hijo".
fn possessor<'t>(phrase: &'t [Token], text: &str) -> Option<&'t Token> {
    let marked = phrase.iter().find(|token| ["'s", "’s"].iter().any(|mark| text[token.at.clone()].ends_with(mark)));
    marked.or_else(|| phrase.windows(3).find(|run| run[0].is(OF) && run[1].is(MY)).map(|run| &run[2]))
}

/// The words for what is given up, out of those that follow the verb.
fn ended(rest: &[Token], verb: Cues) -> &[Token] {
    let start = match rest.iter().position(|token| token.is(FROM)) {
        _ if verb.any(FUTURE | PLAN) => return &[],
        _ if verb.any(DISPOSES) && rest.first().is_some_and(|first| first.is(MY | DEFINITE | NAME)) => 0,
        Some(from) if verb.any(CHANGE) && cues_of(rest).any(TO) && !verb.any(ADVERB) => from + 1,
        _ => return &[],
    };
    let object = &rest[start..];
    &object[..object.iter().take_while(|token| !token.is(PREPOSITION | DATE | NOW | AND)).count()]
}

/// The question that a clause answers, and whether it does so only loosely.
fn slot(clause: &[Token], head: usize, owned: &[Token], text: &str) -> Option<(FactSlot, bool)> {
    let verb = cues_of(&clause[..head]);
    // Typed without capitals, a name looks like any other word.
    let uncased = !text.contains(char::is_uppercase);
    if !owned.is_empty() {
        let is_attribute = owned.last().is_some_and(|noun| noun.is(SINGLE_VALUED)) || cues_of(owned).any(PREFER);
        let value = cues_of(clause.get(head.checked_sub(1)?..)?);
        let kind = match () {
            () if cues_of(owned).any(PREFER) => PREFER,
            () if value.any(NUMBER) => NUMBER,
            () if value.any(NAME) || uncased => NAME,
            () => Cues::default(),
        };
        // "Is out of stock" and "está agotada" tell of a state.
        let is_estar = clause[..head].iter().any(|word| word.is(BE) && text[word.at.clone()].starts_with("est"));
        let is_state = value.any(PAST) || is_estar || (kind != PREFER && clause.len() > head);
        let is_loose = is_state && !value.any(NAME | NUMBER);
        return (is_attribute && verb.any(BE) && !verb.any(PAST)).then_some((FactSlot::Attribute(kind), is_loose));
    }
    if let Some(at) = clause.iter().take(head + 1).position(|token| matches!(token.facet, Some(Facet::Slot(_)))) {
        let (facet, value) = (clause[at].facet?, clause.get(at + 1)?);
        // A move with a year, or "used to live", may be long past.
        let dated = clause[at + 2..]
            .windows(2)
            .any(|pair| pair[0].is(PREPOSITION) && pair[1].is(NUMBER) && pair[1].at.len() == 4);
        let is_past = dated || (verb.any(PAST) && !verb.any(HAVE));
        let is_qualified = is_qualified(&clause[..at], &clause[at + 2..]);
        let is_name = value.is(NAME) || (facet == HOME && uncased && value.cues.is_empty() && !is_qualified);
        // "Work at home" and "work at night" can both hold.
        let is_loose = (facet == HOME && is_qualified) || (facet == EMPLOYER && !value.is(NAME | DETERMINER));
        let describes = value.is(DETERMINER) && facet == HOME;
        // A job at weekends, or a house for the summers, is a second one.
        let part_time = cues_of(&clause[at + 1..]).any(HABIT) && !cues_of(clause).any(CHANGE);
        let slot = if is_name { FactSlot::Named(facet) } else { FactSlot::Unnamed(facet) };
        return (!is_past && !describes && !part_time).then_some((slot, is_loose));
    }
    if verb.any(MARITAL) && verb.any(BE) && !verb.any(PAST) {
        return Some((FactSlot::Marital, is_qualified(&[], &clause[head..])));
    }
    let counts = verb.any(HAVE | BE) && !verb.any(PAST) && clause.get(head.checked_sub(1)?)?.is(NUMBER);
    counts.then(|| (FactSlot::Count(telling_forms(clause.iter().filter(|token| !token.is(NUMBER)), text)), false))
}

/// Whether the words around a value may undo it, as "almost", "in my novel" and "when I was five" do.
fn is_qualified(before: &[Token], after: &[Token]) -> bool {
    let is_grammar = |token: &Token| token.is(FUNCTION_WORD | I | NAME | DATE | CHANGE) && !token.is(LEAD);
    let (counts_time, recalls) = (cues_of(after).any(DATE), cues_of(after).contains(BE | PAST));
    // A reason or an occasion takes nothing back: "after the divorce", "because of work".
    let before = before.iter().skip_while(|token| before[0].is(LEAD) && !token.is(I));
    let ends = |token: &Token| token.is(PREPOSITION | AND | DETERMINER | BECAUSE) || (token.is(LEAD) && !recalls);
    let mut around = before.chain(after.iter().take_while(|token| !ends(token)));
    !around.all(|token| is_grammar(token) || (counts_time && token.is(NUMBER)))
}

fn telling_forms<'t>(tokens: impl Iterator<Item = &'t Token>, text: &str) -> Vec<Term> {
    sorted(word_forms(&telling_words(tokens, text)))
}

/// The words of those tokens that say what a statement is about.
fn telling_words<'t>(tokens: impl Iterator<Item = &'t Token>, text: &str) -> String {
    let says = |token: &&Token| {
        token.is(CONSTRAINT | SINGLE_VALUED)
            || token.facet.is_some()
            || !token.is(FUNCTION_WORD | ATTITUDE | CHANGE | ALWAYS | RATHER_THAN)
    };
    tokens.filter(says).map(|token| &text[token.at.clone()]).collect::<Vec<_>>().join(" ")
}

fn sorted(mut terms: Vec<Term>) -> Vec<Term> {
    terms.sort_unstable();
    terms.dedup();
    terms
}

fn is_subset(part: &[Term], whole: &[Term]) -> bool {
    part.iter().all(|term| whole.contains(term))
}

/// Whether a text with `terms` says most of `wanted`. Of one or two terms it must have all.
pub(crate) fn covers(terms: &[Term], wanted: &[Term]) -> bool {
    let found = wanted.iter().filter(|term| terms.contains(term)).count();
    !wanted.is_empty() && found * 3 >= wanted.len() * 2
}
