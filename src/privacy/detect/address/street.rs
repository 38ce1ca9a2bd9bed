//! A street's name and house number, in the orders of English and Spanish.

use super::tail::with_postcode;
use super::words::{is_announced, is_capitalised, is_house_number, is_ordinal, joins};
use crate::privacy::detect::lexicon::Roles;
use crate::privacy::detect::word::{Word, WordShape};

const MAX_NAME_WORDS: usize = 6;

/// The last word of a street that follows its number: `221B Baker Street`, `90 Camino Alto`.
pub(super) fn number_first(number: Word<'_>) -> Option<Word<'_>> {
    let (mut last, mut street, mut name, mut all_capitalised) = (number, None, None, true);
    for (index, word) in number.following().take(MAX_NAME_WORDS).enumerate() {
        let is_filler =
            word.has(Roles::ORDINARY) && word.len() > 1 && !(is_capitalised(word) && word.is("new first state"));
        let is_joined =
            if index == 0 { number.gap_to(word) == " " } else { joins(last, word) && !word.has(Roles::UNIT) };
        if !is_joined || is_filler {
            break;
        }
        if word.has(Roles::STREET_AFTER) && (index > 0 || word.is("broadway")) {
            let is_plain_kind = word.is("street st avenue ave road rd boulevard blvd");
            let measures = || number.next().is_some_and(|word| word.is("minute minutes hour day mile km lane way"));
            if all_capitalised && (is_capitalised(word) || is_plain_kind || word.is("lane drive"))
                || !measures() && index <= 2 && (is_plain_kind || is_announced(number))
            {
                street = Some(word);
            }
        } else if street.is_some() {
            let is_direction = word.is("n s e w ne nw se sw north south east west") && is_capitalised(word);
            return if is_direction { Some(word) } else { street };
        } else if index == 0
            && word.has(Roles::STREET_BEFORE)
            && word.len() > 2
            && is_capitalised(word)
            && let Some(name) = street_name(word)
        {
            return kind_first(word).or(Some(name));
        }
        all_capitalised &= is_capitalised(word) || is_ordinal(word) || word.has(Roles::PARTICLE);
        if all_capitalised && is_capitalised(word) {
            name = Some(word);
        }
        last = word;
    }
    street.or_else(|| name.filter(|&name| is_announced(number) || has_tail(name)))
}

/// The first word of `PO Box 12`, or of any name before a number where an address is expected.
pub(super) fn number_last(number: Word<'_>) -> Option<Word<'_>> {
    number.before().strip_suffix(' ').filter(|before| before.ends_with(|c: char| c.is_alphabetic() || c == '.'))?;
    let last = number.previous().filter(|word| !word.has(Roles::MONTH | Roles::UNIT))?;
    if last.is("box correos") {
        let is_part =
            |word: &Word<'_>| word.is("p o po post office apartado apdo de") && number.start - word.start < 24;
        return last.preceding().take(2).take_while(is_part).last();
    }
    name_before(number).filter(|&first| is_announced(first) || has_tail(number))
}

/// The first word of a street without a number, as in "I live on Elm Street".
pub(super) fn unnumbered(kind: Word<'_>) -> Option<Word<'_>> {
    let is_street = kind.shape == WordShape::Title && kind.is("street avenue road lane drive boulevard");
    name_before(kind).filter(|&first| is_street && is_announced(first))
}

/// The first of the capitalised words, and the particles between them, that lead up to `end`.
fn name_before(end: Word<'_>) -> Option<Word<'_>> {
    let (mut first, mut later) = (None, end);
    for word in end.preceding().take(4) {
        let is_part = word.has(Roles::PARTICLE) || is_capitalised(word) && !word.has(Roles::ORDINARY);
        if !is_part || !joins(word, later) {
            break;
        }
        if is_capitalised(word) {
            first = Some(word);
        }
        later = word;
    }
    first
}

/// The number of the flat that `unit` starts, as in `Apt. 4B`.
pub(super) fn flat_number(unit: Word<'_>) -> Option<Word<'_>> {
    let number = unit.next().filter(|&number| is_house_number(number) && unit.is("apt apartment suite flat piso"))?;
    matches!(unit.gap_to(number), " " | ". " | "." | " #").then_some(number)
}

/// Whether a flat or a postcode follows `last`, which makes an address of any name and number.
fn has_tail(last: Word<'_>) -> bool {
    let is_flat = |unit: Word<'_>| last.gap_to(unit).len() <= 3 && flat_number(unit).is_some();
    let has_postcode = || {
        let postcode = with_postcode(last);
        // A number of another length is a postcode only after a town.
        let follows_town = postcode.previous().is_some_and(|town| town.start > last.start);
        postcode.start > last.start && (postcode.len() == 5 || follows_town)
    };
    last.next().is_some_and(is_flat) || last.after().starts_with([',', '\n']) && has_postcode()
}

/// The last word of the name after a kind of street.
fn street_name(kind: Word<'_>) -> Option<Word<'_>> {
    let (mut last, mut name) = (kind, None);
    for word in kind.following().take(MAX_NAME_WORDS) {
        let opens = last.start == kind.start && matches!(kind.gap_to(word), "/" | "/ " | ". " | ": ");
        if !(opens || joins(last, word)) || word.is("n no num numero s km") {
            break;
        }
        let is_date =
            word.shape == WordShape::Digits && word.next().is_some_and(|word| word.is("de")) && name.is_none();
        if is_capitalised(word) || word.has(Roles::MONTH) {
            name = Some(word);
        } else if !word.has(Roles::PARTICLE) && !is_date {
            break;
        }
        last = word;
    }
    name
}

/// The last word of a street that starts with its kind: `Calle Mayor, 5`, `Avda. de América s/n`.
pub(super) fn kind_first(kind: Word<'_>) -> Option<Word<'_>> {
    let slash = kind.after().starts_with('/');
    if kind.len() == 1 && !(slash || kind.shape == WordShape::Title && kind.after().starts_with(". "))
        || kind.before().ends_with(['/', '_', '<', '-'])
    {
        return None;
    }
    let is_plain_kind =
        kind.is("calle avenida avda carrer rua ctra") || kind.len() == 1 && kind.after().starts_with("/ ");
    if !is_plain_kind && kind.shape == WordShape::Lower && kind.is("via av pl cl ave carrera camino ronda") {
        return None;
    }
    // People who type in lower case still give a number.
    let lower_case_name = || {
        let words = kind.following().take(4).take_while(|word| !word.has(Roles::ORDINARY) || word.has(Roles::PARTICLE));
        words
            .take_while(|word| word.shape == WordShape::Lower && word.before().ends_with(' '))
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
        if gap.len() > 5 || !gap.chars().all(|c| " ,.°#/-".contains(c)) {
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
