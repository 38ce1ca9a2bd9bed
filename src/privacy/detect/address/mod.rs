//! Street addresses, from the street to the flat. The town stays readable, unless a postcode follows it.

mod street;
mod tail;

use self::street::{kind_first, number_first, number_last};
use self::tail::{with_postcode, with_units};
use super::lexicon::Role;
use super::plain::MASK;
use super::word::{Shape, Word, count_digits, run_len};
use super::{Finding, fields};
use crate::privacy::DataKind;

/// The address that `word`, a house number or a kind of street, belongs to.
pub(super) fn around(word: Word<'_>) -> Option<Finding> {
    let (first, last) = if word.has(Role::StreetBefore) {
        (word, kind_first(word)?)
    } else if word.has(Role::Unit) {
        (word, lone_unit(word)?)
    } else if word.has(Role::StreetAfter) {
        (unnumbered(word)?, word)
    } else if let Some(first) = military(word) {
        (first, word)
    } else if is_house_number(word) && !word.before().ends_with(['.', '_', '$', '=', '[', '/', '-']) {
        number_first(word).map(|last| (word, last)).or_else(|| Some((number_last(word)?, word)))?
    } else {
        return None;
    };
    // A building's or a flat's number may come before a street that has its own.
    let building = first.previous().filter(|&word| is_house_number(word) && word.gap_to(first) == " ");
    let last = with_postcode(with_units(last));
    let ordinal_sign = run_len(last.after(), 1, |c| c == 'º' || c == 'ª');
    Some((DataKind::Address, building.unwrap_or(first).start..last.end + ordinal_sign))
}

/// `Apt. 4`, `Suite 200`, on a line of its own or after a street that was not recognised.
fn lone_unit(unit: Word<'_>) -> Option<Word<'_>> {
    let is_unit = unit.shape == Shape::Title && unit.is("apt apartment suite");
    unit.next().filter(|&number| is_unit && is_house_number(number) && matches!(unit.gap_to(number), " " | ". " | " #"))
}

/// "I live on Elm Street". Gives the first word.
fn unnumbered<'t>(kind: Word<'t>) -> Option<Word<'t>> {
    if kind.shape != Shape::Title || !kind.is("street avenue road lane drive boulevard") {
        return None;
    }
    let mut later = kind;
    let is_part = |&word: &Word<'t>| joins(word, std::mem::replace(&mut later, word)) && is_capitalised(word);
    kind.preceding().take(3).take_while(is_part).last().filter(|&first| is_announced(first))
}

/// US forces' mail, found from its ZIP code: `PSC 12, Box 34, APO AE 09012`. Gives the first word.
fn military(zip: Word<'_>) -> Option<Word<'_>> {
    let has_region = zip.len() == 5 && [" AA ", " AE ", " AP "].iter().any(|region| zip.before().ends_with(region));
    let office = Some(zip).filter(|_| has_region)?.preceding().nth(1).filter(|word| word.is("apo fpo dpo"))?;
    Some(office.preceding().take(4).find(|word| word.is("psc cmr unit uss usns uscgc")).unwrap_or(office))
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
    let is_form = key.shape != Shape::Lower
        && value.starts_with(char::is_uppercase)
        && !key.is("street")
        && value.split(' ').count() <= 12;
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
    let is_linked = |word: Word<'_>| word.is("is at on to es en la el") || word.has(Role::AddressCue);
    first.previous().is_some_and(is_linked) && before.any(|word| word.has(Role::AddressCue) || word.is(verbs))
}
