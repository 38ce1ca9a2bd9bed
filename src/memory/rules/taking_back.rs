//! Signs that a text takes something back, by which a model's deletion or replacement is checked.

use super::cue::*;
use super::forget::changes_an_order;
use super::gate::unquoted_cues;
use super::tagger::tokens;
use super::token::{Pause, QuoteState};
use crate::text::{is_listed, plain_lowercase, words};

const PERSONAL_DATA: &str = "info information data restrictions datos informacion restricciones";
const RECORDS: &str = "records notes profile file registros notas perfil ficha";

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
