//! The summariser's jobs: which calls lead to one, when it starts, and how many run at once.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::budget::{SummaryPrices, TenantBudgets};
use super::client::ModelClient;
use super::estimate::SummaryEstimate;
use super::job::{JobServices, SummaryJob};
use super::route;
use super::schedule::{Occasion, SummarySchedule};
use crate::cache::Cache;
use crate::call::{CallContext, CompletedCall};
use crate::concurrency::{detached, lock};
use crate::config::{DistillModel, Mode};
use crate::domain::{Clock, OwnerId, Period, Prefix, TenantId, Time};
use crate::memory::Memories;
use crate::store::Store;
use crate::telemetry::{Fault, Loss, Metrics};
use crate::upstream::Clients;

const CALLS_AT_ONCE: usize = 8;
/// A waiting job holds its request. Jobs for a fold and jobs for a quiet session each have this much room.
const ROOM_KIB: usize = 32 * 1024;
/// The least that a job counts for, which bounds their number too.
const MIN_KIB: usize = 8;
const MAX_THREADS: usize = 20_000;
/// Longer than any one pause. An upstream that keeps failing takes two jobs an hour, so the rest cannot all wait.
const MAX_WAIT: Period = Period::hours(2);
const TICK: Duration = Duration::from_secs(1);

/// A session and the opening of one of its threads. Branches of that thread share it.
type ThreadKey = (OwnerId, Prefix);

#[derive(Clone)]
pub struct Summariser(Arc<SummariserState>);

struct SummariserState {
    services: JobServices,
    budgets: TenantBudgets,
    schedules: Cache<ThreadKey, Arc<Mutex<SummarySchedule>>>,
    queue: Mutex<JobQueue>,
    fold_room: Arc<Semaphore>,
    quiet_room: Arc<Semaphore>,
    slots: Semaphore,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

#[derive(Default)]
struct JobQueue {
    /// The latest call of each thread, until it has been quiet for long enough.
    deferred: HashMap<ThreadKey, QueuedJob>,
    /// Each token is cancelled when its job has ended.
    started: HashMap<ThreadKey, (TenantId, CancellationToken)>,
}

struct QueuedJob {
    job: SummaryJob,
    due: Time,
    _room: OwnedSemaphorePermit,
}

impl QueuedJob {
    async fn run(self, shared: &SummariserState) {
        if let Err(failure) = self.job.run(&shared.services).await {
            shared
                .services
                .metrics
                .fault(Fault::Summariser, &format_args!("the summariser's job was dropped: {failure}"));
        }
    }
}

/// Frees a thread for its next job, however this one ends.
struct RunningJobGuard(Arc<SummariserState>, ThreadKey);

impl Drop for RunningJobGuard {
    fn drop(&mut self) {
        lock(&self.0.queue).started.remove(&self.1).inspect(|(_, ended)| ended.cancel());
    }
}

impl Summariser {
    pub fn start(store: Store, memories: Memories, clients: Clients, metrics: Metrics, clock: Clock) -> Self {
        let shared = Arc::new(SummariserState {
            services: JobServices { store, memories, metrics, clock, client: ModelClient::new(clients) },
            budgets: TenantBudgets::default(),
            schedules: Cache::new(MAX_THREADS),
            queue: Mutex::default(),
            fold_room: Arc::new(Semaphore::new(ROOM_KIB)),
            quiet_room: Arc::new(Semaphore::new(ROOM_KIB)),
            slots: Semaphore::new(CALLS_AT_ONCE),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
        });
        let watched = Arc::downgrade(&shared);
        shared.tasks.spawn(shared.stopping.clone().run_until_cancelled_owned(async move {
            loop {
                tokio::time::sleep(TICK).await;
                let Some(shared) = watched.upgrade() else { return };
                let now = shared.services.clock.now();
                Self(shared).start_deferred(|queued| queued.due <= now);
            }
        }));
        Self(shared)
    }

    /// Whether summaries can be made for a caller in this mode.
    pub fn serves(context: &CallContext, mode: Mode) -> bool {
        let policy = &context.rules.distill;
        policy.model != DistillModel::None
            && policy.budget > 0.0
            && matches!(mode, Mode::Auto | Mode::Always)
            && route::exists(context)
    }

    /// Whether the call is one that earns budget and may lead to a job.
    pub fn follows(call: &CompletedCall) -> bool {
        call.conversation.as_ref().is_some_and(|conversation| Self::serves(&call.context, conversation.mode))
    }

    /// Takes note of a call, and starts or defers a job if one is called for. It never waits.
    pub fn consider(&self, call: CompletedCall) {
        let shared = &self.0;
        let Some(conversation) = call.conversation.as_ref().filter(|_| Self::follows(&call)) else { return };
        let (now, prices) = (shared.services.clock.now(), SummaryPrices::of(&call));
        let budget = shared.budgets.of(call.context.tenant.id, call.context.began);
        let earned = budget.earn(&call, conversation, prices);
        let key = (conversation.published.session.id, conversation.thread.chain.prefix(1));
        let schedule = shared.schedules.get_or_insert_with(key, Arc::default);
        let (estimate, for_fold, when_quiet) = {
            let mut schedule = lock(&schedule);
            schedule.follow(&call, conversation, earned);
            let estimate = SummaryEstimate::of(&call, conversation, prices, schedule.resend_failed());
            (estimate, schedule.for_fold(&call, conversation, &estimate), schedule.when_quiet(&call, &estimate))
        };

        let mut queue = lock(&shared.queue);
        queue.deferred.remove(&key);
        let is_free = !queue.started.contains_key(&key) && !budget.is_paused(route::upstream(&call.context), now);
        let for_fold = for_fold.filter(|_| is_free).map(|occasion| (occasion, now));
        let Some((occasion, due)) = for_fold.or(when_quiet) else { return };
        let room = match occasion {
            Occasion::Fold { .. } => &shared.fold_room,
            // That fold may never come, so its job must not crowd out the reading of memories.
            Occasion::ColdFold { .. } if shared.quiet_room.available_permits() < ROOM_KIB / 2 => return,
            Occasion::ColdFold { .. } | Occasion::Memories => &shared.quiet_room,
        };
        let kib = (call.context.request_bytes / 1024).clamp(MIN_KIB, ROOM_KIB / 2) as u32;
        let Ok(room) = room.clone().try_acquire_many_owned(kib) else {
            let cause = "the summariser's queue is full, so a job was left out";
            return shared.services.metrics.lose(Loss::SummaryQueue, 1, &cause);
        };
        let queued = QueuedJob { job: SummaryJob { call, occasion, estimate, budget, schedule }, due, _room: room };
        match occasion {
            Occasion::Fold { .. } => self.launch(&mut queue, key, queued),
            Occasion::ColdFold { .. } | Occasion::Memories => drop(queue.deferred.insert(key, queued)),
        }
    }

    /// Runs the deferred jobs that no pause holds back, and returns when they and those under way have ended.
    /// A job for a cold fold keeps its time, since a flush does not make the cache expire.
    pub async fn flush(&self, tenant: Option<TenantId>) {
        let is_chosen = |id| tenant.is_none_or(|chosen| chosen == id);
        // A deferred job cannot start while its thread has one under way, hence two rounds.
        for _ in 0..2 {
            let now = self.0.services.clock.now();
            self.start_deferred(|QueuedJob { job, due, .. }| {
                let keeps_its_time = matches!(job.occasion, Occasion::ColdFold { .. }) && now < *due;
                is_chosen(job.call.context.tenant.id) && !keeps_its_time
            });
            let started: Vec<_> = lock(&self.0.queue).started.values().cloned().collect();
            for (_, ended) in started.iter().filter(|(id, _)| is_chosen(*id)) {
                ended.cancelled().await;
            }
        }
    }

    /// Drops the requests of erased users that wait here. A job under way finds the erasure in the store.
    pub fn forget_users(&self, erased: &HashMap<OwnerId, Time>) {
        let erased_at = |job: &SummaryJob| erased.get(&job.call.conversation.as_ref()?.thread.user()?).copied();
        let is_theirs = |job: &SummaryJob| Some(job.call.context.began) <= erased_at(job);
        lock(&self.0.queue).deferred.retain(|_, queued| !is_theirs(&queued.job));
    }

    /// Abandons all jobs. A call that was already sent still gets its line in the ledger.
    pub async fn stop(&self) {
        self.0.stopping.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }

    fn start_deferred(&self, is_due: impl Fn(&QueuedJob) -> bool) {
        let queue = &mut *lock(&self.0.queue);
        let (started, now) = (&queue.started, self.0.services.clock.now());
        for _ in queue.deferred.extract_if(|_, queued| queued.due + MAX_WAIT < now && queued.job.is_paused(now)) {
            self.0
                .services
                .metrics
                .fault(Fault::Summariser, &"the summariser keeps failing, so a waiting job was dropped");
        }
        let due = queue
            .deferred
            .extract_if(|key, queued| is_due(queued) && !started.contains_key(key) && !queued.job.is_paused(now));
        for (key, queued) in due.collect::<Vec<_>>() {
            self.launch(queue, key, queued);
        }
    }

    fn launch(&self, queue: &mut JobQueue, key: ThreadKey, queued: QueuedJob) {
        if self.0.stopping.is_cancelled() {
            return;
        }
        queue.started.insert(key, (queued.job.call.context.tenant.id, CancellationToken::new()));
        let shared = self.0.clone();
        self.0.tasks.spawn(async move {
            let _turn = RunningJobGuard(shared.clone(), key);
            let budget = queued.job.budget.clone();
            let slots = async { (budget.slots.acquire().await, shared.slots.acquire().await) };
            let Some(_slots) = shared.stopping.run_until_cancelled(slots).await else { return };
            let now = shared.services.clock.now();
            if queued.job.is_paused(now) {
                // A job ahead of it has failed. It waits for the pause to end, unless its thread has a newer one.
                lock(&shared.queue).deferred.entry(key).or_insert(queued);
                return;
            }
            // Redacting and reviewing are plain computation, so the job gets a thread and holds up no stream.
            let worker = shared.clone();
            if detached(async move { worker.stopping.run_until_cancelled(queued.run(&worker)).await }).await.is_none() {
                shared.services.metrics.fault(Fault::Summariser, &"a summariser's job failed");
            }
        });
    }
}
