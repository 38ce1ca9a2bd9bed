//! What the ledger has on a session: its totals, its calls and its folds.

use std::collections::HashMap;

use serde::Serialize;

use super::Session;
use crate::billing::report::{Figures, ShadowSaving};
use crate::domain::{Action, OwnerId};
use crate::state::contents::FoldRecord;
use crate::state::error::Result;
use crate::store::{NumberedCall, Page, TenantStore};

/// The totals of all of a session's calls, Tersa's own included.
#[derive(Debug, Clone, Default, Serialize)]
pub struct SessionUsage {
    #[serde(flatten)]
    pub figures: Figures,
    pub folded_calls: i64,
    pub recalls: i64,
    pub shadow: Option<ShadowSaving>,
    pub model: Option<String>,
    pub project: Option<String>,
}

impl SessionUsage {
    /// What `auto` would have saved, if every call was in shadow mode.
    pub fn only_measured(&self) -> Option<ShadowSaving> {
        self.shadow.filter(|shadow| shadow.calls == self.figures.calls)
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct CallView {
    pub number: Option<u64>,
    pub at: String,
    pub model: String,
    pub original_tokens: u32,
    pub forwarded_tokens: u32,
    pub would_forward_tokens: Option<u32>,
    pub recalls: u32,
    pub action: &'static str,
    pub reason: &'static str,
    pub explanation: &'static str,
}

/// A call that folded, or in shadow mode would have.
pub struct FoldView {
    pub call: CallView,
    /// None if it has expired, or an earlier release made the fold.
    pub(crate) record: Option<FoldRecord>,
}

impl SessionUsage {
    /// That of each of the tenant's `sessions` that has a call.
    pub(super) async fn read(store: &TenantStore, sessions: &[OwnerId]) -> Result<HashMap<OwnerId, Self>> {
        let totals = store.session_sums(sessions).await?;
        let projects = store.named_owners(&Vec::from_iter(totals.values().filter_map(|total| total.project))).await?;
        let name_of =
            |id| projects.iter().find(|project| project.owner.id == id).map(|found| found.owner.name.to_string());
        let each = totals.into_iter().map(|(session, total)| {
            let usage = Self {
                figures: (&total.sums).into(),
                folded_calls: total.sums.folded,
                recalls: total.sums.recalls,
                shadow: ShadowSaving::of(&total.sums),
                model: Some(total.model).filter(|name| !name.is_empty()),
                project: total.project.and_then(name_of),
            };
            (session, usage)
        });
        Ok(each.collect())
    }
}

impl Session {
    /// A page of its folds, newest first.
    pub async fn folds(&self, page: Page) -> Result<Vec<FoldView>> {
        let calls = self.store.folds(self.owner.id, page).await?;
        let id_of = |call: &NumberedCall| FoldRecord::id(self.store.hasher(), self.owner.id, call.line.at);
        let stored = self.store.get::<FoldRecord>(&Vec::from_iter(calls.iter().map(id_of))).await?;
        let mut records: HashMap<_, _> = stored.into_iter().map(|stored| (stored.id, stored.value)).collect();
        Ok(calls
            .into_iter()
            .map(|call| FoldView { record: records.remove(&id_of(&call)), call: call.into() })
            .collect())
    }
}

impl From<NumberedCall> for CallView {
    fn from(NumberedCall { number, line }: NumberedCall) -> Self {
        Self {
            number: (line.action != Action::Background).then_some(number),
            at: line.at.to_string(),
            original_tokens: line.original_tokens,
            forwarded_tokens: line.usage.input,
            would_forward_tokens: (line.action == Action::Shadow).then_some(line.shadow_tokens),
            recalls: line.recalls,
            action: line.action.name(),
            reason: line.reason.name(),
            explanation: line.reason.explanation_for(line.action),
            model: line.model,
        }
    }
}
