//! What the words around a number say that it is.

use super::lexicon::Roles;
use super::normalised::MASK;
use super::word::{Word, WordShape, count_digits};

const CUES: [Roles; 5] = [Roles::CARD_CUE, Roles::IBAN_CUE, Roles::ID_CUE, Roles::PHONE_CUE, Roles::REFERENCE_CUE];
/// How many words may stand between a cue and its number.
const MAX_WORDS_BETWEEN: usize = 7;
/// How many words may stand between two fields of one form.
const MAX_FORM_WORDS: usize = 60;

/// What the words before `number` say that it is.
pub(super) fn before(number: Word<'_>) -> Option<Roles> {
    nearest(number).or_else(|| fills_a_personal_record(number).then_some(Roles::ID_CUE))
}

/// Whether a `number` that is written like an id is one. A cue decides, or else its check digits do.
pub(super) fn is_id(number: Word<'_>, passes_check: impl FnOnce() -> bool) -> bool {
    match before(number) {
        Some(Roles::ID_CUE) => true,
        Some(Roles::REFERENCE_CUE) => false,
        _ => passes_check(),
    }
}

/// Whether `number` fills a field of a form that gives someone's name and date of birth. Every body has its own name
/// for the number that it gives people, so no list could hold them.
fn fills_a_personal_record(number: Word<'_>) -> bool {
    let is_field = |word: Word<'_>| word.after().starts_with(':');
    let form = || number.preceding().take(MAX_FORM_WORDS).chain(number.following().take(MAX_FORM_WORDS));
    number.previous().is_some_and(|key| key.gap_to(number).trim() == ":" && !key.has(Roles::BIRTH_CUE))
        && form().any(|word| word.has(Roles::NAME_FIELD) && is_field(word))
        && form().any(|word| word.has(Roles::BIRTH_CUE) && is_field(word))
}

/// The nearest cue before `number` in the same sentence or form field.
fn nearest(number: Word<'_>) -> Option<Roles> {
    let mut later = number;
    for word in number.preceding().take(MAX_WORDS_BETWEEN) {
        let gap = word.gap_to(later);
        let adjacent = later.start == number.start;
        let new_sentence = gap.contains('\n') || gap.contains(". ") && word.len() > 5 || gap.contains("\",");
        // The last title of a table says nothing of the first cell below it.
        if gap.len() > 24
            || gap.contains('\n') && gap.contains('|')
            || gap.contains(MASK)
            || new_sentence && !adjacent
            || count_digits(word.as_str()) > 4
        {
            return None;
        }
        if let Some(cue) = cue_of(word, later) {
            return Some(cue);
        }
        later = word;
    }
    None
}

fn cue_of(word: Word<'_>, next: Word<'_>) -> Option<Roles> {
    let listed = |word: Word<'_>| CUES.into_iter().find(|&cue| word.has(cue));
    let first_hump = || {
        let camel = Some(word).filter(|word| word.shape == WordShape::Camel)?;
        let hump = camel.as_str().char_indices().skip(1).find(|(_, c)| c.is_uppercase())?.0;
        word.head(word.start + hump)
    };
    // `card_id` and `call_id` hold a record's key, not the number itself.
    let record_key =
        || (word.gap_to(next) == "_" && next.is("id") && !word.has(Roles::ID_CUE)).then_some(Roles::REFERENCE_CUE);
    phrase(word, next).or_else(record_key).or_else(|| listed(word.as_key())).or_else(|| first_hump().and_then(listed))
}

/// The cue that `word` makes together with a neighbour, as in "social security".
fn phrase(word: Word<'_>, next: Word<'_>) -> Option<Roles> {
    if !word.has(Roles::CUE_PHRASE) {
        return None;
    }
    let follows = |list: &str| word.previous().is_some_and(|word| word.is(list));
    let is_id = word.is("social") && next.is("security insurance")
        || word.is("seguridad seguro") && next.is("social")
        || word.is("national tax taxpayer patient personal government") && next.is("id identity insurance number")
        || word.is("card document") && follows("id identity")
        || word.is("sanitaria") && follows("tarjeta")
        || word.is("medical") && next.is("record")
        || word.is("historia") && next.is("clinica")
        || word.is("tin nino") && word.shape == WordShape::Upper
        || word.is("rut") && !follows("a the")
        || word.is("documento") && !next.is("de")
        || word.is("elector");
    let is_phone =
        word.is("home work office") && word.after().starts_with(':') || word.is("my mi") && next.is("number numero");
    if is_id { Some(Roles::ID_CUE) } else { is_phone.then_some(Roles::PHONE_CUE) }
}
