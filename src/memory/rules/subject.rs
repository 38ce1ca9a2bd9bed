//! What a statement is about: the user, the work at hand, their health, or taking something back.

use super::cue::*;
use super::gate::unquoted_cues;
use super::tagger::tokens;
use super::token::{QuoteState, cues_of};
use crate::text::words;

/// The words that tie a statement to a team or to the place where it was said.
const OF_THE_TEAM: &str = "we our us this here nosotros nosotras nuestro nuestra nuestros nuestras este esta aquí";

pub(crate) fn is_about_speaker(text: &str) -> bool {
    let is_of_the_team = |word: String| OF_THE_TEAM.split(' ').any(|known| known == word) || word.ends_with("mos");
    let cues = unquoted_cues(text);
    cues.any(I | MY | ME)
        && !cues.any(THE_WORK)
        && !words(text).map(|word| text[word].to_lowercase()).any(is_of_the_team)
}

/// Whether it speaks of "this repo", and so is untrue anywhere else.
pub(crate) fn is_about_this_project(text: &str) -> bool {
    tokens(text, &mut QuoteState::Closed).windows(2).any(|pair| pair[0].is(ANAPHOR) && pair[1].is(THE_WORK))
}

pub(crate) fn is_about_health(text: &str) -> bool {
    unquoted_cues(text).any(HEALTH)
}

/// False only where the rules know most of the words, and none of them takes anything back.
pub(crate) fn may_withdraw(text: &str) -> bool {
    let tokens = tokens(text, &mut QuoteState::Closed);
    let known = tokens.iter().filter(|token| !token.cues.difference(NAME | NUMBER | ADVERB).is_empty()).count();
    known * 2 <= tokens.len() || cues_of(&tokens).any(FORGET | DELETE | TOLD | JUST_TOLD | FROM_MEMORY | NOT | CHANGE)
}
