//! The tries of one call: what the provider has refused so far, and what to send next.

use http::{Response, StatusCode};

use super::prepared::{Plans, PreparedCall};
use super::relay::Relay;
use crate::domain::{Refusal, Splice};
use crate::telemetry::Metrics;
use crate::wire;

/// How many refusals the planner answers before only the client's own history is left.
const MAX_RESCUES: usize = 2;

#[derive(Default)]
pub(super) struct Tries {
    refused: Vec<Option<Splice>>,
    /// The refusal of the client's own body. If all else fails too, this is the one that the client can act on.
    own_refusal: Option<Response<Relay>>,
    /// The window that the latest overflow stated.
    pub(super) window: Option<u32>,
}

/// Whether a status blames the request's content or size.
pub(super) fn is_refusal(status: StatusCode) -> bool {
    matches!(status, StatusCode::BAD_REQUEST | StatusCode::PAYLOAD_TOO_LARGE | StatusCode::UNPROCESSABLE_ENTITY)
}

impl Tries {
    /// Takes in a refusal, and puts the next plan in `plans`. With none left, returns the answer for the client.
    pub(super) async fn after_refusal(
        &mut self,
        mut response: Response<Relay>,
        call: &PreparedCall,
        plans: &mut Plans,
        metrics: &Metrics,
    ) -> Option<Response<Relay>> {
        let is_too_large = response.status() == StatusCode::PAYLOAD_TOO_LARGE;
        let error = response.body_mut().read_ahead().await;
        let refusal = if is_too_large { Refusal::Overflow } else { wire::refusal(error) };
        if refusal == Refusal::Overflow {
            self.window = wire::stated_window(error);
        }
        self.refused.push(plans.sent.splice.clone());
        let may_rescue = self.refused.len() <= MAX_RESCUES || plans.sent.splice.is_none();
        let rescue = may_rescue.then(|| call.rescue(&plans.sent, refusal, self.window, metrics)).flatten();
        let mut candidates = rescue.into_iter().chain(call.last_tries(&plans.sent));
        let Some(next) = candidates.find(|plan| !self.refused.contains(&plan.splice)) else {
            return Some(self.own_refusal.take().unwrap_or(response));
        };
        if plans.sent.splice.is_none() {
            self.own_refusal = Some(response);
        }
        metrics.rescue(refusal);
        (plans.sent, plans.rescued) = (next, true);
        None
    }
}
