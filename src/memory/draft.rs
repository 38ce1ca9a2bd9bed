//! Changes to one scope: consolidating, forgetting and evicting. No I/O happens here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::audience::Scope;
use super::index::{Entry, Index, on_one_line};
use super::record::{Memory, MemoryAuthor, Source, Tombstone, marks, time_to_live};
use super::rules::{Gist, Reach, Relation, covers};
use super::statement::Statement;
use crate::config::Rules;
use crate::domain::{MemoryKind, Period, RecordId, Time};
use crate::privacy::{Hasher, Redactor, VaultEntry, resolve};
use crate::store::{Batch, vault_id};
use crate::text::{Term, terms};

/// Longer than a conversation that still holds the forgotten words is likely to go on.
const TOMBSTONE_LIFE: Period = Period::days(90);
/// After "forget everything" a model may add nothing for this long, since what it reads may be older.
const SILENCE: Period = Period::days(1);
const CONFIRMATION_GAIN: f32 = 0.05;

pub(super) struct ScopeTransaction<'a> {
    scope: &'a Scope,
    rules: &'a Rules,
    hasher: &'a Hasher,
    /// When the words were said.
    began: Time,
    now: Time,
    pub index: Index,
    /// The memories and tombstones that were put or removed.
    touched: BTreeSet<RecordId>,
    /// The labels in them.
    labels: BTreeSet<String>,
}

impl<'a> ScopeTransaction<'a> {
    pub(super) fn new(
        scope: &'a Scope,
        index: Index,
        rules: &'a Rules,
        hasher: &'a Hasher,
        began: Time,
        now: Time,
    ) -> Self {
        Self { scope, rules, hasher, began, now, index, touched: BTreeSet::new(), labels: BTreeSet::new() }
    }

    /// Confirms, supersedes or adds. Returns the memory that now says it, or none if later words overrule it.
    /// `wider` is the user's own scope, where this one is the user within a project.
    pub(super) fn consolidate(&mut self, statement: &Statement, wider: Option<&Index>) -> Option<RecordId> {
        if self.is_forgotten(statement, wider) {
            return None;
        }
        // Words such as "actually" are trimmed from the text, and still say that it is a correction.
        let spoken = statement.words.as_ref().filter(|_| statement.by == MemoryAuthor::Rule);
        let gist = Gist::of(spoken.unwrap_or(&statement.text));
        let text = on_one_line(&statement.text);
        let related = |index: &Index, wanted: Relation| -> Vec<Arc<Entry>> {
            let relates = |entry: &&Arc<Entry>| match statement.kind {
                _ if entry.memory.kind != statement.kind => false,
                _ if entry.text() == text => wanted == Relation::Same,
                MemoryKind::Semantic => gist.relation(entry.gist()) == wanted,
                _ => false,
            };
            index.in_force(self.now).filter(relates).cloned().collect()
        };
        let replaced = related(&self.index, Relation::Replaces);
        if replaced.iter().any(|entry| entry.memory.last_confirmed > self.began) {
            return None;
        }
        let shadows =
            wider.iter().flat_map(|index| [Relation::Replaces, Relation::Same].map(|how| related(index, how)));
        let shadows = shadows.flatten().map(|entry| entry.id).collect();
        let id = match related(&self.index, Relation::Same).first() {
            Some(same) => self.confirm(same.id)?,
            None => {
                let memory = Memory { shadows, ..self.compose(statement) };
                self.insert(memory)
            }
        };
        replaced.iter().for_each(|old| self.supersede(old.id, id));
        Some(id)
    }

    /// A rule or the API says when its words were said. A model may have read them anywhere in the conversation.
    fn is_forgotten(&self, statement: &Statement, wider: Option<&Index>) -> bool {
        let bars = |stone: &&Tombstone| {
            stone.expires > self.now && (stone.at > self.began || statement.by == MemoryAuthor::Model)
        };
        let mut stones =
            [&self.index].into_iter().chain(wider).flat_map(|index| index.tombstones.values()).filter(bars).peekable();
        stones.peek().is_some() && {
            let said: Vec<_> =
                [&statement.text].into_iter().chain(&statement.words).flat_map(|text| terms(text)).collect();
            let marks = self.marks(&said);
            stones.any(|stone| stone.covers(&marks))
        }
    }

    /// Whether a memory, in force or since replaced, already came from the same words.
    pub(super) fn is_known(&self, statement: &Statement) -> bool {
        let said = terms(&statement.text);
        let words = statement.words.as_deref().map(terms).unwrap_or_default();
        let repeats = |entry: &Arc<Entry>| covers(&words, &entry.terms) && covers(&said, entry.gist().topic());
        self.index.entries.values().any(|entry| entry.memory.expires > self.now && repeats(entry))
    }

    /// Redacts a statement into a memory of this scope, which is not yet inserted.
    pub(super) fn compose(&mut self, statement: &Statement) -> Memory {
        let mut redactor = Redactor::new(&self.rules.privacy, self.hasher, &self.scope.owner.id.0);
        let text = redactor.redact(&statement.text);
        let words = statement.words.as_ref().map(|words| redactor.redact(words));
        self.index.vault.extend(redactor.into_vault().into_iter().map(|entry| (entry.label, entry.value)));
        Memory {
            text,
            kind: statement.kind,
            scope: self.scope.kind,
            reach: statement.reach,
            confidence: statement.confidence,
            source: Source { by: statement.by, session: statement.session.clone(), words },
            valid_from: self.began,
            last_confirmed: self.began,
            expires: self.began + time_to_live(statement.kind, &self.rules.memory),
            superseded_by: None,
            shadows: Vec::new(),
        }
    }

    pub(super) fn insert(&mut self, memory: Memory) -> RecordId {
        let id = self.new_id();
        self.put(id, memory);
        id
    }

    /// Renews a memory that is in force.
    pub(super) fn confirm(&mut self, id: RecordId) -> Option<RecordId> {
        let mut memory = self.in_force(id)?.memory.clone();
        memory.last_confirmed = memory.last_confirmed.max(self.began);
        memory.expires = memory.last_confirmed + time_to_live(memory.kind, &self.rules.memory);
        memory.confidence = (memory.confidence + CONFIRMATION_GAIN).min(1.0);
        self.put(id, memory);
        Some(id)
    }

    pub(super) fn supersede(&mut self, id: RecordId, by: RecordId) {
        let Some(mut memory) = self.in_force(id).map(|entry| entry.memory.clone()) else { return };
        memory.superseded_by = Some(by);
        memory.expires = memory.expires.min(self.now + self.rules.memory.superseded_ttl);
        self.put(id, memory);
    }

    pub(super) fn in_force(&self, id: RecordId) -> Option<&Arc<Entry>> {
        self.index.entries.get(&id).filter(|entry| entry.in_force(self.now))
    }

    /// `text` with this scope's labels resolved.
    pub(super) fn resolve(&self, text: &str) -> String {
        resolve(text, |label| self.index.vault.get(label))
    }

    /// Deletes whatever says `wanted`, and bars it even if nothing does yet.
    pub(super) fn forget(&mut self, wanted: &Gist) {
        let says = |entry: &&Arc<Entry>| covers(&entry.terms, wanted.topic()) || wanted.names(entry.gist());
        self.delete(self.index.entries.values().filter(says).map(|entry| entry.id).collect());
        self.bury(wanted.topic());
    }

    pub(super) fn forget_everything(&mut self) {
        self.delete(self.index.entries.keys().copied().collect());
        self.put_tombstone(Vec::new(), SILENCE);
    }

    /// Deletes memories together with all that they superseded.
    pub(super) fn delete(&mut self, mut ids: Vec<RecordId>) {
        let mut earlier = BTreeMap::<_, Vec<_>>::new();
        for entry in self.index.entries.values() {
            entry.memory.superseded_by.inspect(|&later| earlier.entry(later).or_default().push(entry.id));
        }
        while let Some(id) = ids.pop() {
            if let Some(entry) = self.remove(id) {
                self.bury(entry.gist().topic());
                ids.extend(earlier.remove(&id).unwrap_or_default());
            }
        }
    }

    fn bury(&mut self, topic: &[Term]) {
        if !topic.is_empty() {
            self.put_tombstone(self.marks(topic), TOMBSTONE_LIFE);
        }
    }

    fn put_tombstone(&mut self, marks: Vec<Term>, life: Period) {
        let id = self.new_id();
        self.index.tombstones.insert(id, Tombstone { marks, at: self.began, expires: self.now + life });
        self.touched.insert(id);
    }

    /// The same in all of a user's scopes, so that a tombstone in the widest holds in each project.
    fn marks(&self, terms: &[Term]) -> Vec<Term> {
        marks(self.hasher, self.scope.owner.user.unwrap_or(self.scope.owner.id), terms)
    }

    fn new_id(&self) -> RecordId {
        let parts =
            [self.index.version.to_le_bytes(), self.now.0.to_le_bytes(), (self.touched.len() as u64).to_le_bytes()];
        RecordId(self.hasher.hash("memory", &[&self.scope.owner.id.0, parts.as_flattened()]))
    }

    fn put(&mut self, id: RecordId, memory: Memory) {
        self.labels.extend(memory.labels().map(str::to_owned));
        self.index.entries.insert(id, Arc::new(Entry::new(id, memory, &self.index.vault)));
        self.touched.insert(id);
    }

    fn remove(&mut self, id: RecordId) -> Option<Arc<Entry>> {
        let entry = self.index.entries.remove(&id)?;
        self.labels.extend(entry.memory.labels().map(str::to_owned));
        self.touched.insert(id);
        Some(entry)
    }

    pub(super) fn is_unchanged(&self) -> bool {
        self.touched.is_empty()
    }

    /// Keeps the scope within its size. What is in force, its history and the tombstones each have that limit.
    pub(super) fn evict(&mut self) {
        let (now, most) = (self.now, self.rules.memory.max_per_scope);
        // The store drops these by itself.
        self.index.entries.retain(|_, entry| entry.memory.expires > now);
        self.index.tombstones.retain(|_, stone| stone.expires > now);
        let worth = |entry: &Arc<Entry>| {
            let memory = &entry.memory;
            let chosen =
                matches!(memory.source.by, MemoryAuthor::Api | MemoryAuthor::Import) || memory.reach > Reach::Topical;
            ((memory.reach == Reach::Constraint, chosen, memory.expires), entry.id)
        };
        let history = self.index.entries.values().filter(|entry| !entry.in_force(now));
        for id in [least(self.index.in_force(now).map(worth), most), least(history.map(worth), most)].concat() {
            self.remove(id);
        }
        for id in least(self.index.tombstones.iter().map(|(&id, stone)| (stone.at, id)), most) {
            self.index.tombstones.remove(&id);
            self.touched.insert(id);
        }
    }

    /// What to write, and the index as it will then stand.
    pub(super) fn finish(mut self) -> (Batch, Index) {
        let expiries = self.index.entries.values().map(|entry| entry.memory.expires);
        let last = expiries.chain(self.index.tombstones.values().map(|stone| stone.expires)).max();
        let mut batch =
            Batch::new(self.scope.owner.clone(), self.began, last.unwrap_or_default().max(self.now + SILENCE));
        for &id in &self.touched {
            if let Some(Entry { memory, .. }) = self.index.entries.get(&id).map(Arc::as_ref) {
                batch.put(id, memory.clone(), Some(memory.expires));
            } else if let Some(stone) = self.index.tombstones.get(&id) {
                batch.put(id, stone.clone(), Some(stone.expires));
            } else {
                batch.delete(id);
            }
        }
        // A vault entry lives exactly as long as the last memory that uses it.
        let mut needed_until: BTreeMap<&str, Option<Time>> =
            self.labels.iter().map(|label| (label.as_str(), None)).collect();
        for entry in self.index.entries.values().filter(|_| !self.labels.is_empty()) {
            for label in entry.memory.labels() {
                if let Some(until) = needed_until.get_mut(label) {
                    *until = Some(entry.memory.expires).max(*until);
                }
            }
        }
        for (label, until) in needed_until {
            let id = vault_id(self.hasher, self.scope.owner.id, label);
            if let Some(value) = self.index.vault.get(label).filter(|_| until.is_some()) {
                batch.put(id, VaultEntry { label: label.to_owned(), value: value.clone() }, until);
            } else {
                self.index.vault.remove(label);
                batch.delete(id);
            }
        }
        (batch, self.index)
    }
}

/// The ids of all but the `most` greatest.
fn least<K: Ord>(ranked: impl Iterator<Item = (K, RecordId)>, most: usize) -> Vec<RecordId> {
    let mut ranked: Vec<_> = ranked.collect();
    let excess = ranked.len().saturating_sub(most);
    if excess > 0 {
        ranked.select_nth_unstable(excess - 1);
    }
    ranked.into_iter().take(excess).map(|(_, id)| id).collect()
}
