//! What one word's spelling says about whether it is a name.

use crate::privacy::detect::lexicon::{self, Role, Roles, Spelling};
use crate::privacy::detect::word::{Shape, Word};

/// Endings that make surnames in many languages, and few English or Spanish words.
const SURNAME_ENDINGS: &[&str] = &[
    "son", "sen", "dóttir", "ez", "ski", "sky", "ska", "cki", "cka", "wicz", "czyk", "vich", "vic", "ić", "ov", "ova",
    "ová", "ev", "eva", "enko", "escu", "nen", "berg", "ström", "qvist", "gaard", "stein", "mann", "meyer", "elli",
    "etti", "ucci", "otti", "poulos", "akis", "oglu", "oğlu", "dze", "shvili", "moto", "mura", "gawa",
];
/// Endings of English and Spanish words that are rare in names.
const WORD_ENDINGS: &[&str] = &[
    "tion", "sion", "ment", "ness", "ity", "ing", "ed", "ly", "ive", "ous", "ful", "less", "able", "ible", "ance",
    "ence", "ship", "ism", "ist", "ogy", "phy", "ure", "ic", "ical", "nal", "ial", "ual", "tal", "ral", "ary", "ory",
    "ize", "ise", "ate", "tor", "ción", "sión", "dad", "gía", "ría", "fía", "miento", "mente", "ico", "ica", "ivo",
    "iva", "ado", "ada", "ario", "aria", "arian", "ncia", "itis", "osis",
];
/// Letters that English words hardly put together.
const FOREIGN_PAIRS: &[&str] = &["aa", "ii", "uu", "yy", "ij", "sz", "cz", "zs", "kh", "zh", "dz", "rz", "kk", "sch"];

pub(super) fn is_listed(word: Word<'_>) -> bool {
    word.has(Role::GivenName) || word.has(Role::AmbiguousName) || word.has(Role::Surname)
}

pub(super) fn is_initial(word: Word<'_>) -> bool {
    word.shape == Shape::Title && word.as_str().chars().nth(1).is_none()
}

/// Whether a name may start or go on with this word.
pub(super) fn is_name_word(word: Word<'_>) -> bool {
    let is_prefixed =
        |prefix: &&str| word.as_str().strip_prefix(prefix).is_some_and(|rest| rest.starts_with(char::is_uppercase));
    match word.shape {
        Shape::Title if is_initial(word) => word.after().starts_with(['.', '\'', '’', 'ª']) && !word.is("i"),
        Shape::Title => !word.has(Role::Ordinary) || is_listed(word),
        Shape::Camel => {
            word.len() < 14 && !word.has(Role::ProperNoun) && ["Mc", "Mac", "De", "Di", "Le"].iter().any(is_prefixed)
        }
        Shape::Upper => {
            word.len() > 3 && (word.has(Role::GivenName) || word.has(Role::Surname) && !word.has(Role::Vocabulary))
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
    let is_other = word.has(Role::Vocabulary) || word.has(Role::Ordinary) || word.has(Role::ProperNoun);
    word.has(Role::Surname) || word.shape == Shape::Camel || !is_other && has_ending(word, SURNAME_ENDINGS)
}

/// Whether it is, as far as can be told, neither a common word nor a known place or brand.
pub(super) fn is_unfamiliar(word: Word<'_>) -> bool {
    const KNOWN: Roles = Roles::of(&[
        Role::Vocabulary,
        Role::Ordinary,
        Role::ProperNoun,
        Role::Institution,
        Role::PersonCue,
        Role::Month,
    ]);
    let singular =
        || word.as_str().strip_suffix('s').map(|stem| lexicon::roles(Spelling::of(stem))).unwrap_or_default();
    word.len() > 2
        && !word.has_any(KNOWN)
        && (is_listed(word) || is_surname(word) || !has_ending(word, WORD_ENDINGS) && !singular().overlaps(KNOWN))
}

/// Whether it is spelt as English words are not.
pub(super) fn is_foreign(word: Word<'_>) -> bool {
    let written = word.as_str();
    !written.is_ascii()
        || written.ends_with(['a', 'i', 'o', 'u', 'j'])
        || FOREIGN_PAIRS.iter().any(|pair| written.contains(pair))
}
