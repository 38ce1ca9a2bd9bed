//! What this process tells its operator: metrics and faults.

mod fault;
mod metrics;

pub(crate) use fault::{DroppedFact, Fault, Loss};
pub(crate) use metrics::{MetricTotals, Metrics};
