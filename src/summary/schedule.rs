//! Whether a thread is due a summary, and how much it can afford to have read. It holds no text.

use std::collections::VecDeque;

use super::budget::{SummaryPrices, USUAL_OUTPUT};
use crate::call::{CompletedCall, Conversation};
use crate::domain::{Action, History, Reason, Time};

/// The share of what a thread earns that goes to its own summaries. The rest pays for reading quiet sessions,
/// and for carrying the summary in the prompt.
const OWN_SHARE: f64 = 0.6;
/// A conversation is likely to go on as long again, and its cost grows with the square of its length. So the first
/// summary may cost this many times what has been earned, and the next one waits until that is repaid.
const FIRST_ADVANCE: f64 = 4.0;
/// The instructions, the schema and the previous summary, about.
const OVERHEAD: u32 = 600;
/// Less than this is not worth a call, as new history or as a view of it.
const MIN_NEW: u32 = 600;
/// A later summary waits until it can afford to read one part in this many of what is new.
const THINNEST_VIEW: u32 = 6;
/// A quiet session may have this much read, whatever it has earned.
const QUIET_INPUT: u32 = 2000;
const MAX_UNREAD: usize = 48;

/// A message of the user's that was new in some call, and that no model has yet read for memories.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct UnreadMessage {
    pub(super) message: usize,
    digest: u128,
    pub(super) at: Time,
}

#[derive(Default)]
pub(super) struct SummarySchedule {
    /// Earned less spent, in the summariser's input tokens.
    credit: f64,
    /// The length of the history when a summary was last asked for.
    asked_at: Option<usize>,
    /// A summary was written for a fold that has not come yet.
    awaits_fold: bool,
    unread: VecDeque<UnreadMessage>,
}

impl SummarySchedule {
    pub(super) fn follow(&mut self, call: &CompletedCall, conversation: &Conversation, earned: f64) {
        let history = &conversation.request.history;
        self.credit += OWN_SHARE * earned;
        self.awaits_fold &= call.action != Action::Folded;
        // The client went back, so what it sends from here on is new.
        self.asked_at = self.asked_at.map(|length| length.min(history.messages.len()));
        if !call.teaches() {
            return;
        }
        if let Some(rewritten) = conversation.thread.rewritten_call(history) {
            // What was said then is read as the client has kept it.
            for said in self.unread.iter_mut().filter(|said| said.at == rewritten.at) {
                said.digest = history.messages.get(said.message).map_or(said.digest, |kept| kept.digest);
            }
        }
        for (number, message) in history.messages.iter().enumerate().skip(history.new_from()) {
            if message.user_texts().next().is_some() {
                self.unread.retain(|said| said.message != number);
                self.unread.push_back(UnreadMessage {
                    message: number,
                    digest: message.digest,
                    at: call.context.began,
                });
                self.unread.drain(..self.unread.len().saturating_sub(MAX_UNREAD));
            }
        }
    }

    /// The size of the call to make for a coming fold, if one is due.
    pub(super) fn input_for_fold(
        &self,
        call: &CompletedCall,
        conversation: &Conversation,
        prices: SummaryPrices,
    ) -> Option<u32> {
        // After a fold that was timed by its cost the next is far off, and will give warning.
        if !conversation.fold_is_near || self.awaits_fold || call.reason == Reason::CarryingCost {
            return None;
        }
        let since = conversation.request.history.messages.iter().skip(self.asked_at.unwrap_or(0));
        let new = since.fold(0_u32, |sum, message| sum.saturating_add(message.tokens));
        let most = call.context.rules.distill.max_input_tokens;
        let least = |view: u32| (OVERHEAD + view.max(MIN_NEW)).min(most);
        let (input, least) = match (self.asked_at, call.reason) {
            (Some(_), _) => (affordable(self.credit, prices), least(new / THINNEST_VIEW)),
            // These folds come whether or not they pay, so the tenant's budget stands in for the thread's.
            (None, Reason::Ceiling | Reason::Overflow | Reason::Always) => {
                (affordable(FIRST_ADVANCE * self.credit, prices).max(QUIET_INPUT), 0)
            }
            (None, _) => (affordable(FIRST_ADVANCE * self.credit, prices), least(0)),
        };
        (new >= MIN_NEW && input >= least).then_some(input)
    }

    pub(super) fn input_when_quiet(&self, prices: SummaryPrices) -> u32 {
        affordable(self.credit, prices).max(QUIET_INPUT)
    }

    pub(super) fn has_unread(&self) -> bool {
        !self.unread.is_empty()
    }

    /// Those of the unread messages that `history` still has.
    pub(super) fn unread(&self, history: &History) -> Vec<UnreadMessage> {
        let is_there =
            |said: &&UnreadMessage| history.messages.get(said.message).is_some_and(|found| found.digest == said.digest);
        self.unread.iter().filter(is_there).copied().collect()
    }

    pub(super) fn mark_read(&mut self, until: Time) {
        self.unread.retain(|said| said.at > until);
    }

    /// A job for a history of this length has begun. Whatever comes of it, the next needs something new.
    pub(super) fn mark_asked(&mut self, length: usize) {
        self.asked_at = Some(length);
    }

    pub(super) fn mark_written(&mut self) {
        self.awaits_fold = true;
    }

    pub(super) fn spend(&mut self, amount: f64) {
        self.credit -= amount;
    }
}

/// The input that `credit` pays for, beside a usual answer.
fn affordable(credit: f64, prices: SummaryPrices) -> u32 {
    (credit - prices.cost(0, USUAL_OUTPUT)) as u32
}
