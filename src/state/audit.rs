//! The audit log: each change to a session's application state, with the state that it left.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::error::{Result, SessionError};
use super::handle::Current;
use super::state::State;
use super::{Session, StateView, Status};
use crate::domain::{RecordId, Time};
use crate::privacy::Redacted;
use crate::store::Record;

/// Past this many changes, each overwrites the oldest.
const MAX_KEPT: u64 = 10_000;
const LONGEST_PAGE: u64 = 100;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = SessionChange)]
pub enum Change {
    Patched,
    EventExpected,
    EventDelivered,
    EventExpired,
    ActionClaimed,
    ActionReported,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Entry {
    pub(super) at: Time,
    pub(super) change: Change,
    pub(super) subject: Option<Redacted>,
    pub(super) state: State,
}

impl Record for Entry {
    const KIND: &'static str = "state_change";
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = SessionVersion)]
pub struct VersionView {
    pub version: u64,
    pub at: String,
    pub change: Change,
    /// The event's name or the action's key.
    pub subject: Option<String>,
    /// As the application left it, whatever the traffic showed.
    pub status: Status,
    #[serde(flatten)]
    pub state: StateView,
}

#[derive(Debug, Clone, Serialize, ToSchema)]
#[schema(as = SessionAudit)]
pub struct AuditPage {
    /// Newest first.
    pub versions: Vec<VersionView>,
    /// Pass it as `before` for the next page.
    pub next_before: Option<u64>,
}

impl Session {
    /// Up to `limit` versions, going back from the one below `before`.
    pub async fn audit(&self, before: Option<u64>, limit: u64) -> Result<AuditPage> {
        let current = self.existing().await?;
        let newest = before.map_or(current.version, |before| before.saturating_sub(1).min(current.version));
        let limit = limit.clamp(1, LONGEST_PAGE);
        let mut versions = self.versions(&current, newest, limit + 1).await?;
        let has_more = versions.len() as u64 > limit;
        versions.truncate(limit as usize);
        let next_before = versions.last().filter(|_| has_more).map(|oldest| oldest.version);
        Ok(AuditPage { versions, next_before })
    }

    pub async fn version(&self, version: u64) -> Result<VersionView> {
        let current = self.existing().await?;
        self.versions(&current, version, 1).await?.pop().ok_or(SessionError::NoVersion)
    }

    pub(super) fn audit_id(&self, changes: u64) -> RecordId {
        self.digest(Entry::KIND, (changes % MAX_KEPT).to_le_bytes())
    }

    async fn versions(&self, current: &Current, newest: u64, count: u64) -> Result<Vec<VersionView>> {
        let ahead = current.version.saturating_sub(current.state.changes);
        let last = newest.saturating_sub(ahead);
        let wanted = last.saturating_sub(count - 1).max(1)..=last.min(current.state.changes);
        let ids: Vec<_> = wanted.clone().map(|changes| self.audit_id(changes)).collect();
        let entries = self.store.get::<Entry>(&ids).await?.into_iter().map(|stored| stored.value);
        let view = |entry: Entry| VersionView {
            version: entry.state.changes + ahead,
            at: entry.at.to_string(),
            change: entry.change,
            subject: entry.subject.as_ref().map(Redacted::to_string),
            status: entry.state.status(None),
            state: entry.state.view(entry.at),
        };
        let mut versions: Vec<_> = entries.filter(|entry| wanted.contains(&entry.state.changes)).map(view).collect();
        versions.sort_by_key(|view| std::cmp::Reverse(view.version));
        Ok(versions)
    }
}
