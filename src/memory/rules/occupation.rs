//! What the user does for a living. "I am a…" also opens hobbies and kinship, so the noun has to tell.

use super::clause::Shape;
use super::cue::*;
use super::lexicon::PROFESSION;
use super::nouns::Noun;
use super::token::{Pause, Token, cues_of};
use super::weigh::FORM;

/// How much of a statement is about the user's occupation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Occupation {
    #[default]
    Unstated,
    /// "I am a nurse and a mother of two": replacing this would lose the rest.
    AmongOtherThings,
    Alone,
}

impl Occupation {
    pub(super) fn of(clause: &[Token]) -> Self {
        let Some(shape) = Shape::of(clause).filter(|shape| shape.owned.is_empty()) else { return Self::Unstated };
        let from_subject = &clause[shape.lead.len()..];
        let link = shape.verb.iter().rposition(|token| token.facet == Some(PROFESSION));
        let Some(link) = link.or_else(|| shape.verb.iter().position(|token| token.is(BE))) else {
            return Self::Unstated;
        };
        let (verb, predicate) = (cues_of(&from_subject[..=link]), &from_subject[link + 1..]);
        let is_title =
            |token: &&Token| token.pause == Pause::None && (token.is(DETERMINER | ADVERB) || !token.is(FORM));
        let title = &predicate[..predicate.iter().take_while(is_title).count()];
        let has = |noun| title.iter().any(|token| token.noun() == Some(noun));
        // "I am seeing a doctor" and "I am married to a nurse" name somebody else's.
        let first = title.iter().find(|token| !token.is(ADVERB));
        let is_own = first.is_some_and(|first| first.is(DETERMINER) || first.noun() == Some(Noun::Occupation));
        let is_named = from_subject[link].facet == Some(PROFESSION) || (has(Noun::Occupation) && is_own);
        let is_over = verb.any(PAST) && !verb.any(HAVE);
        // A job at weekends is a second one.
        let on_the_side = has(Noun::Sideline) || cues_of(predicate).any(HABIT);
        if !is_named || is_over || on_the_side || verb.any(FUTURE) {
            Self::Unstated
        } else if predicate.iter().any(|token| token.is(AND | WH | LIMIT | MARITAL) || token.facet.is_some()) {
            Self::AmongOtherThings
        } else {
            Self::Alone
        }
    }
}
