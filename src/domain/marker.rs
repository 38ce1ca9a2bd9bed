//! Tersa's own cache markers.

use serde::{Deserialize, Serialize};

/// How Tersa's own cache markers have fared on a thread.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MarkerRecord {
    /// Where the last call had one.
    pub last: Option<MarkerPlace>,
    /// Calls in a row that went on from the one before within the cache's life.
    pub streak: u8,
    /// Writes that the next call read, less those that it did not.
    pub credit: i8,
}

/// Where Tersa puts a cache marker.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MarkerPlace {
    NewestMessage,
    /// For a client that does not keep its newest message as it sent it.
    LastReply,
}
