//! A memory service in a fresh folder.

use serde_json::{Value, json};
use tempfile::TempDir;
use tersa::internal::config::{Rules, StorePolicy};
use tersa::internal::domain::{Answer, Clock, Ending, Format, TenantId, Time};
use tersa::internal::memory::{
    Include, LearningInput, Listing, Memories, MemoryQuery, MemorySnapshot, MemoryView, NewMemory, ScopeSet,
};
use tersa::internal::privacy::{Hasher, Key, Redactor};
use tersa::internal::store::Store;

pub(super) const TENANT: TenantId = TenantId([1; 16]);

pub(super) fn asking(text: &str) -> MemoryQuery<'_> {
    MemoryQuery { text, max_tokens: 600, ..MemoryQuery::default() }
}

pub(super) struct Rig {
    pub memories: Memories,
    pub store: Store,
    pub clock: Clock,
    pub rules: Rules,
    _dir: TempDir,
}

impl Rig {
    pub(super) async fn start() -> Self {
        let (dir, clock) = (tempfile::tempdir().unwrap(), Clock::default());
        let policy = StorePolicy { dir: dir.path().into(), ..StorePolicy::default() };
        let store = Store::open(&policy, None, clock.clone()).await.unwrap();
        Self { memories: Memories::new(store.clone(), clock.clone()), store, clock, rules: Rules::default(), _dir: dir }
    }

    /// Another process on the same store: it shares no cache.
    pub(super) fn replica(&self) -> Memories {
        Memories::new(self.store.clone(), self.clock.clone())
    }

    pub(super) fn scopes(&self, user: Option<&str>, project: Option<&str>) -> ScopeSet {
        ScopeSet::new(self.store.hasher(), TENANT, user, project, None)
    }

    pub(super) fn user(&self, name: &str) -> ScopeSet {
        self.scopes(Some(name), None)
    }

    pub(super) async fn says(&self, who: &ScopeSet, text: &str) {
        self.said_at(who, text, self.clock.now()).await;
    }

    pub(super) async fn said_at(&self, who: &ScopeSet, text: &str, began: Time) {
        self.call(&self.memories, who, json!([{"role": "user", "content": text}]), "Noted.", began).await;
    }

    pub(super) async fn call(&self, memories: &Memories, who: &ScopeSet, messages: Value, reply: &str, began: Time) {
        let body = json!({"model": "m", "messages": messages}).to_string();
        let history = &tersa::internal::wire::parse(Format::Chat, body.into()).unwrap().history;
        let reply = &Answer { text: reply.into(), ending: Ending::Complete, ..Answer::default() };
        let hasher = Hasher::new(Key::from_secret("test"));
        let redactor = &|| Redactor::new(&self.rules.privacy, &hasher, b"s1");
        memories
            .learn(who, &self.rules, LearningInput { history, reply, session: Some("s1"), began, redactor })
            .await
            .unwrap();
    }

    pub(super) async fn add(&self, to: &ScopeSet, text: &str) -> MemoryView {
        self.memories.add(to, &self.rules, &NewMemory { text: text.into(), ..NewMemory::default() }).await.unwrap()
    }

    /// Read through a replica, so that it shows what is stored. Newest first.
    pub(super) async fn listed(&self, who: &ScopeSet, include: Include) -> Vec<MemoryView> {
        self.replica().list(who, Listing { include, offset: 0, limit: 1000 }).await.unwrap().memories
    }

    /// The texts in force, sorted.
    pub(super) async fn texts(&self, who: &ScopeSet) -> Vec<String> {
        let mut texts: Vec<_> = self.listed(who, Include::InForce).await.into_iter().map(|view| view.text).collect();
        texts.sort();
        texts
    }

    pub(super) async fn snapshot(&self, who: &ScopeSet) -> MemorySnapshot {
        self.memories.snapshot(who, &self.rules.memory).await.unwrap()
    }

    /// What matches the question, best first and without dates.
    pub(super) async fn recalled(&self, who: &ScopeSet, question: &str) -> Vec<String> {
        let snapshot = self.snapshot(who).await;
        let text = |id| snapshot.line(id).unwrap().split_once("] ").unwrap().1.to_owned();
        snapshot.recall(&asking(question)).relevant.into_iter().map(text).collect()
    }

    pub(super) async fn vault(&self, who: &ScopeSet) -> Vec<String> {
        self.store.for_tenant(TENANT).vault(who.subject()).await.unwrap().into_values().collect()
    }
}
