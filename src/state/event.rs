//! An event or approval that a session waits for. It is delivered once, or expires at its deadline.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::redacted_json::RedactedJson;
use crate::domain::{RecordId, Time};
use crate::privacy::Redacted;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventKind {
    #[default]
    Event,
    /// Its delivery says yes or no.
    Approval,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum EventState {
    Waiting,
    Delivered,
    Approved,
    Rejected,
    Expired,
    /// The session was cancelled or failed first.
    Cancelled,
}

#[derive(Debug, Clone, Serialize)]
pub struct EventView {
    pub name: String,
    pub kind: EventKind,
    pub state: EventState,
    pub description: Option<String>,
    pub data: Value,
    pub expected_at: String,
    pub deadline: Option<String>,
    pub resolved_at: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct SessionEvent {
    pub(super) id: RecordId,
    pub(super) name: Redacted,
    pub(super) kind: EventKind,
    pub(super) state: EventState,
    pub(super) description: Option<Redacted>,
    pub(super) data: RedactedJson,
    pub(super) expected_at: Time,
    pub(super) deadline: Option<Time>,
    pub(super) resolved_at: Option<Time>,
    /// A digest of the idempotency key of its delivery.
    pub(super) key: Option<RecordId>,
}

impl SessionEvent {
    pub(super) fn is_open(&self) -> bool {
        self.state == EventState::Waiting
    }

    pub(super) fn cancel(&mut self, now: Time) {
        if self.is_open() {
            (self.state, self.resolved_at) = (EventState::Cancelled, Some(now));
        }
    }

    pub(super) fn view(&self) -> EventView {
        EventView {
            name: self.name.to_string(),
            kind: self.kind,
            state: self.state,
            description: self.description.as_ref().map(Redacted::to_string),
            data: self.data.value(),
            expected_at: self.expected_at.to_string(),
            deadline: self.deadline.map(|at| at.to_string()),
            resolved_at: self.resolved_at.map(|at| at.to_string()),
        }
    }
}
