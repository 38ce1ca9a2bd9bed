//! A person's search of memories. Unlike recall, it also finds labels and the starts of words.

use std::collections::HashSet;

use super::index::IndexedMemory;
use super::snapshot::MemorySnapshot;
use crate::privacy::labels;
use crate::text::plain_lowercase;

impl MemorySnapshot {
    /// First those in which each word of `query` starts a word, then the others that share a term with it.
    pub(super) fn search(&self, query: &str) -> Vec<&IndexedMemory> {
        let plain = plain_lowercase(query);
        let starts: Vec<_> = pieces(&plain).collect();
        let has_all = |entry: &IndexedMemory| {
            let text = plain_lowercase(entry.memory.text.as_str());
            !starts.is_empty() && starts.iter().all(|start| pieces(&text).any(|word| word.starts_with(start)))
        };
        // The words of a label say nothing of what else is wanted.
        let mut found: Vec<_> = if labels(query).next().is_none() { self.matches(query).collect() } else { Vec::new() };
        let ranked: HashSet<_> = found.iter().map(|entry| entry.id).collect();
        let mut others = self.in_force();
        others.retain(|entry| !ranked.contains(&entry.id) && has_all(entry));
        others.sort_by_key(|entry| std::cmp::Reverse(entry.memory.valid_from));
        found.extend(others);
        found.sort_by_cached_key(|entry| !has_all(entry));
        found
    }
}

/// Words, and the kind and the digits of a label apart.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|piece| !piece.is_empty())
}
