//! Where a session's traffic last stood.

use serde::{Deserialize, Serialize};

use crate::domain::{OwnerId, Prefix, RecordId};
use crate::privacy::Hasher;
use crate::store::Record;

/// Overwritten by each call, so no replica has to read it first.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Activity {
    /// The history of the latest call.
    pub head: Prefix,
}

impl Record for Activity {
    const KIND: &'static str = "activity";
}

impl Activity {
    pub fn id(hasher: &Hasher, session: OwnerId) -> RecordId {
        super::record_id(hasher, Self::KIND, session)
    }
}
