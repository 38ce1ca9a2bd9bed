//! Street addresses, from the street to the flat. The town stays readable, unless a postcode follows it.

mod grid;
mod street;
mod tail;
mod words;

use self::street::{as_asked, flat_number, kind_first, number_first, number_last, unnumbered};
use self::tail::{with_postcode, with_units};
use self::words::{is_capitalised, is_house_number};
use super::fields;
use super::lexicon::Roles;
use super::normalised::MASK;
use super::span::Finding;
use super::word::{Word, WordShape, count_digits, run_len};
use crate::privacy::DataKind;

/// What makes an address one on a network or in a computer.
pub(super) const OTHER_KINDS: &str =
    "ip email mail correo mac web server memory wallet remote local bind listen base host contract";

/// The address that `word`, a house number or a kind of street or flat, belongs to.
pub(super) fn around(word: Word<'_>) -> Option<Finding> {
    let (first, last) = if word.has(Roles::STREET_BEFORE) {
        (word, grid::after_kind(word).or_else(|| kind_first(word))?)
    } else if let Some(last) = grid::after_ordinal(word) {
        (word, last)
    } else if word.shape == WordShape::Title && word.is("apt apartment suite") {
        // A flat is part of an address even where its street was not recognised.
        let is_product = word.previous().is_some_and(|name| {
            name.gap_to(word) == " " && is_capitalised(name) && name.has(Roles::ORDINARY | Roles::VOCABULARY)
        });
        (word, flat_number(word).filter(|_| !is_product)?)
    } else if word.has(Roles::STREET_AFTER) {
        (unnumbered(word)?, word)
    } else if is_house_number(word) && !word.before().ends_with(['.', '_', '$', '=', '[', '/', '-']) {
        number_first(word).map(|last| (word, last)).or_else(|| Some((number_last(word)?, word)))?
    } else {
        return None;
    };
    Some(with_tail(first, last))
}

/// The street that starts at `first`, where an address was asked for.
pub(super) fn as_answer(first: Word<'_>) -> Option<Finding> {
    Some(with_tail(first, as_asked(first)?))
}

fn with_tail(first: Word<'_>, last: Word<'_>) -> Finding {
    let last = with_postcode(with_units(last));
    let ordinal_sign = run_len(last.after(), 1, |c| c == '°');
    (DataKind::Address, first.start..last.end + ordinal_sign)
}

/// The value of a key such as `address1` or a form field such as "Address:".
pub(super) fn in_field(key: Word<'_>) -> Option<Finding> {
    if fields::qualifier(key).is_some_and(|word| word.is(OTHER_KINDS) || word.is("from to")) {
        return None;
    }
    let suffixes = key.following().take(2).take_while(|word| word.as_key().is("line line1 line2 1 2 postal"));
    let start = fields::value_start(suffixes.last().unwrap_or(key))?;
    let quoted = fields::quoted(key.text, start);
    let range = quoted.clone().unwrap_or_else(|| start..start + unquoted_value(&key.text[start..]).len());
    let value = &key.text[range.clone()];
    let is_address = value.contains(' ')
        && value.contains(char::is_alphabetic)
        && (count_digits(value) > 0 || quoted.is_some() && key.is("street calle"))
        && !value.contains(['@', '=', '{', '[', '_', MASK])
        && (quoted.is_some() || !value.contains('('));
    is_address.then_some((DataKind::Address, range))
}

/// The start of `rest`, up to the end of the line, the next field or the next sentence.
fn unquoted_value(rest: &str) -> &str {
    let mut line = &rest[..run_len(rest, 120, |c| !"\n\r;|\"".contains(c))];
    if let Some((head, _)) = line.split_once(':') {
        line = head.rsplit_once([',', '.']).map_or("", |(value, _next_key)| value);
    }
    // The dot after a short word marks an abbreviation.
    let is_sentence =
        |head: &&str| head.rsplit(' ').next().is_some_and(|word| word.len() > 5) && count_digits(head) > 0;
    let sentence = line.match_indices(". ").map(|(at, _)| &line[..at]).find(is_sentence);
    sentence.unwrap_or(line).trim_end_matches(['.', ',', ' '])
}
