//! Claiming an action, and reporting how it went.

use serde_json::Value;

use super::{Session, StateWrite};
use crate::domain::Period;
use crate::state::application::MAX_DATA_BYTES;
use crate::state::change::ChangeKind;
use crate::state::claim::{ActionClaim, ActionState, ActionView};
use crate::state::error::{Result, SessionError};
use crate::state::json_redactor::MAX_NAME_BYTES;
use crate::state::redacted_json::RedactedJson;

impl Session {
    /// Claims an action, once the approval that it `requires` is given. Only one caller succeeds, and must then run it
    /// and report how it went.
    pub async fn claim(&self, key: &str, timeout_seconds: Option<u32>, requires: Option<&str>) -> Result<ActionView> {
        let timeout = match timeout_seconds {
            Some(0) => return Err(SessionError::Invalid("`timeout_seconds` must be 1 or more")),
            Some(seconds) => Period::seconds(seconds.into()),
            None => self.rules().sessions.tool_timeout,
        };
        let (id, mut redactor) = (self.digest("action", key), self.redactor());
        let key = redactor.text("an action's key", key, MAX_NAME_BYTES)?;
        let approval = requires.map(|name| self.digest("event", name));
        self.change(StateWrite::about(&key, ChangeKind::ActionClaimed, redactor), |state, now| {
            let earlier = state.actions.iter().find(|claim| claim.id == id);
            if let Some(held) = earlier.filter(|claim| claim.state != ActionState::Failed) {
                return Err(SessionError::Claimed(Box::new(held.view(now))));
            }
            state.check_not_ended()?;
            approval.map_or(Ok(()), |id| state.check_approved(id))?;
            let claim = ActionClaim {
                id,
                key: key.clone(),
                state: ActionState::Running,
                tries: earlier.map_or(1, |claim| claim.tries.saturating_add(1)),
                result: RedactedJson::Null,
                claimed_at: now,
                due: now + timeout,
                ended_at: None,
            };
            state.actions.retain(|claim| claim.id != id);
            Ok(state.actions.push_mut(claim).view(now))
        })
        .await
    }

    /// Records an action's outcome, even after the session has ended, since the action happened all the same.
    pub async fn report(
        &self,
        key: &str,
        outcome: ActionState,
        result: &Value,
        tries: Option<u32>,
    ) -> Result<ActionView> {
        if !matches!(outcome, ActionState::Done | ActionState::Failed) {
            return Err(SessionError::Invalid("`state` must be \"done\" or \"failed\""));
        }
        let (id, mut redactor) = (self.digest("action", key), self.redactor());
        let key = redactor.text("an action's key", key, MAX_NAME_BYTES)?;
        let result = redactor.value("`result`", result, MAX_DATA_BYTES)?;
        self.change(StateWrite::about(&key, ChangeKind::ActionReported, redactor), |state, now| {
            let refused = |from| SessionError::transition("an action", from, outcome);
            let claim = state.actions.iter_mut().find(|claim| claim.id == id);
            let claim = claim.ok_or_else(|| refused(ActionState::NotRun))?;
            if tries.is_some_and(|given| given != claim.tries) {
                return Err(SessionError::OtherTry { current: claim.tries });
            }
            let releases_claim = (claim.state, outcome) == (ActionState::Running, ActionState::Failed);
            if releases_claim && claim.tries > 1 && tries.is_none() {
                // It could be an earlier try's report, sent again while this one runs.
                return Err(SessionError::WhichTry { current: claim.tries });
            }
            match claim.state {
                same if same == outcome && (result == RedactedJson::Null || result == claim.result) => {}
                same if same == outcome && claim.result == RedactedJson::Null => claim.result = result.clone(),
                same if same == outcome => return Err(SessionError::OtherResult),
                ActionState::Done => return Err(refused(ActionState::Done)),
                _ => (claim.state, claim.result, claim.ended_at) = (outcome, result.clone(), Some(now)),
            }
            Ok(claim.view(now))
        })
        .await
    }

    /// Reads an action, which is `not_run` if it was never claimed. A session that is gone cannot tell, so that fails.
    pub async fn action(&self, key: &str) -> Result<ActionView> {
        let (id, current) = (self.digest("action", key), self.existing().await?);
        match current.state.actions.iter().find(|claim| claim.id == id) {
            Some(claim) => Ok(claim.view(self.now())),
            None => {
                let key = self.redactor().text("an action's key", key, MAX_NAME_BYTES)?.to_string();
                Ok(ActionView { key, ..ActionView::default() })
            }
        }
    }
}
