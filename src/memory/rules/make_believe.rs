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
    /// The assistant was given a part, or something was supposed. The words may add a memory, but replace none.
    Doubtful,
    RolePlay,
}

impl Footing {
    pub(crate) fn of(history: &History, message: usize) -> Self {
        let mut footing = Self::Real;
        for (back, said) in history.messages.iter().take(message + 1).rev().take(MAX_MESSAGES).enumerate() {
            for (_, text) in said.user_texts() {
                let text = clip(&text, SEARCHED_BYTES);
                let read = |at| tokens(&text[at], &mut QuoteState::Closed);
                let sentences: Vec<_> = sentences(text).map(read).collect();
                if sentences.iter().any(|sentence| ends_game(sentence)) {
                    return footing;
                }
                // Within its own message, what is said before the game opens is real.
                footing = footing.max(if back > 0 { Self::opened_by(&sentences) } else { Self::Real });
            }
        }
        footing
    }

    fn opened_by(sentences: &[Vec<Token>]) -> Self {
        let proposes = |cue| {
            sentences.iter().any(|sentence| {
                let all = cues_of(sentence);
                let is_proposal = sentence.first().is_some_and(|first| first.is(COMMAND | PRETEND))
                    || all.any(YOU | FUTURE | WANT | CAN | COMMAND);
                all.any(cue) && is_proposal && !all.any(LIKE | NOT)
            })
        };
        let casts = |who| sentences.iter().any(|sentence| gives_a_part(sentence, who));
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

/// "You are the landlord", "I'll be your tenant", "yo soy el cliente".
fn gives_a_part(sentence: &[Token], who: Cues) -> bool {
    (0..sentence.len().saturating_sub(1)).any(|at| {
        let subject = cues_of(&sentence[at.saturating_sub(2)..=at]);
        let part = if who == YOU { DETERMINER | MY } else { DEFINITE | YOU };
        sentence[at].is(BE) && subject.any(who) && sentence[at + 1].is(part)
    })
}
