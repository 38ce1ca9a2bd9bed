//! The summariser's jobs: which calls lead to one, when it starts, and how many run at once.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::budget::{SummaryPrices, TenantBudgets};
use super::client::ModelClient;
use super::estimate::SummaryEstimate;
use super::job::{JobServices, SummaryJob};
use super::room::{JobRoom, RoomShare};
use super::route;
use super::schedule::{Occasion, SummarySchedule};
use super::unread::Promise;
use crate::cache::Cache;
use crate::call::{CallContext, CompletedCall};
use crate::concurrency::{detached, lock};
use crate::config::{DistillModel, Mode};
use crate::domain::{Clock, ErasedUsers, OwnerId, Period, Prefix, TenantId, Time};
use crate::memory::Memories;
use crate::store::Store;
use crate::telemetry::{Fault, Loss, Metrics};
use crate::thread::session_owner;
use crate::upstream::Clients;

const CALLS_AT_ONCE: usize = 8;
/// A job holds its request. This is the room for those that start at once, and for those of sessions going quiet.
const DUE_ROOM_KIB: usize = 64 * 1024;
const QUIET_ROOM_KIB: usize = 96 * 1024;
/// An application waits for its facts, so a job for them that fails is tried this often.
const MAX_FACT_TRIES: u8 = 3;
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
    due_room: JobRoom,
    quiet_room: JobRoom,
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
    room: RoomShare,
    failures: u8,
}

impl QueuedJob {
    fn tenant(&self) -> TenantId {
        self.job.call.context.tenant.id
    }

    /// Jobs that fall due together start in this order, so that the budget goes to those that promise most.
    fn rank(&self) -> impl Ord + use<> {
        let promise = if let Occasion::Memories(promise) = self.job.occasion { promise } else { Promise::High };
        (Reverse(promise), self.due)
    }

    async fn run(mut self, shared: &SummariserState, key: ThreadKey) {
        let Err(failure) = self.job.run(&shared.services).await else { return };
        shared.services.metrics.fault(Fault::Summariser, &format_args!("the summariser's job failed: {failure}"));
        self.failures += 1;
        if matches!(self.job.occasion, Occasion::Facts) && self.failures < MAX_FACT_TRIES {
            lock(&shared.queue).deferred.entry(key).or_insert(self);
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
            due_room: JobRoom::new(DUE_ROOM_KIB),
            quiet_room: JobRoom::new(QUIET_ROOM_KIB),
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
                Self(shared).start_deferred(|_, queued| queued.due <= now);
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
        let (estimate, due_now, when_quiet) = {
            let mut schedule = lock(&schedule);
            schedule.follow(&call, conversation, earned);
            let estimate = SummaryEstimate::of(&call, conversation, prices, schedule.resend_failed());
            (estimate, schedule.due_now(&call, conversation, &estimate), schedule.when_quiet(&call, &estimate))
        };

        let mut queue = lock(&shared.queue);
        queue.deferred.remove(&key);
        let is_free = !queue.started.contains_key(&key) && !budget.is_paused(route::upstream(&call.context), now);
        let (tenant, bytes) = (call.context.tenant.id, call.context.request_bytes);
        let job = |call, occasion| SummaryJob { call, occasion, estimate, budget, schedule };
        let cause = "the summariser's queue is full, so a job was left out";
        let lose = || shared.services.metrics.lose(Loss::SummaryQueue, 1, &cause);
        if let Some(occasion) = due_now.filter(|_| is_free) {
            if let Some(room) = shared.due_room.take(tenant, bytes) {
                let queued = QueuedJob { job: job(call, occasion), due: now, room, failures: 0 };
                return self.launch(&mut queue, key, queued);
            }
            // Facts can still be read once the session is quiet, but a fold will not wait.
            if occasion.is_for_fold() {
                lose();
            }
        }
        let Some((occasion, due)) = when_quiet else { return };
        // That fold may never come, so its job must not crowd out the reading of memories.
        if matches!(occasion, Occasion::ColdFold { .. }) && shared.quiet_room.is_short() {
            return;
        }
        let job = job(call, occasion);
        let Some(room) = shared.quiet_room.take(tenant, bytes) else {
            job.leave_unread();
            return lose();
        };
        let queued = QueuedJob { job, due, room, failures: 0 };
        queue.deferred.insert(key, queued);
        if shared.quiet_room.is_short() {
            self.start_early(&mut queue, now);
        }
    }

    /// Reads sessions before they have gone quiet, rather than never, until those that wait hold a comfortable amount.
    /// The tenant whose waiting jobs hold most goes first, with its oldest.
    fn start_early(&self, queue: &mut JobQueue, now: Time) {
        let mut waiting_kib = HashMap::<_, usize>::new();
        for queued in queue.deferred.values() {
            *waiting_kib.entry(queued.tenant()).or_default() += queued.room.kib;
        }
        while waiting_kib.values().sum::<usize>() > self.0.quiet_room.comfortable_kib() {
            let free = queue
                .deferred
                .iter()
                .filter(|(key, queued)| !queue.started.contains_key(key) && !queued.job.is_paused(now));
            let next = free.max_by_key(|(_, queued)| (waiting_kib.get(&queued.tenant()), Reverse(queued.due)));
            let Some((key, queued)) = next.map(|(key, _)| *key).and_then(|key| queue.deferred.remove_entry(&key))
            else {
                return;
            };
            *waiting_kib.entry(queued.tenant()).or_default() -= queued.room.kib;
            if !queued.job.occasion.is_for_fold() {
                self.launch(queue, key, queued);
            }
        }
    }

    /// Runs the deferred jobs that no pause holds back, and returns when they and those under way have ended.
    /// A job for a cold fold keeps its time, since a flush does not make the cache expire.
    pub async fn flush(&self, tenant: Option<TenantId>, session: Option<&str>) {
        let is_named = |id, name, owner| session_owner(self.0.services.store.hasher(), id, name, None).id == owner;
        let is_chosen = |id, owner| {
            tenant.is_none_or(|chosen| chosen == id) && session.is_none_or(|name| is_named(id, name, owner))
        };
        // A deferred job cannot start while its thread has one under way, hence two rounds.
        for _ in 0..2 {
            let now = self.0.services.clock.now();
            self.start_deferred(|&(owner, _), QueuedJob { job, due, .. }| {
                let keeps_its_time = matches!(job.occasion, Occasion::ColdFold { .. }) && now < *due;
                is_chosen(job.call.context.tenant.id, owner) && !keeps_its_time
            });
            let started: Vec<_> = lock(&self.0.queue).started.clone().into_iter().collect();
            for (_, (_, ended)) in started.iter().filter(|((owner, _), (id, _))| is_chosen(*id, *owner)) {
                ended.cancelled().await;
            }
        }
    }

    /// Drops the requests of erased users that wait here. A job under way finds the erasure in the store.
    pub fn forget_users(&self, erased: &ErasedUsers) {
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

    fn start_deferred(&self, is_due: impl Fn(&ThreadKey, &QueuedJob) -> bool) {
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
            .extract_if(|key, queued| is_due(key, queued) && !started.contains_key(key) && !queued.job.is_paused(now));
        let mut due: Vec<_> = due.collect();
        due.sort_by_key(|(_, queued)| queued.rank());
        for (key, queued) in due {
            self.launch(queue, key, queued);
        }
    }

    fn launch(&self, queue: &mut JobQueue, key: ThreadKey, queued: QueuedJob) {
        if self.0.stopping.is_cancelled() {
            return;
        }
        queue.started.insert(key, (queued.tenant(), CancellationToken::new()));
        let shared = self.0.clone();
        self.0.tasks.spawn(async move {
            let _running = RunningJobGuard(shared.clone(), key);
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
            if detached(async move { worker.stopping.run_until_cancelled(queued.run(&worker, key)).await })
                .await
                .is_none()
            {
                shared.services.metrics.fault(Fault::Summariser, &"a summariser's job panicked");
            }
        });
    }
}
