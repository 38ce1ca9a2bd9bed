//! The session that a thread belongs to: who owns its records, and where it last stood.

use serde::{Deserialize, Serialize};

use crate::cache::Cache;
use crate::domain::{OwnerId, Prefix, RecordId, TenantId, Time};
use crate::privacy::Hasher;
use crate::store::{Owner, OwnerKind, Record, TenantStore};

/// A longer name is still told apart by its hash.
pub(crate) const STORED_NAME_BYTES: usize = 512;

/// The owner of a session's records. Each session has its own key, so its end takes them all.
pub fn session_owner(hasher: &Hasher, tenant: TenantId, name: &str, user: Option<OwnerId>) -> Owner {
    let id = OwnerId(hasher.hash("session", &[&tenant.0, name.as_bytes()]));
    Owner { id, kind: OwnerKind::Session, name: crate::text::clip(name, STORED_NAME_BYTES).into(), user }
}

/// Who first called each named session, and when. The key has the time at which a namesake was deleted.
pub(super) type FirstUsers = Cache<(OwnerId, Option<Time>), (OwnerId, Time)>;

/// The user who first called `session` on this process, which may be its present caller.
pub(super) fn first_user(known: &FirstUsers, session: &Owner, deleted_at: Option<Time>, now: Time) -> Option<OwnerId> {
    let key = (session.id, deleted_at);
    match session.user {
        Some(user) => Some(known.get_or_insert_with(key, || (user, now)).0),
        None => known.get(&key).map(|(user, _)| user),
    }
}

/// The caller's own session, if `holder` is another user, who has the name that they gave.
pub(super) fn session_apart(store: &TenantStore, named: &Owner, holder: Option<OwnerId>) -> Option<Owner> {
    holder.filter(|&holder| Some(holder) != named.user)?;
    let name = format!("{}~{:.8}", named.name, named.user.unwrap_or_default().to_string());
    Some(session_owner(store.hasher(), store.tenant(), &name, named.user))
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
