//! Runs the planner for one call, and carries its plan through the provider's answer.

use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;

use super::aside;
use super::knowledge::{StoreReads, offer_memories};
use crate::config::{ContextPolicy, DistillModel, Mode, Model};
use crate::context::{self, Known, Plan, Readings, Situation};
use crate::distill::{Origin, Planned};
use crate::domain::{Action, Answer, Checkpoint, Ending, Reason, Refusal, Time};
use crate::ledger::{Fault, Metrics, Prompt};
use crate::services::Services;
use crate::session::{Published, Thread};
use crate::wire;

/// Reading this many tokens for the first time takes about a millisecond.
const HEAVY_TOKENS: u32 = 20_000;
/// Past this, even a search of what has been read already does.
const HUGE_TOKENS: u32 = 400_000;

/// A call and what is known of it.
struct Case {
    request: wire::Request,
    thread: Thread,
    policy: ContextPolicy,
    model: Model,
    now: Time,
}

pub(super) struct Planning {
    case: Case,
    known: Known,
    /// What goes out.
    plan: Plan,
    /// In shadow mode, what `auto` would have sent.
    shadow: Option<Plan>,
}

impl Case {
    fn real(&self) -> Situation<'_> {
        self.after(self.thread.previous.as_ref())
    }

    /// The line of checkpoints that the planner follows: an imagined one in shadow mode.
    fn planned(&self) -> Situation<'_> {
        if self.policy.mode == Mode::Shadow {
            self.after(self.thread.previous_shadow.as_ref().or(self.thread.previous.as_ref()))
        } else {
            self.real()
        }
    }

    fn after<'a>(&'a self, previous: Option<&'a Checkpoint>) -> Situation<'a> {
        let (history, edits_lost) = (&self.request.history, self.thread.edits_lost);
        Situation { history, previous, edits_lost, policy: &self.policy, model: &self.model, now: self.now }
    }

    /// Runs a step of the planner. A bug in it must not cost the client its call.
    fn guarded(&self, metrics: &Metrics, step: impl FnOnce(&mut Readings) -> Option<Plan>) -> Option<Plan> {
        let mut readings = self.thread.readings();
        let Ok(plan) = catch_unwind(AssertUnwindSafe(|| step(&mut readings))) else {
            metrics.fault(Fault::Planning, &"planning failed, so the client's own history went out");
            return None;
        };
        plan.inspect(|plan| self.thread.keep_readings(readings, &plan.checkpoint, &self.request.history))
    }
}

impl Planning {
    pub(super) async fn new(
        services: &Services,
        reads: &StoreReads,
        origin: &Origin,
        request: wire::Request,
        model: Model,
    ) -> Self {
        let mut policy = origin.policy.context(origin.tenant.name.as_deref(), &request.model);
        policy.mode = origin.names.mode.unwrap_or(policy.mode);
        policy.window = policy.window.or(model.window).or(origin.target.default_window());
        let mut thread =
            services.threads.find(services.store.for_tenant(origin.tenant.id), &origin.names, &request.history);
        thread.expire(&origin.rules.sessions, origin.began);
        if thread.needs_store(&request.history) {
            reads.attempt(services, thread.catch_up(&request.history)).await;
        }
        let mut known = Known { memory_tokens: origin.rules.memory.max_tokens, ..Known::default() };
        if policy.mode != Mode::Off {
            let state = reads.facts(services, &thread).await;
            state.drop_orphaned_edits(&mut thread);
            (known.facts, known.values) = (state.facts, state.values);
        }
        let case = Case { request, thread, policy, model, now: origin.began };
        if policy.mode == Mode::Off {
            return Self { plan: case.real().bypass(Reason::Off), shadow: None, case, known };
        }

        let shelf = reads.shelf(services, origin).await;
        let situation = case.planned();
        let (tokens, length) = (situation.history.tokens(), situation.history.messages.len());
        let is_huge = tokens > HUGE_TOKENS || situation.tokens_of(situation.history.new_from()..length) > HEAVY_TOKENS;
        let decide = || catch_unwind(AssertUnwindSafe(|| (situation.decide(), situation.turn_text())));
        let decision = if is_huge { aside(decide) } else { decide() };
        let folds = decision.as_ref().is_ok_and(|(decision, _)| decision.folds());
        if folds && origin.rules.distill.model != DistillModel::None {
            known.summary = reads.attempt(services, case.thread.summary(situation.history)).await.flatten();
        }
        let plan = case.guarded(&services.metrics, |readings| {
            let (decision, turn) = decision.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            offer_memories(&mut known, &shelf, turn.as_deref(), situation.previous);
            let reads_text =
                folds || (turn.is_some() && situation.previous.is_some_and(|previous| previous.edit.fold.is_some()));
            let heavy = is_huge || (reads_text && readings.is_empty() && tokens > HEAVY_TOKENS);
            let mut plan = || situation.plan(&decision, &known, readings);
            Some(if heavy { aside(plan) } else { plan() })
        });
        let (plan, shadow) = match plan {
            Some(plan) if policy.mode == Mode::Shadow => {
                (Plan { action: Action::Shadow, ..case.real().bypass(plan.reason) }, Some(plan))
            }
            Some(plan) => (plan, None),
            None => (case.real().bypass(Reason::Fault), None),
        };
        Self { case, known, plan, shadow }
    }

    pub(super) fn plan(&self) -> &Plan {
        &self.plan
    }

    /// The edited body. None if the client's own goes out.
    pub(super) fn body(&self) -> Option<Bytes> {
        self.plan.splice.as_ref().map(|splice| self.case.request.splice(splice))
    }

    /// Changes to the plan for a second try, and says whether there is one.
    pub(super) fn rescue(&mut self, refusal: Refusal, metrics: &Metrics) -> bool {
        let may_edit = matches!(self.case.policy.mode, Mode::Auto | Mode::Always);
        if !may_edit && refusal != Refusal::ThinkingMismatch {
            return false;
        }
        let rescue = self
            .case
            .guarded(metrics, |readings| aside(|| self.case.real().rescue(&self.plan, refusal, &self.known, readings)));
        rescue.map(|plan| self.plan = plan).is_some()
    }

    /// The client's prompt and the forwarded one, in the provider's tokens as far as they are known.
    pub(super) fn tokens(&self) -> (u32, u32) {
        let (prompt, ratio) = (Prompt::of(&self.case.real(), &self.plan), self.case.real().ratio());
        ((prompt.original as f32 * ratio) as u32, (prompt.forwarded as f32 * ratio) as u32)
    }

    pub(super) fn publish(&self, origin: &Origin) -> Published {
        let (thread, checkpoint) = (&self.case.thread, &self.plan.checkpoint);
        let shadow = self.shadow.as_ref().map(|shadow| shadow.checkpoint.clone());
        let published = thread.publish(&self.case.request.history, checkpoint.clone(), shadow);
        let is_new_edit = !checkpoint.edit.is_empty()
            && thread.previous.as_ref().is_none_or(|previous| previous.edit != checkpoint.edit);
        if is_new_edit && self.case.request.stream {
            // Stored while the answer streams, it is there for the replica that gets the next call.
            thread.store().queue(published.batch(&thread.chain, &origin.rules.sessions));
        }
        published
    }

    /// Adds what the answer showed to the checkpoint, and hands the call on.
    pub(super) fn conclude(self, published: Published, answer: &Answer, metrics: &Metrics) -> Planned {
        let Self { case, plan, shadow, .. } = self;
        let mut evidence = plan.checkpoint.evidence;
        if let Some(usage) = answer.usage.filter(|_| !answer.several_passes) {
            let calibration = context::calibrate(&case.real(), &plan, usage);
            evidence = calibration.evidence;
            if calibration.truncated {
                let advice = format!(
                    "the server seems to cut prompts at about {} tokens; set context.window to its window",
                    usage.input
                );
                metrics.fault(Fault::Truncation, &advice);
            }
        }
        // An overflow inside a stream comes too late for a second try, but not for the client's own.
        let overflowed = answer.ending == Ending::Failed(Refusal::Overflow);
        let ceiling = overflowed.then(|| plan.ceiling_after_overflow());
        published
            .amend(|checkpoint| (checkpoint.evidence, checkpoint.ceiling) = (evidence, ceiling.or(checkpoint.ceiling)));
        let (prompt, shadow) =
            (Prompt::of(&case.real(), &plan), shadow.map(|shadow| Prompt::of(&case.planned(), &shadow)));
        Planned {
            request: case.request,
            thread: case.thread,
            published,
            mode: case.policy.mode,
            checkpoint: Checkpoint { evidence, ..plan.checkpoint },
            prompt,
            shadow,
            fold_is_near: plan.fold_is_near,
        }
    }
}
