//! Whether to add a cache marker to a history that has none, for a provider that caches only up to one.
//!
//! A write costs a quarter more than plain input, and a read spares nine tenths or more. So a marker pays wherever the
//! next call reads it, and the thread's record so far is the evidence that it will.

use crate::config::{Mode, Model};
use crate::domain::{Caching, Checkpoint, History, MarkerPlace, MarkerRecord, Time, Usage};

/// The calls in a row that must continue a thread. With one, every single use of a tool would cost more.
const STREAK_TO_START: u8 = 2;
const STREAK_AFTER_WASTE: u8 = 4;
/// How many writes in a row may go unread on the strength of earlier reads, as over a user's pause.
const MAX_CREDIT: i8 = 2;
/// At this credit the thread gets no more markers.
const MIN_CREDIT: i8 = -2;
/// Sizes are estimates, so a read may fall this far short.
const READ_TOLERANCE: f32 = 0.9;

/// A call whose history Tersa may mark, and the one before it.
pub(super) struct UnmarkedThread<'a> {
    history: &'a History,
    previous: &'a Checkpoint,
    model: &'a Model,
    now: Time,
}

impl<'a> UnmarkedThread<'a> {
    /// None for a call that opens a thread, needs no marker or has the client's own.
    pub(super) fn of(
        history: &'a History,
        previous: Option<&'a Checkpoint>,
        model: &'a Model,
        now: Time,
    ) -> Option<Self> {
        let is_unmarked = history.caching == Caching::Unmarked && model.needs_cache_markers;
        previous.filter(|_| is_unmarked).map(|previous| Self { history, previous, model, now })
    }

    /// Where this call's marker goes, if one is likely to pay.
    pub(super) fn place(&self, mode: Mode) -> Option<MarkerPlace> {
        let MarkerRecord { last, credit, .. } = self.previous.calibration.markers;
        // What the provider refused may have been the marker, which must not keep every later fold from going out.
        if mode != Mode::Auto || self.previous.backoff.refusals > 0 || credit <= MIN_CREDIT {
            return None;
        }
        if self.is_repeat() {
            return last;
        }
        let needed = if credit < 0 { STREAK_AFTER_WASTE } else { STREAK_TO_START };
        (credit > 0 || self.streak() >= needed).then(|| self.stable_end().or(last)).flatten()
    }

    /// The record once this call, which went out with `marker`, has been billed for `usage`.
    pub(super) fn record(&self, marker: Option<MarkerPlace>, usage: Usage) -> MarkerRecord {
        let record = self.previous.calibration.markers;
        let (streak, credit) = match record.last {
            _ if self.is_repeat() => (record.streak, record.credit),
            None => (self.streak(), record.credit),
            Some(_) if self.read_the_history(usage) => (self.streak(), record.credit.clamp(0, MAX_CREDIT - 1) + 1),
            Some(_) => (0, record.credit.saturating_sub(1)),
        };
        // A prompt below the cache's minimum writes nothing, so nothing can be wasted.
        MarkerRecord { last: marker.filter(|_| usage.input >= self.model.cache_min_tokens), streak, credit }
    }

    fn is_repeat(&self) -> bool {
        self.previous.length == self.history.messages.len()
    }

    fn streak(&self) -> u8 {
        let is_in_time = self.now <= self.previous.at + self.model.cache_life;
        let continues = is_in_time && self.previous.head_digest == self.history.head_digest;
        if continues && self.stable_end().is_some() {
            self.previous.calibration.markers.streak.saturating_add(1)
        } else {
            0
        }
    }

    /// How much of its last request the client has kept. None if it rewrote more than the newest message.
    fn stable_end(&self) -> Option<MarkerPlace> {
        let sent = self.history.call_lengths().nth(1)?;
        match self.previous.length {
            kept if kept >= sent => Some(MarkerPlace::NewestMessage),
            kept => (self.history.end_of_last_reply(sent) == Some(kept)).then_some(MarkerPlace::LastReply),
        }
    }

    /// Whether the cache served half of the previous history. The client's own marker may account for the head.
    fn read_the_history(&self, usage: Usage) -> bool {
        let halfway = (self.previous.head_tokens as f32 + self.previous.forwarded as f32) / 2.0;
        usage.cache_read as f32 >= READ_TOLERANCE * halfway * self.previous.calibration.ratio
    }
}
