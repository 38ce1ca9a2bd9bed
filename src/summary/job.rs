//! A job as it waits in the queue, what it works with, and why it can fail.

use std::sync::{Arc, Mutex};

use super::answer::UnusableAnswer;
use super::budget::TenantBudget;
use super::client::{ModelCallError, ModelClient};
use super::estimate::SummaryEstimate;
use super::route::{self, RouteError};
use super::schedule::{Occasion, SummarySchedule};
use crate::call::CompletedCall;
use crate::concurrency::lock;
use crate::domain::{CallRecord, Clock, Time};
use crate::memory::{Memories, MemoryError};
use crate::store::{Store, StoreError};
use crate::telemetry::Metrics;

#[derive(Debug, thiserror::Error)]
pub(super) enum SummaryError {
    #[error(transparent)]
    Route(#[from] RouteError),
    #[error(transparent)]
    Call(#[from] ModelCallError),
    #[error(transparent)]
    Answer(#[from] UnusableAnswer),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Memory(#[from] MemoryError),
    #[error("distill.max_input_tokens or the model's window leaves no room for the conversation")]
    NoRoom,
    #[error("live calls fill half of server.max_open_calls, and come first")]
    Busy,
}

/// What all jobs work with.
pub(super) struct JobServices {
    pub(super) store: Store,
    pub(super) memories: Memories,
    pub(super) metrics: Metrics,
    pub(super) clock: Clock,
    pub(super) client: ModelClient,
}

pub(super) struct SummaryJob {
    pub(super) call: CompletedCall,
    pub(super) occasion: Occasion,
    pub(super) estimate: SummaryEstimate,
    pub(super) budget: Arc<TenantBudget>,
    pub(super) schedule: Arc<Mutex<SummarySchedule>>,
}

impl SummaryJob {
    pub(super) fn is_paused(&self, now: Time) -> bool {
        self.budget.is_paused(route::upstream(&self.call.context), now)
    }

    /// Notes in the ledger, once for each thread, that its user's words went unread.
    pub(super) fn leave_unread(&self) {
        let is_first = matches!(self.occasion, Occasion::Memories(_)) && lock(&self.schedule).count_as_unread();
        if let Some(conversation) = self.call.conversation.as_ref().filter(|_| is_first) {
            conversation.thread.store().queue_call(CallRecord::unread_session(self.call.context.began));
        }
    }
}
