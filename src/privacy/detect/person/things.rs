//! Products and verbs that are spelt like names, told by their place in the sentence.

use super::spelling::{is_listed, is_unlike_english};
use crate::privacy::detect::lexicon::Roles;
use crate::privacy::detect::word::{Word, WordShape, count_digits, run_len};

/// The most digits in a version. An id or a phone has more.
const MAX_VERSION_DIGITS: usize = 6;

/// Whether a version follows the words from `first` to `last`: "Julia 1.10", "Amelia v2", "Claude Sonnet 4".
pub(super) fn has_version(first: Word<'_>, last: Word<'_>) -> bool {
    let Some(number) = last.next().filter(|&number| last.gap_to(number) == " ") else { return false };
    if number.shape == WordShape::Code {
        return number.as_str().strip_prefix('v').is_some_and(|digits| count_digits(digits) == digits.len());
    }
    let rest = &number.text[number.start..];
    let (written, after) = rest.split_at(run_len(rest, 16, |c| c.is_ascii_digit() || c == '.'));
    let is_amount = ["€", "$", "eur", "usd", "dol", "dól", "pes", "pound", "am", "pm"]
        .iter()
        .any(|unit| after.trim_start_matches(' ').starts_with(unit))
        || first
            .previous()
            .into_iter()
            .chain([first])
            .any(|word| word.is("pay paid owe owes give gave send sent call meet to with a con"));
    let is_model =
        first.start < last.start && first.has(Roles::AMBIGUOUS_NAME) && written.trim_end_matches('.').len() == 1;
    number.shape == WordShape::Digits
        && (number.opens_a_version() || is_model)
        && count_digits(written) <= MAX_VERSION_DIGITS
        && !is_amount
}

/// Whether the words name something for sale: "the Olivia sofa", "modelo Valentina", "quiero la mesa Lucía".
pub(super) fn is_goods(first: Word<'_>, last: Word<'_>) -> bool {
    let before = |word: Word<'_>, list: &str| {
        word.previous().is_some_and(|earlier| earlier.gap_to(word) == " " && earlier.is(list))
    };
    let is_noun = |word: Word<'_>| {
        let is_of_people = word.has(Roles::PERSON_CUE | Roles::PERSON_VERB | Roles::NAME_FIELD | Roles::TITLE)
            || word.is("family familia");
        word.shape == WordShape::Lower
            && !word.has(Roles::ORDINARY | Roles::PARTICLE)
            && !is_of_people
            && !word.as_str().ends_with("ed")
    };
    let describes = || {
        before(first, "the a an two three four")
            && last.next().is_some_and(|noun| last.gap_to(noun) == " " && is_noun(noun))
    };
    let is_wanted = |noun: Word<'_>| {
        before(noun, "el la los las un una dos tres")
            && noun.previous().is_some_and(|article| before(article, "quiero comprar compre pedir cuesta"))
    };
    before(first, "model brand modelo marca coleccion")
        || describes()
        || first.previous().is_some_and(|noun| noun.gap_to(first) == " " && is_noun(noun) && is_wanted(noun))
}

/// Whether a name that is also a verb opens a sentence as one: "Grant read access", "Will Retry".
pub(super) fn is_verb(first: Word<'_>, last: Word<'_>) -> bool {
    if !first.has(Roles::AMBIGUOUS_NAME) || !first.opens_a_sentence() {
        return false;
    }
    let Some(next) = last.next().filter(|&next| last.gap_to(next) == " " && next.shape == WordShape::Lower) else {
        return false;
    };
    if first.start == last.start {
        next.is("the a an all this that me us them it my your")
            || next.following().take(1).any(|word| word.is("access"))
    } else {
        first.is("will may") && !is_listed(last) && !is_unlike_english(last) && next.is("in on at after the")
    }
}

/// Whether the word has a capital only because it opens a sentence before a name: "Updated Maria's booking".
pub(super) fn is_opening_verb(word: Word<'_>) -> bool {
    word.len() > 6
        && ["ed", "ing"].iter().any(|ending| word.as_str().ends_with(ending))
        && !is_listed(word)
        && word.opens_a_sentence()
        && word.next().is_some_and(|next| next.has(Roles::GIVEN_NAME))
}
