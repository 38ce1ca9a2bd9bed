//! The report: what calls cost with Tersa and without, net of cache effects and of Tersa's own calls.

mod build;
mod csv;
mod headline;
mod numbers;
mod table;

use jiff::civil::Date;
use serde::Serialize;
use utoipa::ToSchema;

pub use build::build;
pub use numbers::{count, money, percent};
pub(crate) use numbers::{settled, several};
pub(crate) use table::{aligned, clipped};

use crate::domain::{Action, Reason};

/// Days in UTC, both ends included.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, ToSchema)]
pub struct Range {
    #[schema(value_type = Option<String>, format = Date)]
    pub from: Option<Date>,
    #[schema(value_type = Option<String>, format = Date)]
    pub to: Option<Date>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, ToSchema)]
pub struct Report {
    #[serde(flatten)]
    pub range: Range,
    #[serde(flatten)]
    pub total: Figures,
    pub folded_calls: i64,
    /// Tersa's own calls, for summaries.
    pub background_calls: i64,
    /// What those cost. It is part of `actual_cost_usd`.
    pub background_cost_usd: f64,
    /// Calls that the provider refused at first, and accepted with a second plan.
    pub rescued_calls: i64,
    /// Calls that named no user, and so had no memory between sessions.
    pub calls_without_user: i64,
    /// The share of all calls, from 0 to 1, for which no usage came back, so that Tersa counted the tokens.
    pub estimated_share: f64,
    /// The share of all calls, from 0 to 1, whose model has no price. They count in tokens but not in money.
    pub unpriced_share: f64,
    /// Present if any call was made in shadow mode.
    pub shadow: Option<Shadow>,
    /// The most frequent first.
    pub reasons: Vec<ReasonCount>,
    /// Oldest first.
    pub by_day: Vec<Group>,
    /// The costliest first, as in the lists below. Where calls remain, a last group named `(other)` holds them.
    pub by_model: Vec<Group>,
    pub by_user: Vec<Group>,
    pub by_session: Vec<Group>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, ToSchema)]
pub struct Figures {
    /// Clients' calls.
    pub calls: i64,
    /// What the clients sent.
    pub original_input_tokens: i64,
    /// What the providers got, Tersa's own calls included.
    pub forwarded_input_tokens: i64,
    /// What the same calls would have cost without Tersa.
    pub direct_cost_usd: f64,
    /// What they cost, Tersa's own calls included.
    pub actual_cost_usd: f64,
    /// Direct less actual cost. It may be negative.
    pub net_saving_usd: f64,
}

/// What `auto` would have saved on the calls that were only measured.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, ToSchema)]
pub struct Shadow {
    pub calls: i64,
    pub would_save_input_tokens: i64,
    pub would_save_usd: f64,
}

/// How often Tersa did one thing for one reason.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct ReasonCount {
    #[schema(value_type = String, example = "passed")]
    pub action: Action,
    #[schema(value_type = String, example = "too_short")]
    pub reason: Reason,
    pub count: i64,
    pub explanation: String,
}

/// A day, a model, a user or a session.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
pub struct Group {
    /// For a user or session that has gone, the start of its id.
    pub name: String,
    /// Only for a user or a session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// Only for a user or a session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    #[serde(flatten)]
    pub figures: Figures,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Grouping {
    #[default]
    Day,
    Model,
    User,
    Session,
}

impl Grouping {
    fn name(self) -> &'static str {
        match self {
            Self::Day => "day",
            Self::Model => "model",
            Self::User => "user",
            Self::Session => "session",
        }
    }
}

impl Report {
    pub fn groups(&self, grouping: Grouping) -> &[Group] {
        match grouping {
            Grouping::Day => &self.by_day,
            Grouping::Model => &self.by_model,
            Grouping::User => &self.by_user,
            Grouping::Session => &self.by_session,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.total.calls == 0 && self.background_calls == 0
    }
}

impl ReasonCount {
    pub fn new(action: Action, reason: Reason, count: i64) -> Self {
        Self { action, reason, count, explanation: reason.explanation_for(action).to_owned() }
    }
}

impl Figures {
    /// It may be negative.
    pub fn saved_input_tokens(&self) -> i64 {
        self.original_input_tokens.saturating_sub(self.forwarded_input_tokens)
    }
}
