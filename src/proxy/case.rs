//! A call with its thread, policy and model: all that the planner is asked about.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use super::knowledge::{StoreReads, offer_memories};
use crate::call::CallContext;
use crate::concurrency::run_blocking;
use crate::config::{ContextPolicy, DistillModel, Mode, Model};
use crate::context::{HistoryIndex, Plan, PlanInputs, Planner};
use crate::domain::{Checkpoint, Time};
use crate::services::Services;
use crate::telemetry::{Fault, Metrics};
use crate::thread::Thread;
use crate::wire;

/// Reading this many tokens for the first time takes about a millisecond.
const HEAVY_TOKENS: u32 = 20_000;
/// Past this, even a search of what has been read already does.
const HUGE_TOKENS: u32 = 400_000;

pub(super) struct Case {
    pub(super) request: wire::Request,
    pub(super) thread: Thread,
    pub(super) policy: ContextPolicy,
    model: Model,
    now: Time,
}

impl Case {
    /// Finds the call's thread, and the application's facts for it.
    pub(super) async fn open(
        services: &Services,
        reads: &StoreReads,
        origin: &CallContext,
        request: wire::Request,
        model: Model,
    ) -> (Self, PlanInputs) {
        let mut policy = origin.policy.context(origin.tenant.name.as_deref(), &request.model);
        policy.mode = origin.names.mode.unwrap_or(policy.mode);
        policy.window = policy.window.or(model.window).or(origin.target.default_window());
        let mut thread =
            services.threads.find(services.store.for_tenant(origin.tenant.id), &origin.names, &request.history);
        thread.expire(&origin.rules.sessions, origin.began);
        if thread.needs_store(&request.history) {
            reads.attempt(services, thread.catch_up(&request.history)).await;
        }
        let mut known = PlanInputs { memory_tokens: origin.rules.memory.max_tokens, ..PlanInputs::default() };
        if policy.mode != Mode::Off {
            let state = reads.facts(services, &thread).await;
            state.drop_orphaned_edits(&mut thread);
            (known.facts, known.values) = (state.facts, state.values);
        }
        (Self { request, thread, policy, model, now: origin.began }, known)
    }

    /// Adds memories and, for a fold, the summary to what is `known`, and plans. None if the planner failed.
    pub(super) async fn plan(
        &self,
        services: &Services,
        reads: &StoreReads,
        origin: &CallContext,
        known: &mut PlanInputs,
    ) -> Option<Plan> {
        let shelf = reads.shelf(services, origin).await;
        let situation = self.planned();
        let (tokens, length) = (situation.history.tokens(), situation.history.messages.len());
        let is_huge = tokens > HUGE_TOKENS || situation.tokens_of(situation.history.new_from()..length) > HEAVY_TOKENS;
        let decide = || catch_unwind(AssertUnwindSafe(|| (situation.decide(), situation.turn_text())));
        let decision = if is_huge { run_blocking(decide) } else { decide() };
        let folds = decision.as_ref().is_ok_and(|(decision, _)| decision.folds());
        if folds && origin.rules.distill.model != DistillModel::None {
            known.summary = reads.attempt(services, self.thread.summary(situation.history)).await.flatten();
        }
        self.guarded(&services.metrics, |readings| {
            let (decision, turn) = decision.unwrap_or_else(|panic| resume_unwind(panic));
            offer_memories(known, &shelf, turn.as_deref(), situation.previous);
            let recalls = turn.is_some() && situation.previous.is_some_and(|previous| previous.edit.fold.is_some());
            let is_heavy = is_huge || ((folds || recalls) && readings.is_empty() && tokens > HEAVY_TOKENS);
            let mut plan = || situation.plan(&decision, known, readings);
            Some(if is_heavy { run_blocking(plan) } else { plan() })
        })
    }

    pub(super) fn real(&self) -> Planner<'_> {
        self.after(self.thread.previous.as_ref())
    }

    /// The line of checkpoints that the planner follows: an imagined one in shadow mode.
    pub(super) fn planned(&self) -> Planner<'_> {
        if self.policy.mode == Mode::Shadow {
            self.after(self.thread.previous_shadow.as_ref().or(self.thread.previous.as_ref()))
        } else {
            self.real()
        }
    }

    fn after<'a>(&'a self, previous: Option<&'a Checkpoint>) -> Planner<'a> {
        let (history, edits_lost) = (&self.request.history, self.thread.edits_lost);
        Planner { history, previous, edits_lost, policy: &self.policy, model: &self.model, now: self.now }
    }

    /// Runs a step of the planner. A bug in it must not cost the client its call.
    pub(super) fn guarded(
        &self,
        metrics: &Metrics,
        step: impl FnOnce(&mut HistoryIndex) -> Option<Plan>,
    ) -> Option<Plan> {
        let mut readings = self.thread.readings();
        let Ok(plan) = catch_unwind(AssertUnwindSafe(|| step(&mut readings))) else {
            metrics.fault(Fault::Planning, &"planning failed, so the client's own history went out");
            return None;
        };
        plan.inspect(|plan| self.thread.keep_readings(readings, &plan.checkpoint, &self.request.history))
    }
}
