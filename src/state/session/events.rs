//! Declaring the events and approvals that a session waits for, and delivering them.

use serde_json::Value;

use super::{Session, StateWrite};
use crate::domain::{Period, Time};
use crate::state::application::{MAX_DATA_BYTES, MAX_LINE_BYTES};
use crate::state::change::ChangeKind;
use crate::state::error::{Result, SessionError};
use crate::state::event::{EventKind, EventState, EventView, SessionEvent};
use crate::state::json_redactor::MAX_NAME_BYTES;
use crate::state::redacted_json::RedactedJson;
use crate::state::status::Status;

impl Session {
    /// Declares an event. An existing one of that name is returned as it is, so the call is safe to repeat.
    pub async fn expect(
        &self,
        name: &str,
        kind: EventKind,
        description: Option<&str>,
        deadline: Option<Time>,
        timeout_seconds: Option<u32>,
    ) -> Result<EventView> {
        if deadline.is_some() && timeout_seconds.is_some() {
            return Err(SessionError::Invalid("give `deadline` or `timeout_seconds`, not both"));
        }
        let (id, mut redactor) = (self.digest("event", name), self.redactor());
        let name = redactor.text("an event's name", name, MAX_NAME_BYTES)?;
        let description = description.map(|text| redactor.text("`description`", text, MAX_LINE_BYTES)).transpose()?;
        self.change(StateWrite::about(&name, ChangeKind::EventExpected, redactor), |state, now| {
            if let Some(event) = state.events.iter().find(|event| event.id == id) {
                return Ok(event.view());
            }
            let timeout = timeout_seconds.map(|seconds| now + Period::seconds(seconds.into()));
            let deadline = deadline.or(timeout);
            if deadline.is_some_and(|deadline| deadline <= now) {
                return Err(SessionError::Invalid("the deadline must lie in the future"));
            }
            state.move_to(Status::WaitingForEvent, now)?;
            let event = SessionEvent {
                id,
                name: name.clone(),
                kind,
                state: EventState::Waiting,
                description: description.clone(),
                data: RedactedJson::Null,
                expected_at: now,
                deadline,
                resolved_at: None,
                key: None,
            };
            Ok(state.events.push_mut(event).view())
        })
        .await
    }

    /// Delivers an event. A repeat under the same `key` changes nothing and gets the same answer.
    pub async fn deliver(&self, name: &str, key: &str, approved: Option<bool>, data: &Value) -> Result<EventView> {
        let (id, key, mut redactor) = (self.digest("event", name), self.digest("delivery", key), self.redactor());
        let name = redactor.text("an event's name", name, MAX_NAME_BYTES)?;
        let data = redactor.value("`data`", data, MAX_DATA_BYTES)?;
        self.change(StateWrite::about(&name, ChangeKind::EventDelivered, redactor), |state, now| {
            let event = state.events.iter_mut().find(|event| event.id == id).ok_or(SessionError::NoEvent)?;
            let outcome = match (event.kind, approved) {
                (EventKind::Event, None) => EventState::Delivered,
                (EventKind::Approval, Some(true)) => EventState::Approved,
                (EventKind::Approval, Some(false)) => EventState::Rejected,
                _ => return Err(SessionError::Invalid("an approval needs `approved`, and no other event takes it")),
            };
            if event.key == Some(key) {
                let is_repeat = event.state == outcome && event.data == data;
                return if is_repeat { Ok(event.view()) } else { Err(SessionError::KeyReused) };
            }
            if !event.is_open() {
                return Err(SessionError::transition("an event", event.state, outcome));
            }
            (event.state, event.data, event.key, event.resolved_at) = (outcome, data.clone(), Some(key), Some(now));
            let view = event.view();
            state.resume_unless_waiting(now);
            Ok(view)
        })
        .await
    }
}
