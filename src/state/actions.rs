//! Claims on actions that must not run twice. The application runs them; Tersa only says whose turn it is.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::error::{Result, SessionError};
use super::handle::Terms;
use super::json::{Json, NAME_BYTES};
use super::state::DATA_BYTES;
use super::{Change, Session};
use crate::domain::{Period, RecordId, Time};
use crate::privacy::Redacted;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ActionState {
    #[default]
    NotRun,
    /// Claimed, and its outcome is not yet due.
    Running,
    /// Claimed, and its outcome never came. It may have taken effect.
    Unconfirmed,
    /// It had no effect, so it can be claimed again.
    Failed,
    Done,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ClaimRequest {
    /// With no outcome by then, the action is `unconfirmed`. The default is `sessions.tool_timeout`.
    timeout_seconds: Option<u32>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ActionReport {
    /// `done` or `failed`.
    state: ActionState,
    #[serde(default)]
    result: Value,
    /// The claim's `tries`. If given, the report is refused once the action has been claimed again.
    /// From the second try on, `failed` needs it.
    tries: Option<u32>,
}

#[derive(Debug, Clone, Default, Serialize, ToSchema)]
pub struct ActionView {
    pub key: String,
    pub state: ActionState,
    pub tries: u32,
    pub result: Value,
    pub claimed_at: Option<String>,
    pub ended_at: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Claim {
    id: RecordId,
    key: Redacted,
    state: ActionState,
    tries: u32,
    result: Json,
    claimed_at: Time,
    due: Time,
    ended_at: Option<Time>,
}

impl Claim {
    pub(super) fn view(&self, now: Time) -> ActionView {
        let is_overdue = self.state == ActionState::Running && self.due <= now;
        ActionView {
            key: self.key.to_string(),
            state: if is_overdue { ActionState::Unconfirmed } else { self.state },
            tries: self.tries,
            result: self.result.value(),
            claimed_at: Some(self.claimed_at.to_string()),
            ended_at: self.ended_at.map(|at| at.to_string()),
        }
    }
}

impl Session {
    /// Succeeds for one caller only, who must then run the action and report how it went.
    pub async fn claim(&self, key: &str, request: ClaimRequest) -> Result<ActionView> {
        let timeout = match request.timeout_seconds {
            Some(0) => return Err(SessionError::Invalid("`timeout_seconds` must be 1 or more")),
            Some(seconds) => Period::seconds(seconds.into()),
            None => self.rules().sessions.tool_timeout,
        };
        let (id, mut scrubber) = (self.digest("action", key), self.scrubber());
        let key = scrubber.text("an action's key", key, NAME_BYTES)?;
        self.change(Terms::about(&key, Change::ActionClaimed, scrubber), |state, now| {
            let earlier = state.actions.iter().find(|claim| claim.id == id);
            if let Some(held) = earlier.filter(|claim| claim.state != ActionState::Failed) {
                return Err(SessionError::Claimed(Box::new(held.view(now))));
            }
            state.check_not_ended()?;
            let claim = Claim {
                id,
                key: key.clone(),
                state: ActionState::Running,
                tries: earlier.map_or(1, |claim| claim.tries.saturating_add(1)),
                result: Json::Null,
                claimed_at: now,
                due: now + timeout,
                ended_at: None,
            };
            state.actions.retain(|claim| claim.id != id);
            Ok(state.actions.push_mut(claim).view(now))
        })
        .await
    }

    /// Taken even after the session has ended, since the action happened all the same.
    pub async fn report(&self, key: &str, report: ActionReport) -> Result<ActionView> {
        if !matches!(report.state, ActionState::Done | ActionState::Failed) {
            return Err(SessionError::Invalid("`state` must be \"done\" or \"failed\""));
        }
        let (id, mut scrubber) = (self.digest("action", key), self.scrubber());
        let key = scrubber.text("an action's key", key, NAME_BYTES)?;
        let result = scrubber.value("`result`", &report.result, DATA_BYTES)?;
        self.change(Terms::about(&key, Change::ActionReported, scrubber), |state, now| {
            let refused = |from| SessionError::transition("an action", from, report.state);
            let claim = state.actions.iter_mut().find(|claim| claim.id == id);
            let claim = claim.ok_or_else(|| refused(ActionState::NotRun))?;
            if report.tries.is_some_and(|tries| tries != claim.tries) {
                return Err(SessionError::OtherTry { current: claim.tries });
            }
            let frees = (claim.state, report.state) == (ActionState::Running, ActionState::Failed);
            if frees && claim.tries > 1 && report.tries.is_none() {
                // It could be an earlier try's report, sent again while this one runs.
                return Err(SessionError::WhichTry { current: claim.tries });
            }
            match claim.state {
                same if same == report.state && (result == Json::Null || result == claim.result) => {}
                same if same == report.state && claim.result == Json::Null => claim.result = result.clone(),
                same if same == report.state => return Err(SessionError::OtherResult),
                ActionState::Done => return Err(refused(ActionState::Done)),
                _ => (claim.state, claim.result, claim.ended_at) = (report.state, result.clone(), Some(now)),
            }
            Ok(claim.view(now))
        })
        .await
    }

    /// `not_run` for a key that was never claimed. A session that is gone cannot say, which is an error.
    pub async fn action(&self, key: &str) -> Result<ActionView> {
        let (id, current) = (self.digest("action", key), self.existing().await?);
        match current.state.actions.iter().find(|claim| claim.id == id) {
            Some(claim) => Ok(claim.view(self.now())),
            None => {
                let key = self.scrubber().text("an action's key", key, NAME_BYTES)?.to_string();
                Ok(ActionView { key, ..ActionView::default() })
            }
        }
    }
}
