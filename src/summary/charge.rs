//! Pays for one background call: from the tenant's budget, from the thread's credit, and with a line in the ledger.

use std::sync::Mutex;

use super::budget::{SummaryPrices, TenantBudget};
use super::route::SummaryRoute;
use super::schedule::{Occasion, SummarySchedule};
use crate::billing::BilledCall;
use crate::call::{CompletedCall, Conversation};
use crate::concurrency::lock;
use crate::domain::{Answer, CallRecord, PriceSignals, Reason, Usage};
use crate::telemetry::Metrics;

/// Who pays for a job's calls.
#[derive(Clone, Copy)]
pub(super) struct JobAccount<'a> {
    pub(super) call: &'a CompletedCall,
    pub(super) conversation: &'a Conversation,
    pub(super) route: &'a SummaryRoute,
    pub(super) prices: SummaryPrices,
    pub(super) budget: &'a TenantBudget,
    /// None where the tenant pays alone, as it does for reading memories.
    pub(super) schedule: Option<&'a Mutex<SummarySchedule>>,
    pub(super) occasion: Occasion,
    pub(super) metrics: &'a Metrics,
}

/// Settles a call when dropped, so that one that timed out or was abandoned is accounted for too.
pub(super) struct PendingCharge<'a> {
    account: JobAccount<'a>,
    reserved: f64,
    /// None if the provider turned the call away.
    pub(super) estimate: Option<Usage>,
    usage: Option<Usage>,
    signals: PriceSignals,
}

impl<'a> JobAccount<'a> {
    /// None if the tenant cannot afford `amount`.
    pub(super) fn reserve(self, amount: f64) -> Option<PendingCharge<'a>> {
        let charge = || PendingCharge {
            account: self,
            reserved: amount,
            estimate: None,
            usage: None,
            signals: PriceSignals::default(),
        };
        // An application relies on the facts that it declared, so they are read even if that overdraws the budget.
        if matches!(self.occasion, Occasion::Facts) {
            self.budget.add(self.prices, -amount);
            return Some(charge());
        }
        self.budget.reserve(self.prices, amount).then(charge)
    }
}

impl PendingCharge<'_> {
    pub(super) fn answered(&mut self, answer: &Answer) {
        (self.usage, self.signals) = (answer.usage, answer.signals.clone());
    }
}

impl Drop for PendingCharge<'_> {
    fn drop(&mut self) {
        let JobAccount { call, conversation, route, prices, budget, schedule, occasion, metrics } = self.account;
        let Some(usage) = self.usage.or(self.estimate) else { return budget.add(prices, self.reserved) };
        let (policy, signals) = (&call.context.policy, &self.signals);
        let cost = BilledCall { policy, target: &route.target, model: &route.model, usage, signals }.background_cost();
        let spent = prices.billed(usage, cost.map(|cost| cost.actual));
        budget.add(prices, self.reserved - spent);
        schedule.into_iter().for_each(|schedule| lock(schedule).spend(spent));
        let (store, project) = (conversation.thread.store(), call.context.names.project.as_ref());
        let reason = if matches!(occasion, Occasion::Memories(_)) { Reason::Memory } else { Reason::Summary };
        let line = CallRecord {
            user: conversation.thread.user(),
            session: Some(conversation.published.session.id),
            project: project.map(|name| store.project_owner(name, conversation.thread.user()).id),
            estimated: self.usage.is_none(),
            // With the time of the client's call, the line does not name a user who was erased since.
            ..CallRecord::background(call.context.began, reason, route.model_name.clone(), usage, cost)
        };
        metrics.call(&line);
        store.queue_call(line);
    }
}
