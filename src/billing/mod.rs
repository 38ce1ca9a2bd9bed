//! Usage and money: what a call cost, what it would have cost, and the totals.

mod bill;
mod compaction;
mod count;
pub(crate) mod report;

pub(crate) use bill::{PromptEstimate, price};
pub(crate) use compaction::{CompactingClient, Compaction};
pub(crate) use count::{count_tokens, counted_ratio};
