//! Street addresses, from the street to the flat. The town stays readable, unless a postcode follows it.

use super::lexicon::Role;
use super::plain::MASK;
use super::word::{Shape, Word, count_digits, run_len};
use super::{Finding, fields};
use crate::config::DataKind;

const MAX_NAME_WORDS: usize = 6;
/// Languages that join the kind of street to its name.
const JOINED_ENDINGS: [&str; 20] = [
    "strasse", "straße", "str", "gasse", "weg", "platz", "allee", "damm", "straat", "laan", "gracht", "plein", "gatan",
    "vägen", "gade", "vej", "veien", "vegen", "gata", "katu",
];

/// The address that `word`, a house number or a kind of street, belongs to.
pub(super) fn around(word: Word<'_>) -> Option<Finding> {
    let (first, last) = if word.has(Role::StreetBefore) {
        (word, kind_first(word)?)
    } else if is_house_number(word) && !word.before().ends_with(['.', '_', '$', '=', '[', '/', '-']) {
        number_first(word).map(|last| (word, last)).or_else(|| Some((number_last(word)?, word)))?
    } else {
        return None;
    };
    let last = with_units(last);
    Some((DataKind::Address, first.start..with_postcode(last).end))
}

/// The value of a key such as `address1` or a form field such as "Domicilio:".
pub(super) fn in_field(key: Word<'_>) -> Option<Finding> {
    let other_kind = "ip email mail mac web server memory wallet remote local bind listen base host contract from to";
    if fields::qualifier(key).is_some_and(|word| word.is(other_kind)) {
        return None;
    }
    let suffixes = key.following().take(2).take_while(|word| word.as_key().is("line line1 line2 1 2 postal"));
    let start = fields::value_start(suffixes.last().unwrap_or(key))?;
    let quoted = fields::quoted(key.text, start);
    let range = quoted.clone().unwrap_or_else(|| {
        let rest = &key.text[start..];
        let line = &rest[..run_len(rest, 120, |c| !"\n\r;|\"".contains(c))];
        // The line may go on with another field or another sentence.
        let line =
            line.split_once(':').map_or(line, |(head, _)| head.rsplit_once([',', '.']).map_or("", |(head, _)| head));
        let sentence = line
            .match_indices(". ")
            .map(|(at, _)| &line[..at])
            .find(|head| head.rsplit(' ').next().is_some_and(|word| word.len() > 5) && count_digits(head) > 0);
        start..start + sentence.unwrap_or(line).trim_end_matches(['.', ',', ' ']).len()
    });
    let value = &key.text[range.clone()];
    let is_form = key.shape != Shape::Lower && value.starts_with(char::is_uppercase);
    let is_address = value.contains(' ')
        && value.contains(char::is_alphabetic)
        && (count_digits(value) > 0 || is_form || quoted.is_some() && key.is("street calle"))
        && !value.contains(['@', '=', '{', '[', '_', MASK])
        && (is_form || quoted.is_some() || !value.contains('('));
    is_address.then_some((DataKind::Address, range))
}

fn is_house_number(word: Word<'_>) -> bool {
    let digits = run_len(word.as_str(), 6, |c| c.is_ascii_digit());
    (1..=5).contains(&digits) && word.len() - digits <= 1
}

fn is_ordinal(word: Word<'_>) -> bool {
    let ending = word.as_str().trim_start_matches(|c: char| c.is_ascii_digit());
    word.shape == Shape::Code && matches!(ending, "st" | "nd" | "rd" | "th")
}

fn is_capitalised(word: Word<'_>) -> bool {
    word.as_str().starts_with(char::is_uppercase) && word.shape != Shape::Code
}

/// Whether `later` goes on with the same name: after a space, a hyphen, or the dot of an abbreviation.
fn joins(word: Word<'_>, later: Word<'_>) -> bool {
    match word.gap_to(later) {
        " " | "-" | "'" | "’" | "ª " => true,
        ". " | "." => word.len() <= 4 && word.shape != Shape::Digits,
        _ => false,
    }
}

/// Whether the words before say that an address comes next.
fn is_announced(first: Word<'_>) -> bool {
    let mut before = first.preceding().take(4).take_while(|word| first.start - word.end < 40);
    let verbs = "live lives living lived reside resides located moved ship shipped deliver delivered vivo vive reside";
    before.any(|word| word.has(Role::AddressCue) || word.is(verbs))
        && !first.previous().is_some_and(|word| word.is("in"))
}

/// `221B Baker Street`, `12 rue Cler`.
fn number_first(number: Word<'_>) -> Option<Word<'_>> {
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
fn number_last(number: Word<'_>) -> Option<Word<'_>> {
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
    let is_kind = last.is("str strasse straße gasse weg platz allee utca ut u vei vej") && first.start < last.start;
    (is_joined || is_kind || is_followed_by_unit(number) || is_announced(first)).then_some(first)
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
fn kind_first(kind: Word<'_>) -> Option<Word<'_>> {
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

/// Extends over `Apt 4B`, `#12`, `3º izda.` and the like.
fn with_units(mut end: Word<'_>) -> Word<'_> {
    let mut last = end;
    for word in end.following().take(8) {
        let gap = last.gap_to(word);
        let breaks_line = gap.contains('\n') && !word.has(Role::Unit);
        if gap.len() > 6 || breaks_line || !gap.chars().all(|c| " ,.-–#/º°ª\n".contains(c)) {
            break;
        }
        let after_unit = last.has(Role::Unit);
        let new_sentence = gap.ends_with(". ") && !after_unit && !gap.contains(['º', 'ª']);
        let is_floor = word.after().starts_with(['º', 'ª', '°']) || word.after().starts_with(".º") || is_ordinal(word);
        let stands_alone = || {
            !word.after().starts_with(' ')
                || word.next().is_none_or(|next| next.shape != Shape::Lower || next.has(Role::Unit))
        };
        let is_number = count_digits(word.as_str()) > 0 && word.len() <= 4;
        let is_letter = word.len() == 1 && is_capitalised(word) && (after_unit || count_digits(last.as_str()) > 0);
        if is_number
            && (after_unit || is_floor || gap.contains('#') || !new_sentence && word.len() <= 3 && stands_alone())
            || is_letter && !new_sentence && (!word.is("i a y") || stands_alone() || gap.contains('º'))
            || word.has(Role::Unit)
                && count_digits(last.as_str()) > 0
                && word.is("floor bajo atico izquierda izq izda derecha der dcha planta")
        {
            end = word;
        } else if !word.has(Role::Unit) {
            break;
        }
        last = word;
    }
    end
}

/// Extends over a postcode, and the town and state that come before it.
fn with_postcode(end: Word<'_>) -> Word<'_> {
    let mut last = end;
    for word in end.following().take(6) {
        let gap = last.gap_to(word);
        if gap.len() > 4
            || !gap.chars().all(|c| " ,.-\r\n".contains(c))
            || gap == ". " && last.len() > 4 && is_capitalised(word)
        {
            break;
        }
        let is_year = word.len() == 4 && ["19", "20"].iter().any(|century| word.as_str().starts_with(century));
        if word.shape == Shape::Digits && (4..=6).contains(&word.len()) && !is_year {
            return word.next().filter(|plus| word.gap_to(*plus) == "-" && plus.shape == Shape::Digits).unwrap_or(word);
        }
        let is_half = |word: &Word<'_>| {
            word.shape == Shape::Code && word.len() <= 4 && !word.as_str().contains(char::is_lowercase)
        };
        if is_half(&word)
            && let Some(second) = word.next().filter(|next| is_half(next) && word.gap_to(*next) == " ")
        {
            return second;
        }
        if !is_capitalised(word)
            || word.has(Role::Ordinary) && word.shape != Shape::Upper && !word.is("new city los las el")
            || word.has(Role::PhoneCue)
        {
            break;
        }
        last = word;
    }
    end
}
