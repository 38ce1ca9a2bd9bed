//! What the words and fields around a name say about it.

use std::ops::Range;

use super::run::Run;
use super::spelling::{is_listed, is_name_word, is_surname, is_unfamiliar};
use crate::privacy::detect::fields;
use crate::privacy::detect::lexicon::Role;
use crate::privacy::detect::word::{Shape, Word};

/// Make "name" a person's, as in `first_name`.
const OWNERS: &str = "first last full given family middle maiden legal customer passenger patient guest contact holder \
    cardholder recipient sender employee author person billing shipping primer segundo";

/// What the word before a run says that it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cue {
    /// A place or a thing, as after "the" or "in".
    Thing,
    None,
    Likely,
    Certain,
}

/// What `word` says of the run that starts at `first`, the next word.
pub(super) fn cue(word: Word<'_>, first: Word<'_>) -> Cue {
    let gap = word.gap_to(first);
    if is_title(word, gap) || gap == " " && introduces(word) {
        return Cue::Certain;
    }
    if word.has(Role::PersonCue) && matches!(gap, " " | ", " | ",\n" | ",\n\n" | ": " | ".: ") {
        return Cue::Likely;
    }
    if gap != " " {
        // Headings, list items and the values of other keys are mostly titles, dishes and products.
        let is_item = gap.ends_with(['*', '"', '“'])
            || gap.ends_with("# ")
            || gap == ". " && word.shape == Shape::Digits && word.len() < 3;
        return if is_item { Cue::Thing } else { Cue::None };
    }
    let earlier = |words| word.previous().is_some_and(|earlier| earlier.is(words));
    let is_person = |noun: Word<'_>| noun.has(Role::PersonCue) || noun.is("man woman boy girl guy person someone");
    let presents = word.is("am m") && earlier("i")
        || word.is("by por")
            && earlier("written signed directed sent reviewed approved escrito firmado remitido atendido")
        || word.is("with to con") && earlier("speak spoke speaking talk talked talking married hablar hable hablado")
        || word.is("named called") && word.previous().is_some_and(is_person)
        || word.is("him her") && earlier("named name call called")
        || word.is("said says asked told replied met dijo");
    if presents || word.is("ask tell meet") && is_listed(first) {
        Cue::Likely
    } else if word.has(Role::ThingCue) || word.shape == Shape::Digits || describes_a_thing(word) {
        Cue::Thing
    } else {
        Cue::None
    }
}

/// Whether `word` is an adjective after an article, as in "a new …".
fn describes_a_thing(word: Word<'_>) -> bool {
    let is_job = ["er", "or", "ist"].iter().any(|ending| word.as_str().ends_with(ending));
    word.shape == Shape::Lower && !is_job && word.previous().is_some_and(|article| article.is("a an the my un una"))
}

fn is_title(word: Word<'_>, gap: &str) -> bool {
    word.has(Role::Title)
        && (gap == " " || word.len() <= 4 && matches!(gap, ". " | "." | ".: " | ": "))
        && !(word.is("miss ing") && word.shape == Shape::Lower)
        && !(word.is("dna ms") && word.shape == Shape::Upper)
        // "It took 30 ms. Retry."
        && !word.before().trim_end_matches(' ').ends_with(|c: char| c.is_ascii_digit())
}

/// Whether `word` ends "my name is", "me llamo" or "a nombre de".
fn introduces(word: Word<'_>) -> bool {
    let Some(noun) = Some(word).filter(|word| word.is("is s was es llamo llama de me")).and_then(Word::previous) else {
        return false;
    };
    let earlier = |test: fn(Word<'_>) -> bool| noun.previous().is_some_and(test);
    word.is("is s was es")
        && noun.is("name surname nombre apellido")
        && earlier(|owner| owner.is("my his her mi su whose") || owner.is(OWNERS))
        || word.is("llamo") && noun.is("me")
        || word.is("llama") && noun.is("se") && earlier(|who| who.has(Role::PersonCue))
        || word.is("de") && noun.is("nombre") && earlier(|word| word.is("a"))
        || word.is("me") && noun.is("call calls")
}

/// Whether what follows is said of people: "… lives", "… who", "… is from".
pub(super) fn acts(last: Word<'_>) -> bool {
    last.next().is_some_and(|verb| match last.gap_to(verb) {
        " " if verb.is("is was") => verb.next().is_some_and(|word| word.is("from born married")),
        " " => verb.has(Role::PersonVerb),
        ", " => verb.is("who whose quien"),
        _ => false,
    })
}

/// "This is …" presents things too, so it only speaks for two unfamiliar words.
pub(super) fn is_presented(first: Word<'_>) -> bool {
    first.before().ends_with("his is ")
}

pub(super) fn owns(last: Word<'_>) -> bool {
    last.after().starts_with("'s ") || last.after().starts_with("’s ")
}

/// Whether the word is set off as whoever is spoken to: "Is that you, Mark?", "Mark, can you…".
pub(super) fn is_addressed(word: Word<'_>) -> bool {
    let opens =
        word.after().starts_with(", ") && word.next().is_some_and(|next| next.is("can could would please you puedes"));
    let closes = word.before().ends_with(", ") && word.after().starts_with(['?', '!', ',', '.']);
    opens || closes && word.previous().is_some_and(|word| word.is("me you it that yes no sorry please morning night"))
}

/// Names typed without capitals: "my name is ana lopez", "soy ana", "john smith".
pub(super) fn in_lower_case(cue: Word<'_>) -> Option<Range<usize>> {
    let is_given = cue.has(Role::GivenName) && cue.shape == Shape::Lower;
    let leads = is_given || cue.has(Role::PersonCue) || cue.has(Role::NameField) || cue.has(Role::Title);
    if !leads || !cue.after().starts_with([' ', '.']) {
        return None;
    }
    let next = cue.next()?;
    let verb = Some(next).filter(|&verb| !is_given && introduces(verb));
    let lead = verb.unwrap_or(cue);
    let is_certain = verb.is_some() || cue.is("llamo") || cue.len() <= 3 && is_title(cue, cue.gap_to(next));
    let first = if is_given { cue } else { lead.next().filter(|&word| matches!(lead.gap_to(word), " " | ". "))? };
    let opens = first.has(Role::GivenName) && (is_given || cue.has(Role::PersonCue))
        || is_certain && (is_listed(first) || is_unfamiliar(first) && (verb.is_some() || cue.is("llamo")));
    if first.shape != Shape::Lower || !opens {
        return None;
    }
    let (mut last, mut previous) = (first, first);
    for word in first.following().take(3) {
        let is_joined = previous.gap_to(word) == " " || previous.len() == 1 && previous.gap_to(word) == ". ";
        let closes =
            is_certain && !word.has(Role::Ordinary) && !word.has(Role::Vocabulary) && !word.after().starts_with(' ');
        if word.shape != Shape::Lower || !is_joined {
            break;
        } else if (is_surname(word) || word.has(Role::GivenName)) && (is_certain || is_unfamiliar(word)) || closes {
            last = word;
        } else if word.len() > 1 || !word.after().starts_with('.') {
            break;
        }
        previous = word;
    }
    (!is_given || last.start > first.start).then_some(first.start..last.end)
}

/// The value of a key such as `first_name` or a form field such as "Apellidos:".
pub(super) fn in_field(key: Word<'_>) -> Option<Range<usize>> {
    let start = Some(key).filter(|key| key.has(Role::NameField)).and_then(fields::value_start)?;
    let qualifier = fields::qualifier(key);
    let holds_only_names = key.is("name nombre") && qualifier.is_some_and(|word| word.is(OWNERS))
        || key.is("surname firstname lastname fullname forename apellido apellidos cardholder");
    if let Some(range) = fields::quoted(key.text, start) {
        let value = &key.text[range.clone()];
        let is_name =
            value.starts_with(char::is_alphabetic) && value.chars().all(|c| c.is_alphabetic() || " .,'’-".contains(c));
        // `"customer"` may hold an id or a role as well.
        let is_full_name = || {
            let is_part = |part: &str| {
                Word::first(part, 0).is_some_and(|word| is_name_word(word) && (is_listed(word) || is_unfamiliar(word)))
            };
            let is_about_people = !key.is("name names nombre") || qualifier.is_some_and(|word| word.is("user display"));
            is_about_people && value.contains(' ') && value.split(' ').all(is_part)
        };
        return (is_name && value.len() <= 80 && (holds_only_names || is_full_name())).then_some(range);
    }
    // A bare `name:` may be a product's or a build step's; a form's label has a capital and stands alone.
    let is_form_label = key.shape != Shape::Lower && (qualifier.is_none() || !key.is("name names nombre"));
    let first = Word::first(key.text, start).filter(|word| word.start == start && !word.has(Role::Title))?;
    let run = Run::starting_at(first);
    let is_capitalised = first.as_str().starts_with(char::is_uppercase);
    let is_name = if holds_only_names && key.is("apellido apellidos surname") {
        is_capitalised || first.has(Role::Particle)
    } else {
        (holds_only_names || is_form_label)
            && is_capitalised
            && (is_listed(first) || is_name_word(first) && !first.has(Role::Vocabulary) && !first.has(Role::ProperNoun))
    };
    (is_name && !run.is_code()).then_some(start..run.last.end)
}
