//! The reads of the store that a call waits for. They give up quickly when the store is slow or away.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use crate::call::CallContext;
use crate::domain::Period;
use crate::memory::MemorySnapshot;
use crate::services::Services;
use crate::state::FactsForModel;
use crate::telemetry::Fault;
use crate::thread::Thread;

/// A call waits this long for each read at most.
const DEADLINE: Duration = Duration::from_millis(750);
/// After a failed read, calls do without the store for this long.
const PAUSE: Period = Period::seconds(2);

pub(super) struct StoreReads {
    services: Arc<Services>,
    paused_until: AtomicI64,
}

impl StoreReads {
    pub(super) fn new(services: Arc<Services>) -> Self {
        Self { services, paused_until: AtomicI64::default() }
    }

    /// The result of `read`, or None if it failed, took too long or was not tried.
    pub(super) async fn with_deadline<T, E: Display>(&self, read: impl Future<Output = Result<T, E>>) -> Option<T> {
        let Services { clock, metrics, .. } = &*self.services;
        if clock.now().0 < self.paused_until.load(Ordering::Relaxed) {
            return None;
        }
        match tokio::time::timeout(DEADLINE, read).await {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(error)) => metrics.fault(Fault::StoreRead, &error),
            Err(_) => metrics.fault(Fault::StoreRead, &"the store is slow to answer, so calls go on without it"),
        }
        self.paused_until.store((clock.now() + PAUSE).0, Ordering::Relaxed);
        None
    }

    pub(super) async fn facts(&self, thread: &Thread) -> FactsForModel {
        let cache = &self.services.facts;
        match cache.cached(thread) {
            Some(facts) => facts,
            None => self.with_deadline(cache.load(thread)).await.unwrap_or_else(|| cache.without_store(thread)),
        }
    }

    pub(super) async fn memories(&self, context: &CallContext) -> MemorySnapshot {
        if !context.rules.memory.enabled {
            return MemorySnapshot::default();
        }
        let (memories, scopes) = (&self.services.memories, context.scopes(self.services.store.hasher()));
        let loaded = self.with_deadline(memories.snapshot(&scopes, &context.rules.memory)).await;
        loaded.unwrap_or_else(|| memories.cached_snapshot(&scopes))
    }
}
