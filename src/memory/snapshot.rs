//! Recall: the memories that one call may see, and those of them that it is offered.

use std::collections::HashSet;
use std::sync::Arc;

use super::embedding::Embedding;
use super::index::{IndexedMemory, ScopeIndex};
use super::ranking::{MemoryHit, by_score, by_standing, scored, top};
use super::rules::Reach;
use crate::context::PlanInputs;
use crate::domain::{MemoryKind, RecordId, Time};

/// A list in a prompt adds this much to each line.
const BULLET_BYTES: usize = 3;
/// Of each rank, one memory is offered for this many tokens of room, which is more than fit.
const TOKENS_PER_OFFER: usize = 8;
/// A match that scores less than this share of the best is a coincidence of words.
const MIN_SHARE_OF_BEST: f32 = 0.3;

/// The indexes of a call's scopes, as they were when the call came in.
#[derive(Clone, Default)]
pub struct MemorySnapshot {
    pub(super) indexes: Vec<Arc<ScopeIndex>>,
    pub(super) now: Time,
    /// The store did not answer, so these are the last that were known and may lack some.
    pub(super) is_stale: bool,
}

/// What one turn asks of its memories.
#[derive(Clone, Default)]
pub struct MemoryQuery<'a> {
    pub text: &'a str,
    pub meaning: Option<Embedding>,
    /// The room for memories. With none, nothing is offered.
    pub max_tokens: u32,
    /// The session whose conversation the call continues, and which so needs no reminder of itself.
    pub own_session: Option<String>,
}

/// The memories on offer for one turn, each list best first.
#[derive(Debug, Default)]
pub struct Recall {
    /// All of them, if they fit. Otherwise constraints, instructions, the latest episode, and then preferences by how
    /// they bear on the turn.
    pub standing: Vec<RecordId>,
    /// What matches the turn.
    pub relevant: Vec<RecordId>,
    /// The rest, the newest first where the turn does not rank them.
    pub spare: Vec<RecordId>,
}

impl MemorySnapshot {
    pub(super) fn new(indexes: Vec<Arc<ScopeIndex>>, now: Time) -> Self {
        Self { indexes, now, is_stale: false }
    }

    pub fn is_empty(&self) -> bool {
        self.indexes.iter().all(|index| index.entries.is_empty())
    }

    /// The dated text with real values. It never changes, and is gone once the memory is deleted, corrected or expired.
    pub fn line(&self, id: RecordId) -> Option<&str> {
        self.entry(id).filter(|entry| !entry.memory.was_corrected).map(|entry| entry.line.as_str())
    }

    /// Whether a prompt has room for every memory, so that none needs ranking.
    pub(crate) fn fits(&self, max_tokens: u32) -> bool {
        all_fit(&self.in_force(), max_tokens)
    }

    /// Scores every memory against the turn once, and sorts only those that it offers.
    pub fn recall(&self, query: &MemoryQuery<'_>) -> Recall {
        let mut entries = self.in_force();
        let is_own =
            |entry: &IndexedMemory| query.own_session.is_some() && entry.memory.source.session == query.own_session;
        entries.retain(|entry| !(entry.memory.kind == MemoryKind::Episodic && is_own(entry)));
        let (hits, count) =
            (scored(&entries, query.text, query.meaning.as_ref()), query.max_tokens as usize / TOKENS_PER_OFFER);
        let floor = hits.iter().map(|hit| hit.score).fold(0.0, f32::max) * MIN_SHARE_OF_BEST;
        let episodes = entries.iter().filter(|entry| entry.memory.kind == MemoryKind::Episodic);
        let latest_episode = episodes.max_by_key(|entry| entry.memory.valid_from).map(|entry| entry.id);
        let fits = all_fit(&entries, query.max_tokens);
        let is_relevant = |hit: &MemoryHit<'_>| hit.score > 0.0 && hit.score >= floor;
        let stands = |MemoryHit { entry, .. }: &MemoryHit<'_>| {
            entry.memory.reach > Reach::Topical || Some(entry.id) == latest_episode || (fits && !is_own(entry))
        };
        let is_spare = |hit: &MemoryHit<'_>| !stands(hit) && !is_relevant(hit) && !is_own(hit.entry);
        let chosen = |is_chosen: &dyn Fn(&MemoryHit<'_>) -> bool| hits.iter().copied().filter(is_chosen).collect();
        Recall {
            standing: top(chosen(&stands), if fits { hits.len() } else { count }, by_standing)
                .map(|entry| entry.id)
                .collect(),
            relevant: top(chosen(&is_relevant), count, by_score).map(|entry| entry.id).collect(),
            spare: top(chosen(&is_spare), count, by_score).map(|entry| entry.id).collect(),
        }
    }

    /// Gives the planner this turn's memories, and what has become of those that the prompt has `shown`.
    pub(crate) fn offer(&self, query: &MemoryQuery<'_>, shown: &[RecordId], inputs: &mut PlanInputs) {
        inputs.memories_unread = self.is_stale;
        if self.is_empty() {
            return;
        }
        let mut recall = if query.max_tokens > 0 { self.recall(query) } else { Recall::default() };
        for &id in shown {
            let Some(successor) = self.successor(id) else { continue };
            if self.line(id).is_none() {
                inputs.corrections.insert(id, successor);
            } else if query.max_tokens > 0 {
                // The model must not be left with only what no longer holds.
                recall.relevant.insert(0, successor);
            }
        }
        let ids = [shown, &recall.standing, &recall.relevant, &recall.spare].into_iter().flatten();
        for entry in ids.chain(inputs.corrections.values()).filter_map(|&id| self.entry(id)) {
            if !entry.memory.was_corrected {
                inputs.memories.insert(entry.id, entry.line.clone());
                inputs.memory_times.insert(entry.id, entry.memory.valid_from);
            }
        }
        (inputs.standing, inputs.relevant, inputs.spare) = (recall.standing, recall.relevant, recall.spare);
    }

    /// The memories that share a term with `text`, best first.
    pub(super) fn matches(&self, text: &str) -> impl Iterator<Item = &IndexedMemory> {
        let mut hits = scored(&self.in_force(), text, None);
        hits.retain(|hit| hit.score > 0.0);
        top(hits, usize::MAX, by_score)
    }

    pub(super) fn entry(&self, id: RecordId) -> Option<&IndexedMemory> {
        self.indexes.iter().find_map(|index| index.get(id, self.now)).map(Arc::as_ref)
    }

    fn successor(&self, id: RecordId) -> Option<RecordId> {
        self.indexes.iter().find_map(|index| index.successor(id, self.now)).map(|entry| entry.id)
    }

    pub(super) fn in_force(&self) -> Vec<&IndexedMemory> {
        let mut entries: Vec<&IndexedMemory> =
            self.indexes.iter().flat_map(|index| index.in_force(self.now)).map(Arc::as_ref).collect();
        let shadowed: HashSet<_> = entries.iter().flat_map(|entry| &entry.memory.shadows).collect();
        if !shadowed.is_empty() {
            entries.retain(|entry| !shadowed.contains(&entry.id));
        }
        entries
    }
}

fn all_fit(entries: &[&IndexedMemory], max_tokens: u32) -> bool {
    let spend = |left: usize, entry: &&IndexedMemory| left.checked_sub(entry.line.len() + BULLET_BYTES);
    entries.iter().try_fold(max_tokens as usize * 4, spend).is_some()
}
