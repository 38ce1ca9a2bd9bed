//! Gathers what the planner needs from the store, and gives up quickly when the store is slow or away.

use std::fmt::Display;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use crate::call::CallContext;
use crate::context::PlanInputs;
use crate::domain::{Checkpoint, Item, Period};
use crate::memory::MemorySnapshot;
use crate::services::Services;
use crate::state::FactsForModel;
use crate::telemetry::Fault;
use crate::thread::Thread;

/// A call waits this long for each read at most.
const PATIENCE: Duration = Duration::from_millis(750);
/// After a failed read, calls do without the store for this long.
const PAUSE: Period = Period::seconds(2);

#[derive(Default)]
pub(super) struct StoreReads {
    paused_until: AtomicI64,
}

impl StoreReads {
    /// None if the read failed, took too long, or was not tried.
    pub(super) async fn attempt<T, E: Display>(
        &self,
        services: &Services,
        read: impl Future<Output = Result<T, E>>,
    ) -> Option<T> {
        if services.clock.now().0 < self.paused_until.load(Ordering::Relaxed) {
            return None;
        }
        match tokio::time::timeout(PATIENCE, read).await {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(error)) => services.metrics.fault(Fault::StoreRead, &error),
            Err(_) => {
                services.metrics.fault(Fault::StoreRead, &"the store is slow to answer, so calls go on without it")
            }
        }
        self.paused_until.store((services.clock.now() + PAUSE).0, Ordering::Relaxed);
        None
    }

    pub(super) async fn facts(&self, services: &Services, thread: &Thread) -> FactsForModel {
        if let Some(facts) = services.facts.at_hand(thread) {
            return facts;
        }
        let loaded = self.attempt(services, services.facts.load(thread)).await;
        loaded.unwrap_or_else(|| services.facts.without_store(thread))
    }

    pub(super) async fn shelf(&self, services: &Services, origin: &CallContext) -> MemorySnapshot {
        if !origin.rules.memory.enabled {
            return MemorySnapshot::default();
        }
        let audience = origin.audience(services.store.hasher());
        let shelf = self.attempt(services, services.memories.shelf(&audience, &origin.rules.memory)).await;
        shelf.unwrap_or_else(|| services.memories.cached_shelf(&audience))
    }
}

/// Puts on offer the memories for this turn, and the text of those that the edits in force show.
pub(super) fn offer_memories(
    known: &mut PlanInputs,
    shelf: &MemorySnapshot,
    turn: Option<&str>,
    previous: Option<&Checkpoint>,
) {
    if shelf.is_empty() {
        return;
    }
    let recall = shelf.recall(turn.unwrap_or_default());
    (known.standing, known.relevant) = (recall.standing, recall.relevant);
    let items = previous.into_iter().flat_map(|previous| previous.edit.items());
    let shown = items.filter_map(|item| if let Item::Memory(id) = item { Some(id) } else { None });
    let ids = shown.chain(&known.standing).chain(&known.relevant);
    known.memories = ids.filter_map(|&id| Some((id, shelf.line(id)?.to_owned()))).collect();
}
