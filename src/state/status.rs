//! Where a session stands.

use serde::{Deserialize, Serialize};

use crate::domain::{Answer, Ending};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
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

    pub(super) fn is_final(self) -> bool {
        matches!(self, Self::Completed | Self::Cancelled | Self::Failed)
    }
}
