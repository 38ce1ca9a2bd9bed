//! The pure core: a history, the edits in force and the policy give a plan.
//!
//! Nothing here does I/O or reads a clock, so serving, replaying and testing run the same code.
//! Sizes are in estimated tokens; the provider's limits are scaled to those on the way in.

mod brief;
mod budget;
mod calibrate;
mod cues;
mod decide;
mod economics;
mod index;
mod layout;
mod note;
mod plan;
mod recall;
mod render;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

pub(crate) use calibrate::calibrate;
pub(crate) use cues::{is_question, only_reads, weight};
pub(crate) use decide::Decision;
pub(crate) use economics::CacheRates;
pub use index::HistoryIndex;
pub use plan::Plan;

use crate::config::{ContextPolicy, Model};
use crate::domain::{Checkpoint, History, RecordId, Summary, Time};
use crate::privacy::Redacted;

/// One call, as the planner sees it.
#[derive(Debug, Clone, Copy)]
pub struct Planner<'a> {
    pub history: &'a History,
    /// The checkpoint of the longest known prefix.
    pub previous: Option<&'a Checkpoint>,
    /// Earlier calls went out under edits that are gone, so the thinking made then is void.
    pub edits_lost: bool,
    pub policy: &'a ContextPolicy,
    pub model: &'a Model,
    pub now: Time,
}

/// What Tersa knows besides the request.
#[derive(Clone, Default)]
pub struct PlanInputs {
    /// The text of each memory that is on offer or already in an edit. One that is missing was forgotten.
    pub memories: HashMap<RecordId, String>,
    /// Memories that apply whatever the topic, best first.
    pub standing: Vec<RecordId>,
    /// Memories that bear on the newest turn, best first.
    pub relevant: Vec<RecordId>,
    pub memory_tokens: u32,
    /// The application's facts for the model. None if they could not be read, which is not the same as empty.
    pub facts: Option<BTreeMap<Redacted, Redacted>>,
    /// The values behind the labels in facts.
    pub values: HashMap<String, String>,
    /// The latest summary of a prefix of this history.
    pub summary: Option<Arc<Summary>>,
}
