//! Recall: the memories that one call may see, ranked.

use std::collections::HashSet;
use std::sync::Arc;

use super::index::{Entry, Index};
use super::rules::Reach;
use crate::domain::{RecordId, Time};
use crate::text::{Query, bm25, clip, prose, terms};

/// More than any prompt has room for.
const MOST_OFFERED: usize = 64;
const LONGEST_QUERY: usize = 2000;
/// A match that scores less than this share of the best is a coincidence of words.
const WEAKEST_MATCH: f32 = 0.3;

/// The indexes of an audience's scopes, as they were when the call came in.
#[derive(Clone, Default)]
pub struct Shelf {
    pub(super) indexes: Vec<Arc<Index>>,
    pub(super) erased_at: Option<Time>,
    pub(super) now: Time,
}

impl Shelf {
    /// When the user was last erased.
    pub fn erased_at(&self) -> Option<Time> {
        self.erased_at
    }

    /// Whether it has nothing to show, so that the caller need not work out a query.
    pub fn is_empty(&self) -> bool {
        self.indexes.iter().all(|index| index.entries.is_empty())
    }

    /// The dated text with real values. It never changes, and is gone once the memory is deleted or expired.
    pub fn line(&self, id: RecordId) -> Option<&str> {
        self.indexes.iter().find_map(|index| index.get(id, self.now)).map(|entry| entry.line.as_str())
    }

    /// What applies whatever the topic: constraints, instructions, and then preferences by how they bear on `text`.
    pub fn standing(&self, text: &str) -> Vec<RecordId> {
        let standing = self.in_force().into_iter().filter(|entry| entry.memory.reach > Reach::Topical).collect();
        let mut scored = scored(standing, text);
        let tier = |entry: &Entry| entry.memory.reach.max(Reach::Preference);
        // A taste matters only on its own subject, while what someone avoids matters when it is least expected.
        let weight =
            |(entry, score): &(&Entry, f32)| score + if entry.memory.reach == Reach::Taste { 0.0 } else { 2.0 };
        scored.sort_by(|a, b| {
            (tier(b.0).cmp(&tier(a.0))).then(weight(b).total_cmp(&weight(a))).then(newer_first(a.0, b.0))
        });
        scored.into_iter().take(MOST_OFFERED).map(|(entry, _)| entry.id).collect()
    }

    /// What matches `text`, best first.
    pub fn relevant(&self, text: &str) -> Vec<RecordId> {
        let matches = self.matches(text);
        let floor = matches.first().map_or(0.0, |best| best.1 * WEAKEST_MATCH);
        matches.into_iter().take(MOST_OFFERED).take_while(|hit| hit.1 >= floor).map(|hit| hit.0.id).collect()
    }

    /// All that share a term with `text`, best first.
    pub(super) fn matches(&self, text: &str) -> Vec<(&Entry, f32)> {
        let mut scored = scored(self.in_force(), text);
        scored.retain(|&(_, score)| score > 0.0);
        scored.sort_by(|a, b| b.1.total_cmp(&a.1).then(newer_first(a.0, b.0)));
        scored
    }

    fn in_force(&self) -> Vec<&Entry> {
        let mut entries: Vec<&Entry> =
            self.indexes.iter().flat_map(|index| index.in_force(self.now)).map(Arc::as_ref).collect();
        let shadowed: HashSet<_> = entries.iter().flat_map(|entry| &entry.memory.shadows).collect();
        if !shadowed.is_empty() {
            entries.retain(|entry| !shadowed.contains(&entry.id));
        }
        entries
    }
}

fn scored<'e>(entries: Vec<&'e Entry>, text: &str) -> Vec<(&'e Entry, f32)> {
    if entries.is_empty() {
        return Vec::new();
    }
    let mut query = Query::default();
    for piece in prose(text).into_iter().rev().take(4) {
        query.add(&terms(clip(&text[piece], LONGEST_QUERY)), 1.0);
    }
    let scores = bm25(&query, entries.iter().map(|entry| entry.terms.as_slice()));
    entries.into_iter().zip(scores).collect()
}

fn newer_first(a: &Entry, b: &Entry) -> std::cmp::Ordering {
    b.memory.valid_from.cmp(&a.memory.valid_from)
}
