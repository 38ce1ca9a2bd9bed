//! How large the history, the brief and a note may be. Each scales with the ceiling and with what it replaces.

use super::{CacheRates, Planner};
use crate::domain::{History, Part, Role};

/// Kept free for a reply that the client did not cap, unless that is over a quarter of the window.
const USUAL_REPLY: u32 = 4096;
/// The share of a window that is used; the rest absorbs the error of the estimate.
const WINDOW_USED: f32 = 0.94;
/// The least ceiling. Below it a brief would say nothing.
const MIN_CEILING: u32 = 256;
/// With a cache, notes may cost this share of what folding saves on a call.
const NOTE_SHARE_OF_SAVING: f32 = 0.25;

pub(super) fn share(tokens: u32, share: f32) -> u32 {
    (tokens as f32 * share) as u32
}

impl Planner<'_> {
    /// The most history to forward: the policy's ceiling, the window and any overflow seen, whichever is least.
    pub(super) fn ceiling(&self) -> u32 {
        let by_window = self.policy.window.or(self.model.window).map(|window| {
            let reply = self.history.reply_tokens.map_or(USUAL_REPLY.min(window / 4), |cap| cap.min(window / 2));
            share(self.estimated(window - reply), WINDOW_USED).saturating_sub(self.history.head_tokens).max(MIN_CEILING)
        });
        [by_window, self.learned_ceiling()].into_iter().flatten().fold(self.estimated(self.policy.max_tokens), u32::min)
    }

    pub(super) fn learned_ceiling(&self) -> Option<u32> {
        self.previous.filter(|previous| previous.model_digest == self.history.model_digest)?.ceiling
    }

    /// The room for recalled excerpts on a user's turn, when `folded` tokens are out of sight.
    pub(super) fn note_room(&self, folded: u32, ceiling: u32) -> u32 {
        let plain = share(folded, 0.15).min(2000);
        match self.cache() {
            // Where tools are at work the brief holds the state of a task, and needs the room more.
            None if self.history.messages.iter().any(|message| message.role == Role::Tool) => {
                plain.min(share(ceiling, 0.25))
            }
            None => plain.min(share(ceiling, 0.45)),
            // Each note is written to the cache and carried until the next fold, which a large one brings nearer.
            Some(cache) => {
                let affordable = share(folded, NOTE_SHARE_OF_SAVING * cache.read / cache.write);
                plain.min(affordable.max(300)).min(share(ceiling, 0.2))
            }
        }
    }
}

/// The room for each section of a brief.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Sections {
    pub(super) opening: u32,
    pub(super) settled: u32,
    pub(super) actions: u32,
    pub(super) values: u32,
    pub(super) views: u32,
    pub(super) key_sentences: u32,
}

impl Sections {
    /// What these folded messages deserve, if the ceiling does not press.
    pub(super) fn wanted(history: &History, folded: &[usize], ceiling: u32, cache: Option<CacheRates>) -> Self {
        let (mut all, mut user, mut tools, mut opening) = (0_u32, 0_u32, 0_u32, 0_u32);
        let first_answer = history.messages.iter().position(|message| message.role == Role::Assistant).unwrap_or(0);
        for &number in folded {
            let message = &history.messages[number];
            let uses_tools =
                message.role == Role::Tool || message.parts.iter().any(|part| matches!(part, Part::Call { .. }));
            let speaks = message.has_user_text();
            for (sum, counts) in
                [(&mut all, true), (&mut user, speaks), (&mut tools, uses_tools), (&mut opening, number < first_answer)]
            {
                *sum = sum.saturating_add(if counts { message.tokens } else { 0 });
            }
        }
        Self {
            // An agent's standing instructions come in the first message, and their last line counts like the first.
            opening: opening.min(share(ceiling, 0.25)),
            settled: user.saturating_mul(2).min(share(all, 0.15)).min(700),
            actions: tools.min(share(all, 0.1)).min(500),
            values: (share(tools, 0.12).min(700) + share(all, 0.03).min(100)),
            // With a cache, every token of a brief is written again at each fold.
            views: if cache.is_some() { share(tools, 0.12).min(1500) } else { share(tools, 0.18).min(2500) },
            key_sentences: share(all, 0.05).min(200),
        }
    }

    pub(super) fn total(&self) -> u32 {
        self.opening + self.settled + self.actions + self.values + self.views + self.key_sentences
    }

    /// Shrunk to `room`. What can be fetched again gives way first; then the largest sections do.
    pub(super) fn within(mut self, room: u32) -> Self {
        let excess = self.total().saturating_sub(room);
        self.views = self.views.saturating_sub(excess);
        self.key_sentences = self.key_sentences.min(room / 10);
        let mut left = room.saturating_sub(self.views);
        let mut sections =
            [&mut self.opening, &mut self.settled, &mut self.actions, &mut self.values, &mut self.key_sentences];
        sections.sort_unstable();
        let count = sections.len();
        for (done, section) in sections.into_iter().enumerate() {
            *section = (*section).min(left / (count - done) as u32);
            left -= *section;
        }
        self
    }
}
