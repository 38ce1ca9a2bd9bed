//! What a statement is about: the user, the work at hand, their health or a date.

use super::cue::*;
use super::gate::unquoted_cues;
use super::tagger::tokens;
use super::token::QuoteState;
use crate::text::words;

/// The words that tie a statement to a team or to the place where it was said.
const OF_THE_TEAM: &str = "we our us this here nosotros nosotras nuestro nuestra nuestros nuestras este esta aquí";

pub(crate) fn is_about_speaker(text: &str) -> bool {
    let is_of_the_team = |word: String| OF_THE_TEAM.split(' ').any(|known| known == word) || word.ends_with("mos");
    let cues = unquoted_cues(text);
    // "The billing service" is a thing of the place, and "the Netherlands" is not.
    let points_at_a_thing =
        || tokens(text, &mut QuoteState::Closed).windows(2).any(|pair| pair[0].is(DEFINITE) && !pair[1].is(NAME));
    cues.any(I | MY | ME)
        && !cues.any(THE_WORK)
        && (cues.any(CONSTRAINT) || !points_at_a_thing())
        && !words(text).map(|word| text[word].to_lowercase()).any(is_of_the_team)
}

/// Whether it speaks of "this repo", and so is untrue anywhere else.
pub(crate) fn is_about_this_project(text: &str) -> bool {
    tokens(text, &mut QuoteState::Closed).windows(2).any(|pair| pair[0].is(ANAPHOR) && pair[1].is(THE_WORK))
}

pub(crate) fn is_about_health(text: &str) -> bool {
    unquoted_cues(text).any(HEALTH)
}

/// Whether it speaks of an allergy, a diet or a condition.
pub(crate) fn names_a_limit(text: &str) -> bool {
    unquoted_cues(text).any(CONSTRAINT | HEALTH)
}

/// Whether it only greets, thanks or agrees.
pub(crate) fn is_small_talk(text: &str) -> bool {
    tokens(text, &mut QuoteState::Closed).iter().all(|token| token.is(FUNCTION_WORD | SMALL_TALK | I))
}

/// The share of a text's words that the rules can read, names and figures aside. It is low in other languages.
pub(crate) fn share_read(text: &str) -> f32 {
    let mut tokens = tokens(text, &mut QuoteState::Closed);
    tokens.retain(|token| !token.is(NAME | NUMBER));
    let read = tokens.iter().filter(|token| !token.cues.difference(ADVERB).is_empty()).count();
    if tokens.is_empty() { 1.0 } else { read as f32 / tokens.len() as f32 }
}

/// `text` without its dates, which a model may have worked out from "tomorrow".
pub(crate) fn without_dates(text: &str) -> String {
    let is_iso = |word: &&str| word.trim_matches(['.', ',', ';', '(', ')']).parse::<jiff::civil::Date>().is_ok();
    let mut rest = text.split(' ').filter(|word| !is_iso(word)).collect::<Vec<_>>().join(" ");
    let tokens = tokens(&rest, &mut QuoteState::Closed);
    let mut tokens: Vec<_> = tokens.iter().filter(|token| !token.is(OF)).collect();
    tokens.dedup_by_key(|token| token.at.clone());
    let is_date = |at: usize| {
        let is_beside_one = tokens[at.saturating_sub(1)..tokens.len().min(at + 2)].iter().any(|near| near.is(DATE));
        tokens[at].is(DATE) || (tokens[at].is(NUMBER) && is_beside_one)
    };
    (0..tokens.len()).rev().filter(|&at| is_date(at)).for_each(|at| rest.replace_range(tokens[at].at.clone(), ""));
    rest
}
