//! What the words around a name say about it.

use super::spelling::is_listed;
use crate::privacy::detect::lexicon::Roles;
use crate::privacy::detect::word::{Word, WordShape};

/// Words that make "name" a person's, as in `first_name`.
pub(in crate::privacy::detect) const NAME_QUALIFIERS: &str = "first last full given family middle maiden legal customer passenger patient guest contact holder \
    cardholder recipient sender employee author person billing shipping primer segundo";

/// What the word before a run says that it is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NameCue {
    /// A place or a thing, as after "the" or "in".
    Thing,
    None,
    Likely,
    Certain,
}

/// What `word` says of the run that starts at `first`, the next word.
pub(super) fn cue(word: Word<'_>, first: Word<'_>) -> NameCue {
    let gap = word.gap_to(first);
    if is_title(word, gap) || gap == " " && introduces(word) {
        return NameCue::Certain;
    }
    // A name after a greeting is set off from what follows. In "Hola, Busco zapatos" a sentence starts.
    let runs_on = || {
        first.next().is_some_and(|next| {
            first.gap_to(next) == " " && next.shape == WordShape::Lower && !next.is("here and y de")
        })
    };
    if gap == ", " && word.is("hi hello hey thanks hola gracias") && !is_listed(first) && runs_on() {
        return NameCue::None;
    }
    if word.has(Roles::PERSON_CUE) && matches!(gap, " " | ", " | ",\n" | ",\n\n" | ": ") {
        return NameCue::Likely;
    }
    if gap != " " {
        // Headings, list items and the values of other keys are mostly titles, dishes and products.
        let is_item = gap.ends_with(['*', '"', '“'])
            || gap.ends_with("# ")
            || gap == ". " && word.shape == WordShape::Digits && word.len() < 3;
        return if is_item { NameCue::Thing } else { NameCue::None };
    }
    let earlier = |words| word.previous().is_some_and(|earlier| earlier.is(words));
    let presents = word.is("am m") && earlier("i")
        || word.is("by por") && earlier("written signed sent reviewed approved escrito firmado enviado")
        || word.is("with to con") && earlier("speak spoke speaking talk talked talking hablar hable hablado")
        || word.is("named called") && word.previous().is_some_and(|noun| noun.has(Roles::PERSON_CUE))
        || word.is("said says asked told replied met dijo");
    if presents || word.is("ask tell meet") && is_listed(first) {
        NameCue::Likely
    } else if word.has(Roles::THING_CUE) || word.shape == WordShape::Digits || describes_a_thing(word) {
        NameCue::Thing
    } else {
        NameCue::None
    }
}

/// Whether `key` names a field that holds a place, which may be called like a person: `city: Victoria`.
pub(super) fn is_place_field(key: Word<'_>, value: Word<'_>) -> bool {
    key.gap_to(value).contains(':') && key.is("city town country origin destination ciudad pais origen destino")
}

/// Whether `word` is an adjective after an article, as in "a new …".
fn describes_a_thing(word: Word<'_>) -> bool {
    let is_job = ["er", "or", "ist"].iter().any(|ending| word.as_str().ends_with(ending));
    word.shape == WordShape::Lower && !is_job && word.previous().is_some_and(|article| article.is("a an the my un una"))
}

pub(super) fn is_title(word: Word<'_>, gap: &str) -> bool {
    word.has(Roles::TITLE)
        && (gap == " " || word.len() <= 4 && matches!(gap, ". " | "."))
        && !(word.is("miss ing") && word.shape == WordShape::Lower)
        && !(word.is("dna ms") && word.shape == WordShape::Upper)
        // "It took 30 ms. Retry."
        && !word.before().trim_end_matches(' ').ends_with(|c: char| c.is_ascii_digit())
}

/// Whether `word` ends "my name is", "me llamo" or "a nombre de".
pub(super) fn introduces(word: Word<'_>) -> bool {
    let Some(lead) = word.previous() else { return false };
    let earlier = |test: fn(Word<'_>) -> bool| lead.previous().is_some_and(test);
    word.is("is s es")
        && lead.is("name surname nombre apellido")
        && earlier(|owner| owner.is("my his her mi su") || owner.is(NAME_QUALIFIERS))
        || word.is("llamo") && lead.is("me")
        || word.is("llama") && lead.is("se") && earlier(|who| who.has(Roles::PERSON_CUE))
        || word.is("de") && lead.is("nombre") && earlier(|word| word.is("a"))
        || word.is("me") && lead.is("call")
}

/// Whether the word after `last` is one that is said of people: "… lives", "…, who".
pub(super) fn has_person_verb(last: Word<'_>) -> bool {
    last.next().is_some_and(|verb| match last.gap_to(verb) {
        " " => verb.has(Roles::PERSON_VERB),
        ", " => verb.is("who quien"),
        _ => false,
    })
}

pub(super) fn is_possessive(last: Word<'_>) -> bool {
    last.after().starts_with("'s ") || last.after().starts_with("’s ")
}

/// Whether the word is set off as whoever is spoken to: "Is that you, Mark?"
pub(super) fn is_addressed(word: Word<'_>) -> bool {
    word.before().ends_with(", ") && word.after().starts_with(['?', '!'])
}
