//! Whether to fold now, and why or why not. It weighs sizes, and reads only the newest turn.

use super::budget::{BriefSizes, share};
use super::economics::CacheRates;
use super::layout::{self, Layout};
use super::planner::Planner;
use super::recall_tool::{self, RecallCall};
use super::render::FRAME_TOKENS;
use crate::config::Mode;
use crate::domain::{Checkpoint, Fold, Item, Message, Reason, Role, TextSpan};
use crate::text;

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
/// A fold is near when it is due within this many calls, which leaves time to write a summary.
const NEAR_CALLS: f32 = 4.0;
/// What the user supplied may fill this much of the ceiling, with the tail and the rest that is vital.
const FILL_SUPPLIED: f32 = 0.9;
/// A pasted document is no query; its start and end say what is wanted.
const MAX_QUERY_BYTES: usize = 2000;

pub struct Decision {
    pub reason: Reason,
    /// A fold is happening or about to, so a summary would be used.
    pub fold_is_near: bool,
    pub(super) fold: Option<Proposal>,
    pub(super) carried: f32,
    pub(super) ceiling: u32,
    turn: Option<String>,
    pub(super) recalls: Vec<RecallCall>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Proposal {
    pub(super) layout: Layout,
    pub(super) sizes: BriefSizes,
    /// All that the user supplied stays whole.
    pub(super) keeps_supplied: bool,
    /// The brief's size, going by `sizes` alone.
    pub(super) estimate: u32,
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

    /// What memories are looked up by: the user's new words, or else what the model asks the recall tool for.
    pub fn memory_query(&self) -> Option<&str> {
        self.turn().or_else(|| self.recalls.iter().find_map(RecallCall::query))
    }
}

impl Planner<'_> {
    pub fn decide(&self) -> Decision {
        self.decide_sharing(0)
    }

    /// The decision for a history whose first `shared` messages came in a recent request that left no checkpoint.
    pub(crate) fn decide_sharing(&self, shared: usize) -> Decision {
        if self.history.asks_for_compaction {
            return self.decide_for_compaction();
        }
        let (turn, recalls) = (self.turn_text(), recall_tool::calls(self.history));
        let ceiling = self.ceiling();
        let decision = self.weigh(turn.as_deref(), ceiling - recall_tool::room(recalls.len(), ceiling), shared);
        Decision { turn, recalls, ..decision }
    }

    fn weigh(&self, turn: Option<&str>, ceiling: u32, shared: usize) -> Decision {
        let carried = self.previous.map_or(0.0, |previous| previous.carried);
        // The next call of a client that rewrites its history will not find a fold, which must then pay at once.
        // Even at the policy's ceiling it would not, as each call would fold anew and read nothing from the cache.
        let is_rewritten = shared > self.previous.map_or(0, |previous| previous.length);
        let may_pass_ceiling = is_rewritten && self.policy.mode != Mode::Always && self.fold_in_force().is_none();
        let limit =
            self.ceiling_at_usual_price().filter(|_| may_pass_ceiling).map_or(ceiling, |most| most.max(ceiling));
        let hold = |reason| Decision {
            reason,
            fold_is_near: false,
            fold: None,
            carried,
            ceiling: limit,
            turn: None,
            recalls: Vec::new(),
        };
        let (current, note) = (self.carried_history(), self.note_in_force(ceiling));
        let over_ceiling = current.saturating_add(note) > limit;
        if self.previous.is_some_and(|previous| previous.backoff.calls_left > 0) {
            return hold(Reason::BackingOff);
        }
        if self.is_repeat() && !self.is_outdated() && self.learned_ceiling().is_none_or(|learned| current <= learned) {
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
            fold_is_near: true,
            fold: Some(proposal.clone()),
            carried: 0.0,
            ceiling,
            ..hold(reason)
        };
        // A prompt that is nearly long enough will be cached within a few calls.
        let too_small_to_cache = self.history.tokens().saturating_add(self.history.head_tokens)
            < self.estimated(self.model.cache_min_tokens) / 2;
        match self.cache().filter(|_| !too_small_to_cache) {
            _ if over_ceiling && (saved > before / 32 || current > proposal.size.max(ceiling)) => fold(Reason::Ceiling),
            _ if !worthwhile || (!proposal.keeps_supplied && before <= ceiling) => {
                Decision { fold_is_near: before >= share(ceiling, FILL_SUPPLIED), ..hold(Reason::NothingToFold) }
            }
            _ if self.policy.mode == Mode::Always => fold(Reason::Always),
            None => fold(Reason::NoCache),
            Some(cache) if is_rewritten => {
                let unshared = self.tokens_of(shared..self.history.messages.len());
                let rewriting = self.fold_cost(cache, proposal.size.saturating_sub(unshared));
                let pays =
                    self.cost_of_carrying(cache, current, &proposal) > rewriting + self.summary_cost(cache, current);
                if pays { fold(Reason::CarryingCost) } else { hold(Reason::ClientTrims) }
            }
            Some(_) if !self.is_warm() => fold(Reason::CacheCold),
            Some(cache) => {
                let each_call = self.cost_of_carrying(cache, current, &proposal);
                let patience = if self.binds_thinking() && self.user_turn().is_some() { EARLY_AT_A_TURN } else { 1.0 };
                let rewriting = self.fold_cost(cache, proposal.size.saturating_sub(self.new_tokens()));
                let (carried, cost) = (carried + each_call, rewriting + self.summary_cost(cache, current));
                if carried >= patience * cost {
                    return fold(Reason::CarryingCost);
                }
                let soonest = if self.binds_thinking() { EARLY_AT_A_TURN } else { 1.0 };
                let fold_is_near =
                    carried + NEAR_CALLS * each_call >= soonest * cost || before >= share(ceiling, FILL_SUPPLIED);
                Decision { carried, fold_is_near, ..hold(Reason::CacheCheaper) }
            }
        }
    }

    /// All of the history if it fits the window, and else a fold that keeps as much of it as does.
    fn decide_for_compaction(&self) -> Decision {
        let mut decision = self.decide_to_fit(self.ceiling());
        decision.fold.take_if(|_| self.history.tokens() <= decision.ceiling);
        decision.reason = if decision.folds() { Reason::Ceiling } else { Reason::WholeWanted };
        decision.fold_is_near = false;
        decision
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
            recalls: recall_tool::calls(self.history),
        }
    }

    fn propose(&self, ceiling: u32) -> Option<Proposal> {
        let (history, cache) = (self.history, self.cache());
        let fill = share(ceiling, if cache.is_some() { FILL_CACHED } else { FILL_UNCACHED });
        let note_for = |folded| if self.user_turn().is_some() { self.note_room(folded, ceiling) } else { 0 };
        let strips = self.binds_thinking();
        let size = |message: &Message| message.tokens.saturating_sub(if strips { message.thinking_tokens } else { 0 });
        let in_force = self.fold_in_force();
        let earliest = in_force.map_or(0, |fold| fold.cut);
        let beside_note = fill.saturating_sub(note_for(history.tokens()));
        let reserve = share(beside_note, BRIEF_RESERVE);
        let most = share(ceiling, FILL_SUPPLIED).max(fill) - (fill - beside_note);
        let lay_out = |tail_room: u32| {
            let layout = layout::choose(
                history,
                self.policy,
                earliest,
                tail_room,
                most.saturating_sub(reserve.min(ceiling / 8)),
                size,
            )?;
            let sizes = BriefSizes::wanted(self, &layout.folded(history), ceiling);
            Some((layout, sizes))
        };
        let (mut layout, mut sizes) = lay_out(beside_note - reserve)?;
        if layout.is_squeezed && sizes.vital() + FRAME_TOKENS < reserve {
            // The tail outlives all that is not vital.
            (layout, sizes) = lay_out(beside_note - sizes.vital() - FRAME_TOKENS)?;
        }
        let tail = layout.shown(history).fold(0_u32, |sum, at| sum.saturating_add(size(&history.messages[at])));
        let recalled = self
            .in_force()
            .into_iter()
            .flat_map(|last| last.edit.recalled_from(layout.cut))
            .flat_map(|note| &note.items);
        let tail = tail.saturating_add(text::estimate_tokens(recalled.flat_map(Item::spans).map(TextSpan::len).sum()));
        let note = note_for(history.tokens().saturating_sub(tail));
        let mut brief_room =
            fill.saturating_sub(note.saturating_add(tail)).max(reserve.min(sizes.vital() + FRAME_TOKENS));
        let for_supplied = sizes.supplied + FRAME_TOKENS + (sizes.vital() - sizes.supplied).min(reserve / 2);
        let fits = for_supplied <= brief_room.max(most.saturating_sub(tail));
        if fits {
            brief_room = brief_room.max(for_supplied);
        }
        let estimate = sizes.total() + FRAME_TOKENS;
        let brief = estimate.saturating_add_signed(in_force.map_or(0, |fold| fold.estimate_error)).min(brief_room);
        let keeps_supplied = fits && !layout.loses_media;
        Some(Proposal { layout, sizes, keeps_supplied, estimate, brief_room, size: tail.saturating_add(brief), note })
    }

    /// The previous call's checkpoint, unless its edit can no longer be sent.
    fn in_force(&self) -> Option<&Checkpoint> {
        self.previous.filter(|_| !self.is_outdated())
    }

    fn fold_in_force(&self) -> Option<&Fold> {
        self.in_force()?.edit.fold.as_deref()
    }

    /// What this call pays for history that a fold would remove, less the note that a first fold would bring.
    fn cost_of_carrying(&self, cache: CacheRates, current: u32, proposal: &Proposal) -> f32 {
        let note = if self.fold_in_force().is_some() { 0.0 } else { proposal.note as f32 * cache.write };
        (current.saturating_sub(proposal.size) as f32 * cache.read - note).max(0.0)
    }

    /// The history as it would go out under the edits in force.
    pub(super) fn carried_history(&self) -> u32 {
        match self.in_force().filter(|previous| !previous.edit.is_empty()) {
            Some(previous) => previous.forwarded.saturating_sub(previous.head_tokens).saturating_add(self.new_tokens()),
            None => self.history.tokens(),
        }
    }

    /// The room for this call's excerpts if nothing more is folded.
    pub(super) fn note_in_force(&self, ceiling: u32) -> u32 {
        match self.fold_in_force().filter(|_| self.user_turn().is_some() && !self.is_repeat()) {
            Some(fold) => self.note_room(self.tokens_of(0..fold.cut), ceiling),
            None => 0,
        }
    }

    fn new_tokens(&self) -> u32 {
        self.tokens_of(self.previous.map_or(0, |previous| previous.length)..self.history.messages.len())
    }

    /// The newest message that holds the user's own words, if it came after the model last spoke.
    fn user_turn(&self) -> Option<usize> {
        let speaks = |message: &Message| message.user_texts().any(|(_, text)| !text::prose(&text).is_empty());
        let new = self.history.new_from()..self.history.messages.len();
        new.rev().find(|&at| self.history.messages[at].role == Role::User || speaks(&self.history.messages[at]))
    }

    /// The user's new words, to search with. None inside a tool loop.
    fn turn_text(&self) -> Option<String> {
        let mut turn = String::new();
        for (_, text) in self.history.messages[self.user_turn()?].user_texts() {
            let prose = text::prose(&text);
            let whole = prose.is_empty().then_some(0..text.len());
            turn.extend(prose.into_iter().chain(whole).flat_map(|range| [&text[range], "\n"]));
        }
        if turn.len() > MAX_QUERY_BYTES {
            let middle = turn.floor_char_boundary(MAX_QUERY_BYTES / 2)
                ..turn.floor_char_boundary(turn.len() - MAX_QUERY_BYTES / 2);
            turn.replace_range(middle, "\n");
        }
        Some(turn)
    }

    fn is_mid_thought(&self) -> bool {
        self.binds_thinking() && self.user_turn().is_none()
    }
}
