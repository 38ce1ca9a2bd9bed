//! The pure core: a history, the edits in force and the policy give a plan.
//!
//! Nothing here does I/O or reads a clock, so serving, replaying and testing run the same code.
//! Sizes are in estimated tokens; the provider's limits are scaled to those on the way in.

mod arguments;
mod bound_facts;
mod brief;
mod budget;
mod calibrate;
mod calls;
mod coverage;
mod cues;
mod decide;
mod dependencies;
mod economics;
mod extract;
mod index;
mod inputs;
mod late_results;
mod layout;
mod lines;
mod markers;
mod note;
mod plan;
mod planner;
mod recall;
mod recall_tool;
mod render;
mod rescue;
mod transcript;
mod unchanged;

pub(crate) use bound_facts::{BoundFact, bound_facts, fact_text, last_bound};
pub(crate) use calibrate::calibrate;
pub(crate) use calls::{asks_the_user, only_reads};
pub(crate) use coverage::{Coverage, outline};
pub(crate) use cues::{is_question, weight};
pub(crate) use decide::Decision;
pub(crate) use economics::{CacheRates, HALF_DAY_WRITE, HOUR_WRITE, USUAL_PRICES, summary_length};
pub use inputs::PlanInputs;
pub use plan::{Plan, PlannerCache};
pub use planner::Planner;
pub(crate) use recall_tool::{RECALL_PLACEHOLDER, RECALL_TOOL};
pub(crate) use transcript::transcript;
