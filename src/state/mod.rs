//! A session's state: the application's facts, events and claims, and what the traffic shows.

mod actions;
mod activity;
mod audit;
mod directory;
mod error;
mod events;
mod handle;
mod json;
mod patch;
mod said;
mod shown;
mod state;
mod status;
mod tools;
mod view;

pub use actions::{ActionReport, ActionState, ActionView, ClaimRequest};
pub use activity::{Activity, Traffic};
pub use audit::{AuditPage, Change, VersionView};
pub use directory::{SessionList, SessionRow, Sessions};
pub use error::SessionError;
pub use events::{Delivery, EventKind, EventState, EventView, Expectation};
pub use handle::Session;
pub use patch::{Patch, Precondition};
pub use shown::{FactCache, FactsForModel};
pub use status::Status;
pub use tools::{Outcome, ToolView};
pub use view::{CallView, FactsView, SessionHead, SessionView, StateView};
