//! Threads and their checkpoints, and the sessions that they belong to.

mod activity;
mod chain;
mod threads;

pub use activity::Activity;
pub use chain::Chain;
pub use threads::{Published, Thread, Threads};

use crate::domain::{OwnerId, RecordId, TenantId};
use crate::privacy::Hasher;
use crate::store::{Owner, OwnerKind};

/// The owner of a session's records. Each session has its own key, so its end takes them all.
pub fn owner(hasher: &Hasher, tenant: TenantId, name: &str, user: Option<OwnerId>) -> Owner {
    /// A longer name is still told apart by its hash.
    const STORED_NAME_BYTES: usize = 512;
    let id = OwnerId(hasher.hash("session", &[&tenant.0, name.as_bytes()]));
    Owner { id, kind: OwnerKind::Session, name: crate::text::clip(name, STORED_NAME_BYTES).into(), user }
}

/// The id of the one record of its `kind` that a session has.
fn record_id(hasher: &Hasher, kind: &str, session: OwnerId) -> RecordId {
    RecordId(hasher.hash(kind, &[&session.0]))
}
