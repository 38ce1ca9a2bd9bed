//! Which of a session's summary and facts a prompt had, and the record of each fold. Neither holds text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::context::Coverage;
use crate::domain::{Edit, Fate, History, Item, Message, Outline, OwnerId, RecordId, Time};
use crate::privacy::Hasher;
use crate::store::Record;

/// Every call writes this many digests at most.
const MAX_TURNS: usize = 100;

/// What Tersa put into one prompt. Names and values are known by their digests.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PromptContents {
    /// It was only planned, and the client's own history went out.
    pub is_shadow: bool,
    /// Where the fold in force cuts the history.
    pub cut: Option<usize>,
    pub notes: usize,
    /// How many messages its summary covers.
    pub summary: Option<usize>,
    /// The application's facts, each with its value.
    facts: BTreeMap<u32, u32>,
    /// The operational facts, each with the message that settled it.
    derived: BTreeMap<u32, usize>,
    /// The user's latest messages, by what became of them.
    turns: Vec<(Fate, Vec<u32>)>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct FoldRecord {
    pub outline: Outline,
    pub contents: PromptContents,
    pub memories: Vec<RecordId>,
    pub by_subagent: bool,
}

impl Record for FoldRecord {
    const KIND: &'static str = "fold";
}

impl FoldRecord {
    /// By the time of its call, which the call's line in the ledger has too.
    pub(super) fn id(hasher: &Hasher, session: OwnerId, at: Time) -> RecordId {
        RecordId(hasher.hash(Self::KIND, &[&session.0, &at.0.to_le_bytes()]))
    }
}

impl PromptContents {
    pub(super) fn of(edit: &Edit) -> Self {
        let mut contents =
            Self { cut: edit.fold.as_ref().map(|fold| fold.cut), notes: edit.notes.len(), ..Self::default() };
        for item in edit.items() {
            match item {
                Item::Fact { name, value: Some(value) } => {
                    contents.facts.insert(digest(name.as_str()), digest(value.as_str()));
                }
                Item::Fact { name, value: None } => drop(contents.facts.remove(&digest(name.as_str()))),
                Item::Argument { name, arguments, .. } => {
                    contents.derived.insert(digest(name), arguments.message() + 1);
                }
                Item::Summary(summary) => {
                    contents.summary = (!summary.text.as_str().is_empty()).then_some(summary.covers);
                    contents
                        .derived
                        .extend(summary.derived.iter().map(|fact| (digest(fact.name.as_str()), fact.message)));
                }
                _ => {}
            }
        }
        contents
    }

    /// Notes what `edit` lets through of the user's latest messages.
    pub(super) fn with_turns(mut self, history: &History, edit: &Edit) -> Self {
        let coverage = Coverage::of(edit);
        let turns = history.messages.iter().enumerate().rev().filter(|(_, message)| message.has_user_text());
        for (number, message) in turns.take(MAX_TURNS) {
            let fate = coverage.fate_of(history, number);
            match self.turns.iter_mut().find(|(listed, _)| *listed == fate) {
                Some((_, digests)) => digests.push(turn_digest(message)),
                None => self.turns.push((fate, vec![turn_digest(message)])),
            }
        }
        self
    }

    /// None if the request did not have it among its latest. Of equal messages, the one that fared best counts.
    pub(super) fn fate_of(&self, turn: u32) -> Option<Fate> {
        self.turns.iter().filter(|(_, digests)| digests.contains(&turn)).map(|&(fate, _)| fate).min()
    }

    pub(super) fn has_fact(&self, name: &str, value: &str) -> bool {
        self.facts.get(&digest(name)) == Some(&digest(value))
    }

    pub(super) fn has_derived(&self, name: &str, message: usize) -> bool {
        self.derived.get(&digest(name)) == Some(&message)
    }

    /// Whether it has a fact of this name, of either kind and with any value.
    pub(crate) fn names(&self, name: &str) -> bool {
        self.facts.contains_key(&digest(name)) || self.derived.contains_key(&digest(name))
    }

    pub(crate) fn fact_count(&self) -> usize {
        self.facts.len() + self.derived.len()
    }
}

pub(super) fn turn_digest(message: &Message) -> u32 {
    message.digest as u32
}

fn digest(text: &str) -> u32 {
    xxh3_64(text.as_bytes()) as u32
}
