//! Where a session stood after its latest call.

use serde::{Deserialize, Serialize};

use super::Status;
use super::contents::PromptContents;
use crate::domain::{OwnerId, Prefix, RecordId};
use crate::privacy::Hasher;
use crate::store::Record;
use crate::thread::LatestCall;

/// Overwritten by each call, so no replica has to read it first.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Activity {
    /// The history of the latest call.
    pub head: Prefix,
    #[serde(default)]
    pub status: Status,
    /// None for a call that an earlier release recorded.
    #[serde(default)]
    pub prompt: Option<PromptContents>,
}

impl Record for Activity {
    const KIND: &'static str = LatestCall::KIND;
}

impl Activity {
    pub(crate) fn id(hasher: &Hasher, session: OwnerId) -> RecordId {
        crate::thread::session_record_id(hasher, Self::KIND, session)
    }
}
