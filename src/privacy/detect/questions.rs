//! A name or a street that only the question before it gives away: "Where to? Goya 47."

use super::address;
use super::lexicon::Roles;
use super::person;
use super::span::Finding;
use super::word::{Word, WordShape};
use crate::privacy::DataKind;

const MAX_QUESTION_WORDS: usize = 14;
const MAX_LEAD_WORDS: usize = 6;
/// What an answer may open with.
const LEADS: &str =
    "sure yes yeah ok okay oh hi hello it its s is i m am this that my name the to at for under please just
    si claro vale hola es soy me llamo mi nombre a al de en con para";
const NAMES: &str = "name surname nombre apellido apellidos nome";
const SPEAKERS: &str = "user human customer caller client me a usuario cliente";
const DELIVERIES: &str =
    "ship shipped send sent deliver delivered mail live pick drop envio enviamos envie enviar enviarlo
    mando mandamos entrega entregamos entregar llevamos vives vive recogemos";

/// The answer to the question that ends with `last`.
pub(super) fn answer_after<'t>(last: Word<'t>) -> Option<Finding> {
    let mut later = last;
    let in_sentence =
        |word: &Word<'t>| !word.gap_to(std::mem::replace(&mut later, *word)).contains(['.', '?', '!', '\n', ':']);
    let question: Vec<_> =
        [last].into_iter().chain(last.preceding().take(MAX_QUESTION_WORDS).take_while(in_sentence)).collect();
    let asks_name = is_bare_name(&question) || question.iter().any(|&word| asks_for_a_name(word));
    let asks_place = asks_for_a_place(&question);
    if !asks_name && !asks_place {
        return None;
    }
    let opening = last.next().filter(|&word| last.gap_to(word).len() <= 12)?;
    let opening = if opening.is(SPEAKERS) && opening.after().starts_with(':') { opening.next()? } else { opening };
    let is_lead = |word: &Word<'_>| word.is(LEADS) && !word.after().starts_with('\n');
    let first = [opening].into_iter().chain(opening.following()).take(MAX_LEAD_WORDS).find(|word| !is_lead(word))?;
    let street = asks_place.then(|| address::as_answer(first)).flatten();
    street.or_else(|| Some((DataKind::Person, person::as_answer(first).filter(|_| asks_name)?)))
}

/// "Name, please?" and "¿Nombre?". The `question` has its last word first.
fn is_bare_name(question: &[Word<'_>]) -> bool {
    let mut telling = question.iter().filter(|word| !word.is("and please y por favor completo"));
    // In code, `name?` is an optional field or a predicate, and has no capital.
    let is_spoken =
        question.last().is_some_and(|first| first.shape != WordShape::Lower || first.before().ends_with('¿'));
    let stands_alone = question.first().is_some_and(|last| last.after().starts_with("?\n"));
    telling.next().is_some_and(|word| word.is(NAMES)) && telling.all(|word| word.is(NAMES)) && is_spoken && stands_alone
}

/// Whether `word` makes its question one for a person's name, and not a file's or a project's.
fn asks_for_a_name(word: Word<'_>) -> bool {
    let (follows, precedes) = (
        |list| word.previous().is_some_and(|word| word.is(list)),
        |list| word.next().is_some_and(|word| word.is(list)),
    );
    if word.is(NAMES) {
        let is_booking = follows("what which que")
            && word.following().take(8).any(|word| word.is("under booking reservation order reserva pedido"));
        follows("your his her their whose tu su tus sus seu teu") && !precedes("for of server para del")
            || follows(person::NAME_QUALIFIERS)
            || is_booking
            || follows("a") && word.following().take(2).any(|word| word.is("quien"))
    } else {
        word.is("llamas llama chama")
            && follows("te se")
            && (follows("te") || precedes("usted") || word.after().starts_with('?'))
            || word.is("speaking talking calling") && word.preceding().take(4).any(|word| word.is("who whom"))
            || word.is("hablo gusto") && word.preceding().take(3).any(|word| word.is("quien"))
            || word.is("call") && precedes("you") && word.preceding().take(3).any(|word| word.is("what"))
    }
}

/// The `question` has its last word first.
fn asks_for_a_place(question: &[Word<'_>]) -> bool {
    let has = |list: &str| question.iter().any(|word| word.is(list));
    let is_headed_somewhere = || {
        question.first().is_some_and(|last| last.is("to")) && question.len() <= 5
            || question
                .iter()
                .any(|word| word.is("donde") && word.previous().is_some_and(|word| word.is("a para hacia")))
    };
    question.iter().any(|word| word.has(Roles::ADDRESS_CUE)) && !has(address::OTHER_KINDS)
        || has("adonde")
        || has("where donde onde") && (has(DELIVERIES) || is_headed_somewhere())
}
