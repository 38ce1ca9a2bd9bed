//! What the application keeps in a session, and the rules for changing it. No I/O happens here.

use serde::{Deserialize, Serialize};

use super::claim::ActionClaim;
use super::error::{Result, SessionError};
use super::event::{EventKind, EventState, SessionEvent};
use super::json_redactor::check_size;
use super::redacted_json::RedactedObject;
use super::{Activity, Status};
use crate::domain::{RecordId, Time};
use crate::privacy::Redacted;
use crate::store::{Record, Stored};

/// The facts go into every prompt.
pub(super) const MAX_FACTS_BYTES: usize = 16 << 10;
pub(super) const MAX_PRIVATE_BYTES: usize = 64 << 10;
/// For a task, a step or a description.
pub(super) const MAX_LINE_BYTES: usize = 2000;
/// For an event's data or an action's result.
pub(super) const MAX_DATA_BYTES: usize = 4 << 10;
const MAX_FACTS: usize = 100;
const MAX_EVENTS: usize = 100;
const MAX_ACTIONS: usize = 200;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct AppState {
    /// The number of changes so far. The store's version runs ahead of this by a fixed amount.
    pub(super) changes: u64,
    pub(super) facts: RedactedObject,
    pub(super) private: RedactedObject,
    pub(super) task: Option<Redacted>,
    pub(super) step: Option<Redacted>,
    /// The status that the application last caused, and when.
    pub(super) status: Option<(Status, Time)>,
    pub(super) events: Vec<SessionEvent>,
    pub(super) actions: Vec<ActionClaim>,
}

impl Record for AppState {
    const KIND: &'static str = "state";
}

impl AppState {
    /// The session's status. A final one or an open event overrides the traffic; otherwise the later of the two wins.
    pub(super) fn status(&self, activity: Option<&Stored<Activity>>) -> Status {
        let overrides = self.final_status().is_some() || self.is_waiting();
        match (self.status, activity) {
            (Some((status, at)), _) if overrides || activity.is_none_or(|activity| activity.at <= at) => status,
            (_, activity) => activity.map(|activity| activity.value.status).unwrap_or_default(),
        }
    }

    pub(super) fn final_status(&self) -> Option<Status> {
        self.status.map(|(status, _)| status).filter(|status| status.is_final())
    }

    fn is_waiting(&self) -> bool {
        self.events.iter().any(SessionEvent::is_open)
    }

    pub(super) fn check_not_ended(&self) -> Result<()> {
        self.final_status().map_or(Ok(()), |end| Err(SessionError::Ended(end)))
    }

    pub(super) fn check_approved(&self, approval: RecordId) -> Result<()> {
        match self.events.iter().find(|event| event.id == approval) {
            Some(event) if event.state == EventState::Approved => Ok(()),
            Some(event) if event.kind == EventKind::Approval => Err(SessionError::NotApproved(event.state.to_string())),
            Some(_) => Err(SessionError::NotApproved("an event of another kind".to_owned())),
            None => Err(SessionError::NotApproved("not declared".to_owned())),
        }
    }

    pub(super) fn move_to(&mut self, to: Status, now: Time) -> Result<()> {
        match (self.final_status(), to) {
            (Some(end), _) if end == to => return Ok(()),
            (Some(Status::Failed), Status::Running) => {}
            (Some(end), _) => return Err(SessionError::transition("a session", end, to)),
            (None, Status::Cancelled | Status::Failed) => self.events.iter_mut().for_each(|event| event.cancel(now)),
            (None, _) if self.is_waiting() && to != Status::WaitingForEvent => {
                return Err(SessionError::transition("a session with an open event", Status::WaitingForEvent, to));
            }
            (None, _) => {}
        }
        self.status = Some((to, now));
        Ok(())
    }

    /// Expires the events whose deadline has come, and returns the latest such deadline.
    pub(super) fn expire_events(&mut self, now: Time) -> Option<Time> {
        let mut latest = None;
        for event in self.events.iter_mut().filter(|event| event.is_open()) {
            if event.deadline.is_some_and(|deadline| deadline <= now) {
                (event.state, event.resolved_at) = (EventState::Expired, event.deadline);
                latest = latest.max(event.deadline);
            }
        }
        if let Some(at) = latest {
            self.resume_unless_waiting(at);
        }
        latest
    }

    pub(super) fn resume_unless_waiting(&mut self, at: Time) {
        if !self.is_waiting() {
            self.status = Some((Status::Running, at));
        }
    }

    pub(super) fn check_limits(&self) -> Result<()> {
        let counts = [
            (self.facts.len(), MAX_FACTS, "facts"),
            (self.events.len(), MAX_EVENTS, "events"),
            (self.actions.len(), MAX_ACTIONS, "actions"),
        ];
        if let Some((_, max, unit)) = counts.into_iter().find(|(count, max, _)| count > max) {
            return Err(SessionError::TooLarge { what: "a session", max, unit });
        }
        check_size("`facts`", &self.facts, MAX_FACTS_BYTES)?;
        check_size("`private`", &self.private, MAX_PRIVATE_BYTES)
    }
}
