//! Recall: the memories that one call may see, ranked.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use super::index::{Entry, Index};
use super::rules::Reach;
use crate::domain::{RecordId, Time};
use crate::text::{Query, bm25, clip, prose, terms};

/// More than any prompt has room for.
const MAX_OFFERED: usize = 64;
const LONGEST_QUERY: usize = 2000;
/// A match that scores less than this share of the best is a coincidence of words.
const WEAKEST_MATCH: f32 = 0.3;

/// The indexes of an audience's scopes, as they were when the call came in.
#[derive(Clone, Default)]
pub struct MemorySnapshot {
    pub(super) indexes: Vec<Arc<Index>>,
    pub(super) erased_at: Option<Time>,
    pub(super) now: Time,
}

/// What a shelf offers for one turn, best first.
#[derive(Debug, Default)]
pub struct Recall {
    /// What applies whatever the topic: constraints, instructions, then preferences by how they bear on the turn.
    pub standing: Vec<RecordId>,
    /// What matches the turn.
    pub relevant: Vec<RecordId>,
}

type Hit<'e> = (&'e Entry, f32);

impl MemorySnapshot {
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

    /// Scores every memory against `text` once, and sorts only those that it offers.
    pub fn recall(&self, text: &str) -> Recall {
        let mut hits = scored(self.in_force(), text);
        let standing = hits.iter().copied().filter(|hit| hit.0.memory.reach > Reach::Topical).collect();
        let floor = hits.iter().map(|hit| hit.1).fold(0.0, f32::max) * WEAKEST_MATCH;
        hits.retain(|&(_, score)| score > 0.0 && score >= floor);
        Recall { standing: foremost(standing, by_standing), relevant: foremost(hits, by_score) }
    }

    /// All that share a term with `text`, best first.
    pub(super) fn matches(&self, text: &str) -> Vec<Hit<'_>> {
        let mut hits = scored(self.in_force(), text);
        hits.retain(|&(_, score)| score > 0.0);
        hits.sort_unstable_by(by_score);
        hits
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

fn scored<'e>(entries: Vec<&'e Entry>, text: &str) -> Vec<Hit<'e>> {
    if entries.is_empty() {
        return Vec::new();
    }
    let mut query = Query::default();
    for piece in prose(text).into_iter().rev().take(4) {
        query.add(&terms(clip(&text[piece], LONGEST_QUERY)), 1.0);
    }
    if query.is_empty() {
        return entries.into_iter().map(|entry| (entry, 0.0)).collect();
    }
    let scores = bm25(&query, entries.iter().map(|entry| entry.terms.as_slice()));
    entries.into_iter().zip(scores).collect()
}

fn foremost<'e>(mut hits: Vec<Hit<'e>>, order: impl Fn(&Hit<'e>, &Hit<'e>) -> Ordering) -> Vec<RecordId> {
    if hits.len() > MAX_OFFERED {
        hits.select_nth_unstable_by(MAX_OFFERED, &order);
        hits.truncate(MAX_OFFERED);
    }
    hits.sort_unstable_by(order);
    hits.into_iter().map(|(entry, _)| entry.id).collect()
}

fn by_score(a: &Hit<'_>, b: &Hit<'_>) -> Ordering {
    b.1.total_cmp(&a.1).then_with(|| newer_first(a.0, b.0))
}

fn by_standing(a: &Hit<'_>, b: &Hit<'_>) -> Ordering {
    let tier = |hit: &Hit<'_>| hit.0.memory.reach.max(Reach::Preference);
    // A taste matters only on its own subject, while what someone avoids matters when it is least expected.
    let weight = |hit: &Hit<'_>| hit.1 + if hit.0.memory.reach == Reach::Taste { 0.0 } else { 2.0 };
    tier(b).cmp(&tier(a)).then_with(|| weight(b).total_cmp(&weight(a))).then_with(|| newer_first(a.0, b.0))
}

/// The id settles a tie, so that equal shelves give equal prompts.
fn newer_first(a: &Entry, b: &Entry) -> Ordering {
    b.memory.valid_from.cmp(&a.memory.valid_from).then_with(|| a.id.cmp(&b.id))
}
