//! Whether to fold now, and why or why not. It weighs sizes, and reads only the newest turn.

use super::budget::{Sections, share};
use super::layout::{self, Layout};
use super::render::FRAME_TOKENS;
use super::{CacheRates, Planner};
use crate::config::Mode;
use crate::domain::{Message, Reason, Role};

/// How much of the ceiling a fold may fill. With a cache, the rest is the time until the next one.
const FILL_CACHED: f32 = 0.7;
const FILL_UNCACHED: f32 = 0.95;
/// The share of that which the tail may not take from the brief.
const BRIEF_RESERVE: f32 = 0.55;
/// A fold must remove this share of the forwarded history: local servers cache too, and a fold takes time.
const WORTHWHILE: f32 = 0.1;
/// A fold inside a tool round strips the thinking that the model is in the middle of, so it has to gain more.
const WORTHWHILE_MID_THOUGHT: f32 = 0.3;
/// For the same reason, a user's turn is taken as the occasion once this share of the cost is reached.
const EARLY_AT_A_TURN: f32 = 0.75;
/// A fold is near once this share of its cost, or of the ceiling, is reached.
const NEAR: f32 = 0.75;

#[derive(Debug, Clone, PartialEq)]
pub struct Decision {
    pub reason: Reason,
    /// A fold is happening or about to, so a summary would be used.
    pub fold_is_near: bool,
    pub(super) fold: Option<Proposal>,
    pub(super) carried: f32,
    pub(super) ceiling: u32,
    turn: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Proposal {
    pub(super) layout: Layout,
    pub(super) sections: Sections,
    /// The most that the whole brief may take, memories, facts and summary included.
    pub(super) brief_room: u32,
    /// The history after the fold, without the note.
    pub(super) size: u32,
    pub(super) note: u32,
}

impl Decision {
    pub fn folds(&self) -> bool {
        self.fold.is_some()
    }

    /// The user's new words, to search with. None inside a tool loop.
    pub fn turn(&self) -> Option<&str> {
        self.turn.as_deref()
    }
}

impl Planner<'_> {
    pub fn decide(&self) -> Decision {
        let turn = self.turn_text();
        let decision = self.weigh(turn.as_deref());
        Decision { turn, ..decision }
    }

    fn weigh(&self, turn: Option<&str>) -> Decision {
        let ceiling = self.ceiling();
        let carried = self.previous.map_or(0.0, |previous| previous.carried);
        let hold = |reason| Decision { reason, fold_is_near: false, fold: None, carried, ceiling, turn: None };
        let (current, note) = (self.carried_history(), self.note_in_force(ceiling));
        let over_ceiling = current.saturating_add(note) > ceiling;
        if self.previous.is_some_and(|previous| previous.backoff.calls_left > 0) {
            return hold(Reason::BackingOff);
        }
        if self.is_repeat() && self.learned_ceiling().is_none_or(|learned| current <= learned) {
            return hold(Reason::Repeated);
        }
        if !over_ceiling
            && self.policy.mode != Mode::Always
            && self.history.tokens() < self.estimated(self.policy.min_tokens)
        {
            let trimmed = self.previous.is_none() && self.history.call_lengths().count() > 2;
            return hold(if trimmed { Reason::ClientTrims } else { Reason::TooShort });
        }
        // A summary of a brief is a poor one, and a client that compacts puts it in place of its own history.
        if self.history.tokens() <= ceiling && turn.is_some_and(super::cues::asks_for_a_recap) {
            return hold(Reason::WholeWanted);
        }
        let Some(proposal) = self.propose(ceiling) else { return hold(Reason::NothingToFold) };

        let before = current.saturating_add(note);
        let saved = before.saturating_sub(proposal.size.saturating_add(proposal.note));
        let worthwhile =
            saved >= share(before, if self.is_mid_thought() { WORTHWHILE_MID_THOUGHT } else { WORTHWHILE }).max(1);
        let fold = |reason| Decision {
            reason,
            fold_is_near: true,
            fold: Some(proposal.clone()),
            carried: 0.0,
            ceiling,
            turn: None,
        };
        // A prompt that is nearly long enough will be cached within a few calls.
        let too_small_to_cache = self.history.tokens().saturating_add(self.history.head_tokens)
            < self.estimated(self.model.cache_min_tokens) / 2;
        match self.cache().filter(|_| !too_small_to_cache) {
            _ if over_ceiling && (saved > before / 32 || current > proposal.size.max(ceiling)) => fold(Reason::Ceiling),
            _ if !worthwhile => hold(Reason::NothingToFold),
            _ if self.policy.mode == Mode::Always => fold(Reason::Always),
            None => fold(Reason::NoCache),
            Some(_) if !self.is_warm() => fold(Reason::CacheCold),
            Some(cache) => {
                let carried = carried + self.cost_of_carrying(cache, current, &proposal);
                let patience = if self.binds_thinking() && self.user_turn().is_some() { EARLY_AT_A_TURN } else { 1.0 };
                let cost = patience * self.fold_cost(cache, proposal.size.saturating_sub(self.new_tokens()));
                if carried >= cost {
                    return fold(Reason::CarryingCost);
                }
                let fold_is_near = carried >= NEAR * cost || before >= share(ceiling, NEAR);
                Decision { carried, fold_is_near, ..hold(Reason::CacheCheaper) }
            }
        }
    }

    /// A fold that brings the history under `ceiling`, whatever it costs.
    pub(super) fn decide_to_fit(&self, ceiling: u32) -> Decision {
        Decision {
            reason: Reason::Overflow,
            fold_is_near: true,
            fold: self.propose(ceiling),
            carried: 0.0,
            ceiling,
            turn: self.turn_text(),
        }
    }

    fn propose(&self, ceiling: u32) -> Option<Proposal> {
        let (history, cache) = (self.history, self.cache());
        let fill = share(ceiling, if cache.is_some() { FILL_CACHED } else { FILL_UNCACHED });
        let note_for = |folded| if self.user_turn().is_some() { self.note_room(folded, ceiling) } else { 0 };
        let strips = self.binds_thinking();
        let size = |message: &Message| message.tokens.saturating_sub(if strips { message.thinking_tokens } else { 0 });
        let earliest = self.previous.and_then(|previous| previous.edit.fold.as_ref()).map_or(0, |fold| fold.cut);

        let beside_note = fill.saturating_sub(note_for(history.tokens()));
        let reserve = share(beside_note, BRIEF_RESERVE);
        let layout = layout::choose(history, self.policy, earliest, beside_note - reserve, size)?;
        let tail = layout.shown(history).fold(0_u32, |sum, at| sum.saturating_add(size(&history.messages[at])));
        let note = note_for(history.tokens().saturating_sub(tail));
        let brief_room = fill.saturating_sub(note.saturating_add(tail)).max(reserve);
        let sections = Sections::wanted(history, &layout.folded(history), ceiling, cache);
        let size = tail.saturating_add(sections.total().min(brief_room) + FRAME_TOKENS);
        Some(Proposal { layout, sections, brief_room, size, note })
    }

    /// What this call pays for history that a fold would remove, less the note that a first fold would bring.
    fn cost_of_carrying(&self, cache: CacheRates, current: u32, proposal: &Proposal) -> f32 {
        let folded_already = self.previous.is_some_and(|previous| previous.edit.fold.is_some());
        let note = if folded_already { 0.0 } else { proposal.note as f32 * cache.write };
        (current.saturating_sub(proposal.size) as f32 * cache.read - note).max(0.0)
    }

    /// The history as it would go out under the edits in force.
    pub(super) fn carried_history(&self) -> u32 {
        match self.previous.filter(|previous| !previous.edit.is_empty()) {
            Some(previous) => previous.forwarded.saturating_sub(previous.head_tokens).saturating_add(self.new_tokens()),
            None => self.history.tokens(),
        }
    }

    /// The room for this call's excerpts if nothing more is folded.
    pub(super) fn note_in_force(&self, ceiling: u32) -> u32 {
        let fold = self.previous.and_then(|previous| previous.edit.fold.as_ref());
        match fold.filter(|_| self.user_turn().is_some() && !self.is_repeat()) {
            Some(fold) => self.note_room(self.tokens_of(0..fold.cut), ceiling),
            None => 0,
        }
    }

    fn new_tokens(&self) -> u32 {
        self.tokens_of(self.previous.map_or(0, |previous| previous.length)..self.history.messages.len())
    }

    pub fn tokens_of(&self, messages: std::ops::Range<usize>) -> u32 {
        self.history
            .messages
            .get(messages)
            .unwrap_or_default()
            .iter()
            .fold(0, |sum, message| sum.saturating_add(message.tokens))
    }

    pub fn is_repeat(&self) -> bool {
        self.previous.is_some_and(|previous| previous.length == self.history.messages.len())
    }

    /// The newest message that holds the user's own words, if it came after the model last spoke.
    pub(super) fn user_turn(&self) -> Option<usize> {
        let speaks = |message: &Message| message.user_texts().any(|(_, text)| !crate::text::prose(&text).is_empty());
        let new = self.history.new_from()..self.history.messages.len();
        new.rev().find(|&at| self.history.messages[at].role == Role::User || speaks(&self.history.messages[at]))
    }

    /// Whether the history holds thinking that an edit before it would void.
    pub(super) fn binds_thinking(&self) -> bool {
        self.model.thinking_bound && self.history.messages.iter().any(|message| message.thinking_tokens > 0)
    }

    fn is_mid_thought(&self) -> bool {
        self.binds_thinking() && self.user_turn().is_none()
    }
}
