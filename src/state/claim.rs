//! A claim on an action that must not run twice. The application runs the action; Tersa only says whose turn it is.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::redacted_json::RedactedJson;
use crate::domain::{RecordId, Time};
use crate::privacy::Redacted;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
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

#[derive(Debug, Clone, Default, Serialize)]
pub struct ActionView {
    pub key: String,
    pub state: ActionState,
    pub tries: u32,
    pub result: Value,
    pub claimed_at: Option<String>,
    pub ended_at: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct ActionClaim {
    pub(super) id: RecordId,
    pub(super) key: Redacted,
    pub(super) state: ActionState,
    pub(super) tries: u32,
    pub(super) result: RedactedJson,
    pub(super) claimed_at: Time,
    pub(super) due: Time,
    pub(super) ended_at: Option<Time>,
}

impl ActionClaim {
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
