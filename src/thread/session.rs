//! The session that a thread belongs to: who owns its records, and where it last stood.

use serde::{Deserialize, Serialize};

use crate::domain::{OwnerId, Prefix, RecordId, TenantId};
use crate::privacy::Hasher;
use crate::store::{Owner, OwnerKind, Record};

/// A longer name is still told apart by its hash.
pub(crate) const STORED_NAME_BYTES: usize = 512;

/// The owner of a session's records. Each session has its own key, so its end takes them all.
pub fn session_owner(hasher: &Hasher, tenant: TenantId, name: &str, user: Option<OwnerId>) -> Owner {
    let id = OwnerId(hasher.hash("session", &[&tenant.0, name.as_bytes()]));
    Owner { id, kind: OwnerKind::Session, name: crate::text::clip(name, STORED_NAME_BYTES).into(), user }
}

/// The owner under which a user's name is kept.
pub(crate) fn user_owner(hasher: &Hasher, tenant: TenantId, name: &str) -> Owner {
    let id = crate::identity::user_id(hasher, tenant, name);
    Owner { id, kind: OwnerKind::User, name: crate::text::clip(name, STORED_NAME_BYTES).into(), user: None }
}

/// The id of the one record of its `kind` that a session has.
pub(crate) fn session_record_id(hasher: &Hasher, kind: &str, session: OwnerId) -> RecordId {
    RecordId(hasher.hash(kind, &[&session.0]))
}

/// The part of a session's activity record that says where the session may continue.
#[derive(Serialize, Deserialize)]
pub(crate) struct LatestCall {
    /// The history of that call.
    pub head: Prefix,
}

impl Record for LatestCall {
    const KIND: &'static str = "activity";
}
