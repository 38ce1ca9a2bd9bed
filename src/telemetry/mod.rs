//! What this process tells its operator: metrics and faults.

mod fault;
mod metrics;

pub use fault::Fault;
pub use metrics::{MetricTotals, Metrics};
