//! Threads and their checkpoints, and the sessions that they belong to.

mod actions;
mod activity;
mod audit;
mod chain;
mod checkpoints;
mod confided;
mod directory;
mod error;
mod events;
mod handle;
mod json;
mod lru;
mod patch;
mod readings;
mod said;
mod shown;
mod state;
mod status;
mod summaries;
mod threads;
mod tools;
mod view;

pub use actions::{ActionReport, ActionState, ActionView, ClaimRequest};
pub use activity::{Activity, Traffic};
pub use audit::{AuditPage, Change, VersionView};
pub use chain::Chain;
pub use checkpoints::Published;
pub use confided::hear_user;
pub use directory::{SessionList, SessionRow, Sessions};
pub use error::SessionError;
pub use events::{Delivery, EventKind, EventState, EventView, Expectation};
pub use handle::Session;
pub use patch::{Patch, Precondition};
pub use shown::{FactCache, FactsForModel};
pub use status::Status;
pub use threads::{Thread, Threads};
pub use tools::{Outcome, ToolView};
pub use view::{CallView, FactsView, SessionHead, SessionView, StateView};

use crate::domain::{OwnerId, RecordId, TenantId};
use crate::privacy::Hasher;
use crate::store::{Owner, OwnerKind};

/// A longer name is still told apart by its hash.
const STORED_NAME_BYTES: usize = 512;

/// The owner of a session's records. Each session has its own key, so its end takes them all.
pub fn owner(hasher: &Hasher, tenant: TenantId, name: &str, user: Option<OwnerId>) -> Owner {
    let id = OwnerId(hasher.hash("session", &[&tenant.0, name.as_bytes()]));
    Owner { id, kind: OwnerKind::Session, name: crate::text::clip(name, STORED_NAME_BYTES).into(), user }
}

/// The owner under which a user's name is kept.
pub fn user(hasher: &Hasher, tenant: TenantId, name: &str) -> Owner {
    let id = crate::identity::user_id(hasher, tenant, name);
    Owner { id, kind: OwnerKind::User, name: crate::text::clip(name, STORED_NAME_BYTES).into(), user: None }
}

/// The id of the one record of its `kind` that a session has.
fn record_id(hasher: &Hasher, kind: &str, session: OwnerId) -> RecordId {
    RecordId(hasher.hash(kind, &[&session.0]))
}
