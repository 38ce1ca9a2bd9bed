//! The kinds, scopes and sensitive topics of memories.

use serde::{Deserialize, Serialize};

/// What sort of thing a memory is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MemoryKind {
    /// A fact or a preference.
    Semantic,
    /// A task with tools, and how it ended.
    Episodic,
    /// How to do something.
    Procedural,
}

/// Whom a memory belongs to.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ScopeKind {
    User,
    Project,
    Agent,
    Organisation,
}

/// A subject that the operator may keep out of memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Topic {
    Health,
    Religion,
    Politics,
    Sexuality,
}
