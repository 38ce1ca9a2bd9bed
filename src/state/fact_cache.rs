//! The application's facts on their way to the model, cached by the session's version.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::json_redactor::JsonRedactor;
use super::redacted_json::RedactedObject;
use crate::cache::Cache;
use crate::domain::{ErasedUsers, HoldsUserData, Item, OwnerId, Time};
use crate::privacy::{Redacted, labels_in};
use crate::store::{Record, StoreError};
use crate::thread::{Thread, session_record_id};

const CACHE_BYTES: usize = 16 << 20;
/// How many values of earlier versions are kept at hand, for the session's other threads.
const MAX_CARRIED: usize = 256;

/// The facts as the model reads them. It is a record of its own, so a call never even loads the private ones.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ModelFacts(BTreeMap<Redacted, Redacted>);

impl Record for ModelFacts {
    const KIND: &'static str = "shown_facts";
}

impl ModelFacts {
    pub(super) fn of(facts: &RedactedObject, redactor: &mut JsonRedactor<'_>) -> Self {
        Self(facts.iter().map(|(name, value)| (name.clone(), redactor.line(value))).collect())
    }

    /// Each name with its value.
    pub(super) fn lines(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    fn labels(&self) -> impl Iterator<Item = &str> {
        self.lines().flat_map(|(name, value)| labels_in(name).chain(labels_in(value)))
    }
}

/// What the planner is given.
#[derive(Default)]
pub struct FactsForModel {
    /// None if the store could not say.
    pub facts: Option<BTreeMap<Redacted, Redacted>>,
    /// The values behind the labels in `facts`, and in those that the thread's edits show.
    pub values: HashMap<String, String>,
    /// The session has never had a fact.
    is_blank: bool,
    /// When an earlier session of this name was deleted.
    deleted_at: Option<Time>,
}

impl FactsForModel {
    /// A checkpoint can outlive a session that was deleted or evicted, but the facts in its edits must not.
    pub fn drop_orphaned_edits(&self, thread: &mut Thread) {
        let predates = thread.previous.as_ref().is_some_and(|previous| Some(previous.at) <= self.deleted_at);
        if (self.is_blank || predates) && edit_items(thread).any(|item| matches!(item, Item::Fact { .. })) {
            thread.edits_lost = thread.previous.take().is_some_and(|previous| !previous.edit.is_empty());
            thread.previous_shadow = None;
        }
    }
}

struct CachedFacts {
    user: Option<OwnerId>,
    version: u64,
    shown: ModelFacts,
    is_blank: bool,
    deleted_at: Option<Time>,
    /// None for a label that the vault does not have.
    values: HashMap<String, Option<String>>,
}

#[derive(Clone)]
pub struct FactCache(Arc<Cache<OwnerId, Arc<CachedFacts>>>);

impl Default for FactCache {
    fn default() -> Self {
        Self(Arc::new(Cache::new(CACHE_BYTES)))
    }
}

impl FactCache {
    /// None if the session's version has moved, or an edit shows a label that is not cached.
    pub fn cached(&self, thread: &Thread) -> Option<FactsForModel> {
        let Some(session) = thread.named_session().filter(|_| thread.state_version != Some(0)) else {
            return Some(FactsForModel { facts: Some(BTreeMap::new()), is_blank: true, ..FactsForModel::default() });
        };
        let Some(version) = thread.state_version else { return Some(self.without_store(thread)) };
        let cached = self.0.get(&session.id).filter(|cached| cached.version == version)?;
        labels_in_edits(thread).all(|label| cached.values.contains_key(label)).then(|| cached.for_model(thread))
    }

    pub async fn load(&self, thread: &Thread) -> Result<FactsForModel, StoreError> {
        let Some((session, version)) = thread.named_session().map(|session| session.id).zip(thread.state_version)
        else {
            return Ok(FactsForModel::default());
        };
        let cached = self.0.get(&session);
        let store = thread.store();
        let shown =
            store.get::<ModelFacts>(&[session_record_id(store.hasher(), ModelFacts::KIND, session)]).await?.pop();
        let is_blank = shown.is_none();
        let deleted_at = store.owners(&[session]).await?.pop().and_then(|state| state.erased_at);
        let shown = shown.map(|stored| stored.value).unwrap_or_default();
        // Old values are looked up again and not copied, since the session may have been deleted and made anew.
        let carried = cached.iter().flat_map(|cached| cached.values.keys()).take(MAX_CARRIED).map(String::as_str);
        let wanted: BTreeSet<_> =
            shown.labels().chain(labels_in_edits(thread)).chain(carried).map(str::to_owned).collect();
        let mut found = store.resolve(session, &wanted).await?;
        let values = wanted.into_iter().map(|label| (label.clone(), found.remove(&label))).collect();
        let loaded = Arc::new(CachedFacts { user: thread.user(), version, shown, is_blank, deleted_at, values });
        self.0.insert_weighted(session, loaded.clone(), loaded.weight());
        Ok(loaded.for_model(thread))
    }

    /// No news of the facts, but the values that keep the thread's earlier notes as they were.
    pub fn without_store(&self, thread: &Thread) -> FactsForModel {
        let cached = thread.named_session().and_then(|session| self.0.get(&session.id));
        FactsForModel {
            values: cached.map(|cached| cached.values_of(labels_in_edits(thread))).unwrap_or_default(),
            ..FactsForModel::default()
        }
    }
}

impl HoldsUserData for FactCache {
    fn forget_users(&self, erased: &ErasedUsers) {
        self.0.retain(|loaded| !loaded.user.is_some_and(|user| erased.contains_key(&user)));
    }
}

impl CachedFacts {
    fn for_model(&self, thread: &Thread) -> FactsForModel {
        let values = self.values_of(self.shown.labels().chain(labels_in_edits(thread)));
        FactsForModel {
            facts: Some(self.shown.0.clone()),
            values,
            is_blank: self.is_blank,
            deleted_at: self.deleted_at,
        }
    }

    fn values_of<'a>(&self, labels: impl Iterator<Item = &'a str>) -> HashMap<String, String> {
        labels.filter_map(|label| Some((label.to_owned(), self.values.get(label)?.clone()?))).collect()
    }

    fn weight(&self) -> usize {
        const ENTRY_BYTES: usize = 96;
        let facts = self.shown.0.iter().map(|(name, value)| name.as_str().len() + value.as_str().len());
        let values = self.values.iter().map(|(label, value)| label.len() + value.as_ref().map_or(0, String::len));
        facts.chain(values).chain([size_of::<Self>()]).map(|bytes| bytes + ENTRY_BYTES).sum()
    }
}

fn edit_items(thread: &Thread) -> impl Iterator<Item = &Item> {
    thread.previous.iter().chain(&thread.previous_shadow).flat_map(|previous| previous.edit.items())
}

/// The labels in the facts that the thread's brief and notes show.
fn labels_in_edits(thread: &Thread) -> impl Iterator<Item = &str> {
    let texts = edit_items(thread).flat_map(|item| match item {
        Item::Fact { name, value } => [Some(name), value.as_ref()],
        _ => [None, None],
    });
    texts.flatten().map(Redacted::as_str).flat_map(labels_in)
}
