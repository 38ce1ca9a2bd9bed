//! Usage and money: what a call cost, what it would have cost, and the totals.

mod bill;
mod count;
mod metrics;
pub mod report;

pub use bill::{Prompt, price};
pub use count::{count_tokens, counted_ratio};
pub use metrics::{Fault, Metrics, Totals};
