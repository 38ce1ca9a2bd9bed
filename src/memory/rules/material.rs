//! The material of a coding job. "I have a list of dicts" sets up a question, and says nothing about who asks it.
//!
//! A table or a class may as well be furniture or a lesson, so it takes the whole message to tell.

use super::clause::Shape;
use super::cue::*;
use super::nouns::Noun;
use super::token::{Token, cues_of};

/// How far past the verb its object is looked for.
const LONGEST_OBJECT: usize = 4;

/// Whether a sentence shows that its message is about code.
pub(super) fn speaks_of_code(sentence: &[Token]) -> bool {
    let is_technical =
        |token: &Token| token.is(CODE) || matches!(token.noun(), Some(Noun::Construct | Noun::Technology));
    // "A table with three columns": one such thing that holds another is seldom meant in its everyday sense.
    let holds_another = |at: usize| match &sentence[at..] {
        [whole, link, parts @ ..] => is_material(whole) && link.is(PREPOSITION) && object(parts).any(is_material),
        _ => false,
    };
    sentence.iter().any(is_technical) || (0..sentence.len()).any(holds_another)
}

/// Whether a statement only says what there is to work on, should its message be about code.
pub(super) fn presents_material(statement: &[Token]) -> bool {
    if cues_of(statement).any(DATE | HABIT | ALWAYS | PREFER | DISLIKE | JUDGES | LIMIT | ROLE) {
        return false;
    }
    let Some(shape) = Shape::of(statement) else { return statement.iter().any(is_material) };
    let verb = cues_of(shape.verb);
    // "I teach a class" and "I am a database administrator" are about the user.
    let describes = shape.owned.is_empty() && !verb.any(GERUND) && verb.any(LASTING | BE | LIKE);
    let mut named = shape.lead.iter().chain(shape.owned).chain(shape.verb).chain(object(shape.rest));
    !describes && named.any(is_material)
}

/// The noun phrase that `tokens` open with. "A couple of arrays" are arrays, and "a degree in data science" is no data.
fn object(tokens: &[Token]) -> impl Iterator<Item = &Token> {
    tokens.iter().take(LONGEST_OBJECT).take_while(|token| token.is(OF) || !token.is(PREPOSITION | AND))
}

fn is_material(token: &Token) -> bool {
    matches!(token.noun(), Some(Noun::Construct | Noun::Material))
}
