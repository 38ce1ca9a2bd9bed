//! Edits to a history. They hold pointers, not transcript: the client resends the text on every call.

use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{Entry, MarkerPlace, RecordId, Summary, Text, TextSpan};
use crate::privacy::Redacted;

/// The version of the words in which briefs and notes are sent. Any change to them needs a new one.
pub(crate) const WORDING: u8 = 2;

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
    /// The wording that the brief was sent in.
    pub version: u8,
    /// The messages before the cut that stay, in the order in which they are sent.
    pub kept: Vec<usize>,
    pub cut: usize,
    /// The kept message that carries the brief.
    pub host: usize,
    pub brief: Vec<Item>,
    /// The tokens by which the brief came out larger than estimated. The next estimate allows for them.
    #[serde(default)]
    pub estimate_error: i32,
}

/// What is added to the end of one message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Note {
    pub version: u8,
    pub message: usize,
    pub items: Vec<Item>,
    /// It is the result of the recall tool, so it outlives a fold for as long as its message does.
    #[serde(default)]
    pub is_recalled: bool,
    /// Which of the message's tool results it goes into, if not simply at the message's end.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<usize>,
}

/// One element of a brief or a note.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    /// What the application wrote. No value means that it withdrew the fact.
    Fact {
        name: Redacted,
        value: Option<Redacted>,
    },
    /// An operational fact that a tool's argument set: its field, the call's arguments, and the JSON pointer into them.
    Argument {
        name: String,
        arguments: TextSpan,
        pointer: String,
    },
    Memory(RecordId),
    /// Something that steers the work: a request, instructions, a plan, a todo list.
    Steering(Entry),
    Summary(Arc<Summary>),
    /// The folder that the journal's shortened paths are in.
    Folder(TextSpan),
    Journal(Entry),
    /// Lines of a file or of an output, under the file's path or the command. An empty span marks a gap.
    Source {
        title: TextSpan,
        lines: Vec<TextSpan>,
        numbered: bool,
    },
    /// A sentence or a few lines that a search of the folded part found.
    Excerpt(TextSpan),
    Notice(RecallNotice),
    /// An item of the first wording. It is read only so that the summary beside it can be.
    #[serde(skip_serializing, alias = "opening", alias = "settled", alias = "answer", alias = "attachments")]
    #[serde(alias = "values", alias = "action", alias = "view")]
    Retired(IgnoredAny),
}

/// What the recall tool says in place of what it was asked for, or after it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RecallNotice {
    Malformed,
    EmptyQuery,
    NoMatch,
    /// The prompt shows all that was found.
    AllShown,
    /// The history has only so many messages.
    NoSuchMessage(usize),
    /// The message holds an image or thinking, and nothing else.
    NoText,
    /// There are only so many pages.
    NoSuchPage(usize),
    NextPage(usize),
    /// The other calls of the same round have taken the room.
    TooManyAtOnce,
}

/// An edit, rendered: what `wire` does to the request's bytes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Splice {
    /// The messages before `cut` that stay, in order. Those from `cut` on all stay.
    pub kept: Vec<usize>,
    pub cut: usize,
    /// Text for the start of a user's message. In a tool result it goes at the end, ahead of any note.
    pub brief: Option<(usize, Insertion)>,
    pub notes: Vec<NoteText>,
    pub strip_before: usize,
    pub marker: Option<MarkerPlace>,
}

/// Text for the end of a message, or of one of its tool results.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct NoteText {
    pub message: usize,
    pub result: Option<usize>,
    pub text: Insertion,
}

/// Text for a request, escaped once for the JSON string that it goes into, since it is sent on many calls.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Insertion {
    escaped: Arc<str>,
    text_bytes: usize,
}

impl From<&str> for Insertion {
    fn from(text: &str) -> Self {
        let quoted = serde_json::Value::from(text).to_string();
        Self { escaped: quoted[1..quoted.len() - 1].into(), text_bytes: text.len() }
    }
}

impl Splice {
    /// The brief and the notes.
    pub fn insertions(&self) -> impl Iterator<Item = &Insertion> {
        self.brief.iter().map(|(_, text)| text).chain(self.notes.iter().map(|note| &note.text))
    }
}

impl Insertion {
    pub fn escaped(&self) -> &str {
        &self.escaped
    }

    pub fn text(&self) -> String {
        Text::decode_escaped(&self.escaped)
    }

    /// Its length before it was escaped.
    pub fn text_bytes(&self) -> usize {
        self.text_bytes
    }
}

impl Edit {
    pub fn is_empty(&self) -> bool {
        self.fold.is_none() && self.notes.is_empty() && self.strip_before == 0
    }

    /// Whether it was sent in an earlier wording. It cannot be sent again as it was, so its thread folds anew.
    pub fn is_outdated(&self) -> bool {
        self.fold
            .iter()
            .map(|fold| fold.version)
            .chain(self.notes.iter().map(|note| note.version))
            .any(|of| of != WORDING)
    }

    /// The items of the brief, then those of the notes.
    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.fold.iter().flat_map(|fold| &fold.brief).chain(self.notes.iter().flat_map(|note| &note.items))
    }

    pub fn quotes_history(&self) -> bool {
        self.fold.is_some() || self.items().any(|item| item.spans().next().is_some())
    }

    /// The memories that the brief and the notes show.
    pub fn memories(&self) -> impl Iterator<Item = RecordId> {
        self.items().filter_map(|item| if let Item::Memory(id) = item { Some(*id) } else { None })
    }

    /// The results of the recall tool in the messages from `cut` on.
    pub fn recalled_from(&self, cut: usize) -> impl Iterator<Item = &Arc<Note>> {
        self.notes.iter().filter(move |note| note.is_recalled && note.message >= cut)
    }

    /// The summary in the brief, which may have been clipped to fit.
    pub fn summary(&self) -> Option<&Arc<Summary>> {
        let mut brief = self.fold.as_ref()?.brief.iter();
        brief.find_map(|item| if let Item::Summary(summary) = item { Some(summary) } else { None })
    }
}

impl Fold {
    /// Whether the brief takes the place of this message.
    pub fn replaces(&self, message: usize) -> bool {
        message < self.cut && !self.kept.contains(&message)
    }
}

impl Item {
    /// The stretches of the history that it shows.
    pub fn spans(&self) -> impl Iterator<Item = TextSpan> {
        let lists: [&[TextSpan]; 2] = match self {
            Self::Steering(entry) | Self::Journal(entry) => entry.spans(),
            Self::Source { lines, .. } => [lines, &[]],
            Self::Excerpt(span) => [std::slice::from_ref(span), &[]],
            Self::Fact { .. }
            | Self::Argument { .. }
            | Self::Memory(_)
            | Self::Summary(_)
            | Self::Folder(_)
            | Self::Notice(_)
            | Self::Retired(_) => [&[], &[]],
        };
        lists.into_iter().flatten().copied()
    }
}
