//! Tests on the single words of an address.

use crate::privacy::detect::lexicon::Roles;
use crate::privacy::detect::word::{Word, WordShape, run_len};

pub(super) fn is_house_number(word: Word<'_>) -> bool {
    let digits = run_len(word.as_str(), 6, |c| c.is_ascii_digit());
    (1..=5).contains(&digits) && word.len() - digits <= 1 && !word.opens_a_version()
}

pub(super) fn is_ordinal(word: Word<'_>) -> bool {
    let ending = word.as_str().trim_start_matches(|c: char| c.is_ascii_digit());
    word.shape == WordShape::Code && matches!(ending, "st" | "nd" | "rd" | "th")
}

pub(super) fn is_capitalised(word: Word<'_>) -> bool {
    word.as_str().starts_with(char::is_uppercase) && word.shape != WordShape::Code
}

/// Whether `later` goes on with the same name: after a space, a hyphen, or the dot of an abbreviation.
pub(super) fn joins(word: Word<'_>, later: Word<'_>) -> bool {
    match word.gap_to(later) {
        " " | "-" | "'" | "’" | "° " => true,
        ". " | "." => word.len() <= 4 && word.shape != WordShape::Digits,
        _ => false,
    }
}

/// Whether the words before say that an address comes next.
pub(super) fn is_announced(first: Word<'_>) -> bool {
    is_stated(first) || follows(first, "lives living located moved ship shipped deliver delivered")
}

/// [`is_announced`], by words that are not also said of software: "we moved to Postgres 15".
pub(super) fn is_stated(first: Word<'_>) -> bool {
    let is_on = first.previous().is_some_and(|word| word.is("on"));
    follows(first, if is_on { "live lived" } else { "live lives living lived reside resides vivo vive" })
}

/// Whether a linking word comes before `first`, and shortly before that one of `verbs` or a word for an address.
fn follows(first: Word<'_>, verbs: &str) -> bool {
    let mut before = first.preceding().take(4).take_while(|word| first.start - word.end < 40);
    let is_linked = |word: Word<'_>| word.is("is at on to es en la el") || word.has(Roles::ADDRESS_CUE);
    first.previous().is_some_and(is_linked) && before.any(|word| word.has(Roles::ADDRESS_CUE) || word.is(verbs))
}

/// Whether `last` ends its clause, so that it counts or describes no word after it.
pub(super) fn ends_clause(last: Word<'_>) -> bool {
    let goes_on = |next: Word<'_>| {
        last.gap_to(next) == " " && next.shape == WordShape::Lower && !next.has(Roles::ORDINARY | Roles::UNIT)
    };
    !last.next().is_some_and(goes_on)
}
