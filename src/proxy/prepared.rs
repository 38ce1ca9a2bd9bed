//! A call with its thread loaded. It runs the planner, off the runtime where that takes long, and contains its bugs.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;

use crate::billing::{PromptEstimate, SharedPrefix};
use crate::call::{Conversation, ShadowPlan};
use crate::concurrency::run_blocking;
use crate::config::{ContextPolicy, Mode, Model, SessionsPolicy};
use crate::context::{self, Decision, Plan, PlanInputs, Planner, PlannerCache};
use crate::domain::{Action, Answer, Checkpoint, Ending, Reason, Refusal, Time};
use crate::memory::{MemoryQuery, MemorySnapshot};
use crate::telemetry::{Fault, Metrics};
use crate::thread::{AnswerFindings, PublishedCheckpoint, Thread};
use crate::wire;

/// Reading this many tokens for the first time takes about a millisecond.
const HEAVY_TOKENS: u32 = 20_000;
/// Past this, even a search of what has been read already does.
const HUGE_TOKENS: u32 = 400_000;

pub(super) struct PreparedCall {
    pub(super) request: wire::Request,
    pub(super) thread: Thread,
    pub(super) policy: ContextPolicy,
    pub(super) model: Model,
    pub(super) summarises: bool,
    pub(super) began: Time,
    pub(super) inputs: PlanInputs,
    pub(super) shared: SharedPrefix,
}

pub(super) struct Plans {
    pub(super) sent: Plan,
    /// In shadow mode, what `auto` would have sent.
    shadow: Option<Plan>,
    /// The provider refused an earlier plan for this call.
    pub(super) rescued: bool,
}

impl PreparedCall {
    /// The client's own history.
    pub(super) fn bypass(&self, reason: Reason) -> Plans {
        Plans { sent: self.real_planner().bypass(reason), shadow: None, rescued: false }
    }

    /// Whether to fold. None if the planner failed.
    pub(super) fn decide(&mut self, metrics: &Metrics) -> Option<Decision> {
        self.shared = SharedPrefix::find(self.thread.store().tenant(), &self.real_planner());
        contain(metrics, self.is_huge(), || self.planner().decide_sharing(self.shared.cached_messages()))
    }

    /// The edits that carry out `decision`. None if the planner failed.
    pub(super) fn plan(
        &mut self,
        decision: &Decision,
        memories: &MemorySnapshot,
        query: &MemoryQuery<'_>,
        metrics: &Metrics,
    ) -> Option<Plans> {
        let mut cache = self.thread.planner_cache();
        let planner = self.planner();
        let is_folded = planner.previous.is_some_and(|last| last.edit.fold.is_some());
        let searches = decision.folds() || (is_folded && decision.memory_query().is_some());
        let reads_all = searches && cache.is_empty() && planner.history.tokens() > HEAVY_TOKENS;
        let plan = contain(metrics, reads_all || self.is_huge(), || {
            let shown: Vec<_> = self.planner().previous.iter().flat_map(|previous| previous.edit.memories()).collect();
            memories.offer(query, &shown, &mut self.inputs);
            if is_folded || decision.folds() {
                self.inputs.recall_tool = self.request.offered_tool(context::RECALL_TOOL).map(str::to_owned);
            }
            self.planner().plan(decision, &self.inputs, &mut cache)
        })?;
        self.keep_planner_cache(cache, &plan);
        Some(if self.policy.mode == Mode::Shadow {
            let sent = Plan { action: Action::Shadow, ..self.real_planner().bypass(plan.reason) };
            Plans { sent, shadow: Some(plan), rescued: false }
        } else {
            Plans { sent: plan, shadow: None, rescued: false }
        })
    }

    /// The plan for another try after the provider refused one, if there is any.
    pub(super) fn rescue(
        &self,
        refused: &Plan,
        refusal: Refusal,
        window: Option<u32>,
        metrics: &Metrics,
    ) -> Option<Plan> {
        if !self.may_edit() && refusal != Refusal::ThinkingMismatch {
            return None;
        }
        let mut cache = self.thread.planner_cache();
        let plan =
            contain(metrics, true, || self.real_planner().rescue(refused, refusal, window, &self.inputs, &mut cache))??;
        self.keep_planner_cache(cache, &plan);
        Some(plan)
    }

    /// The client's own history, for when the provider has refused all else.
    pub(super) fn last_tries(&self, refused: &Plan) -> [Plan; 2] {
        let reason = if self.may_edit() { Reason::BackingOff } else { refused.reason };
        self.real_planner().last_tries().map(|plan| Plan { reason, ..plan })
    }

    /// None if the client's own body goes out.
    pub(super) fn edited_body(&self, plans: &Plans) -> Option<Bytes> {
        plans.sent.splice.as_ref().map(|splice| self.request.splice(splice))
    }

    /// The client's prompt and the forwarded one, in the provider's tokens as far as they are known.
    pub(super) fn token_counts(&self, plan: &Plan) -> (u32, u32) {
        let planner = self.real_planner();
        let (prompt, ratio) = (PromptEstimate::of(&planner, plan), planner.ratio());
        ((prompt.original as f32 * ratio) as u32, (prompt.forwarded as f32 * ratio) as u32)
    }

    /// Lets the thread's next call find this one, once the provider has accepted it.
    pub(super) fn publish(&self, plans: &Plans, sessions: &SessionsPolicy) -> PublishedCheckpoint {
        let (thread, checkpoint) = (&self.thread, &plans.sent.checkpoint);
        let shadow = plans.shadow.as_ref().map(|shadow| shadow.checkpoint.clone());
        let published = thread.publish(&self.request.history, checkpoint.clone(), shadow);
        let is_new_edit = !checkpoint.edit.is_empty()
            && thread.previous.as_ref().is_none_or(|previous| previous.edit != checkpoint.edit);
        if is_new_edit && self.request.stream {
            // Stored while the answer streams, it is there for the replica that gets the next call.
            thread.store().queue(published.batch(&thread.chain, sessions));
        }
        published
    }

    /// Takes in what the answer showed, and keeps what the work after the call needs.
    pub(super) fn conclude(
        self,
        plans: Plans,
        published: PublishedCheckpoint,
        answer: &Answer,
        metrics: &Metrics,
    ) -> Conversation {
        let plan = plans.sent;
        let mut calibration = plan.checkpoint.calibration;
        let usage = answer.usage.filter(|_| !answer.several_passes);
        if let Some(usage) = usage {
            let is_truncated;
            (calibration, is_truncated) = context::calibrate(&self.real_planner(), &plan, usage);
            if is_truncated {
                let advice = format!(
                    "the server seems to cut prompts at about {} tokens; set context.window to its window",
                    usage.input
                );
                metrics.fault(Fault::Truncation, &advice);
            }
        }
        // An overflow inside a stream comes too late for a second try, but not for the client's own.
        let ceiling = (answer.ending == Ending::Failed(Refusal::Overflow)).then(|| plan.ceiling_after_overflow());
        if usage.is_some() || ceiling.is_some() {
            published.settle(AnswerFindings { calibration, ceiling });
        }
        self.shared.note(&self.real_planner(), &plan, usage);
        Conversation {
            prompt: PromptEstimate::of(&self.real_planner(), &plan).sharing(&self.real_planner(), &self.shared),
            shadow: plans.shadow.map(|plan| ShadowPlan { prompt: PromptEstimate::of(&self.planner(), &plan), plan }),
            request: self.request,
            thread: self.thread,
            published,
            mode: self.policy.mode,
            policy: self.policy,
            splice: plan.splice,
            checkpoint: Checkpoint { calibration, ..plan.checkpoint },
            fold_is_near: plan.fold_is_near,
            recalls: plan.recalls,
        }
    }

    fn keep_planner_cache(&self, cache: PlannerCache, plan: &Plan) {
        self.thread.keep_planner_cache(cache, &plan.checkpoint, &self.request.history);
    }

    fn may_edit(&self) -> bool {
        matches!(self.policy.mode, Mode::Auto | Mode::Always)
    }

    fn is_huge(&self) -> bool {
        let history = &self.request.history;
        history.tokens() > HUGE_TOKENS
            || self.planner().tokens_of(history.new_from()..history.messages.len()) > HEAVY_TOKENS
    }

    /// The planner for the line of checkpoints that `auto` follows, which in shadow mode is an imagined one.
    fn planner(&self) -> Planner<'_> {
        let imagined = self.thread.previous_shadow.as_ref().filter(|_| self.policy.mode == Mode::Shadow);
        let real = self.real_planner();
        Planner { previous: imagined.or(real.previous), ..real }
    }

    /// The planner for what really went out.
    fn real_planner(&self) -> Planner<'_> {
        Planner {
            history: &self.request.history,
            previous: self.thread.previous.as_ref(),
            edits_lost: self.thread.edits_lost,
            policy: &self.policy,
            model: &self.model,
            summarises: self.summarises,
            now: self.began,
        }
    }
}

/// Runs a step of the planner. A bug in it must not cost the client its call.
fn contain<T>(metrics: &Metrics, is_heavy: bool, step: impl FnOnce() -> T) -> Option<T> {
    let step = || catch_unwind(AssertUnwindSafe(step)).ok();
    let outcome = if is_heavy { run_blocking(step) } else { step() };
    if outcome.is_none() {
        metrics.fault(Fault::Planning, &"planning failed, so the client's own history went out");
    }
    outcome
}
