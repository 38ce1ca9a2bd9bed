//! Where a session stands.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::domain::{Answer, Ending};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = SessionStatus)]
pub enum Status {
    #[default]
    Running,
    WaitingForTool,
    WaitingForUser,
    WaitingForEvent,
    Completed,
    Cancelled,
    Failed,
}

impl Status {
    pub(super) fn after(answer: &Answer) -> Self {
        match answer.ending {
            Ending::Failed(_) => Self::Failed,
            Ending::Partial => Self::Running,
            _ if answer.calls.is_empty() => Self::WaitingForUser,
            _ => Self::WaitingForTool,
        }
    }

    pub(super) fn is_an_end(self) -> bool {
        matches!(self, Self::Completed | Self::Cancelled | Self::Failed)
    }
}

/// Displays a variant under its name in the API.
macro_rules! display_as_serialized {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}

display_as_serialized!(Status, super::Outcome, super::EventKind, super::EventState, super::ActionState, super::Change);
