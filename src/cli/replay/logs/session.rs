//! What any client's log is read into.

use crate::billing::CompactingClient;
use crate::cli::replay::recording::RecordedCall;
use crate::domain::{Caching, Time};

/// One client's log, while it is being read.
pub(super) trait LogFormat {
    /// Takes in the next record, and returns about how many bytes of it are kept.
    fn add(&mut self, record: &str) -> serde_json::Result<usize>;

    /// The conversations in the log, oldest first. Each has a call.
    fn conversations(&self) -> Box<dyn Iterator<Item = LoggedConversation> + '_>;
}

/// One history that only ever grew.
pub(super) struct LoggedConversation {
    pub(super) client: CompactingClient,
    pub(super) project: Option<String>,
    /// A request that holds all of it.
    pub(super) body: String,
    /// How many entries the request's history has. The calls' lengths count these.
    pub(super) entries: usize,
    pub(super) caching: Caching,
    /// The size of what the log leaves out of every prompt, for when no usage shows it.
    pub(super) usual_unlogged_tokens: u32,
    pub(super) calls: Vec<LoggedCall>,
}

#[derive(Clone)]
pub(super) struct LoggedCall {
    /// The same in every log that has a copy of the call.
    pub(super) id: u64,
    pub(super) call: RecordedCall,
}

pub(super) fn parse_time(timestamp: Option<&str>) -> Option<Time> {
    timestamp?.parse::<jiff::Timestamp>().ok().map(Time::from)
}

/// A string as JSON.
pub(super) fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}
