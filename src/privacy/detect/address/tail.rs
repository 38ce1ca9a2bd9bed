//! What follows the street: flat, floor and postcode.

use super::words::{is_capitalised, is_ordinal};
use crate::privacy::detect::lexicon::Roles;
use crate::privacy::detect::word::{Word, WordShape, count_digits};

/// The last word of an address that goes on after `end` with `Apt 4B`, `#12`, `3º izda.` or the like.
pub(super) fn with_units(mut end: Word<'_>) -> Word<'_> {
    let mut last = end;
    for word in end.following().take(8) {
        let gap = last.gap_to(word);
        let breaks_line = gap.contains('\n') && !word.has(Roles::UNIT);
        if gap.len() > 6 || breaks_line || !gap.chars().all(|c| " ,.-–#/°\n".contains(c)) {
            break;
        }
        let after_unit = last.has(Roles::UNIT);
        let new_sentence = gap.ends_with(". ") && !after_unit && !gap.contains('°');
        let is_floor = word.after().starts_with('°') || word.after().starts_with(".°") || is_ordinal(word);
        let stands_alone = || {
            !word.after().starts_with(' ')
                || word.next().is_none_or(|next| next.shape != WordShape::Lower || next.has(Roles::UNIT))
        };
        let is_number = count_digits(word.as_str()) > 0 && word.len() <= 4;
        let is_letter = word.len() == 1 && is_capitalised(word) && (after_unit || count_digits(last.as_str()) > 0);
        if is_number
            && (after_unit || is_floor || gap.contains('#') || !new_sentence && word.len() <= 3 && stands_alone())
            || is_letter && !new_sentence && (!word.is("i a y") || stands_alone() || gap.contains('°'))
            || word.has(Roles::UNIT)
                && count_digits(last.as_str()) > 0
                && word.is("floor bajo atico izquierda izq izda derecha der dcha planta")
        {
            end = word;
        } else if !word.has(Roles::UNIT) {
            break;
        }
        last = word;
    }
    end
}

/// The postcode that follows `end`, with only a town and state between, or else `end`.
pub(super) fn with_postcode(end: Word<'_>) -> Word<'_> {
    let mut last = end;
    for word in end.following().take(8) {
        let gap = last.gap_to(word);
        if gap.len() > 5
            || !gap.chars().all(|c| " ,.-()°\r\n".contains(c))
            || gap == ". " && last.len() > 4 && is_capitalised(word)
        {
            break;
        }
        let is_year = word.len() == 4 && ["19", "20"].iter().any(|century| word.as_str().starts_with(century));
        if word.shape == WordShape::Digits && (4..=6).contains(&word.len()) && !is_year {
            return word
                .next()
                .filter(|plus| word.gap_to(*plus) == "-" && plus.shape == WordShape::Digits)
                .unwrap_or(word);
        }
        let is_half = |word: &Word<'_>| {
            word.shape == WordShape::Code && word.len() <= 4 && !word.as_str().contains(char::is_lowercase)
        };
        if is_half(&word)
            && let Some(second) = word.next().filter(|next| is_half(next) && word.gap_to(*next) == " ")
        {
            return second;
        }
        // "Col. del Valle"
        let joins_names =
            word.has(Roles::PARTICLE) && last.start > end.start && word.next().is_some_and(is_capitalised);
        if !joins_names
            && (!is_capitalised(word)
                || word.has(Roles::ORDINARY) && word.shape != WordShape::Upper && !word.is("new city los las el")
                || word.has(Roles::PHONE_CUE))
        {
            break;
        }
        last = word;
    }
    end
}
