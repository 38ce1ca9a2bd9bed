//! Recall: the memories that one call may see, ranked.

use std::cmp::Ordering;
use std::collections::HashSet;
use std::sync::Arc;

use super::index::{IndexedMemory, ScopeIndex};
use super::rules::Reach;
use crate::domain::{RecordId, Time};
use crate::text::{Query, bm25, clip, prose, terms};

/// More than any prompt has room for.
const MAX_OFFERED: usize = 64;
const MAX_QUERY_BYTES: usize = 2000;
/// A match that scores less than this share of the best is a coincidence of words.
const MIN_SHARE_OF_BEST: f32 = 0.3;

/// The indexes of a call's scopes, as they were when the call came in.
#[derive(Clone, Default)]
pub struct MemorySnapshot {
    pub(super) indexes: Vec<Arc<ScopeIndex>>,
    pub(super) now: Time,
}

/// The memories on offer for one turn, best first.
#[derive(Debug, Default)]
pub struct Recall {
    /// What applies whatever the topic: constraints, instructions, then preferences by how they bear on the turn.
    pub standing: Vec<RecordId>,
    /// What matches the turn.
    pub relevant: Vec<RecordId>,
}

#[derive(Clone, Copy)]
struct MemoryHit<'e> {
    entry: &'e IndexedMemory,
    score: f32,
}

impl MemorySnapshot {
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
        let standing = hits.iter().copied().filter(|hit| hit.entry.memory.reach > Reach::Topical).collect();
        let floor = hits.iter().map(|hit| hit.score).fold(0.0, f32::max) * MIN_SHARE_OF_BEST;
        hits.retain(|hit| hit.score > 0.0 && hit.score >= floor);
        Recall { standing: top_ids(standing, by_standing), relevant: top_ids(hits, by_score) }
    }

    /// The memories that share a term with `text`, best first.
    pub(super) fn matches(&self, text: &str) -> impl Iterator<Item = &IndexedMemory> {
        let mut hits = scored(self.in_force(), text);
        hits.retain(|hit| hit.score > 0.0);
        hits.sort_unstable_by(by_score);
        hits.into_iter().map(|hit| hit.entry)
    }

    fn in_force(&self) -> Vec<&IndexedMemory> {
        let mut entries: Vec<&IndexedMemory> =
            self.indexes.iter().flat_map(|index| index.in_force(self.now)).map(Arc::as_ref).collect();
        let shadowed: HashSet<_> = entries.iter().flat_map(|entry| &entry.memory.shadows).collect();
        if !shadowed.is_empty() {
            entries.retain(|entry| !shadowed.contains(&entry.id));
        }
        entries
    }
}

fn scored<'e>(entries: Vec<&'e IndexedMemory>, text: &str) -> Vec<MemoryHit<'e>> {
    if entries.is_empty() {
        return Vec::new();
    }
    let mut query = Query::default();
    for piece in prose(text).into_iter().rev().take(4) {
        query.add(&terms(clip(&text[piece], MAX_QUERY_BYTES)), 1.0);
    }
    if query.is_empty() {
        return entries.into_iter().map(|entry| MemoryHit { entry, score: 0.0 }).collect();
    }
    let scores = bm25(&query, entries.iter().map(|entry| entry.terms.as_slice()));
    entries.into_iter().zip(scores).map(|(entry, score)| MemoryHit { entry, score }).collect()
}

fn top_ids<'e>(
    mut hits: Vec<MemoryHit<'e>>,
    order: impl Fn(&MemoryHit<'e>, &MemoryHit<'e>) -> Ordering,
) -> Vec<RecordId> {
    if hits.len() > MAX_OFFERED {
        hits.select_nth_unstable_by(MAX_OFFERED, &order);
        hits.truncate(MAX_OFFERED);
    }
    hits.sort_unstable_by(order);
    hits.into_iter().map(|hit| hit.entry.id).collect()
}

fn by_score(a: &MemoryHit<'_>, b: &MemoryHit<'_>) -> Ordering {
    b.score.total_cmp(&a.score).then_with(|| newer_first(a.entry, b.entry))
}

fn by_standing(a: &MemoryHit<'_>, b: &MemoryHit<'_>) -> Ordering {
    let tier = |hit: &MemoryHit<'_>| hit.entry.memory.reach.max(Reach::Preference);
    // A taste matters only on its own subject, while what someone avoids matters when it is least expected.
    let weight = |hit: &MemoryHit<'_>| hit.score + if hit.entry.memory.reach == Reach::Taste { 0.0 } else { 2.0 };
    tier(b).cmp(&tier(a)).then_with(|| weight(b).total_cmp(&weight(a))).then_with(|| newer_first(a.entry, b.entry))
}

/// The id settles a tie, so that equal snapshots give equal prompts.
fn newer_first(a: &IndexedMemory, b: &IndexedMemory) -> Ordering {
    b.memory.valid_from.cmp(&a.memory.valid_from).then_with(|| a.id.cmp(&b.id))
}
