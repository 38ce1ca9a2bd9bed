//! The report: what calls cost with Tersa and without, net of cache effects and of Tersa's own calls.
//!
//! `api/schemas` documents its fields.

mod build;
mod figures;
mod headline;
mod notes;
mod numbers;

use jiff::civil::Date;
use serde::Serialize;

pub use build::build;
pub(crate) use build::with_rest;
pub(crate) use figures::Figures;
pub use numbers::money;
pub(crate) use numbers::{count, percent, several, without_noise};

use crate::domain::{Action, Reason};

/// Days in UTC, both ends included.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct DateRange {
    pub from: Option<Date>,
    pub to: Option<Date>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub range: DateRange,
    #[serde(flatten)]
    pub total: Figures,
    pub folded_calls: i64,
    pub background_calls: i64,
    pub background_cost_usd: f64,
    pub memory: MemoryCost,
    pub marked_calls: i64,
    pub marker_saving_usd: f64,
    pub not_understood_calls: i64,
    pub recalls: i64,
    pub recall_calls: i64,
    pub recall_cost_usd: f64,
    pub client_compaction: Vec<AssumedCompaction>,
    pub rescued_calls: i64,
    pub calls_without_user: i64,
    pub estimated_share: f64,
    pub unpriced_share: f64,
    pub shadow: Option<ShadowSaving>,
    pub reasons: Vec<ReasonCount>,
    pub by_day: Vec<ReportGroup>,
    pub by_model: Vec<ReportGroup>,
    pub by_user: Vec<ReportGroup>,
    pub by_session: Vec<ReportGroup>,
    pub by_project: Vec<ReportGroup>,
}

/// The calls that Tersa made for memory alone, and the sessions for which it could afford none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
pub struct MemoryCost {
    pub readings: i64,
    pub embedding_calls: i64,
    pub cost_usd: f64,
    pub unpriced_calls: i64,
    pub assumed_price_calls: i64,
    pub unread_sessions: i64,
}

/// The calls of clients that are taken to compact at one size of prompt.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct AssumedCompaction {
    pub at_tokens: i64,
    pub calls: i64,
    pub compactions: i64,
}

/// What `auto` would have saved on the calls that were only measured.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct ShadowSaving {
    pub calls: i64,
    pub would_save_input_tokens: i64,
    pub would_save_usd: f64,
}

/// How often Tersa did one thing for one reason.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ReasonCount {
    pub action: Action,
    pub reason: Reason,
    pub count: i64,
    pub explanation: String,
}

/// A day, a model, a user, a session or a project.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ReportGroup {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
}

/// What each row of a report stands for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Grouping {
    Day,
    Model,
    User,
    Session,
    Project,
}

impl Report {
    pub fn groups(&self, grouping: Grouping) -> &[ReportGroup] {
        match grouping {
            Grouping::Day => &self.by_day,
            Grouping::Model => &self.by_model,
            Grouping::User => &self.by_user,
            Grouping::Session => &self.by_session,
            Grouping::Project => &self.by_project,
        }
    }

    /// Whether the baseline is another bill than the direct one.
    pub(crate) fn has_baseline(&self) -> bool {
        !self.client_compaction.is_empty() || self.recall_calls > 0
    }

    pub fn is_empty(&self) -> bool {
        self.total.calls == 0 && self.background_calls == 0
    }
}

impl ReportGroup {
    /// The name for a reader. Only a model's can be empty.
    pub(crate) fn label(&self) -> &str {
        if self.name.is_empty() { "(not named)" } else { &self.name }
    }
}

impl ReasonCount {
    pub fn new(action: Action, reason: Reason, count: i64) -> Self {
        Self { action, reason, count, explanation: reason.explanation_for(action).to_owned() }
    }
}
