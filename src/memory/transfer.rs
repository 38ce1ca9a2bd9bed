//! Export and import.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::error::Result;
use super::manage::NewMemory;
use super::record::{Memory, MemoryAuthor};
use super::scope::ScopeSet;
use super::service::Memories;
use super::transaction::ScopeTransaction;
use super::view::MemoryView;
use crate::config::Rules;
use crate::domain::Time;
use crate::privacy::resolve;
use crate::store::OwnerKind;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Imported {
    pub added: usize,
    /// Those whose text was there before.
    pub already_there: usize,
    pub skipped: Vec<Skipped>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Skipped {
    /// Its place in the import, from zero.
    pub index: usize,
    pub reason: String,
}

impl Memories {
    /// Every memory, superseded ones too, oldest first and with real values in place of labels.
    pub async fn export(&self, scopes: &ScopeSet) -> Result<Vec<MemoryView>> {
        let (now, mut views) = (self.clock.now(), Vec::new());
        for (scope, index) in self.managed_scopes(scopes).await? {
            let real = |text: &str| resolve(text, |label| index.vault.get(label));
            for entry in index.entries.values().filter(|entry| entry.memory.expires > now) {
                let mut view = MemoryView::new(entry.id, &entry.memory, &scope);
                view.text = real(&view.text);
                view.source.words = view.source.words.as_deref().map(real);
                views.push((entry.memory.valid_from, view));
            }
        }
        views.sort_by_key(|(valid_from, _)| *valid_from);
        Ok(views.into_iter().map(|(_, view)| view).collect())
    }

    /// Adds memories as they are, with their dates and history. For a user, each goes back to its own project.
    pub async fn import(&self, scopes: &ScopeSet, rules: &Rules, memories: &[NewMemory]) -> Result<Imported> {
        let (home, now) = (scopes.narrowest(), self.clock.now());
        let mut by_project = BTreeMap::<_, Vec<_>>::new();
        for (index, memory) in memories.iter().enumerate() {
            let project = memory.project.as_deref().filter(|_| home.owner.kind == OwnerKind::User);
            by_project.entry(project).or_default().push((index, memory));
        }
        let mut all = Imported::default();
        for (project, memories) in by_project {
            let within = project
                .map(|_| ScopeSet::new(self.store.hasher(), scopes.tenant, Some(&home.owner.name), project, None));
            let scope = within.as_ref().map_or(home, ScopeSet::narrowest);
            let part =
                self.update(scopes.tenant, scope, rules, now, |tx| Ok(import_into(&memories, tx, rules, now))).await?;
            all.added += part.added;
            all.already_there += part.already_there;
            all.skipped.extend(part.skipped);
        }
        all.skipped.sort_by_key(|skipped| skipped.index);
        Ok(all)
    }
}

fn import_into(memories: &[(usize, &NewMemory)], tx: &mut ScopeTransaction<'_>, rules: &Rules, now: Time) -> Imported {
    // A text may be there twice: as history, and in force again.
    let kept = tx.index.entries.values().filter(|entry| entry.memory.expires > now);
    let mut known: HashMap<_, _> =
        kept.map(|entry| ((entry.memory.text.clone(), entry.in_force(now)), entry.id)).collect();
    let (mut outcome, mut new_ids, mut replaced) = (Imported::default(), HashMap::new(), Vec::new());
    for &(index, new) in memories {
        let memory = match new.statement(MemoryAuthor::Import, tx, rules) {
            Ok(statement) => Memory {
                valid_from: new.valid_from.map_or(now, Time::from).clamp(Time(0), now),
                ..tx.compose(&statement)
            },
            Err(error) => {
                outcome.skipped.push(Skipped { index, reason: error.to_string() });
                continue;
            }
        };
        let key = (memory.text.clone(), new.superseded_by.is_none());
        if known.contains_key(&key) {
            outcome.already_there += 1;
        } else {
            outcome.added += 1;
        }
        let id = *known.entry(key).or_insert_with(|| tx.insert(memory));
        new_ids.extend(new.id.as_deref().map(|old| (old, id)));
        replaced.extend(new.superseded_by.as_deref().map(|later| (id, later)));
    }
    for (id, later) in replaced {
        // With its successor missing it is still history, and must not come back into force.
        tx.supersede(id, new_ids.get(later).copied().unwrap_or_default());
    }
    outcome
}
