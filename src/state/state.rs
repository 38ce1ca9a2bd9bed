//! What the application keeps in a session, and the rules for changing it. No I/O happens here.

use serde::{Deserialize, Serialize};

use super::actions::Claim;
use super::error::{Result, SessionError};
use super::events::Event;
use super::json::{Fields, check_size};
use super::{Activity, Status};
use crate::domain::Time;
use crate::privacy::Redacted;
use crate::store::{Record, Stored};

/// These go into every prompt.
pub(super) const FACTS_BYTES: usize = 16 << 10;
pub(super) const PRIVATE_BYTES: usize = 64 << 10;
/// For a task, a step or a description.
pub(super) const LINE_BYTES: usize = 2000;
/// For an event's data or an action's result.
pub(super) const DATA_BYTES: usize = 4 << 10;
const MAX_FACTS: usize = 100;
const MAX_EVENTS: usize = 100;
const MAX_ACTIONS: usize = 200;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    /// How many changes made it. The store's version runs ahead of this by a fixed amount.
    pub(super) changes: u64,
    pub(super) facts: Fields,
    pub(super) private: Fields,
    pub(super) task: Option<Redacted>,
    pub(super) step: Option<Redacted>,
    /// The status that the application last caused, and when.
    pub(super) status: Option<(Status, Time)>,
    pub(super) events: Vec<Event>,
    pub(super) actions: Vec<Claim>,
}

impl Record for State {
    const KIND: &'static str = "state";
}

impl State {
    /// An end or an open event stands whatever the traffic does. Otherwise the later of the two speaks.
    pub(super) fn status(&self, activity: Option<&Stored<Activity>>) -> Status {
        let stands = self.end().is_some() || self.is_waiting();
        match (self.status, activity) {
            (Some((status, at)), _) if stands || activity.is_none_or(|activity| activity.at <= at) => status,
            (_, activity) => activity.map(|activity| activity.value.status).unwrap_or_default(),
        }
    }

    pub(super) fn end(&self) -> Option<Status> {
        self.status.map(|(status, _)| status).filter(|status| status.is_an_end())
    }

    pub(super) fn is_waiting(&self) -> bool {
        self.events.iter().any(Event::is_open)
    }

    pub(super) fn check_not_ended(&self) -> Result<()> {
        self.end().map_or(Ok(()), |end| Err(SessionError::Ended(end)))
    }

    pub(super) fn move_to(&mut self, to: Status, now: Time) -> Result<()> {
        match (self.end(), to) {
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

    pub(super) fn check_limits(&self) -> Result<()> {
        let counts = [
            (self.facts.len(), MAX_FACTS, "facts"),
            (self.events.len(), MAX_EVENTS, "events"),
            (self.actions.len(), MAX_ACTIONS, "actions"),
        ];
        if let Some((_, most, unit)) = counts.into_iter().find(|(count, most, _)| count > most) {
            return Err(SessionError::TooLarge { what: "a session", most, unit });
        }
        check_size("`facts`", &self.facts, FACTS_BYTES)?;
        check_size("`private`", &self.private, PRIVATE_BYTES)
    }
}
