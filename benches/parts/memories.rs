//! One user with as many memories as a scope holds, each with a vector.

use std::path::Path;

use fastrand::Rng;
use tersa::internal::config::{Rules, StorePolicy};
use tersa::internal::domain::{Clock, TenantId};
use tersa::internal::memory::{Embedding, Memories, MemorySnapshot, NewMemory, ScopeSet, UnembeddedScope};
use tersa::internal::store::Store;

const MEMORIES: usize = 10_000;
const WORDS_EACH: usize = 10;
const VOCABULARY: usize = 3000;
/// As all-MiniLM-L6-v2 has.
const DIMENSIONS: usize = 384;

pub(crate) fn vector(random: &mut Rng) -> Embedding {
    let values: Vec<_> = (0..DIMENSIONS).map(|_| random.f32() - 0.5).collect();
    Embedding::new("model", &values).expect("the values are finite")
}

pub(crate) async fn snapshot(folder: &Path, random: &mut Rng) -> MemorySnapshot {
    let (policy, clock, rules) =
        (StorePolicy { dir: folder.into(), ..StorePolicy::default() }, Clock::default(), Rules::default());
    let store = Store::open(&policy, None, clock.clone()).await.expect("the store opens");
    let (scopes, memories) =
        (ScopeSet::new(store.hasher(), TenantId::default(), Some("ana"), None, None), Memories::new(store, clock));
    let mut text = || (0..WORDS_EACH).map(|_| format!("word{} ", random.usize(..VOCABULARY))).collect();
    let new: Vec<_> = (0..MEMORIES).map(|_| NewMemory { text: text(), ..NewMemory::default() }).collect();
    memories.import(&scopes, &rules, &new).await.expect("the import is stored");
    let stored = memories.export(&scopes).await.expect("the memories are read");
    let vectors: Vec<_> = stored.iter().map(|memory| (memory.id, vector(random))).collect();
    memories
        .store_embeddings(&UnembeddedScope::of(&scopes, "model"), &rules, &vectors)
        .await
        .expect("the vectors are stored");
    memories.snapshot(&scopes, &rules.memory).await.expect("the memories are read")
}
