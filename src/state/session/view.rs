//! A session as the API, the command and the dashboard show it: with labels, never with the values behind them.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::Session;
use crate::domain::{CallRecord, Summary, Time};
use crate::identity::Tenant;
use crate::privacy::Redacted;
use crate::state::application::AppState;
use crate::state::error::{Result, SessionError};
use crate::state::redacted_json::RedactedObject;
use crate::state::statements::{self, TurnStatements};
use crate::state::tool_ledger::{self, ResultDeadlines, ToolRound};
use crate::state::{ActionView, Activity, DerivedView, EventView, FactRecord, Status, ToolView};
use crate::store::{Page, StoredOwner};

const MAX_ROUNDS: u64 = 200;
const MAX_TURNS: u64 = 200;
const MAX_FACTS: usize = 50;
const MAX_CALLS: u64 = 200;

/// The fields that a list of sessions and a single view share.
#[derive(Debug, Clone, Serialize)]
pub struct SessionHead {
    pub name: String,
    pub tenant: String,
    pub user: Option<String>,
    pub status: Status,
    pub version: u64,
    pub used_at: String,
    pub expires_at: String,
}

#[derive(Debug, Clone, Serialize)]
pub struct SessionView {
    #[serde(flatten)]
    pub head: SessionHead,
    pub summary: Option<String>,
    pub derived: BTreeMap<String, DerivedView>,
    #[serde(flatten)]
    pub state: StateView,
    pub tools: Vec<ToolView>,
    pub calls: Vec<CallView>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct StateView {
    pub task: Option<String>,
    pub step: Option<String>,
    pub facts: FactsView,
    pub private: BTreeMap<String, Value>,
    pub events: Vec<EventView>,
    pub actions: Vec<ActionView>,
}

#[derive(Debug, Clone, Serialize)]
pub struct FactsView {
    #[serde(flatten)]
    pub application: BTreeMap<String, Value>,
    #[serde(rename = "_conversation", skip_serializing_if = "Vec::is_empty")]
    pub conversation: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct CallView {
    pub at: String,
    pub model: String,
    pub original_tokens: u32,
    pub forwarded_tokens: u32,
    pub action: &'static str,
    pub reason: &'static str,
    pub explanation: &'static str,
}

impl Session {
    pub async fn view(&self) -> Result<SessionView> {
        let current = self.existing().await?;
        let stored = current.stored.ok_or(SessionError::NoSession)?;
        let (store, id, now) = (&self.store, self.owner.id, self.now());
        let activity = store.get::<Activity>(&[self.id_of::<Activity>()]).await?.pop();
        let user = store.named_owners(stored.owner.user.as_slice()).await?.pop();
        let summary = store.list::<Summary>(id, Page::newest(1)).await?.pop().map(|stored| stored.value);
        let turns = store.list::<TurnStatements>(id, Page::newest(MAX_TURNS)).await?;
        let rounds = store.list::<ToolRound>(id, Page::newest(MAX_ROUNDS)).await?;
        let calls = store.calls(id, MAX_CALLS).await?;

        let mut state = current.state.view(now);
        let facts = &mut state.facts.conversation;
        *facts = statements::standing(turns.into_iter().map(|stored| stored.value), MAX_FACTS);
        if let Some(summary) = summary.as_ref().filter(|_| self.rules().facts.fields.is_empty()) {
            facts.extend(summary.facts.iter().map(Redacted::to_string));
            facts.extend(summary.derived.iter().map(ToString::to_string));
        }
        let derived = store.list::<FactRecord>(id, Page::newest(MAX_FACTS as u64)).await?;
        let is_overridden = |fact: &FactRecord| current.state.facts.contains_key(fact.name());
        let derived = derived.iter().filter_map(|fact| fact.value.view(is_overridden(&fact.value))).collect();
        let deadlines = ResultDeadlines {
            gave_up_before: if current.state.final_status().is_some() {
                now
            } else {
                now - self.rules().sessions.tool_timeout
            },
            moved_on_at: activity.as_ref().map(|activity| activity.at).unwrap_or_default(),
        };
        Ok(SessionView {
            head: SessionHead::new(&stored, &self.tenant, user.as_ref(), current.state.status(activity.as_ref())),
            summary: summary.map(|summary| summary.text.to_string()),
            derived,
            state,
            tools: tool_ledger::ledger(rounds.into_iter().rev().map(|stored| stored.value).collect(), &deadlines),
            calls: calls.into_iter().map(CallView::from).collect(),
            dropped: Vec::new(),
        })
    }
}

impl SessionHead {
    pub(super) fn new(stored: &StoredOwner, tenant: &Tenant, user: Option<&StoredOwner>, status: Status) -> Self {
        Self {
            name: stored.owner.name.to_string(),
            tenant: tenant.to_string(),
            user: user.map(|user| user.owner.name.to_string()),
            status,
            version: stored.version,
            used_at: stored.used_at.to_string(),
            expires_at: stored.expires.to_string(),
        }
    }
}

impl AppState {
    pub(super) fn view(&self, now: Time) -> StateView {
        let plain =
            |fields: &RedactedObject| fields.iter().map(|(key, value)| (key.to_string(), value.value())).collect();
        StateView {
            task: self.task.as_ref().map(Redacted::to_string),
            step: self.step.as_ref().map(Redacted::to_string),
            facts: FactsView { application: plain(&self.facts), conversation: Vec::new() },
            private: plain(&self.private),
            events: self.events.iter().map(|event| event.view()).collect(),
            actions: self.actions.iter().map(|claim| claim.view(now)).collect(),
        }
    }
}

impl From<CallRecord> for CallView {
    fn from(call: CallRecord) -> Self {
        Self {
            at: call.at.to_string(),
            model: call.model,
            original_tokens: call.original_tokens,
            forwarded_tokens: call.usage.input,
            action: call.action.name(),
            reason: call.reason.name(),
            explanation: call.reason.explanation_for(call.action),
        }
    }
}
