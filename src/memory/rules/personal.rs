//! Tells what users say of themselves from what they say of the work at hand.

use super::cue::{I, ME, MY};
use super::tagger::tokens;
use super::token::{QuoteState, cues_of};
use crate::text::words;

/// The words that tie a statement to a team or to the place where it was said.
const OF_THE_WORK: &str = "we our us this here project repo repository codebase \
    nosotros nosotras nuestro nuestra nuestros nuestras este esta aquí proyecto repositorio";

pub(crate) fn is_about_speaker(text: &str) -> bool {
    let is_of_the_work = |word: String| OF_THE_WORK.split(' ').any(|known| known == word) || word.ends_with("mos");
    cues_of(&tokens(text, &mut QuoteState::Closed)).any(I | MY | ME)
        && !words(text).map(|word| text[word].to_lowercase()).any(is_of_the_work)
}
