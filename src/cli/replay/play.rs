//! Plays a conversation call by call through the planner, as the proxy would with no memories and no summariser.

use super::scenario::Scenario;
use crate::billing::{PromptEstimate, counted_ratio};
use crate::config::Mode;
use crate::context::{Plan, PlanInputs, Planner, PlannerCache};
use crate::domain::{Checkpoint, Cost, Reason, Role, Time};
use crate::wire::Request;

/// One call of a recording.
pub(super) struct RecordedCall {
    pub(super) request: Request,
    /// Real tokens for each estimated one, with this call's messages counted.
    ratio: f32,
    reply_tokens: u32,
}

/// The calls that made a conversation: one before each reply, and one at the end if it is unanswered.
pub(super) fn calls(recording: &Request) -> impl ExactSizeIterator<Item = RecordedCall> {
    let messages = &recording.history.messages;
    let is_reply = |at: usize| messages[at].role == Role::Assistant;
    let mut lengths: Vec<_> = recording.history.call_lengths().filter(|&length| !is_reply(length - 1)).collect();
    lengths.reverse();
    let (mut ratio, mut counted) = (1.0, 0);
    lengths.into_iter().map(move |length| {
        let request = recording.truncated(length);
        ratio = counted_ratio(&request.history, std::mem::replace(&mut counted, length), ratio);
        let reply = (length..messages.len()).take_while(|&at| is_reply(at));
        let reply_tokens = reply.map(|at| messages[at].tokens as f32).sum::<f32>() * ratio;
        RecordedCall { request, ratio, reply_tokens: reply_tokens as u32 }
    })
}

/// One conversation on one set of terms.
pub(super) struct Playback {
    scenario: Scenario,
    previous: Option<Checkpoint>,
}

pub(super) struct PlayedCall {
    pub(super) plan: Plan,
    pub(super) original_tokens: u32,
    pub(super) forwarded_tokens: u32,
    pub(super) cost: Cost,
}

impl Playback {
    pub(super) fn new(scenario: Scenario) -> Self {
        Self { scenario, previous: None }
    }

    /// `index` belongs to the conversation, and can be shared by all its playbacks.
    pub(super) fn play(&mut self, call: &mut RecordedCall, index: &mut PlannerCache) -> PlayedCall {
        let Scenario { policy, model, caching } = &self.scenario;
        call.request.history.caching = *caching;
        // A recording has no times. With all calls at one instant, the cache never goes cold.
        let (history, previous, now) = (&call.request.history, self.previous.as_ref(), Time::default());
        let planner = Planner { history, previous, edits_lost: false, summarises: false, policy, model, now };
        let mut plan = match policy.mode {
            Mode::Off => planner.bypass(Reason::Off),
            _ => planner.plan(&planner.decide(), &PlanInputs::default(), index),
        };
        let prompt = PromptEstimate::of(&planner, &plan);
        let actual = prompt.expected_usage(call.ratio, call.reply_tokens);
        let direct = prompt.direct_usage(actual, call.ratio);
        // Not `direct.input` alone, whose rounding would differ from policy to policy.
        let whole = (prompt.original as f32 * call.ratio) as u32;
        let original_tokens = if direct.input.abs_diff(whole) <= 1 { whole } else { direct.input };

        plan.checkpoint.calibration.ratio = call.ratio;
        self.previous = Some(plan.checkpoint.clone());
        let cost = prompt.cost(actual, direct, actual).unwrap_or_default();
        PlayedCall { plan, original_tokens, forwarded_tokens: actual.input, cost }
    }
}
