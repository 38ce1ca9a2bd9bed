//! The plans to fall back on when a provider refuses one. The last of them is the client's own history.

use super::budget::share;
use super::inputs::PlanInputs;
use super::plan::{Plan, PlannerCache};
use super::planner::Planner;
use crate::domain::{Action, Backoff, Edit, Reason, Refusal};

/// After an overflow that names no window, the history is cut to this share of what was refused.
const AFTER_OVERFLOW: f32 = 0.6;
const FIRST_BACKOFF_CALLS: u16 = 4;

impl Planner<'_> {
    /// A plan that answers the refusal, if there is one that differs from the refused one. `window` is the one that
    /// an overflow's message states.
    pub fn rescue(
        &self,
        refused: &Plan,
        refusal: Refusal,
        window: Option<u32>,
        inputs: &PlanInputs,
        cache: &mut PlannerCache,
    ) -> Option<Plan> {
        let is_smaller = |plan: &Plan| plan.checkpoint.forwarded < refused.checkpoint.forwarded;
        let without_new_edit = |cache: &mut PlannerCache| {
            let plan = || self.conclude(self.edit_in_force(inputs), inputs, Reason::BackingOff, cache).backing_off();
            (refused.reason != Reason::Off).then(plan)
        };
        let plan = match refusal {
            Refusal::Overflow => {
                // A window that the refused prompt seems to fit shows only that the estimate is too low.
                let stated =
                    window.map(|window| self.ceiling_in(window)).filter(|&fits| fits < refused.history_tokens());
                let ceiling = stated.unwrap_or_else(|| refused.ceiling_after_overflow());
                let decision = self.decide_to_fit(ceiling);
                let mut plan = self.plan(decision.folds().then_some(&decision)?, inputs, cache);
                plan.checkpoint.ceiling = Some(ceiling);
                Some(plan).filter(is_smaller)
            }
            Refusal::ThinkingMismatch => {
                let edit = Edit { strip_before: self.history.messages.len(), ..refused.checkpoint.edit.clone() };
                let mut plan = self.conclude(edit, inputs, refused.reason, cache);
                plan.checkpoint.carried = refused.checkpoint.carried;
                plan.checkpoint.ceiling = refused.checkpoint.ceiling;
                plan.checkpoint.backoff = refused.checkpoint.backoff;
                plan.action = if refused.action == Action::Folded { Action::Folded } else { Action::Edited };
                Some(plan).filter(is_smaller).or_else(|| without_new_edit(cache))
            }
            Refusal::Other => without_new_edit(cache),
        };
        plan.filter(|plan| plan.splice != refused.splice)
    }

    /// The client's own history: without the thinking that was made under an edit, and then just as it came.
    pub fn last_tries(&self) -> [Plan; 2] {
        let (inputs, reason) = (PlanInputs::default(), Reason::BackingOff);
        let untouched = self.conclude(Edit::default(), &inputs, reason, &mut PlannerCache::default());
        [self.bypass(reason), untouched].map(Plan::backing_off)
    }
}

impl Plan {
    /// The ceiling to keep to from now on, if the provider finds this prompt too long.
    pub fn ceiling_after_overflow(&self) -> u32 {
        share(self.history_tokens(), AFTER_OVERFLOW)
    }

    fn history_tokens(&self) -> u32 {
        self.checkpoint.forwarded.saturating_sub(self.checkpoint.head_tokens)
    }

    /// Makes new edits wait, twice as long as after the thread's last refusal.
    fn backing_off(mut self) -> Self {
        let refusals = self.checkpoint.backoff.refusals;
        self.checkpoint.backoff =
            Backoff { refusals: refusals.saturating_add(1), calls_left: FIRST_BACKOFF_CALLS << refusals.min(8) };
        self
    }
}
