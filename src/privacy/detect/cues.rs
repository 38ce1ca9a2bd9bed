//! What the words around a number say that it is.

use super::lexicon::Role;
use super::plain::MASK;
use super::word::{Shape, Word, count_digits};

const CUES: [Role; 5] = [Role::CardCue, Role::IbanCue, Role::IdCue, Role::PhoneCue, Role::ReferenceCue];
/// How many words may stand between a cue and its number.
const REACH: usize = 7;

/// The nearest cue before `number` in the same sentence or form field.
pub(super) fn before(number: Word<'_>) -> Option<Role> {
    let mut later = number;
    for word in number.preceding().take(REACH) {
        let gap = word.gap_to(later);
        let adjacent = later.start == number.start;
        let new_sentence = gap.contains(['\n', MASK]) || gap.contains(". ") && word.len() > 5 || gap.contains("\",");
        if gap.len() > 24 || gap.contains(MASK) || new_sentence && !adjacent || count_digits(word.as_str()) > 4 {
            return None;
        }
        if let Some(cue) = cue_of(word, later) {
            return Some(cue);
        }
        later = word;
    }
    None
}

fn cue_of(word: Word<'_>, next: Word<'_>) -> Option<Role> {
    let listed = |word: Word<'_>| CUES.into_iter().find(|&cue| word.has(cue));
    let first_hump = || {
        let camel = Some(word).filter(|word| word.shape == Shape::Camel)?;
        let hump = camel.as_str().char_indices().skip(1).find(|(_, c)| c.is_uppercase())?.0;
        Word::first(&word.text[..word.start + hump], word.start)
    };
    // `card_id` and `call_id` hold a record's key, not the number itself.
    let record_key =
        || (word.gap_to(next) == "_" && next.is("id") && !word.has(Role::IdCue)).then_some(Role::ReferenceCue);
    phrase(word, next).or_else(record_key).or_else(|| listed(word.as_key())).or_else(|| first_hump().and_then(listed))
}

/// Cues that one word alone does not make.
fn phrase(word: Word<'_>, next: Word<'_>) -> Option<Role> {
    if !word.has(Role::CuePhrase) {
        return None;
    }
    let is_id = word.is("social") && next.is("security insurance")
        || word.is("seguridad seguro") && next.is("social")
        || word.is("national tax taxpayer patient personal government") && next.is("id identity insurance number")
        || word.is("card document") && word.previous().is_some_and(|word| word.is("id identity"))
        || word.is("identidad sanitaria")
        || word.is("historia") && next.is("clinica")
        || word.is("col") && word.previous().is_some_and(|word| word.is("n no num"))
        || word.is("medical") && next.is("record")
        || word.is("tin nino rut") && word.shape == Shape::Upper;
    let is_phone = word.is("home work office desk direct") && word.after().starts_with(':')
        || word.is("my mi") && next.is("number numero");
    if is_id { Some(Role::IdCue) } else { is_phone.then_some(Role::PhoneCue) }
}

/// Whether the number that ends at `end` is tagged as a phone line, as in `555 0100 (mobile)`.
pub(super) fn phone_after(text: &str, end: usize) -> bool {
    Word::first(text, end).is_some_and(|word| {
        matches!(&text[end..word.start], " " | " (" | "-" | " - ")
            && word.is("mobile cell fax office home work landline movil fijo")
    })
}
