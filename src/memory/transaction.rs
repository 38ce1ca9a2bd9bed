//! Changes to one scope: consolidating, forgetting and evicting. No I/O happens here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::index::{IndexedMemory, ScopeIndex, on_one_line};
use super::record::{Memory, MemoryAuthor, MemorySource, time_to_live};
use super::rules::{Proposition, Reach, Relation, covers};
use super::scope::MemoryScope;
use super::statement::Statement;
use super::tombstone::{Marker, StemmerVersion, Tombstone};
use crate::config::Rules;
use crate::domain::{MemoryKind, Period, RecordId, Time};
use crate::privacy::{DataKind, Hasher, Redactor, VaultEntry, resolve};
use crate::store::{Batch, vault_id};
use crate::text::{Term, terms};

/// Longer than a conversation that still holds the forgotten words is likely to go on.
const TOMBSTONE_TTL: Period = Period::days(90);
/// After "forget everything" a model may add nothing for this long, since what it reads may be older.
const FORGET_ALL_TTL: Period = Period::days(1);
const CONFIRMATION_GAIN: f32 = 0.05;

/// Changes to a copy of one scope's index, which are committed together.
pub(super) struct ScopeTransaction<'a> {
    scope: &'a MemoryScope,
    rules: &'a Rules,
    hasher: &'a Hasher,
    /// When the words were said.
    began: Time,
    now: Time,
    pub index: ScopeIndex,
    /// The memories and tombstones that were put or removed.
    touched: BTreeSet<RecordId>,
    /// The labels in the touched memories.
    labels: BTreeSet<String>,
    /// Personal values that a model pointed out. They become labels along with those that the rules find.
    pub personal_values: Vec<(DataKind, String)>,
}

impl<'a> ScopeTransaction<'a> {
    pub(super) fn new(
        scope: &'a MemoryScope,
        index: ScopeIndex,
        rules: &'a Rules,
        hasher: &'a Hasher,
        began: Time,
        now: Time,
    ) -> Self {
        let (touched, labels, personal_values) = Default::default();
        Self { scope, rules, hasher, began, now, index, touched, labels, personal_values }
    }

    /// Confirms, supersedes or adds. Returns the memory that now says it, or none if later words overrule it.
    /// `user_index` is the user's own scope, where this one is the user within a project.
    pub(super) fn consolidate(&mut self, statement: &Statement, user_index: Option<&ScopeIndex>) -> Option<RecordId> {
        if self.is_forgotten(statement, user_index) {
            return None;
        }
        // Words such as "actually" are trimmed from the text, and still say that it is a correction.
        let spoken = statement.words.as_ref().filter(|_| statement.by == MemoryAuthor::Rule);
        let proposition = Proposition::of(spoken.unwrap_or(&statement.text));
        let text = on_one_line(&statement.text);
        let related = |index: &ScopeIndex, wanted: Relation| -> Vec<Arc<IndexedMemory>> {
            let relates = |entry: &&Arc<IndexedMemory>| match statement.kind {
                _ if entry.memory.kind != statement.kind => false,
                _ if entry.text() == text => wanted == Relation::Same,
                MemoryKind::Semantic => proposition.relation(entry.proposition()) == wanted,
                _ => false,
            };
            index.in_force(self.now).filter(relates).cloned().collect()
        };
        let replaced = related(&self.index, Relation::Replaces);
        if replaced.iter().any(|entry| entry.memory.last_confirmed > self.began) {
            return None;
        }
        let shadows =
            user_index.iter().flat_map(|index| [Relation::Replaces, Relation::Same].map(|how| related(index, how)));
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

    fn is_forgotten(&self, statement: &Statement, user_index: Option<&ScopeIndex>) -> bool {
        // A rule or the API says when its words were said. A model may have read them anywhere in the conversation.
        let applies = |tombstone: &&Tombstone| {
            tombstone.expires > self.now && (tombstone.at > self.began || statement.by == MemoryAuthor::Model)
        };
        let tombstones = [&self.index].into_iter().chain(user_index).flat_map(|index| index.tombstones.values());
        let said = format!("{}\n{}", statement.text, statement.words.as_deref().unwrap_or_default());
        self.marker().is_forgotten(&said, tombstones.filter(applies))
    }

    /// Whether a memory, in force or since replaced, already came from the same words.
    pub(super) fn is_known(&self, statement: &Statement) -> bool {
        let said = terms(&statement.text);
        let words = statement.words.as_deref().map(terms).unwrap_or_default();
        let repeats =
            |entry: &Arc<IndexedMemory>| covers(&words, &entry.terms) && covers(&said, entry.proposition().topic());
        self.index.entries.values().any(|entry| entry.memory.expires > self.now && repeats(entry))
    }

    /// Redacts a statement into a memory of this scope, which is not yet inserted.
    pub(super) fn compose(&mut self, statement: &Statement) -> Memory {
        let mut redactor = Redactor::new(&self.rules.privacy, self.hasher, &self.scope.owner.id.0);
        self.personal_values.iter().for_each(|(kind, value)| redactor.learn_value(*kind, value));
        let text = redactor.redact(&statement.text);
        let words = statement.words.as_ref().map(|words| redactor.redact(words));
        self.index.vault.extend(redactor.into_vault().into_iter().map(|entry| (entry.label, entry.value)));
        Memory {
            text,
            kind: statement.kind,
            scope: self.scope.kind,
            reach: statement.reach,
            confidence: statement.confidence,
            source: MemorySource { by: statement.by, session: statement.session.clone(), words },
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

    pub(super) fn in_force(&self, id: RecordId) -> Option<&Arc<IndexedMemory>> {
        self.index.entries.get(&id).filter(|entry| entry.in_force(self.now))
    }

    /// `text` with this scope's labels resolved.
    pub(super) fn resolve(&self, text: &str) -> String {
        resolve(text, |label| self.index.vault.get(label))
    }

    /// Deletes whatever says `wanted`, and bars it even if nothing does yet.
    pub(super) fn forget(&mut self, wanted: &Proposition) {
        let says =
            |entry: &&Arc<IndexedMemory>| covers(&entry.terms, wanted.topic()) || wanted.names(entry.proposition());
        self.delete(self.index.entries.values().filter(says).map(|entry| entry.id).collect());
        self.add_tombstone(wanted.topic());
    }

    pub(super) fn forget_everything(&mut self) {
        self.delete(self.index.entries.keys().copied().collect());
        self.put_tombstone(Vec::new(), FORGET_ALL_TTL);
    }

    /// Deletes memories together with all that they superseded.
    pub(super) fn delete(&mut self, mut ids: Vec<RecordId>) {
        let mut earlier = BTreeMap::<_, Vec<_>>::new();
        for entry in self.index.entries.values() {
            if let Some(later) = entry.memory.superseded_by {
                earlier.entry(later).or_default().push(entry.id);
            }
        }
        while let Some(id) = ids.pop() {
            if let Some(entry) = self.remove(id) {
                self.add_tombstone(entry.proposition().topic());
                ids.extend(earlier.remove(&id).unwrap_or_default());
            }
        }
    }

    fn add_tombstone(&mut self, topic: &[Term]) {
        if !topic.is_empty() {
            self.put_tombstone(self.marker().marks(topic), TOMBSTONE_TTL);
        }
    }

    fn put_tombstone(&mut self, marks: Vec<Term>, ttl: Period) {
        let id = self.new_id();
        let tombstone = Tombstone { marks, stemmer: StemmerVersion::Snowball, at: self.began, expires: self.now + ttl };
        self.index.tombstones.insert(id, tombstone);
        self.touched.insert(id);
    }

    /// Marks are the same in all of a user's scopes, so that a tombstone in the widest holds in each project.
    fn marker(&self) -> Marker<'_> {
        Marker { hasher: self.hasher, owner: self.scope.owner.user.unwrap_or(self.scope.owner.id) }
    }

    fn new_id(&self) -> RecordId {
        let parts =
            [self.index.version.to_le_bytes(), self.now.0.to_le_bytes(), (self.touched.len() as u64).to_le_bytes()];
        RecordId(self.hasher.hash("memory", &[&self.scope.owner.id.0, parts.as_flattened()]))
    }

    fn put(&mut self, id: RecordId, memory: Memory) {
        self.labels.extend(memory.labels().map(str::to_owned));
        self.index.entries.insert(id, Arc::new(IndexedMemory::new(id, memory, &self.index.vault)));
        self.touched.insert(id);
    }

    fn remove(&mut self, id: RecordId) -> Option<Arc<IndexedMemory>> {
        let entry = self.index.entries.remove(&id)?;
        self.labels.extend(entry.memory.labels().map(str::to_owned));
        self.touched.insert(id);
        Some(entry)
    }

    pub(super) fn has_forgotten(&self) -> bool {
        self.touched.iter().any(|id| self.index.tombstones.contains_key(id))
    }

    pub(super) fn is_unchanged(&self) -> bool {
        self.touched.is_empty()
    }

    /// Keeps the scope within its size. What is in force, its history and the tombstones each have that limit.
    pub(super) fn evict(&mut self) {
        let (now, max) = (self.now, self.rules.memory.max_per_scope);
        // The store drops these by itself.
        self.index.entries.retain(|_, entry| entry.memory.expires > now);
        self.index.tombstones.retain(|_, tombstone| tombstone.expires > now);
        let priority = |entry: &Arc<IndexedMemory>| {
            let memory = &entry.memory;
            let chosen =
                matches!(memory.source.by, MemoryAuthor::Api | MemoryAuthor::Import) || memory.reach > Reach::Topical;
            ((memory.reach == Reach::Constraint, chosen, memory.expires), entry.id)
        };
        let history = self.index.entries.values().filter(|entry| !entry.in_force(now));
        for id in
            [ids_over_limit(self.index.in_force(now).map(priority), max), ids_over_limit(history.map(priority), max)]
                .concat()
        {
            self.remove(id);
        }
        for id in ids_over_limit(self.index.tombstones.iter().map(|(&id, tombstone)| (tombstone.at, id)), max) {
            self.index.tombstones.remove(&id);
            self.touched.insert(id);
        }
    }

    /// What to write, and the index as it will then stand.
    pub(super) fn finish(mut self) -> (Batch, ScopeIndex) {
        let expiries = self.index.entries.values().map(|entry| entry.memory.expires);
        let last = expiries.chain(self.index.tombstones.values().map(|tombstone| tombstone.expires)).max();
        let mut batch =
            Batch::new(self.scope.owner.clone(), self.began, last.unwrap_or_default().max(self.now + FORGET_ALL_TTL));
        for &id in &self.touched {
            if let Some(IndexedMemory { memory, .. }) = self.index.entries.get(&id).map(Arc::as_ref) {
                batch.put(id, memory.clone(), Some(memory.expires));
            } else if let Some(tombstone) = self.index.tombstones.get(&id) {
                batch.put(id, tombstone.clone(), Some(tombstone.expires));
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

/// The ids of all but the `max` greatest.
fn ids_over_limit<K: Ord>(ranked: impl Iterator<Item = (K, RecordId)>, max: usize) -> Vec<RecordId> {
    let mut ranked: Vec<_> = ranked.collect();
    let excess = ranked.len().saturating_sub(max);
    if excess > 0 {
        ranked.select_nth_unstable(excess - 1);
    }
    ranked.into_iter().take(excess).map(|(_, id)| id).collect()
}
