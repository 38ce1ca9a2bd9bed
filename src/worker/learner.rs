//! Reads answered calls for memories: many users' at once, and each user's in order, so that a correction follows
//! what it corrects.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinSet;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::room::QueueRoom;
use crate::call::CompletedCall;
use crate::concurrency::lock;
use crate::domain::OwnerId;
use crate::memory::{LearningInput, Memories, MemoryError};
use crate::store::{Backlog, RetryDelay, Store, StoreError, Ticket};
use crate::summary::Summariser;
use crate::telemetry::{Fault, Loss, Metrics};

/// Enough to keep a distant database busy, and few enough that an application's write does not wait long behind them.
const USERS_AT_ONCE: usize = 24;
/// A request to forget must not be lost to a short outage, nor one call hold up its user's next for ever.
const MAX_RETRY_TIME: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub(super) struct MemoryLearner(Arc<LearnerState>);

struct LearnerState {
    store: Store,
    memories: Memories,
    metrics: Metrics,
    summariser: Summariser,
    /// The calls behind the one that is being read, for each user, or for each session that has none.
    waiting: Mutex<HashMap<OwnerId, VecDeque<WaitingCall>>>,
    room: QueueRoom,
    slots: Semaphore,
    backlog: Backlog,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

struct WaitingCall {
    call: Box<CompletedCall>,
    room: OwnedSemaphorePermit,
    _ticket: Ticket,
}

impl MemoryLearner {
    pub(super) fn new(store: Store, memories: Memories, metrics: Metrics, summariser: Summariser) -> Self {
        Self(Arc::new(LearnerState {
            store,
            memories,
            metrics,
            summariser,
            waiting: Mutex::default(),
            room: QueueRoom::new(),
            slots: Semaphore::new(USERS_AT_ONCE),
            backlog: Backlog::default(),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
        }))
    }

    /// Queues a call. It never waits: with no room, the owner who holds the most loses their newest call.
    pub(super) fn submit(&self, call: Box<CompletedCall>) {
        let (shared, Some(conversation)) = (&self.0, &call.conversation) else { return };
        let owner = conversation.thread.user().unwrap_or(conversation.published.session.id);
        let mut waiting = lock(&shared.waiting);
        let room = loop {
            if let Some(room) = shared.room.try_take(&call) {
                break room;
            }
            let cause = "the learning queue is full, so a call was not read for memories";
            shared.metrics.lose(Loss::LearningQueue, 1, &cause);
            let held = |calls: &VecDeque<WaitingCall>| calls.iter().map(|call| call.room.num_permits()).sum::<usize>();
            let greediest = waiting.iter_mut().max_by_key(|(_, calls)| held(calls)).filter(|(id, _)| **id != owner);
            if greediest.and_then(|(_, calls)| calls.pop_back()).is_none() {
                return;
            }
        };
        let is_running = waiting.contains_key(&owner);
        waiting.entry(owner).or_default().push_back(WaitingCall { call, room, _ticket: shared.backlog.add() });
        if !is_running {
            shared.tasks.spawn(shared.stopping.clone().run_until_cancelled_owned(self.clone().read_all(owner)));
        }
    }

    /// Waits for the calls submitted so far. It fails once none of them has been finished for `patience`.
    pub(super) async fn catch_up(&self, patience: Duration) -> Result<(), StoreError> {
        self.0.backlog.wait(patience).await
    }

    /// Abandons the calls that are still unread, and returns how many they were.
    pub(super) async fn stop(&self) -> u64 {
        let unread = self.0.backlog.count();
        self.0.stopping.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
        unread
    }

    async fn read_all(self, owner: OwnerId) {
        while let Some(next) = self.take_next(owner) {
            // A task of its own, so that a bug in the rules costs one call and not all later ones.
            let mut task = JoinSet::new();
            task.spawn(self.clone().read(next.call));
            if let Some(Err(_)) = task.join_next().await {
                self.0.metrics.lose(Loss::Memory, 1, &"reading a call for memories failed");
            }
        }
    }

    fn take_next(&self, owner: OwnerId) -> Option<WaitingCall> {
        let mut waiting = lock(&self.0.waiting);
        let next = waiting.get_mut(&owner)?.pop_front();
        if next.is_none() {
            waiting.remove(&owner);
        }
        next
    }

    /// The summariser hears of the call last, so that it sees what the rules made of it.
    async fn read(self, call: Box<CompletedCall>) {
        if call.teaches()
            && let Err(error) = self.learn_with_retries(&call).await
        {
            self.0.metrics.lose(
                Loss::Memory,
                1,
                &format_args!("what a call said to remember or forget is lost: {error}"),
            );
        }
        self.0.summariser.consider(*call);
    }

    async fn learn_with_retries(&self, call: &CompletedCall) -> Result<(), MemoryError> {
        let (deadline, mut delay) = (Instant::now() + MAX_RETRY_TIME, RetryDelay::AFTER_FAILURE);
        loop {
            match self.learn(call).await {
                Err(error) if is_worth_retrying(&error) && Instant::now() < deadline => {
                    self.0.metrics.fault(Fault::Memory, &error)
                }
                outcome => return outcome,
            }
            delay.wait().await;
        }
    }

    async fn learn(&self, call: &CompletedCall) -> Result<(), MemoryError> {
        let (context, Some(conversation)) = (&call.context, &call.conversation) else { return Ok(()) };
        let _slot = self.0.slots.acquire().await;
        let input = LearningInput {
            history: &conversation.request.history,
            reply: &call.answer,
            session: Some(&*conversation.published.session.name),
            began: context.began,
            redactor: &|| call.redactor(conversation),
        };
        self.0.memories.learn(&context.scopes(self.0.store.hasher()), &context.rules, input).await
    }
}

fn is_worth_retrying(error: &MemoryError) -> bool {
    match error {
        MemoryError::Contended => true,
        MemoryError::Store(error) => error.is_transient(),
        _ => false,
    }
}
