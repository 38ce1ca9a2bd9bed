//! Edits to a history. They hold pointers, not transcript: the client resends the text on every call.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Place, RecordId};
use crate::privacy::Redacted;

/// Everything that is changed in a thread's history. Equal edits always render alike.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Edit {
    pub fold: Option<Arc<Fold>>,
    /// In the order of their messages.
    pub notes: Vec<Arc<Note>>,
    /// Thinking blocks are removed from the messages before this one.
    pub strip_before: usize,
}

/// The history before `cut` gives way to a brief.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Fold {
    /// How the brief is worded. A stored fold keeps its wording, or the provider's cache would be lost.
    pub version: u8,
    /// The messages before the cut that stay, in the order in which they are sent.
    pub kept: Vec<usize>,
    pub cut: usize,
    /// The kept message that carries the brief.
    pub host: usize,
    pub brief: Vec<Item>,
}

/// What is added to the end of one message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub version: u8,
    pub message: usize,
    pub items: Vec<Item>,
}

/// One entry of a brief or a note.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    /// What the application wrote. No value means that it withdrew the fact.
    Fact {
        name: Redacted,
        value: Option<Redacted>,
    },
    Memory(RecordId),
    /// The request that opened the conversation.
    Opening(TextSpan),
    /// A settled value or a standing instruction.
    Settled(TextSpan),
    /// A bare answer, with the question that gives it meaning.
    Answer(TextSpan, TextSpan),
    /// So many of the user's images and files had to go.
    Attachments(usize),
    /// Ids and paths in use.
    Values(Vec<TextSpan>),
    /// A call's arguments, the start of its result, and whether it failed.
    Action(TextSpan, Option<TextSpan>, bool),
    /// A call's arguments, and lines of what it showed.
    View(TextSpan, Vec<TextSpan>),
    Summary(Arc<Summary>),
    /// A key sentence, or a recalled one.
    Excerpt(TextSpan),
}

/// A message, one of its parts, and a byte range of that part's text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TextSpan(pub u32, pub u32, pub u32, pub u32);

impl TextSpan {
    pub fn new(message: usize, part: usize, range: Range<usize>) -> Self {
        Self(message as u32, part as u32, range.start as u32, range.end as u32)
    }

    pub fn message(self) -> usize {
        self.0 as usize
    }

    pub fn part(self) -> usize {
        self.1 as usize
    }

    pub fn range(self) -> Range<usize> {
        self.2 as usize..self.3 as usize
    }

    pub fn place(self) -> Place {
        Place { message: self.message(), part: self.part() }
    }

    pub fn contains(self, other: Self) -> bool {
        self.place() == other.place() && self.2 <= other.2 && other.3 <= self.3
    }
}

/// A model's account of the first messages of a thread.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// How many messages it covers.
    pub covers: usize,
    pub text: Redacted,
    pub facts: Vec<Redacted>,
    /// Where the value behind each label stands in the history, so that rendering needs no vault.
    pub values: BTreeMap<String, TextSpan>,
}

/// An edit, rendered: what `wire` does to the request's bytes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Splice {
    /// The messages before `cut` that stay, in order. Those from `cut` on all stay.
    pub kept: Vec<usize>,
    pub cut: usize,
    /// Text for the start of a user's message. In a tool result it goes at the end, ahead of any note.
    pub brief: Option<(usize, String)>,
    /// Text for the end of a message.
    pub notes: Vec<(usize, String)>,
    pub strip_before: usize,
}

impl Edit {
    pub fn is_empty(&self) -> bool {
        self.fold.is_none() && self.notes.is_empty() && self.strip_before == 0
    }

    /// The entries of the brief, then those of the notes.
    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.fold.iter().flat_map(|fold| &fold.brief).chain(self.notes.iter().flat_map(|note| &note.items))
    }

    /// The one in the brief, which may have been clipped to fit.
    pub fn summary(&self) -> Option<&Arc<Summary>> {
        let mut brief = self.fold.as_ref()?.brief.iter();
        brief.find_map(|item| if let Item::Summary(summary) = item { Some(summary) } else { None })
    }
}

impl Item {
    /// The pieces of the history that it shows.
    pub fn quotes(&self) -> impl Iterator<Item = TextSpan> {
        let (first, rest) = match self {
            Self::Fact { .. } | Self::Memory(_) | Self::Attachments(_) | Self::Summary(_) => (None, &[][..]),
            Self::Opening(quote) | Self::Settled(quote) | Self::Excerpt(quote) => (Some(quote), &[][..]),
            Self::Answer(question, answer) => (Some(question), std::slice::from_ref(answer)),
            Self::Values(quotes) => (None, quotes.as_slice()),
            Self::Action(call, result, _) => (Some(call), result.as_slice()),
            Self::View(call, lines) => (Some(call), lines.as_slice()),
        };
        first.into_iter().chain(rest).copied()
    }
}
