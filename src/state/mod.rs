//! A session's state: the application's facts, events and claims, and what the traffic shows.
//!
//! `api/schemas` documents the fields of the patch and the views.

mod activity;
mod application;
mod change;
mod claim;
mod error;
mod event;
mod fact_cache;
mod json_redactor;
mod redacted_json;
mod session;
mod statements;
mod status;
mod tool_ledger;
mod traffic;

pub use activity::Activity;
pub use change::{ChangeKind, Precondition};
pub use claim::{ActionState, ActionView};
pub use error::SessionError;
pub use event::{EventKind, EventState, EventView};
pub use fact_cache::{FactCache, FactsForModel};
pub use session::{
    CallView, FactsView, Session, SessionDirectory, SessionHead, SessionList, SessionPatch, SessionRow, SessionView,
    StateView, VersionPage, VersionView,
};
pub use status::Status;
pub use tool_ledger::{ToolOutcome, ToolView};
pub use traffic::Traffic;
