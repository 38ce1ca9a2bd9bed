//! The kinds of fault and of loss that are counted and logged.

/// Something that went wrong inside Tersa or at a provider. Only the last three reach a client.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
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

/// Work that was given up for good.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Loss {
    /// A call found no room to wait for the ledger, so only its cost was kept.
    LedgerQueue,
    /// A call is in the ledger, but found no room to wait to be read for memories and summaries.
    LearningQueue,
    /// What a call said to remember or forget could not be stored.
    Memory,
    SummaryQueue,
    StoreQueue,
    /// The database would not take a write, or it named another user than its session's.
    StoreRefused,
    /// Writes that were queued under stand-in ids, before the store could be opened.
    StoreUnopened,
}

impl Loss {
    pub(super) fn fault(self) -> Fault {
        match self {
            Self::LedgerQueue | Self::LearningQueue | Self::SummaryQueue => Fault::QueueFull,
            Self::Memory => Fault::Memory,
            Self::StoreQueue | Self::StoreRefused | Self::StoreUnopened => Fault::StoreWrite,
        }
    }
}
