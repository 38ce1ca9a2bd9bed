//! Changes to one scope: consolidating, forgetting and evicting. No I/O happens here.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::grounding::speaks_of_another_person;
use super::index::{IndexedMemory, ScopeIndex, on_one_line};
use super::record::{Memory, MemoryAuthor, MemorySource, time_to_live};
use super::rules::{Proposition, Reach, Relation, covers};
use super::scope::MemoryScope;
use super::statement::Statement;
use super::tombstone::{Marker, StemmerVersion, Tombstone};
use crate::config::Rules;
use crate::domain::{MemoryKind, Period, RecordId, Time};
use crate::privacy::{DataKind, Hasher, Redacted, Redactor, VaultEntry, resolve};
use crate::store::{Batch, vault_id};
use crate::text::{Term, terms};

/// Longer than a conversation that still holds the forgotten words is likely to go on.
const TOMBSTONE_TTL: Period = Period::days(90);
/// After "forget everything", earlier words that are still waiting to be read are barred for this long.
const FORGET_ALL_TTL: Period = Period::days(1);
const MAX_CUE_BYTES: usize = 300;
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
                MemoryKind::Episodic => {
                    wanted == Relation::Replaces && self.is_of_session(entry, statement.session.as_deref())
                }
                // A model says itself what its words replace.
                _ if wanted == Relation::Replaces && (statement.is_doubtful || statement.by == MemoryAuthor::Model) => {
                    false
                }
                MemoryKind::Semantic => proposition.relation(entry.proposition()) == wanted,
                _ => false,
            };
            index.in_force(self.now).filter(relates).cloned().collect()
        };
        let replaced = related(&self.index, Relation::Replaces);
        let outranks = |old: &Memory| {
            let is_better_told = old.kind == MemoryKind::Episodic
                && (old.source.by, statement.by) == (MemoryAuthor::Model, MemoryAuthor::Rule);
            old.last_confirmed > self.began || is_better_told
        };
        if replaced.iter().any(|entry| outranks(&entry.memory)) {
            return None;
        }
        let shadows =
            user_index.iter().flat_map(|index| [Relation::Replaces, Relation::Same].map(|how| related(index, how)));
        let shadows = shadows.flatten().map(|entry| entry.id).collect();
        let id = match related(&self.index, Relation::Same).first() {
            Some(same) => self.confirm(same.id, statement.cues.as_deref())?,
            None => {
                let memory = Memory { shadows, ..self.compose(statement) };
                self.insert(memory)
            }
        };
        replaced.iter().for_each(|old| self.supersede(old.id, id));
        Some(id)
    }

    /// A session has one episode. An application may use a session's name again, for another visit.
    fn is_of_session(&self, episode: &IndexedMemory, session: Option<&str>) -> bool {
        let Memory { source, last_confirmed, .. } = &episode.memory;
        source.session.is_some()
            && source.session.as_deref() == session
            && *last_confirmed + self.rules.sessions.idle > self.began
    }

    /// The episode in force that a model wrote of this visit.
    pub(super) fn episode_by_model(&self, session: &str) -> Option<RecordId> {
        let is_it = |entry: &&Arc<IndexedMemory>| {
            let Memory { kind, source, last_confirmed, .. } = &entry.memory;
            (*kind, source.by) == (MemoryKind::Episodic, MemoryAuthor::Model)
                && *last_confirmed < self.began
                && self.is_of_session(entry, Some(session))
        };
        self.index.in_force(self.now).find(is_it).map(|entry| entry.id)
    }

    /// Removes a memory that is out of date. Nobody asked to forget it, so it leaves no tombstone.
    pub(super) fn remove_quietly(&mut self, id: RecordId) {
        self.remove(id);
    }

    fn is_forgotten(&self, statement: &Statement, user_index: Option<&ScopeIndex>) -> bool {
        // What is said after it was forgotten counts again. An episode draws on all of its conversation.
        let applies = |tombstone: &&Tombstone| match (statement.kind, statement.by) {
            _ if tombstone.expires <= self.now => false,
            (MemoryKind::Episodic, MemoryAuthor::Model) => true,
            (_, MemoryAuthor::Model) => tombstone.at >= self.began,
            _ => tombstone.at > self.began,
        };
        let tombstones = [&self.index].into_iter().chain(user_index).flat_map(|index| index.tombstones.values());
        let said = format!("{}\n{}", statement.text, statement.words.as_deref().unwrap_or_default());
        self.marker().is_forgotten(&said, tombstones.filter(applies))
    }

    /// The memory, in force or since replaced, that already came from the same words.
    pub(super) fn made_from(&self, statement: &Statement) -> Option<RecordId> {
        let (said, words) = (terms(&statement.text), statement.words.as_deref().map(terms).unwrap_or_default());
        let repeats = |entry: &&Arc<IndexedMemory>| {
            entry.memory.kind == statement.kind
                && entry.memory.last_confirmed >= self.began
                && covers(&words, &terms(entry.text()))
                && covers(&said, entry.proposition().topic())
        };
        self.index.entries.values().find(repeats).map(|entry| entry.id)
    }

    /// Redacts a statement into a memory of this scope, which is not yet inserted.
    pub(super) fn compose(&mut self, statement: &Statement) -> Memory {
        let mut redactor = self.redactor();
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
            was_corrected: false,
            cues: self.redacted_cues(statement.cues.as_deref()),
            embedding: None,
        }
    }

    fn redactor(&self) -> Redactor<'a> {
        let mut redactor = Redactor::new(&self.rules.privacy, self.hasher, &self.scope.owner.id.0);
        self.personal_values.iter().for_each(|(kind, value)| redactor.learn_value(*kind, value));
        redactor
    }

    /// The cue words without the personal values among them, which no vault entry would stand behind.
    fn redacted_cues(&self, cues: Option<&str>) -> Option<Redacted> {
        let mut redactor = self.redactor();
        let without_values = resolve(redactor.redact_start(cues?, MAX_CUE_BYTES).as_str(), |_| Some(""));
        (!without_values.trim().is_empty()).then(|| redactor.redact(&without_values))
    }

    pub(super) fn insert(&mut self, memory: Memory) -> RecordId {
        let id = self.new_id();
        self.put(id, memory);
        id
    }

    /// Renews a memory that is in force, and gives it the cue words if there are any.
    pub(super) fn confirm(&mut self, id: RecordId, cues: Option<&str>) -> Option<RecordId> {
        let (began, policy, cues) = (self.began, &self.rules.memory, self.redacted_cues(cues));
        self.amend(id, |memory| {
            if began > memory.last_confirmed {
                (memory.last_confirmed, memory.confidence) = (began, (memory.confidence + CONFIRMATION_GAIN).min(1.0));
            }
            memory.expires = memory.last_confirmed + time_to_live(memory.kind, policy);
            memory.cues = cues.or(memory.cues.take());
        })
    }

    pub(super) fn supersede(&mut self, id: RecordId, by: RecordId) {
        let kept_until = self.now + self.rules.memory.superseded_ttl;
        self.amend(id, |memory| {
            (memory.superseded_by, memory.expires, memory.embedding) = (Some(by), memory.expires.min(kept_until), None);
        });
    }

    /// Changes a memory that is in force.
    pub(super) fn amend(&mut self, id: RecordId, change: impl FnOnce(&mut Memory)) -> Option<RecordId> {
        let mut memory = self.in_force(id)?.memory.clone();
        change(&mut memory);
        self.put(id, memory);
        Some(id)
    }

    /// Removes a memory that should never have been made, and puts back in force what it replaced.
    pub(super) fn retract(&mut self, id: RecordId) {
        self.remove(id);
        let replaced = self.index.entries.values().filter(|entry| entry.memory.superseded_by == Some(id));
        for entry in replaced.cloned().collect::<Vec<_>>() {
            let expires = entry.memory.last_confirmed + time_to_live(entry.memory.kind, &self.rules.memory);
            self.put(entry.id, Memory { superseded_by: None, expires, ..entry.memory.clone() });
        }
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
        let says = |entry: &&Arc<IndexedMemory>| {
            let is_anothers = || wanted.is_of_the_user() && speaks_of_another_person(entry.text(), wanted.topic());
            (wanted.is_said_by(entry.text()) && !is_anothers()) || wanted.names(entry.proposition())
        };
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

    pub(super) fn successor(&self, id: RecordId) -> Option<&IndexedMemory> {
        self.index.successor(id, self.now)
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
