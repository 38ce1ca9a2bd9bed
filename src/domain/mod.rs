//! The ids and records that the other modules pass around.

mod answer;
mod call;
mod checkpoint;
mod edit;
mod exchange;
mod history;
mod ids;
mod text;
mod time;

pub use answer::{Answer, Ending, Refusal, ToolCall, Usage};
pub use call::{Action, CallRecord, Cost, Reason};
pub use checkpoint::{Backoff, Checkpoint, Evidence};
pub use edit::{Edit, Fold, Item, Note, Quote, Splice, Summary};
pub use exchange::{Exchange, Place};
pub use history::{Caching, History, Message, Part, Role};
pub use ids::{OwnerId, Prefix, RecordId, TenantId};
pub use text::{Passages, Text};
pub use time::{Clock, Time};

pub use crate::config::Format;
