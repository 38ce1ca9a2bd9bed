//! A change to a session's application state.

use serde::{Deserialize, Serialize};

use super::application::AppState;
use crate::domain::Time;
use crate::privacy::Redacted;
use crate::store::Record;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ChangeKind {
    Patched,
    EventExpected,
    EventDelivered,
    EventExpired,
    ActionClaimed,
    ActionReported,
}

/// One entry of the audit log: a change, and the state that it left.
#[derive(Serialize, Deserialize)]
pub(super) struct StateChange {
    pub(super) at: Time,
    pub(super) change: ChangeKind,
    pub(super) subject: Option<Redacted>,
    pub(super) state: AppState,
}

impl Record for StateChange {
    const KIND: &'static str = "state_change";
}

/// The versions that a change may be made to.
#[derive(Debug, Clone, Default)]
pub enum Precondition {
    #[default]
    None,
    Exists,
    /// A session that does not exist is at version 0.
    OneOf(Vec<u64>),
}
