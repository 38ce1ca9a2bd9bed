//! The ids and records that the other modules pass around.

mod answer;
mod call;
mod checkpoint;
mod edit;
mod erasure;
mod exchange;
mod format;
mod history;
mod ids;
mod memory;
mod period;
mod text;
mod time;

pub use answer::{Answer, Ending, Refusal, ToolCall, Usage};
pub use call::{Action, CallRecord, Cost, Reason};
pub use checkpoint::{Backoff, Checkpoint, UsageCalibration};
pub use edit::{Edit, Fold, Item, Note, Splice, Summary, TextSpan};
pub use erasure::{ErasedUsers, HoldsUserData};
pub use exchange::Exchange;
pub use format::Format;
pub use history::{Caching, History, Message, Part, Place, Role};
pub use ids::{OwnerId, Prefix, RecordId, TenantId};
pub use memory::{MemoryKind, ScopeKind, Topic};
pub use period::Period;
pub use text::{Passages, Text};
pub use time::{Clock, Time};
