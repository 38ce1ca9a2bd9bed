//! Scores memories against a user's turn, by their words and, where there are vectors, by their meaning.

use std::cmp::Ordering;

use super::embedding::Embedding;
use super::index::IndexedMemory;
use super::rules::Reach;
use crate::domain::MemoryKind;
use crate::text::{Query, bm25, clip, prose, terms};

const MAX_QUERY_BYTES: usize = 2000;
/// A memory counts as close in meaning from this many standard deviations above the mean of its scopes.
const MIN_DEVIATIONS: f32 = 0.5;

#[derive(Clone, Copy)]
pub(super) struct MemoryHit<'e> {
    pub entry: &'e IndexedMemory,
    /// Zero if nothing ties it to the turn.
    pub score: f32,
}

pub(super) fn scored<'e>(entries: &[&'e IndexedMemory], text: &str, meaning: Option<&Embedding>) -> Vec<MemoryHit<'e>> {
    let mut query = Query::default();
    for piece in prose(text).into_iter().rev().take(4) {
        query.add(&terms(clip(&text[piece], MAX_QUERY_BYTES)), 1.0);
    }
    let mut scores = vec![0.0; entries.len()];
    if !query.is_empty() {
        scores = bm25(&query, entries.iter().map(|entry| entry.terms.as_slice()));
    }
    if let Some(meaning) = meaning {
        add_closeness(&mut scores, entries, meaning);
    }
    entries.iter().zip(scores).map(|(entry, score)| MemoryHit { entry, score }).collect()
}

/// Models differ in their range of cosines, so closeness is measured against the other memories. The closest gains
/// as much as the best match of words has.
fn add_closeness(scores: &mut [f32], entries: &[&IndexedMemory], meaning: &Embedding) {
    let cosines: Vec<_> = entries.iter().map(|entry| entry.memory.embedding.as_ref()?.similarity(meaning)).collect();
    let (known, count) = (|| cosines.iter().flatten(), cosines.iter().flatten().count() as f32);
    let mean = known().sum::<f32>() / count;
    let deviation = (known().map(|cosine| (cosine - mean).powi(2)).sum::<f32>() / count).sqrt();
    let floor = mean + MIN_DEVIATIONS * deviation;
    let (closest, best) = (known().copied().fold(floor, f32::max), scores.iter().copied().fold(1.0, f32::max));
    for (score, cosine) in scores.iter_mut().zip(&cosines) {
        *score +=
            cosine.filter(|&cosine| cosine > floor).map_or(0.0, |cosine| best * (cosine - floor) / (closest - floor));
    }
}

/// The first `count` of `hits` in this order, without sorting the rest.
pub(super) fn top<'e>(
    mut hits: Vec<MemoryHit<'e>>,
    count: usize,
    order: impl Fn(&MemoryHit<'e>, &MemoryHit<'e>) -> Ordering,
) -> impl Iterator<Item = &'e IndexedMemory> {
    if hits.len() > count {
        hits.select_nth_unstable_by(count, &order);
        hits.truncate(count);
    }
    hits.sort_unstable_by(order);
    hits.into_iter().map(|hit| hit.entry)
}

pub(super) fn by_score(a: &MemoryHit<'_>, b: &MemoryHit<'_>) -> Ordering {
    b.score.total_cmp(&a.score).then_with(|| newer_first(a.entry, b.entry))
}

pub(super) fn by_standing(a: &MemoryHit<'_>, b: &MemoryHit<'_>) -> Ordering {
    let tier = |hit: &MemoryHit<'_>| {
        let memory = &hit.entry.memory;
        let is_episode = memory.kind == MemoryKind::Episodic;
        (memory.reach.max(Reach::Preference), is_episode, memory.reach > Reach::Topical)
    };
    // A taste matters only on its own subject, while what someone avoids matters when it is least expected.
    let weight = |hit: &MemoryHit<'_>| hit.score + if hit.entry.memory.reach == Reach::Taste { 0.0 } else { 2.0 };
    tier(b).cmp(&tier(a)).then_with(|| weight(b).total_cmp(&weight(a))).then_with(|| newer_first(a.entry, b.entry))
}

/// The id settles a tie, so that equal snapshots give equal prompts.
fn newer_first(a: &IndexedMemory, b: &IndexedMemory) -> Ordering {
    b.memory.valid_from.cmp(&a.memory.valid_from).then_with(|| a.id.cmp(&b.id))
}
