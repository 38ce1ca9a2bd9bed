//! What one word's spelling says about whether it is a name.

use crate::privacy::detect::lexicon::{self, Roles};
use crate::privacy::detect::word::{Word, WordShape};

/// Endings of common surnames that few English or Spanish words share.
const SURNAME_ENDINGS: &[&str] =
    &["son", "sen", "ez", "ski", "sky", "ska", "vich", "ov", "ova", "berg", "stein", "mann"];
/// Endings of English and Spanish words that are rare in names.
const WORD_ENDINGS: &[&str] = &[
    "tion", "sion", "ment", "ness", "ity", "ing", "ed", "ly", "ive", "ous", "ful", "less", "able", "ible", "ance",
    "ence", "ship", "ism", "ist", "ogy", "phy", "ure", "ic", "ical", "nal", "ial", "ual", "tal", "ral", "ary", "ory",
    "ize", "ise", "ate", "tor", "ción", "sión", "dad", "gía", "ría", "fía", "miento", "mente", "ico", "ica", "ivo",
    "iva", "ado", "ada", "ario", "aria", "ncia", "íaco", "íaca",
];

pub(super) fn is_listed(word: Word<'_>) -> bool {
    word.has(Roles::GIVEN_NAME | Roles::AMBIGUOUS_NAME | Roles::SURNAME)
}

pub(super) fn is_initial(word: Word<'_>) -> bool {
    word.shape == WordShape::Title && word.as_str().chars().nth(1).is_none()
}

/// Whether a name may start or go on with this word.
pub(super) fn is_name_word(word: Word<'_>) -> bool {
    let is_prefixed =
        |prefix: &&str| word.as_str().strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase));
    match word.shape {
        WordShape::Title if is_initial(word) => word.after().starts_with(['.', '\'', '’', '°']) && !word.is("i"),
        WordShape::Title => !word.has(Roles::ORDINARY | Roles::PASSWORD) || is_listed(word),
        WordShape::Camel => {
            word.len() < 14 && !word.has(Roles::PROPER_NOUN) && ["Mc", "Mac", "De", "Di", "Le"].iter().any(is_prefixed)
        }
        WordShape::Upper => {
            word.len() > 3 && (word.has(Roles::GIVEN_NAME) || word.has(Roles::SURNAME) && !word.has(Roles::VOCABULARY))
        }
        _ => false,
    }
}

fn has_ending(word: Word<'_>, endings: &[&str]) -> bool {
    let written = word.as_str().as_bytes();
    // Comparing the last two bytes first rules out nearly every ending without a call.
    let Some(last_two) = written.last_chunk::<2>() else { return false };
    let mut candidates =
        endings.iter().map(|ending| ending.as_bytes()).filter(|ending| ending.last_chunk() == Some(last_two));
    candidates.any(|ending| written.len() > ending.len() + 2 && written.ends_with(ending))
}

pub(super) fn is_surname(word: Word<'_>) -> bool {
    let is_other = word.has(Roles::VOCABULARY | Roles::ORDINARY | Roles::PROPER_NOUN);
    word.has(Roles::SURNAME) || word.shape == WordShape::Camel || !is_other && has_ending(word, SURNAME_ENDINGS)
}

/// Whether the word is, as far as can be told, neither a common word nor a known place or brand.
pub(super) fn is_unfamiliar(word: Word<'_>) -> bool {
    let familiar = Roles::VOCABULARY
        | Roles::ORDINARY
        | Roles::PROPER_NOUN
        | Roles::INSTITUTION
        | Roles::PERSON_CUE
        | Roles::MONTH;
    let is_plural = || word.as_str().strip_suffix('s').is_some_and(|stem| lexicon::roles(stem).intersects(familiar));
    word.len() > 2
        && !word.has(familiar)
        && (is_listed(word) || is_surname(word) || !has_ending(word, WORD_ENDINGS) && !is_plural())
}

/// Whether the word has an accent or ends in a full vowel, as many names and few English words do.
pub(super) fn is_unlike_english(word: Word<'_>) -> bool {
    !word.as_str().is_ascii() || word.as_str().ends_with(['a', 'i', 'o', 'u'])
}
