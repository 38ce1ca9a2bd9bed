//! Whether a thread is due a summary, and how much it may spend on one. It holds no text.

use std::collections::VecDeque;

use super::estimate::SummaryEstimate;
use super::unread::{Promise, UnreadMessage};
use crate::call::{CompletedCall, Conversation};
use crate::domain::{Action, History, Message, Reason, Time};

/// The share of what a thread earns that goes to summaries for its folds. The rest pays for reading memories, and
/// for carrying the summary in the prompt.
const OWN_SHARE: f64 = 0.6;
/// A conversation is likely to go on as long again, and its cost grows with the square of its length. So the first
/// summary may cost this many times what has been earned, and the next one waits until that is repaid.
const FIRST_ADVANCE: f64 = 4.0;
/// Less than this is not worth a call, as new history or as a view of it.
const MIN_NEW: u32 = 600;
/// Nor is new history of less than this many times the summary's length.
const MIN_NEW_LENGTHS: u32 = 3;
/// A redacted view waits until it can have one token for this many of what is new.
const THINNEST_VIEW: u32 = 6;
/// The journal of a summary that the thread's own earnings do not decide on.
pub(super) const BASIC_JOURNAL: u32 = 1500;
const MAX_UNREAD: usize = 48;

/// Why a job runs. An allowance is what the thread can afford, in the summariser's input tokens.
#[derive(Debug, Clone, Copy)]
pub(super) enum Occasion {
    /// A fold is near, or came with no summary.
    Fold { allowance: f64 },
    /// The session has gone quiet, and its next call would find the cache cold.
    ColdFold { allowance: f64 },
    /// The session has gone quiet, with words of the user's that no model has read.
    Memories(Promise),
    /// The declared facts are due, or the session has gone quiet since they were last read.
    Facts,
}

impl Occasion {
    pub(super) fn is_for_fold(self) -> bool {
        matches!(self, Self::Fold { .. } | Self::ColdFold { .. })
    }
}

/// Whether a summary has been asked for since the last fold.
#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum NextSummary {
    #[default]
    Missing,
    /// It was asked for with no fold in sight, so a later one may take its place.
    Early,
    Timely,
}

#[derive(Default)]
pub(super) struct SummarySchedule {
    /// Earned less spent, in the summariser's input tokens.
    credit: f64,
    has_had_advance: bool,
    /// The length of the history when a summary was last asked for.
    asked_at: Option<usize>,
    next: NextSummary,
    /// The latest call folded with no new summary.
    missed_fold: bool,
    resend_failed: bool,
    unread: VecDeque<UnreadMessage>,
    /// When each call came that brought a turn of the user's since the declared facts were last read.
    turns_since_facts: Vec<Time>,
    is_counted_as_unread: bool,
}

impl SummarySchedule {
    /// Takes note of a call: what it `earned`, whether it folded, and what the user said in it.
    pub(super) fn follow(&mut self, call: &CompletedCall, conversation: &Conversation, earned: f64) {
        let history = &conversation.request.history;
        self.credit += OWN_SHARE * earned;
        self.missed_fold = call.action == Action::Folded && std::mem::take(&mut self.next) == NextSummary::Missing;
        // The client went back, so what it sends from here on is new.
        self.asked_at = self.asked_at.map(|length| length.min(history.messages.len()));
        let (context, new) = (&call.context, &history.messages[history.new_from()..]);
        let is_users_turn =
            context.names.is_from_user() && !conversation.is_retry() && new.iter().any(Message::has_user_text);
        if is_users_turn && context.rules.facts.model_fields().next().is_some() {
            self.turns_since_facts.truncate(context.rules.facts.refresh_turns as usize);
            self.turns_since_facts.insert(0, context.began);
        }
        if !call.teaches() {
            return;
        }
        if let Some(rewritten) = conversation.thread.rewritten_call(history) {
            // What was said then is read as the client has kept it.
            for said in self.unread.iter_mut().filter(|said| said.at == rewritten.at) {
                said.digest = history.messages.get(said.message).map_or(said.digest, |kept| kept.digest);
            }
        }
        let numbers = history.new_from()..history.messages.len();
        for said in numbers.filter_map(|at| UnreadMessage::new(history, at, context.began, &context.rules.memory)) {
            self.unread.retain(|earlier| earlier.message != said.message);
            self.unread.push_back(said);
            // The least promising makes room, and of those the oldest.
            let weakest = (0..self.unread.len()).min_by_key(|&at| self.unread[at].promise);
            if let Some(at) = weakest.filter(|_| self.unread.len() > MAX_UNREAD) {
                self.unread.remove(at);
            }
        }
    }

    /// The job to start now, if one is due.
    pub(super) fn due_now(
        &self,
        call: &CompletedCall,
        conversation: &Conversation,
        estimate: &SummaryEstimate,
    ) -> Option<Occasion> {
        let facts_are_due = self.turns_since_facts.len() >= call.context.rules.facts.refresh_turns as usize;
        facts_are_due.then_some(Occasion::Facts).or_else(|| self.for_fold(call, conversation, estimate))
    }

    fn for_fold(
        &self,
        call: &CompletedCall,
        conversation: &Conversation,
        estimate: &SummaryEstimate,
    ) -> Option<Occasion> {
        let is_due = match call.action {
            // A fold that was timed by its cost gave warning, and so will the next. Others may not.
            Action::Folded => self.missed_fold && call.reason != Reason::CarryingCost,
            _ => conversation.fold_is_near && self.next != NextSummary::Timely,
        };
        let cost = self.least_cost(call, estimate).filter(|_| is_due)?;
        let allowance = match call.action {
            _ if self.has_had_advance => self.credit,
            // These folds come whether or not a summary pays, so the tenant's budget stands in for the thread's.
            Action::Folded if matches!(call.reason, Reason::Ceiling | Reason::Overflow | Reason::Always) => {
                let basic = estimate.view_cost(BASIC_JOURNAL, call.context.rules.distill.max_input_tokens);
                (FIRST_ADVANCE * self.credit).max(cost).max(basic)
            }
            _ => FIRST_ADVANCE * self.credit,
        };
        (allowance >= cost).then_some(Occasion::Fold { allowance })
    }

    /// The job to start if no further call comes, and when.
    pub(super) fn when_quiet(&self, call: &CompletedCall, estimate: &SummaryEstimate) -> Option<(Occasion, Time)> {
        let read_by = estimate.cached.map(|cached| cached.read_by);
        let for_facts = (!self.turns_since_facts.is_empty()).then_some(Occasion::Facts);
        let for_memories = || self.unread.iter().map(|said| said.promise).max().map(Occasion::Memories);
        if let Some(occasion) = for_facts.or_else(for_memories) {
            let quiet = call.context.began + call.context.rules.distill.quiet_after;
            return Some((occasion, estimate.resend_cost.and(read_by).map_or(quiet, |by| by.min(quiet))));
        }
        // Most sessions that go quiet have ended, so this is paid only from what the thread has earned.
        let is_paid_for = self.credit >= self.least_cost(call, estimate)? && self.next != NextSummary::Timely;
        Some((Occasion::ColdFold { allowance: self.credit }, read_by.filter(|_| is_paid_for)?))
    }

    /// What a summary worth having would cost. None if too little is new.
    fn least_cost(&self, call: &CompletedCall, estimate: &SummaryEstimate) -> Option<f64> {
        let conversation = call.conversation.as_ref()?;
        let length = conversation.request.history.messages.len();
        let new = call.planner(conversation).tokens_of(self.asked_at.unwrap_or(0)..length);
        let journal = if self.has_had_advance { MIN_NEW.max(new / THINNEST_VIEW) } else { MIN_NEW };
        let view_cost = || estimate.view_cost(journal, call.context.rules.distill.max_input_tokens);
        (new >= MIN_NEW.max(MIN_NEW_LENGTHS * estimate.length)).then(|| estimate.resend_cost.unwrap_or_else(view_cost))
    }

    pub(super) fn credit(&self) -> f64 {
        self.credit
    }

    /// Those of the unread messages that `history` still has.
    pub(super) fn unread(&self, history: &History) -> Vec<UnreadMessage> {
        let is_there =
            |said: &&UnreadMessage| history.messages.get(said.message).is_some_and(|found| found.digest == said.digest);
        self.unread.iter().filter(is_there).copied().collect()
    }

    pub(super) fn has_turns_since_facts(&self) -> bool {
        !self.turns_since_facts.is_empty()
    }

    pub(super) fn mark_read(&mut self, until: Time) {
        self.unread.retain(|said| said.at > until);
        self.turns_since_facts.retain(|&at| at > until);
    }

    /// True the first time that the thread goes unread, so that it counts as one session.
    pub(super) fn count_as_unread(&mut self) -> bool {
        !std::mem::replace(&mut self.is_counted_as_unread, true)
    }

    /// A job for `call` asks for a summary of `length` messages. Whatever comes of it, the next needs something new.
    pub(super) fn mark_asked(&mut self, call: &CompletedCall, occasion: Occasion, length: usize) {
        let is_for_near_fold = matches!(occasion, Occasion::Fold { .. });
        self.asked_at = Some(length);
        self.has_had_advance |= is_for_near_fold;
        self.next =
            if is_for_near_fold && call.action != Action::Folded { NextSummary::Timely } else { NextSummary::Early };
    }

    pub(super) fn mark_failed(&mut self) {
        self.next = NextSummary::Missing;
    }

    pub(super) fn resend_failed(&self) -> bool {
        self.resend_failed
    }

    /// What made a resend fail is likely to stay in the prompt, so the thread keeps to the redacted view.
    pub(super) fn mark_resend_failed(&mut self) {
        self.resend_failed = true;
    }

    pub(super) fn spend(&mut self, amount: f64) {
        self.credit -= amount;
    }
}
