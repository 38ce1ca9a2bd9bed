//! Usage and money: what a call cost, what it would have cost, and the totals.

mod bill;
mod count;
pub mod report;

pub use bill::{PromptEstimate, price};
pub use count::{count_tokens, counted_ratio};
