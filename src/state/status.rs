//! Where a session stands.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use crate::domain::{Answer, Ending};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::VariantArray)]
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

impl FromStr for Status {
    type Err = UnknownStatus;

    fn from_str(name: &str) -> Result<Self, UnknownStatus> {
        let is_named = |status: &&Self| status.to_string().eq_ignore_ascii_case(name.trim());
        Self::VARIANTS.iter().find(is_named).copied().ok_or(UnknownStatus)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("a status is one of {}", Status::VARIANTS.iter().map(Status::to_string).collect::<Vec<_>>().join(", "))]
pub struct UnknownStatus;
