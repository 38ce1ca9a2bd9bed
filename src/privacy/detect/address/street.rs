//! A street's name and house number, in each order that languages put them.

use super::tail::with_postcode;
use super::{is_announced, is_capitalised, is_house_number, is_ordinal, joins};
use crate::privacy::detect::lexicon::Role;
use crate::privacy::detect::word::{Shape, Word};

const MAX_NAME_WORDS: usize = 6;
/// Languages that join the kind of street to its name.
const JOINED_ENDINGS: &[&str] = &[
    "strasse", "straße", "str", "gasse", "weg", "platz", "allee", "damm", "straat", "laan", "gracht", "plein", "gatan",
    "vägen", "gade", "vej", "veien", "vegen", "gata", "katu", "ntie", "braut", "stræti", "singel", "kade", "dreef",
];

/// `221B Baker Street`, `12 rue Cler`.
pub(super) fn number_first(number: Word<'_>) -> Option<Word<'_>> {
    if !matches!(number.after().as_bytes(), [b' ', next, ..] | [b',', b' ', next, ..] if !next.is_ascii_whitespace()) {
        return None;
    }
    let (mut last, mut street, mut all_capitalised) = (number, None, true);
    let mut named = None;
    for (index, word) in number.following().take(MAX_NAME_WORDS).enumerate() {
        if index == 0 && word.has(Role::StreetBefore) && word.len() > 2 && number.gap_to(word).len() <= 2 {
            let name = street_name(word).filter(|_| is_capitalised(word) || word.is("rue avenue boulevard chemin"));
            if let Some(name) = name {
                return Some(kind_first(word).unwrap_or(name));
            }
        }
        let is_filler =
            word.has(Role::Ordinary) && word.len() > 1 && !(is_capitalised(word) && word.is("new first state"));
        if !joins(last, word) || is_filler || word.has(Role::Unit) && index > 0 {
            break;
        }
        if word.has(Role::StreetAfter) && (index > 0 || word.is("broadway")) {
            let is_plain_kind = word.is("street st avenue ave road rd boulevard blvd");
            let measures = || number.next().is_some_and(|word| word.is("minute minutes hour day mile km lane way"));
            if all_capitalised && (is_capitalised(word) || is_plain_kind || word.is("lane drive"))
                || !measures() && index <= 2 && (is_plain_kind || is_announced(number))
            {
                street = Some(word);
            }
        } else if street.is_some() {
            street = if word.is("n s e w ne nw se sw north south east west") && is_capitalised(word) {
                Some(word)
            } else {
                street
            };
            break;
        }
        all_capitalised &= is_capitalised(word) || is_ordinal(word) || word.has(Role::Particle);
        named = if all_capitalised && is_capitalised(word) { Some(word) } else { named };
        last = word;
    }
    street.or_else(|| named.filter(|&name| is_announced(number) || is_followed_by_unit(name)))
}

/// `Hauptstraße 5`, `PO Box 12`, or any name and number where an address is expected. Gives the first word.
pub(super) fn number_last(number: Word<'_>) -> Option<Word<'_>> {
    number.before().strip_suffix(' ').filter(|before| before.ends_with(|c: char| c.is_alphabetic() || c == '.'))?;
    let last = number.previous()?;
    if last.is("box correos apartado apdo") {
        let is_part =
            |word: &Word<'_>| word.is("p o po post office apartado apdo de") && number.start - word.start < 24;
        return last.preceding().take(2).take_while(is_part).last().or(Some(last).filter(|word| word.is("apdo")));
    }
    let (mut first, mut later) = (None, number);
    for word in number.preceding().take(4).filter(|_| !last.has(Role::Month) && !last.has(Role::Unit)) {
        let is_kind = word.start == last.start && word.has(Role::StreetAfter);
        if !joins(word, later) || word.has(Role::Ordinary) && !word.has(Role::Particle) {
            break;
        } else if is_capitalised(word) {
            first = Some(word);
        } else if !is_kind && !word.has(Role::Particle) {
            break;
        }
        later = word;
    }
    let first = first?;
    let is_joined =
        JOINED_ENDINGS.iter().any(|ending| last.as_str().ends_with(ending) && last.len() > ending.len() + 2);
    let is_kind =
        last.is("str strasse straße gasse weg platz allee utca ut utja u vei vej") && first.start < last.start;
    let has_postcode = || {
        let postcode = with_postcode(number);
        postcode.len() == 5 && postcode.start > number.start && number.after().starts_with([',', '\n'])
    };
    (is_joined || is_kind || is_followed_by_unit(number) || is_announced(first) || has_postcode()).then_some(first)
}

fn is_followed_by_unit(last: Word<'_>) -> bool {
    last.next().is_some_and(|unit| {
        last.gap_to(unit).len() <= 3
            && unit.is("apt apartment suite flat piso")
            && unit.next().is_some_and(is_house_number)
    })
}

/// The last word of the name after a kind of street.
fn street_name(kind: Word<'_>) -> Option<Word<'_>> {
    let (mut last, mut name) = (kind, None);
    for word in kind.following().take(MAX_NAME_WORDS) {
        let opens = last.start == kind.start && matches!(kind.gap_to(word), "/" | "/ " | "/. " | "./ " | ". " | ": ");
        if !(opens || joins(last, word)) || word.is("n no num numero s km") {
            break;
        }
        let is_date = word.shape == Shape::Digits && word.next().is_some_and(|word| word.is("de")) && name.is_none();
        if is_capitalised(word) || word.has(Role::Month) {
            name = Some(word);
        } else if !word.has(Role::Particle) && !word.is("d l des dels") && !is_date {
            break;
        }
        last = word;
    }
    name
}

/// `Calle Mayor, 5`, `Avda. de América s/n`.
pub(super) fn kind_first(kind: Word<'_>) -> Option<Word<'_>> {
    let slash = kind.after().starts_with('/');
    if kind.len() == 1 && !(slash || kind.shape == Shape::Title && kind.after().starts_with(". "))
        || kind.before().ends_with(['/', '_', '<', '-'])
    {
        return None;
    }
    let is_plain_kind =
        kind.is("calle avenida avda carrer rua ctra") || kind.len() == 1 && kind.after().starts_with("/ ");
    if !is_plain_kind && kind.shape == Shape::Lower && kind.is("via largo av pl cl ave carrera camino ronda") {
        return None;
    }
    // People who type in lower case still give a number.
    let lower_case_name = || {
        let words = kind.following().take(4).take_while(|word| !word.has(Role::Ordinary) || word.has(Role::Particle));
        words
            .take_while(|word| word.shape == Shape::Lower && word.before().ends_with(' '))
            .last()
            .filter(|_| is_plain_kind)
    };
    let numbered_street =
        || kind.next().filter(|&word| kind.is("calle carrera avenida") && is_house_number(word) && joins(kind, word));
    let name = street_name(kind).or_else(numbered_street);
    let last = name.or_else(lower_case_name)?;
    house_number_after(last).or(name.filter(|_| is_plain_kind || is_announced(kind)))
}

fn house_number_after(name: Word<'_>) -> Option<Word<'_>> {
    let mut last = name;
    for word in name.following().take(3) {
        let gap = last.gap_to(word);
        if gap.len() > 5 || !gap.chars().all(|c| " ,.º°#/-".contains(c)) {
            return None;
        }
        if is_house_number(word) || word.is("sn") || word.is("n") && last.is("s") {
            return Some(word);
        }
        if !word.is("n no num numero s km") {
            return None;
        }
        last = word;
    }
    None
}
