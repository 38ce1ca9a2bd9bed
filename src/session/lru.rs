//! A map with a bound on its weight. It makes room by dropping what was used longest ago.
//!
//! Every call reads and moves several checkpoints, and under one lock that costs far less than a concurrent cache.

use std::hash::Hash;

use hashlink::LinkedHashMap;

pub(super) struct Lru<K, V> {
    entries: LinkedHashMap<K, (V, usize)>,
    weight: usize,
    most_weight: usize,
}

impl<K: Hash + Eq, V> Lru<K, V> {
    pub(super) fn new(most_weight: usize) -> Self {
        Self { entries: LinkedHashMap::new(), weight: 0, most_weight }
    }

    pub(super) fn get(&mut self, key: &K) -> Option<&mut V> {
        self.entries.to_back(key).map(|(value, _)| value)
    }

    /// What is heavier than the bound is not kept, and pushes nothing else out.
    pub(super) fn insert(&mut self, key: K, value: V, weight: usize) {
        self.remove(&key);
        let Some(room) = self.most_weight.checked_sub(weight) else { return };
        while self.weight > room
            && let Some((_, (_, freed))) = self.entries.pop_front()
        {
            self.weight -= freed;
        }
        self.entries.insert(key, (value, weight));
        self.weight += weight;
    }

    /// The value and its weight.
    pub(super) fn remove(&mut self, key: &K) -> Option<(V, usize)> {
        self.entries.remove(key).inspect(|(_, weight)| self.weight -= weight)
    }

    pub(super) fn retain(&mut self, stays: impl Fn(&V) -> bool) {
        self.entries.retain(|_, (value, _)| stays(value));
        self.weight = self.entries.values().map(|(_, weight)| weight).sum();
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
