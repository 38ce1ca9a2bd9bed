//! What a statement is about: the user, the work at hand, their health, a date, or taking something back.

use super::cue::*;
use super::forget::changes_an_order;
use super::gate::unquoted_cues;
use super::tagger::tokens;
use super::token::{Pause, QuoteState};
use crate::text::{is_listed, plain_lowercase, words};

/// The words that tie a statement to a team or to the place where it was said.
const OF_THE_TEAM: &str = "we our us this here nosotros nosotras nuestro nuestra nuestros nuestras este esta aquí";
const PERSONAL_DATA: &str = "info information data restrictions datos informacion restricciones";
const RECORDS: &str = "records notes profile file registros notas perfil ficha";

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

/// Whether it says that something is to go, or is over.
pub(crate) fn takes_back(text: &str) -> bool {
    unquoted_cues(text).any(FORGET | DELETE | NOT | CHANGE | STOP | PAST)
}

/// The same, by more than a bare "no", a past tense or a choice for this once.
pub(crate) fn plainly_takes_back(text: &str) -> bool {
    let cues = unquoted_cues(text);
    cues.any(FORGET | DELETE) || (cues.any(CHANGE | STOP) && (!cues.any(NOW) || cues.any(CONSTRAINT)))
}

pub(crate) fn speaks_of_forgetting(text: &str) -> bool {
    unquoted_cues(text).any(FORGET | DELETE)
}

/// Whether it speaks of "my health data" or "mis datos".
pub(crate) fn is_about_own_data(text: &str) -> bool {
    let is_owned =
        |run: &[&str]| is_listed("my mi mis", run[0]) && run[1..].iter().any(|word| is_listed(PERSONAL_DATA, word));
    has_run(text, is_owned)
}

/// Whether it takes something "off your records" or "de mi perfil".
pub(crate) fn is_off_the_record(text: &str) -> bool {
    has_run(text, |run| {
        matches!(run, [from, owner, kept]
            if is_listed("from off de", from) && is_listed("my your mi mis tu tus", owner) && is_listed(RECORDS, kept))
    })
}

/// Whether `test` holds for the three words, or fewer at the end, from some word of `text` on.
fn has_run(text: &str, test: impl Fn(&[&str]) -> bool) -> bool {
    let plain = plain_lowercase(text);
    let all: Vec<_> = words(&plain).map(|word| &plain[word]).collect();
    (0..all.len()).any(|at| test(&all[at..all.len().min(at + 3)]))
}

/// Whether it speaks of forgetting all that is known of the speaker.
pub(crate) fn is_about_forgetting_all(text: &str) -> bool {
    let cues = unquoted_cues(text);
    let of_the_speaker = cues.any(TOLD | FROM_MEMORY) || (cues.any(EVERYTHING) && cues.any(MY | ME));
    cues.any(FORGET | DELETE) && (of_the_speaker || cues.contains(FORGET | ME))
}

/// Whether it drops what was said only to pick something else.
pub(crate) fn is_change_of_order(text: &str) -> bool {
    let tokens = tokens(text, &mut QuoteState::Closed);
    let from_verb = tokens.iter().position(|token| token.is(FORGET)).map_or(&[][..], |verb| &tokens[verb + 1..]);
    let (target, after) = from_verb.split_at(from_verb.iter().take_while(|token| token.pause == Pause::None).count());
    changes_an_order(target, after)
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
