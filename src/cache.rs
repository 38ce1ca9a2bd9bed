//! Bounded caches, which make room by dropping what was used longest ago.
//!
//! A call holds the lock for a few look-ups, which costs far less than the bookkeeping of a concurrent cache.

use std::borrow::Borrow;
use std::fmt;
use std::hash::Hash;
use std::sync::Mutex;

use hashlink::LinkedHashMap;

use crate::concurrency::lock;

/// A map with a bound on the sum of its entries' weights.
pub(crate) struct Lru<K, V> {
    entries: LinkedHashMap<K, (V, usize)>,
    weight: usize,
    max_weight: usize,
}

impl<K: Hash + Eq, V> Lru<K, V> {
    pub(crate) fn new(max_weight: usize) -> Self {
        Self { entries: LinkedHashMap::new(), weight: 0, max_weight }
    }

    pub(crate) fn get<Q: Hash + Eq + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        self.entries.to_back(key).map(|(value, _)| value)
    }

    /// What is heavier than the bound is not kept, and pushes nothing else out.
    pub(crate) fn insert(&mut self, key: K, value: V, weight: usize) {
        self.remove(&key);
        let Some(room) = self.max_weight.checked_sub(weight) else { return };
        while self.weight > room
            && let Some((_, (_, freed))) = self.entries.pop_front()
        {
            self.weight -= freed;
        }
        self.entries.insert(key, (value, weight));
        self.weight += weight;
    }

    /// The value and its weight.
    pub(crate) fn remove(&mut self, key: &K) -> Option<(V, usize)> {
        self.entries.remove(key).inspect(|(_, weight)| self.weight -= weight)
    }

    pub(crate) fn retain(&mut self, stays: impl Fn(&V) -> bool) {
        self.entries.retain(|_, (value, _)| stays(value));
        self.weight = self.entries.values().map(|(_, weight)| weight).sum();
    }
}

/// An [`Lru`] that threads share. It hands out clones, so large values go in an `Arc`.
pub(crate) struct Cache<K, V>(Mutex<Lru<K, V>>);

/// The entries stay out of the log.
impl<K, V> fmt::Debug for Cache<K, V> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Cache").finish_non_exhaustive()
    }
}

impl<K: Hash + Eq + Clone, V: Clone> Cache<K, V> {
    pub(crate) fn new(max_weight: usize) -> Self {
        Self(Mutex::new(Lru::new(max_weight)))
    }

    pub(crate) fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        lock(&self.0).get(key).cloned()
    }

    /// For a cache that is bounded by its number of entries.
    pub(crate) fn insert(&self, key: K, value: V) {
        self.insert_weighted(key, value, 1);
    }

    pub(crate) fn insert_weighted(&self, key: K, value: V, weight: usize) {
        lock(&self.0).insert(key, value, weight);
    }

    /// Two callers that race get the same value. A new entry weighs 1.
    pub(crate) fn get_or_insert_with(&self, key: K, make: impl FnOnce() -> V) -> V {
        let mut entries = lock(&self.0);
        entries.get(&key).cloned().unwrap_or_else(|| {
            let value = make();
            entries.insert(key, value.clone(), 1);
            value
        })
    }

    pub(crate) fn remove(&self, key: &K) {
        lock(&self.0).remove(key);
    }

    pub(crate) fn retain(&self, stays: impl Fn(&V) -> bool) {
        lock(&self.0).retain(stays);
    }

    pub(crate) fn keys(&self) -> Vec<K> {
        lock(&self.0).entries.keys().cloned().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keys(lru: &Lru<char, ()>) -> String {
        lru.entries.keys().collect()
    }

    #[test]
    fn what_was_used_longest_ago_makes_room() {
        let mut lru = Lru::new(10);
        "abc".chars().for_each(|key| lru.insert(key, (), 3));
        lru.get(&'a');
        lru.insert('d', (), 4);
        assert_eq!(keys(&lru), "cad");
        lru.insert('a', (), 6);
        assert_eq!(keys(&lru), "da");
        lru.insert('e', (), 11);
        assert_eq!(keys(&lru), "da");
        lru.retain(|()| false);
        "fg".chars().for_each(|key| lru.insert(key, (), 5));
        assert_eq!(keys(&lru), "fg");
    }
}
