//! What opens a brief: the application's facts, the operational facts and the standing memories.

use crate::context::bound_facts::{BoundFact, bound_facts, fact_text, last_bound};
use crate::context::extract::{ByteBudget, ENTRY_BYTES};
use crate::context::inputs::PlanInputs;
use crate::context::planner::Planner;
use crate::domain::{DerivedFact, Edit, Item, Summary};

/// The number of a fact's message, with its brackets.
const SOURCE_BYTES: usize = 16;

#[derive(Default)]
pub(super) struct Preface {
    pub(super) items: Vec<Item>,
    /// Those of the summary's operational facts that nothing overrides. They go into the brief with the summary.
    pub(super) derived: Vec<DerivedFact>,
}

impl Preface {
    pub(super) fn new(
        planner: &Planner<'_>,
        inputs: &PlanInputs,
        summary: Option<&Summary>,
        room: &mut ByteBudget,
    ) -> Self {
        let mut preface = Self::default();
        preface.add_application_facts(planner, inputs, room);
        room.lend(room.left() / 2, |room| preface.add_operational_facts(planner, inputs, summary, room));
        let memory_bytes = (inputs.memory_tokens as usize * 4).min(room.left() / 3);
        room.lend(memory_bytes, |room| preface.add_memories(planner, inputs, room));
        preface
    }

    /// All of them. If the store could not say what they are, those that the last prompt showed.
    fn add_application_facts(&mut self, planner: &Planner<'_>, inputs: &PlanInputs, room: &mut ByteBudget) {
        self.items = match inputs.facts {
            Some(_) => inputs.changed_facts(&Edit::default()),
            None => shown_before(planner).filter(|item| matches!(item, Item::Fact { .. })).cloned().collect(),
        };
        for item in &self.items {
            if let Item::Fact { name, value: Some(value) } = item {
                room.take(name.as_str().len() + value.as_str().len() + ENTRY_BYTES);
            }
        }
    }

    /// The application's facts outrank them. Between a tool's argument and the model, the later message wins.
    fn add_operational_facts(
        &mut self,
        planner: &Planner<'_>,
        inputs: &PlanInputs,
        summary: Option<&Summary>,
        room: &mut ByteBudget,
    ) {
        let is_free = |name: &str| inputs.facts.iter().flatten().all(|(taken, _)| taken.as_str() != name);
        let from_tools = bound_facts(planner.history, &inputs.fields, 0);
        self.derived = summary.map(|summary| summary.derived.clone()).unwrap_or_default();
        for name in inputs.fields.keys().filter(|name| is_free(name)) {
            let Some(BoundFact { arguments, pointer, value, .. }) = last_bound(&from_tools, name) else { continue };
            self.derived.retain(|fact| fact.name.as_str() != name || fact.message > arguments.message() + 1);
            let bytes = name.len() + value.iter().map(|value| fact_text(value).len()).sum::<usize>() + SOURCE_BYTES;
            if self.derived.iter().all(|fact| fact.name.as_str() != name) && room.try_take(bytes) {
                self.items.push(Item::Argument { name: name.clone(), arguments: *arguments, pointer: pointer.clone() });
            }
        }
        self.derived.retain(|fact| is_free(fact.name.as_str()) && room.try_take(fact.to_string().len() + 3));
    }

    fn add_memories(&mut self, planner: &Planner<'_>, inputs: &PlanInputs, room: &mut ByteBudget) {
        let fits = |id: &_| inputs.memories.get(id).is_some_and(|line| room.try_take(line.len() + 3));
        self.items.extend(inputs.oldest_first(inputs.standing.iter().copied().filter(fits)));
        self.items.extend(shown_before(planner).filter(|item| inputs.is_unread(item)).cloned());
    }
}

fn shown_before<'a>(planner: &Planner<'a>) -> impl Iterator<Item = &'a Item> {
    planner.previous.into_iter().flat_map(|last| last.edit.items())
}
