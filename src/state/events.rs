//! Events and approvals that a session waits for. Each is delivered once, or runs out at its deadline.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::error::{Result, SessionError};
use super::handle::Terms;
use super::json::{Json, NAME_BYTES};
use super::state::{DATA_BYTES, LINE_BYTES, State};
use super::{Change, Session, Status};
use crate::domain::{Period, RecordId, Time};
use crate::privacy::Redacted;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    #[default]
    Event,
    /// Its delivery says yes or no.
    Approval,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum EventState {
    Waiting,
    Delivered,
    Approved,
    Rejected,
    Expired,
    /// The session was cancelled or failed first.
    Cancelled,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Expectation {
    kind: EventKind,
    description: Option<String>,
    /// In RFC 3339. Give this or `timeout_seconds`, or neither to wait as long as the session lasts.
    #[schema(value_type = Option<String>, format = DateTime)]
    deadline: Option<jiff::Timestamp>,
    timeout_seconds: Option<u32>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Delivery {
    /// For an approval, and only for one.
    approved: Option<bool>,
    data: Value,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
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
pub(super) struct Event {
    id: RecordId,
    name: Redacted,
    kind: EventKind,
    state: EventState,
    description: Option<Redacted>,
    data: Json,
    expected_at: Time,
    deadline: Option<Time>,
    resolved_at: Option<Time>,
    /// A digest of the key that it was delivered under.
    key: Option<RecordId>,
}

impl Event {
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

impl State {
    /// Expires the events whose deadline has come, and returns the latest such deadline.
    pub(super) fn expire_events(&mut self, now: Time) -> Option<Time> {
        let mut latest = None;
        for event in self.events.iter_mut().filter(|event| event.is_open()) {
            if event.deadline.is_some_and(|deadline| deadline <= now) {
                (event.state, event.resolved_at) = (EventState::Expired, event.deadline);
                latest = latest.max(event.deadline);
            }
        }
        latest.inspect(|&at| self.resume(at))
    }

    fn resume(&mut self, at: Time) {
        if !self.is_waiting() {
            self.status = Some((Status::Running, at));
        }
    }
}

impl Session {
    /// Declares an event. One of that name is returned as it is, so an application that resumes can just ask again.
    pub async fn expect(&self, name: &str, expectation: Expectation) -> Result<EventView> {
        if expectation.deadline.is_some() && expectation.timeout_seconds.is_some() {
            return Err(SessionError::Invalid("give `deadline` or `timeout_seconds`, not both"));
        }
        let (id, mut scrubber) = (self.digest("event", name), self.scrubber());
        let name = scrubber.text("an event's name", name, NAME_BYTES)?;
        let description = expectation.description.map(|text| scrubber.text("`description`", &text, LINE_BYTES));
        let description = description.transpose()?;
        self.change(Terms::about(&name, Change::EventExpected, scrubber), |state, now| {
            if let Some(event) = state.events.iter().find(|event| event.id == id) {
                return Ok(event.view());
            }
            let timeout = expectation.timeout_seconds.map(|seconds| now + Period::seconds(seconds.into()));
            let deadline = expectation.deadline.map(Time::from).or(timeout);
            if deadline.is_some_and(|deadline| deadline <= now) {
                return Err(SessionError::Invalid("the deadline must lie in the future"));
            }
            state.move_to(Status::WaitingForEvent, now)?;
            let event = Event {
                id,
                name: name.clone(),
                kind: expectation.kind,
                state: EventState::Waiting,
                description: description.clone(),
                data: Json::Null,
                expected_at: now,
                deadline,
                resolved_at: None,
                key: None,
            };
            Ok(state.events.push_mut(event).view())
        })
        .await
    }

    /// A repeat under the same `key` changes nothing and gets the same answer.
    pub async fn deliver(&self, name: &str, key: &str, delivery: Delivery) -> Result<EventView> {
        let (id, key, mut scrubber) = (self.digest("event", name), self.digest("delivery", key), self.scrubber());
        let name = scrubber.text("an event's name", name, NAME_BYTES)?;
        let data = scrubber.value("`data`", &delivery.data, DATA_BYTES)?;
        self.change(Terms::about(&name, Change::EventDelivered, scrubber), |state, now| {
            let event = state.events.iter_mut().find(|event| event.id == id).ok_or(SessionError::NoEvent)?;
            let outcome = match (event.kind, delivery.approved) {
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
            state.resume(now);
            Ok(view)
        })
        .await
    }
}
