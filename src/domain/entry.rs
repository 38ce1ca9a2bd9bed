//! The entries of a brief's journal, and of what steers the work.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::TextSpan;

/// Spans of one text, with a mark of omission between each two. An empty one at either end marks a cut there.
pub(crate) type Extract = Vec<TextSpan>;

/// What one message, or a run of them, said or did.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    /// Words of the user's or of the model's.
    Words(Extract),
    /// A tool call, or several like it in a row, with how it ended. `last` is the message of the last result.
    Call { arguments: Extract, outcome: CallOutcome, output: Extract, times: u32, last: usize },
    /// A call that returned a record, with the names and values of the fields that are kept.
    Record { arguments: Extract, fields: Vec<[TextSpan; 2]>, last: usize },
    /// Calls that get no line of their own, with some of what they did.
    Run { first: usize, last: usize, calls: u32, mentions: Vec<(Mention, TextSpan)> },
    /// Messages that have no entry in the journal.
    Gap { first: usize, last: usize, whereabouts: Whereabouts },
    /// Images and files of the user's that had to go.
    Media { message: usize, count: usize },
}

/// What a run did with a file or a command that it names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mention {
    Changed,
    Read,
    Ran,
}

/// Where a message is that has no entry in the journal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Whereabouts {
    /// Among what steers the work.
    Above,
    /// Among the messages that are still sent.
    Below,
    LeftOut,
}

/// How a tool call ended, or what its output is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallOutcome {
    Done,
    Failed,
    NoResult,
    /// The output is the user's answer to a question that the call asked.
    UserReplied,
}

impl Entry {
    /// The messages that it stands for.
    pub fn messages(&self) -> RangeInclusive<usize> {
        let first_of = |spans: &[TextSpan]| spans.first().map_or(0, |span| span.message());
        match self {
            Self::Words(spans) => first_of(spans)..=first_of(spans),
            Self::Call { arguments, last, .. } | Self::Record { arguments, last, .. } => first_of(arguments)..=*last,
            Self::Run { first, last, .. } | Self::Gap { first, last, .. } => *first..=*last,
            Self::Media { message, .. } => *message..=*message,
        }
    }

    /// The stretches that it quotes: the words or the arguments, and then the output.
    pub fn spans(&self) -> [&[TextSpan]; 2] {
        match self {
            Self::Words(spans) => [spans, &[]],
            Self::Call { arguments, output, .. } => [arguments, output],
            Self::Record { arguments, fields, .. } => [arguments, fields.as_flattened()],
            Self::Run { .. } | Self::Gap { .. } | Self::Media { .. } => [&[], &[]],
        }
    }
}
