//! Names that need no run of capitals, because a phrase or a key states them.

use std::ops::Range;

use super::context::{NAME_QUALIFIERS, introduces, is_title};
use super::run::NameRun;
use super::spelling::{is_listed, is_name_word, is_surname, is_unfamiliar};
use crate::privacy::detect::fields;
use crate::privacy::detect::lexicon::Roles;
use crate::privacy::detect::word::{Word, WordShape};

const MAX_ANSWER_WORDS: usize = 6;

/// The name in lower case that `cue` starts or leads to: "john smith", "soy ana", "my name is ana lopez".
pub(super) fn in_lower_case(cue: Word<'_>) -> Option<Range<usize>> {
    let is_given = cue.has(Roles::GIVEN_NAME) && cue.shape == WordShape::Lower;
    if !is_given && !cue.has(Roles::PERSON_CUE | Roles::NAME_FIELD | Roles::TITLE) {
        return None;
    }
    let next = cue.next()?;
    let lead = if !is_given && cue.gap_to(next) == " " && introduces(next) { next } else { cue };
    let first = if is_given { cue } else { lead.next().filter(|&word| matches!(lead.gap_to(word), " " | ". "))? };
    let is_introduced = lead.start > cue.start || cue.is("llamo");
    let is_certain = is_introduced || cue.len() <= 3 && is_title(cue, cue.gap_to(next));
    let opens = first.has(Roles::GIVEN_NAME) && (is_given || cue.has(Roles::PERSON_CUE))
        || is_certain && is_listed(first)
        || is_introduced && is_unfamiliar(first);
    if first.shape != WordShape::Lower || !opens {
        return None;
    }
    let mut last = first;
    for word in first.following().take(3) {
        let is_name = (is_surname(word) || word.has(Roles::GIVEN_NAME)) && (is_certain || is_unfamiliar(word));
        let closes = is_certain && !word.has(Roles::ORDINARY | Roles::VOCABULARY) && !word.after().starts_with(' ');
        if word.shape != WordShape::Lower || last.gap_to(word) != " " || !(is_name || closes) {
            break;
        }
        last = word;
    }
    // With no cue and no capital, one word is too little to go by.
    (last.start > cue.start).then_some(first.start..last.end)
}

/// The value of a key such as `first_name` or a form field such as "Name:".
pub(super) fn in_field(key: Word<'_>) -> Option<Range<usize>> {
    let start = Some(key).filter(|key| key.has(Roles::NAME_FIELD)).and_then(fields::value_start)?;
    let qualifier = fields::qualifier(key);
    let holds_only_names = key.is("name nombre") && qualifier.is_some_and(|word| word.is(NAME_QUALIFIERS))
        || key.is("surname firstname lastname fullname forename apellido apellidos cardholder");
    // A bare `name` may be a product's or a build step's.
    let may_name_a_thing = key.is("name names nombre");
    if let Some(range) = fields::quoted(key.text, start) {
        let value = &key.text[range.clone()];
        let is_name =
            value.starts_with(char::is_alphabetic) && value.chars().all(|c| c.is_alphabetic() || " .,'’-°".contains(c));
        // `"customer"` may hold an id or a role as well.
        let is_full_name = || {
            let words = key.following().take_while(|word| word.start < range.end);
            let mut parts = words.filter(|word| word.start == range.start || word.before().ends_with(' '));
            (!may_name_a_thing || qualifier.is_some_and(|word| word.is("user display")))
                && value.contains(' ')
                && parts.all(|word| is_name_word(word) && (is_listed(word) || is_unfamiliar(word)))
        };
        return (is_name && value.len() <= 80 && (holds_only_names || is_full_name())).then_some(range);
    }
    let is_form_label = key.shape != WordShape::Lower && (qualifier.is_none() || !may_name_a_thing);
    let first = key.next().filter(|word| word.start == start && !word.has(Roles::TITLE))?;
    let run = NameRun::starting_at(first);
    let is_name = first.as_str().starts_with(char::is_uppercase)
        && (is_listed(first) || is_name_word(first) && !first.has(Roles::VOCABULARY | Roles::PROPER_NOUN));
    ((holds_only_names || is_form_label) && is_name && !run.is_code()).then_some(start..run.last.end)
}

/// The name that starts at `first`, in any case, where one was asked for. It must be all of its clause.
pub(in crate::privacy::detect) fn as_answer(first: Word<'_>) -> Option<Range<usize>> {
    let first = if first.has(Roles::TITLE) { first.next()? } else { first };
    let is_part = |word: Word<'_>| {
        let is_common = word.has(Roles::ORDINARY | Roles::NUMBERED) || word.is("skip cancel pass private nada nope");
        !matches!(word.shape, WordShape::Digits | WordShape::Code) && (is_listed(word) || !is_common)
    };
    let (mut last, mut previous) = (Some(first).filter(|&word| is_part(word))?, first);
    for word in first.following().take(MAX_ANSWER_WORDS) {
        let is_particle = word.has(Roles::PARTICLE) && !word.is("y i");
        let loses_capital = first.shape != WordShape::Lower && word.shape == WordShape::Lower && !is_listed(word);
        let is_joined = matches!(previous.gap_to(word), " " | "-" | "'" | "’")
            || previous.len() == 1 && previous.gap_to(word) == ". ";
        if !is_joined || !is_particle && (!is_part(word) || loses_capital) {
            break;
        }
        (last, previous) = (if is_particle { last } else { word }, word);
    }
    let runs_on = last.next().is_some_and(|next| match last.gap_to(next) {
        " " => !next.is("and y from here thanks gracias please por"),
        gap => matches!(gap, "_" | "." | "@" | "/" | "'" | "’") || gap.starts_with([':', '(', '=']),
    });
    let is_question = last.after().starts_with('?');
    (!runs_on && !is_question && last.end - first.start > 1).then_some(first.start..last.end)
}
