//! What the planner is told besides the request.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use crate::domain::{Edit, Item, RecordId, Summary};
use crate::privacy::Redacted;

#[derive(Clone, Default)]
pub struct PlanInputs {
    /// The text of each memory that is on offer or already in an edit. One that is missing was forgotten.
    pub memories: HashMap<RecordId, String>,
    /// Memories that apply whatever the topic, best first.
    pub standing: Vec<RecordId>,
    /// Memories that bear on the newest turn, best first.
    pub relevant: Vec<RecordId>,
    pub memory_tokens: u32,
    /// The application's facts for the model. None if they could not be read, which is not the same as empty.
    pub facts: Option<BTreeMap<Redacted, Redacted>>,
    /// The values behind the labels in facts.
    pub values: HashMap<String, String>,
    /// The latest summary of a prefix of this history.
    pub summary: Option<Arc<Summary>>,
    /// The name under which the request offers the recall tool, if it does.
    pub recall_tool: Option<String>,
}

impl PlanInputs {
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
