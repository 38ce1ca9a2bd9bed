//! What this process tells its operator: metrics and faults.

mod metrics;

pub use metrics::{Fault, Metrics, Totals};
