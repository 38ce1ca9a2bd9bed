//! Whether an earlier turn has made a user's later words part of a game.

use super::cue::*;
use super::tagger::tokens;
use super::token::{QuoteState, Token, cues_of};
use crate::domain::History;
use crate::text::{clip, sentences};

/// A game is set up at the start of a message, and is looked for this far back.
const SEARCHED_BYTES: usize = 400;
const MAX_MESSAGES: usize = 200;

/// How far the words of a message are about the user's real life.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Footing {
    Real,
    /// The assistant was given a part, something was supposed, or a text was announced. The words may add a memory,
    /// but replace none.
    Doubtful,
    RolePlay,
}

impl Footing {
    pub(crate) fn of(history: &History, message: usize) -> Self {
        let mut footing = Self::Real;
        let turns =
            history.messages.iter().take(message + 1).rev().take(MAX_MESSAGES).filter(|said| said.has_user_text());
        for (back, said) in turns.enumerate() {
            for (_, text) in said.user_texts() {
                let text = clip(&text, SEARCHED_BYTES);
                let read = |sentence: &str| (tokens(sentence, &mut QuoteState::Closed), sentence.ends_with('?'));
                let (sentences, is_asked): (Vec<_>, Vec<_>) = sentences(text).map(|at| read(&text[at])).unzip();
                if sentences.iter().any(|sentence| ends_game(sentence)) {
                    return footing;
                }
                if back <= 1 && sentences.iter().rev().skip(1 - back).any(|sentence| announces_a_text(sentence)) {
                    footing = footing.max(Self::Doubtful);
                }
                // Within its own message, what is said before the game opens is real.
                footing = footing.max(if back > 0 { Self::opened_by(&sentences, &is_asked) } else { Self::Real });
            }
        }
        footing
    }

    /// `is_asked` tells for each sentence whether it is a question, which gives nobody a part.
    fn opened_by(sentences: &[Vec<Token>], is_asked: &[bool]) -> Self {
        let proposes = |cue| {
            sentences.iter().any(|sentence| {
                let all = cues_of(sentence);
                let is_proposal = sentence.first().is_some_and(|first| first.is(COMMAND | PRETEND))
                    || all.any(YOU | FUTURE | WANT | CAN | COMMAND);
                // "I want a role-playing game" is an order.
                let is_goods =
                    all.any(WANT) && sentence.windows(2).any(|pair| pair[0].is(DETERMINER) && pair[1].is(cue));
                all.any(cue) && is_proposal && !is_goods && !all.any(LIKE | NOT)
            })
        };
        let casts = |who| sentences.iter().zip(is_asked).any(|(sentence, asked)| !asked && gives_a_part(sentence, who));
        match (proposes(ROLE_PLAY), proposes(PRETEND) || casts(YOU)) {
            (true, _) => Self::RolePlay,
            (false, true) if casts(I) => Self::RolePlay,
            (false, true) => Self::Doubtful,
            (false, false) => Self::Real,
        }
    }
}

fn ends_game(sentence: &[Token]) -> bool {
    let all = cues_of(sentence);
    all.any(REAL_LIFE) || (all.any(ROLE_PLAY) && all.any(STOP))
}

/// "Te paso el mensaje de mi prima".
fn announces_a_text(sentence: &[Token]) -> bool {
    let asks_for_one = cues_of(sentence).contains(COMMAND | ME) || cues_of(sentence).any(WANT | SEEK);
    let names_one = sentence.windows(2).any(|pair| pair[0].is(DOCUMENT) && pair[1].is(OF | FROM));
    names_one && !asks_for_one && !cues_of(sentence).any(PAST)
}

/// "You are the landlord", "be my guide", "I'll be your tenant", "yo soy el cliente".
fn gives_a_part(sentence: &[Token], who: Cues) -> bool {
    (0..sentence.len().saturating_sub(1)).any(|at| {
        let subject = cues_of(&sentence[at.saturating_sub(2)..=at]);
        let part = if who == YOU { DETERMINER | MY } else { DEFINITE | YOU };
        sentence[at].is(BE)
            && (subject.any(who) || (who == YOU && at == 0 && subject.any(COMMAND)))
            && sentence[at + 1].is(part)
    })
}
