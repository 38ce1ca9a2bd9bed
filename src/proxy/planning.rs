//! Carries a call's plan through the provider's answer: the body, a second try, and the checkpoint.

use bytes::Bytes;

use super::case::Case;
use super::knowledge::StoreReads;
use crate::billing::PromptEstimate;
use crate::call::{CallContext, PlannedCall};
use crate::concurrency::run_blocking;
use crate::config::{Mode, Model};
use crate::context::{self, Plan, PlanInputs};
use crate::domain::{Action, Answer, Checkpoint, Ending, Reason, Refusal};
use crate::services::Services;
use crate::telemetry::{Fault, Metrics};
use crate::thread::Published;
use crate::wire;

pub(super) struct Planning {
    case: Case,
    known: PlanInputs,
    /// What goes out.
    plan: Plan,
    /// In shadow mode, what `auto` would have sent.
    shadow: Option<Plan>,
}

impl Planning {
    pub(super) async fn new(
        services: &Services,
        reads: &StoreReads,
        origin: &CallContext,
        request: wire::Request,
        model: Model,
    ) -> Self {
        let (case, mut known) = Case::open(services, reads, origin, request, model).await;
        if case.policy.mode == Mode::Off {
            return Self { plan: case.real().bypass(Reason::Off), shadow: None, case, known };
        }
        let (plan, shadow) = match case.plan(services, reads, origin, &mut known).await {
            Some(plan) if case.policy.mode == Mode::Shadow => {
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
        let rescue = self.case.guarded(metrics, |readings| {
            run_blocking(|| self.case.real().rescue(&self.plan, refusal, &self.known, readings))
        });
        rescue.map(|plan| self.plan = plan).is_some()
    }

    /// The client's prompt and the forwarded one, in the provider's tokens as far as they are known.
    pub(super) fn tokens(&self) -> (u32, u32) {
        let (prompt, ratio) = (PromptEstimate::of(&self.case.real(), &self.plan), self.case.real().ratio());
        ((prompt.original as f32 * ratio) as u32, (prompt.forwarded as f32 * ratio) as u32)
    }

    pub(super) fn publish(&self, origin: &CallContext) -> Published {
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
    pub(super) fn conclude(self, published: Published, answer: &Answer, metrics: &Metrics) -> PlannedCall {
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
        let (prompt, shadow) = (
            PromptEstimate::of(&case.real(), &plan),
            shadow.map(|shadow| PromptEstimate::of(&case.planned(), &shadow)),
        );
        PlannedCall {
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
