//! A session as the API, the command and the dashboard show it: with labels, never with the values behind them.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::Session;
use super::sent::{SentView, ViewSources};
use super::usage::{CallView, SessionUsage};
use crate::domain::{Fate, Summary, Time};
use crate::identity::Tenant;
use crate::privacy::Redacted;
use crate::state::application::AppState;
use crate::state::error::{Result, SessionError};
use crate::state::redacted_json::RedactedObject;
use crate::state::statements::{self, TurnStatements};
use crate::state::tool_ledger::{self, ResultDeadlines, ToolRound};
use crate::state::{ActionView, Activity, DerivedView, EventView, FactRecord, Status, ToolView};
use crate::store::{Page, Stored, StoredOwner};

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
    pub usage: SessionUsage,
    pub sent: Option<SentView>,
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

impl Session {
    pub async fn view(&self) -> Result<SessionView> {
        let current = self.existing().await?;
        let stored = current.stored.ok_or(SessionError::NoSession)?;
        let (store, id, now) = (&self.store, self.owner.id, self.now());
        let activity = self.activity().await?;
        let user = store.named_owners(stored.owner.user.as_slice()).await?.pop();
        let summary = store.list::<Summary>(id, Page::newest(1)).await?.pop().map(|stored| stored.value);
        let turns = store.list::<TurnStatements>(id, Page::newest(MAX_TURNS)).await?;
        let rounds = store.list::<ToolRound>(id, Page::newest(MAX_ROUNDS)).await?;
        // Tersa's own calls come between the client's.
        let mut calls = store.numbered_calls(id, Page::newest(2 * MAX_CALLS)).await?;
        let latest = calls.first().map_or(0, |call| call.number);
        calls.retain(|call| call.number + MAX_CALLS > latest);

        let mut state = current.state.view(now);
        let facts = &mut state.facts.conversation;
        let statements = statements::standing(turns.into_iter().map(|stored| stored.value), MAX_FACTS);
        facts.extend(statements.iter().map(|said| said.text().to_owned()));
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
        let mut view = SessionView {
            head: SessionHead::new(&stored, &self.tenant, user.as_ref(), current.state.status(activity.as_ref())),
            summary: summary.as_ref().map(|summary| summary.text.to_string()),
            derived,
            state,
            tools: tool_ledger::ledger(rounds.into_iter().rev().map(|stored| stored.value).collect(), &deadlines),
            calls: calls.into_iter().rev().map(CallView::from).collect(),
            usage: SessionUsage::read(store, &[id]).await?.remove(&id).unwrap_or_default(),
            sent: None,
            dropped: Vec::new(),
        };
        if let Some(Stored { at, value: Activity { prompt: Some(prompt), .. }, .. }) = activity {
            let sources = ViewSources { summary: summary.as_ref(), derived: &view.derived, statements: &statements };
            view.sent = Some(self.sent(sources, at, &prompt).await?);
        }
        Ok(view)
    }
}

impl SessionView {
    pub(crate) fn has_sent_summary(&self) -> bool {
        self.sent.as_ref().is_some_and(|sent| sent.summary)
    }

    pub(crate) fn has_sent_fact(&self, name: &str) -> bool {
        self.sent.iter().flat_map(|sent| &sent.facts).any(|sent| sent == name)
    }

    pub(crate) fn has_sent_derived(&self, name: &str) -> bool {
        self.sent.iter().flat_map(|sent| &sent.derived).any(|sent| sent == name)
    }

    /// The user's sentences, each with what became of its message in the latest call, if that is known.
    pub(crate) fn statements(&self) -> impl Iterator<Item = (&str, Option<Fate>)> {
        let (said, fates) = (&self.state.facts.conversation, self.sent.as_ref().map(|sent| &sent.conversation));
        // What follows the user's sentences repeats `derived`.
        let said = said.iter().take(fates.map_or(said.len(), Vec::len)).enumerate();
        said.map(move |(at, words)| (words.as_str(), fates.and_then(|fates| fates[at])))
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
