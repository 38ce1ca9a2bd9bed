//! The kinds of fault that are counted and logged.

/// Something that went wrong inside Tersa or at a provider. Only the last three reach a client.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Fault {
    Planning,
    StoreRead,
    StoreWrite,
    QueueFull,
    Memory,
    Summariser,
    Embeddings,
    Truncation,
    Limit,
    Unreachable,
    BrokenStream,
}

/// Why a value for an operational fact was refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum DroppedFact {
    WrongType,
    /// The conversation does not bear it out.
    Unfounded,
}
