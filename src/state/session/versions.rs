//! Reading a session's audit log: the application state at each earlier version.

use serde::Serialize;

use super::view::StateView;
use super::{Session, StateSnapshot};
use crate::privacy::Redacted;
use crate::state::change::{ChangeKind, StateChange};
use crate::state::error::{Result, SessionError};
use crate::state::status::Status;

const MAX_PAGE: u64 = 100;

#[derive(Debug, Clone, Serialize)]
pub struct VersionView {
    pub version: u64,
    pub at: String,
    pub change: ChangeKind,
    pub subject: Option<String>,
    pub status: Status,
    #[serde(flatten)]
    pub state: StateView,
}

#[derive(Debug, Clone, Serialize)]
pub struct VersionPage {
    pub versions: Vec<VersionView>,
    pub next_before: Option<u64>,
}

impl Session {
    /// Lists up to `limit` versions, going back from the one below `before`.
    pub async fn versions(&self, before: Option<u64>, limit: u64) -> Result<VersionPage> {
        let current = self.existing().await?;
        let newest = before.map_or(current.version, |before| before.saturating_sub(1).min(current.version));
        let limit = limit.clamp(1, MAX_PAGE);
        let mut versions = self.read_versions(&current, newest, limit + 1).await?;
        let has_more = versions.len() as u64 > limit;
        versions.truncate(limit as usize);
        let next_before = versions.last().filter(|_| has_more).map(|oldest| oldest.version);
        Ok(VersionPage { versions, next_before })
    }

    pub async fn version(&self, version: u64) -> Result<VersionView> {
        let current = self.existing().await?;
        self.read_versions(&current, version, 1).await?.pop().ok_or(SessionError::NoVersion)
    }

    async fn read_versions(&self, current: &StateSnapshot, newest: u64, count: u64) -> Result<Vec<VersionView>> {
        let ahead = current.version.saturating_sub(current.state.changes);
        let last = newest.saturating_sub(ahead);
        let wanted = last.saturating_sub(count - 1).max(1)..=last.min(current.state.changes);
        let ids: Vec<_> = wanted.clone().map(|changes| self.audit_id(changes)).collect();
        let entries = self.store.get::<StateChange>(&ids).await?.into_iter().map(|stored| stored.value);
        let view = |entry: StateChange| VersionView {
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
