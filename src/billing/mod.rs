//! Usage and money: what a call cost, what it would have cost, and the totals.

mod bill;
mod compaction;
mod count;
pub(crate) mod report;
mod shared_prefix;
mod tariff;

pub(crate) use bill::PromptEstimate;
pub(crate) use compaction::{CompactingClient, Compaction};
pub(crate) use count::{count_tokens, counted_ratio};
pub(crate) use shared_prefix::SharedPrefix;
pub(crate) use tariff::{BilledCall, Tariff};
