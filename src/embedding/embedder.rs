//! Makes memories' vectors in the background, and a turn's within its deadline.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Mutex;
use tokio::task::JoinSet;

use super::client::{Embedded, EmbeddingError, embed};
use crate::cache::Cache;
use crate::call::CallContext;
use crate::config::{EmbeddingsPolicy, LivePolicy, Policy};
use crate::domain::{CallRecord, Clock, Period, Reason, TenantId, Time};
use crate::identity::Tenant;
use crate::memory::{Embedding, EmbeddingSpace, Memories, MemoryError, MemorySnapshot, UnembeddedScope};
use crate::privacy::Redacted;
use crate::store::Store;
use crate::telemetry::{Fault, Metrics};
use crate::upstream::Clients;

const TEXTS_AT_ONCE: usize = 32;
const BATCH_TIMEOUT: Duration = Duration::from_secs(60);
/// After a failure, calls do not wait for that upstream for this long.
const PAUSE: Period = Period::seconds(10);
const MAX_UPSTREAMS: usize = 1000;

pub struct Embedder {
    shared: Arc<EmbedderState>,
    /// Dropping the set stops the background work. What is left is listed again by a later call.
    _task: JoinSet<()>,
}

struct EmbedderState {
    policy: LivePolicy,
    clock: Clock,
    store: Store,
    memories: Memories,
    clients: Clients,
    metrics: Metrics,
    paused_until: Cache<String, Time>,
    /// Held while the backlog is worked off, so that a flush waits for a batch that is under way.
    working: Mutex<()>,
}

impl Embedder {
    pub fn start(
        policy: LivePolicy,
        clock: Clock,
        store: Store,
        memories: Memories,
        clients: Clients,
        metrics: Metrics,
    ) -> Self {
        let (paused_until, working) = (Cache::new(MAX_UPSTREAMS), Mutex::default());
        let shared =
            Arc::new(EmbedderState { policy, clock, store, memories, clients, metrics, paused_until, working });
        let (mut task, worker) = (JoinSet::new(), shared.clone());
        task.spawn(async move {
            loop {
                worker.memories.unembedded.added().await;
                worker.work_off_backlog().await;
            }
        });
        Self { shared, _task: task }
    }

    /// Returns once every memory that was waiting for a vector has one, or its server has failed.
    pub async fn flush(&self) {
        self.shared.work_off_backlog().await;
    }

    /// The meaning of a call's turn. None where words alone decide: embeddings are off, late or not needed.
    pub(crate) async fn of_turn(
        &self,
        context: &CallContext,
        memories: &MemorySnapshot,
        redacted_turn: impl FnOnce() -> Redacted,
    ) -> Option<Embedding> {
        let (shared, policy) = (&self.shared, &context.rules.memory);
        let embeddings =
            policy.embeddings.as_ref().filter(|_| policy.max_tokens > 0 && !memories.fits(policy.max_tokens))?;
        let texts = [redacted_turn()];
        let meaning =
            shared.embed(&context.policy, context.tenant.id, embeddings, &texts, embeddings.deadline.0).await?.pop()?;
        shared.memories.note_unembedded(&context.scopes(shared.store.hasher()), memories, EmbeddingSpace::of(&meaning));
        Some(meaning)
    }
}

impl EmbedderState {
    async fn work_off_backlog(&self) {
        let _working = self.working.lock().await;
        while let Some(scope) = self.memories.unembedded.take() {
            if let Err(error) = self.embed_some_of(scope).await {
                self.metrics.fault(Fault::Embeddings, &error);
            }
        }
    }

    /// Embeds one batch. A scope with more goes to the back of the line, so that a large import holds up no other.
    async fn embed_some_of(&self, scope: UnembeddedScope) -> Result<(), MemoryError> {
        let policy = self.policy.current();
        let rules = policy.rules(Tenant::with_id(&policy, self.store.hasher(), scope.tenant).name.as_deref());
        let Some(embeddings) = &rules.memory.embeddings else { return Ok(()) };
        let (ids, texts): (Vec<_>, Vec<_>) =
            self.memories.unembedded_texts(&scope, TEXTS_AT_ONCE).await?.into_iter().unzip();
        if texts.is_empty() {
            return Ok(());
        }
        let Some(vectors) = self.embed(&policy, scope.tenant, embeddings, &texts, BATCH_TIMEOUT).await else {
            return Ok(());
        };
        self.memories.store_embeddings(&scope, rules, &ids.into_iter().zip(vectors).collect::<Vec<_>>()).await
    }

    /// None if the upstream is paused or fails, which pauses it.
    async fn embed(
        &self,
        policy: &Policy,
        tenant: TenantId,
        embeddings: &EmbeddingsPolicy,
        texts: &[Redacted],
        deadline: Duration,
    ) -> Option<Vec<Embedding>> {
        let began = self.clock.now();
        if self.paused_until.get(&embeddings.upstream).is_some_and(|until| began < until) {
            return None;
        }
        let answer = tokio::time::timeout(deadline, embed(&self.clients, policy, embeddings, texts)).await;
        match answer.unwrap_or(Err(EmbeddingError::TimedOut)) {
            Ok(Embedded { vectors, usage, is_estimated, cost }) => {
                let line = CallRecord::background(began, Reason::Embedding, embeddings.model.clone(), usage, cost);
                let line = CallRecord { estimated: is_estimated, ..line };
                self.metrics.call(&line);
                self.store.for_tenant(tenant).queue_call(line);
                Some(vectors)
            }
            Err(error) => {
                self.metrics.fault(Fault::Embeddings, &format_args!("{error}, so words alone rank memories"));
                self.paused_until.insert(embeddings.upstream.clone(), self.clock.now() + PAUSE);
                None
            }
        }
    }
}
