//! A session's state: the application's facts, events and claims, and what the traffic shows.
//!
//! `api/schemas` documents the fields of the patch and the views.

mod activity;
mod application;
mod change;
mod claim;
mod error;
mod event;
mod json_redactor;
mod redacted_json;
mod said;
mod session;
mod shown;
mod status;
mod tools;

pub use activity::{Activity, Traffic};
pub use change::{ChangeKind, Precondition};
pub use claim::{ActionState, ActionView};
pub use error::SessionError;
pub use event::{EventKind, EventState, EventView};
pub use session::{
    CallView, FactsView, Session, SessionDirectory, SessionHead, SessionList, SessionPatch, SessionRow, SessionView,
    StateView, VersionPage, VersionView,
};
pub use shown::{FactCache, FactsForModel};
pub use status::Status;
pub use tools::{Outcome, ToolView};

// SHIM
mod json {
    pub(super) use crate::state::{json_redactor::JsonRedactor as Scrubber, redacted_json::RedactedObject as Fields};
}
