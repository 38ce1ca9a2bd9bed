//! A session's state: the application's facts, events and claims, and what the traffic shows.
//!
//! `api/schemas` documents the fields of the patch and the views.

mod activity;
mod application;
mod change;
mod claim;
mod contents;
mod derived;
mod error;
mod event;
mod fact_cache;
mod forgetting;
mod json_redactor;
mod redacted_json;
mod session;
mod statements;
mod status;
mod tool_ledger;
mod traffic;

pub(crate) use activity::Activity;
pub(crate) use change::{ChangeKind, Precondition};
pub(crate) use claim::{ActionState, ActionView};
pub(crate) use contents::FoldRecord;
pub(crate) use derived::{DerivedView, FactRecord};
pub(crate) use error::SessionError;
pub(crate) use event::{EventKind, EventState, EventView};
pub(crate) use fact_cache::{FactCache, FactsForModel};
pub(crate) use forgetting::{TextForm, drop_mentions};
pub(crate) use session::{
    CallView, FactsView, FoldView, SentView, Session, SessionDirectory, SessionFilter, SessionHead, SessionList,
    SessionOrder, SessionPatch, SessionRow, SessionUsage, SessionView, StateView, VersionPage, VersionView,
};
pub(crate) use status::{Status, UnknownStatus};
pub(crate) use tool_ledger::{ToolOutcome, ToolView};
pub(crate) use traffic::Traffic;
