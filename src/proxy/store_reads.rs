//! The reads of the store that a call waits for. They give up quickly when the store is slow or away.

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::timeout;

use crate::call::CallContext;
use crate::memory::MemorySnapshot;
use crate::services::Services;
use crate::state::FactsForModel;
use crate::store::Store;
use crate::telemetry::Fault;
use crate::thread::Thread;

/// A call waits this long for each read at most.
const DEADLINE: Duration = Duration::from_millis(750);

pub(super) struct StoreReads {
    services: Arc<Services>,
    watchdog: Arc<Watchdog>,
    _watching: JoinSet<()>,
}

/// Tells a slow read, which is its own call's trouble, from a store that answers nobody.
#[derive(Default)]
struct Watchdog {
    slow_read: Notify,
    /// While it is set, calls do without the store.
    is_silent: AtomicBool,
}

impl Watchdog {
    /// After a slow read, tries the smallest one there is until that ends in time. One that fails holds up no call.
    async fn watch(self: Arc<Self>, store: Store) {
        loop {
            self.slow_read.notified().await;
            while timeout(DEADLINE, store.ping()).await.is_err() {
                self.is_silent.store(true, Ordering::Relaxed);
            }
            self.is_silent.store(false, Ordering::Relaxed);
        }
    }
}

impl StoreReads {
    pub(super) fn new(services: Arc<Services>) -> Self {
        let (watchdog, mut watching) = (Arc::<Watchdog>::default(), JoinSet::new());
        watching.spawn(watchdog.clone().watch(services.store.clone()));
        Self { services, watchdog, _watching: watching }
    }

    /// The result of `read`, or None if it failed, took too long or was not tried.
    pub(super) async fn with_deadline<T, E: Display>(&self, read: impl Future<Output = Result<T, E>>) -> Option<T> {
        if self.watchdog.is_silent.load(Ordering::Relaxed) {
            return None;
        }
        let metrics = &self.services.metrics;
        match timeout(DEADLINE, read).await {
            Ok(Ok(value)) => return Some(value),
            Ok(Err(error)) => metrics.fault(Fault::StoreRead, &error),
            Err(_) => {
                metrics.fault(Fault::StoreRead, &"the store is slow to answer, so a call went on without it");
                self.watchdog.slow_read.notify_one();
            }
        }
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
