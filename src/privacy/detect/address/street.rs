//! A street's name and house number, in the orders of English and Spanish.

use super::tail::with_postcode;
use super::words::{ends_clause, is_announced, is_capitalised, is_house_number, is_ordinal, is_stated, joins};
use crate::privacy::detect::lexicon::Roles;
use crate::privacy::detect::word::{Word, WordShape};

const MAX_NAME_WORDS: usize = 6;
/// How a street's kind is glued to its name, as in `Kerkstraat`.
const GLUED_KINDS: [&str; 12] =
    ["straße", "strasse", "str", "straat", "weg", "gasse", "platz", "laan", "gata", "gatan", "gade", "vej"];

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
            let is_product = || {
                let counts = |word: Word<'_>| {
                    word.gap_to(number) == " "
                        && (word.has(Roles::NUMBERED | Roles::PROPER_NOUN) || word.is("add buy order need want"))
                };
                number.previous().is_some_and(counts) || word.is("drive") && last.is("hard flash usb ssd disk google")
            };
            if !is_plain_kind && is_product() {
                return None;
            }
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
    let last = number.previous().filter(|word| !word.has(Roles::MONTH | Roles::UNIT | Roles::NUMBERED))?;
    if last.is("box correos") {
        let is_part =
            |word: &Word<'_>| word.is("p o po post office apartado apdo de") && number.start - word.start < 24;
        return last.preceding().take(2).take_while(is_part).last();
    }
    // One word and a small number are more often a release than a street, unless a town follows.
    let is_street_like = |first: Word<'_>| {
        let has_town = number.next().is_some_and(|town| number.gap_to(town) == ", " && is_capitalised(town));
        (first.start < last.start || number.len() > 2 || has_town) && !first.has(Roles::PROPER_NOUN)
            || GLUED_KINDS.iter().any(|kind| last.as_str().ends_with(kind))
    };
    name_before(number)
        .filter(|&first| is_stated(first) || is_announced(first) && is_street_like(first) || has_tail(number))
}

/// The last word of a name and a house number, in either order and any case, that are all of an answer's clause.
pub(super) fn as_asked(first: Word<'_>) -> Option<Word<'_>> {
    let is_part = |word: Word<'_>| {
        let is_other = word.has(Roles::MONTH | Roles::UNIT | Roles::NUMBERED)
            || word.has(Roles::ORDINARY) && !word.has(Roles::PARTICLE);
        !is_other && (is_ordinal(word) || !matches!(word.shape, WordShape::Digits | WordShape::Code))
    };
    let name_from = |start| {
        let words = std::iter::successors(Some(start), |&word| Word::next(word).filter(|&next| joins(word, next)));
        words.take(MAX_NAME_WORDS).take_while(|&word| is_part(word)).filter(|word| !word.has(Roles::PARTICLE)).last()
    };
    // "18 de Julio 1234"
    let day_name = first.following().nth(1).filter(|month| month.has(Roles::MONTH) && first.gap_to(*month) == " de ");
    let last = if let Some(month) = day_name {
        house_number_after(month)?
    } else if is_house_number(first) {
        let opening = first.next().filter(|&word| matches!(first.gap_to(word), " " | ", "))?;
        // "2 boxes" is no street.
        name_from(opening).filter(|&name| {
            is_capitalised(name) || name.has(Roles::STREET_AFTER) || opening.is("rue via") || first.len() > 2
        })?
    } else {
        // "Lisbon, 2" is a town and a count.
        house_number_after(
            name_from(first).filter(|name| !(name.has(Roles::PROPER_NOUN) && name.after().starts_with(',')))?,
        )?
    };
    (ends_clause(last) && !last.after().starts_with([':', '/'])).then_some(last)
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
        postcode.start > last.start && (postcode.len() == 5 || follows_town) && ends_clause(postcode)
    };
    last.next().is_some_and(is_flat) || last.after().starts_with([',', '\n']) && has_postcode()
}

/// The last word of the name after a kind of street.
fn street_name(kind: Word<'_>) -> Option<Word<'_>> {
    let (mut last, mut name) = (kind, None);
    for word in kind.following().take(MAX_NAME_WORDS) {
        let opens = last.start == kind.start && matches!(kind.gap_to(word), "/" | "/ " | ". " | ": ");
        if !(opens || joins(last, word)) || word.is("n no nro num numero s km") {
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
        // These start only addresses that are made of numbers.
        || kind.is("cr kr kra dg tv ak ac mz mza manzana")
        // "Plan C." and "Otis Reed Jr." end with the word.
        || !slash && kind.is("c jr") && kind.previous().is_some_and(|word| word.gap_to(kind) == " " && is_capitalised(word))
    {
        return None;
    }
    let is_plain_kind =
        kind.is("calle avenida avda carrer rua ctra") || kind.len() == 1 && kind.after().starts_with("/ ");
    if !is_plain_kind
        && kind.shape == WordShape::Lower
        && kind.is("via av pl cl ave carrera camino ronda privada cerrada diagonal transversal")
    {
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
        if !word.is("n no nro num numero s km al") {
            return None;
        }
        last = word;
    }
    None
}
