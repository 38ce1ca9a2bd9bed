//! What the planner is told besides the request.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::config::FactFields;
use crate::domain::{Edit, Item, RecordId, Summary, Time};
use crate::privacy::Redacted;

#[derive(Clone, Default)]
pub struct PlanInputs {
    /// The text of each memory that is on offer or already in an edit. One that is missing was forgotten, unless
    /// `memories_unread` is set.
    pub memories: HashMap<RecordId, String>,
    /// The store could not say what the memories are.
    pub memories_unread: bool,
    /// When each memory on offer was said.
    pub memory_times: HashMap<RecordId, Time>,
    /// The memories in an edit that someone has corrected, each with the one that takes its place.
    pub corrections: HashMap<RecordId, RecordId>,
    /// Memories that apply whatever the topic, best first. If all of them fit, that is all of them.
    pub standing: Vec<RecordId>,
    /// Memories that bear on the newest turn, best first.
    pub relevant: Vec<RecordId>,
    /// Memories for whatever room is left, best first.
    pub spare: Vec<RecordId>,
    pub memory_tokens: u32,
    /// The application's facts for the model. None if they could not be read, which is not the same as empty.
    pub facts: Option<BTreeMap<Redacted, Redacted>>,
    /// The declared fields of the operational facts.
    pub fields: Arc<FactFields>,
    /// The values behind the labels in facts.
    pub values: HashMap<String, String>,
    /// The latest summary of a prefix of this history.
    pub summary: Option<Arc<Summary>>,
    /// The name under which the request offers the recall tool, if it does.
    pub recall_tool: Option<String>,
    /// The summary in the brief in force mentions something that has been forgotten since.
    pub summary_withdrawn: bool,
}

impl PlanInputs {
    /// The chosen memories in the order in which they were said, so that a correction follows what it corrects.
    pub(super) fn oldest_first(&self, chosen: impl Iterator<Item = RecordId>) -> Vec<Item> {
        let mut ids: Vec<_> = chosen.collect();
        ids.sort_by_key(|id| self.memory_times.get(id));
        ids.into_iter().map(Item::Memory).collect()
    }

    /// Whether `item` is a memory whose text the store could not give. It keeps its place until it can.
    pub(super) fn is_unread(&self, item: &Item) -> bool {
        self.memories_unread && matches!(item, Item::Memory(id) if !self.memories.contains_key(id))
    }

    /// The application's facts that differ from what `edit` shows.
    pub(super) fn changed_facts(&self, edit: &Edit) -> Vec<Item> {
        let Some(facts) = &self.facts else { return Vec::new() };
        let mut shown = BTreeMap::new();
        for item in edit.items() {
            if let Item::Fact { name, value } = item {
                shown.insert(name, value.as_ref());
            }
        }
        let changed = facts.iter().filter(|(name, value)| shown.get(name) != Some(&Some(value)));
        let changed = changed.map(|(name, value)| Item::Fact { name: name.clone(), value: Some(value.clone()) });
        let withdrawn = shown.iter().filter(|(name, value)| value.is_some() && !facts.contains_key(name));
        changed.chain(withdrawn.map(|(&name, _)| Item::Fact { name: name.clone(), value: None })).collect()
    }
}
