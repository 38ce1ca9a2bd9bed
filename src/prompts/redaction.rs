//! Redacts a brief. Its quotes are cut out of their surroundings, so values are looked for where they came from.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use super::cache::HeldPrompt;
use crate::domain::{History, Item, OwnerId, Place};
use crate::memory::ShownMemory;
use crate::privacy::{DataKind, Hasher, PrivacyPolicy, Redactor, detect, resolve};
use crate::thread::{learn_secrets, learn_tool_secrets};

/// Fewer than a redactor can know at once.
const VALUES_AT_ONCE: usize = 100;

pub(super) struct PromptRedactor<'a> {
    policy: &'a PrivacyPolicy,
    hasher: &'a Hasher,
    session: &'a OwnerId,
    memories: &'a [ShownMemory],
    /// Those that the prompt has: secrets first, and then the longest, so that none is broken up by a part of it.
    values: Vec<(DataKind, String)>,
}

impl<'a> PromptRedactor<'a> {
    /// `vault` is the session's.
    pub(super) fn new(
        held: &HeldPrompt,
        (policy, hasher, session): (&'a PrivacyPolicy, &'a Hasher, &'a OwnerId),
        memories: &'a [ShownMemory],
        vault: &HashMap<String, String>,
    ) -> Self {
        let labelled = vault.iter().chain(memories.iter().flat_map(|memory| &memory.values));
        let mut values: BTreeSet<_> =
            labelled.map(|(label, value)| (DataKind::of_label(label), value.clone())).collect();
        if let Some(history) = &held.history {
            let mut confided = Redactor::new(policy, hasher, &session.0);
            let typed = history.user_turns(0..history.messages.len());
            learn_secrets(history, typed, usize::MAX, &mut confided);
            learn_tool_secrets(history, 0..history.messages.len(), usize::MAX, &mut confided);
            held.edit.summary().into_iter().for_each(|summary| summary.teach(&mut confided, history));
            values.extend(confided.known_values().into_iter().chain(found_in(history, held, policy)));
        }
        let whole: String = held.splice.insertions().map(|text| text.text()).collect();
        let mut values: Vec<_> = values.into_iter().filter(|(_, value)| whole.contains(value.trim())).collect();
        values.sort_by_key(|(kind, value)| (!kind.is_never_stored(), Reverse(value.len())));
        Self { policy, hasher, session, memories, values }
    }

    pub(super) fn redact(&self, text: String) -> String {
        // A memory keeps the labels that it has everywhere else.
        let as_stored = |text: String, memory: &ShownMemory| {
            text.replace(&resolve(&memory.text, |label| memory.values.get(label)), &memory.text)
        };
        let text = self.memories.iter().fold(text, as_stored);
        self.values.chunks(VALUES_AT_ONCE).chain([&[][..]]).fold(text, |text, values| {
            let mut redactor = Redactor::new(self.policy, self.hasher, &self.session.0);
            values.iter().for_each(|(kind, value)| redactor.learn_value(*kind, value));
            redactor.redact(&text).to_string()
        })
    }
}

/// What the rules find in the history, line by line, and the pieces of it that the prompt quotes.
fn found_in(history: &History, held: &HeldPrompt, policy: &PrivacyPolicy) -> Vec<(DataKind, String)> {
    let (quotes, mut found): (Vec<_>, Vec<_>) = (held.edit.items().flat_map(Item::spans).collect(), Vec::new());
    for (message, said) in history.messages.iter().enumerate() {
        for (part, text) in said.parts.iter().map(|part| part.text()).enumerate() {
            let quoted: Vec<_> = quotes.iter().filter(|quote| quote.place() == Place { message, part }).collect();
            for span in detect(&text, policy) {
                let cut = quoted
                    .iter()
                    .map(|quote| quote.range().start.max(span.range.start)..quote.range().end.min(span.range.end));
                let pieces = cut.chain([span.range.clone()]).filter_map(|range| text.get(range));
                let lines = pieces.flat_map(str::lines).flat_map(|line| line.split("\\n"));
                found.extend(lines.map(|line| (span.kind, line.to_owned())));
            }
        }
    }
    found
}
