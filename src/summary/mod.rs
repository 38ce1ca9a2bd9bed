//! The model that writes the live summary and proposes memories: when it is called, and how many calls run at once.

mod account;
mod answer;
mod ask;
mod job;
mod pace;
mod prompt;
mod review;
mod route;
mod stance;
mod view;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::account::{Accounts, Tariff};
use self::ask::Caller;
use self::job::{Job, Occasion};
use self::pace::SummarySchedule;
use crate::call::CompletedCall;
use crate::concurrency::lock;
use crate::config::{DistillModel, Mode};
use crate::domain::{Clock, OwnerId, Period, Prefix, TenantId, Time};
use crate::memory::Memories;
use crate::store::Store;
use crate::telemetry::{Fault, Metrics};
use crate::upstream::Clients;

const CALLS_AT_ONCE: usize = 8;
/// A waiting job holds its request. Jobs for a fold and jobs for a quiet session each have this much room.
const ROOM_KIB: usize = 32 * 1024;
/// The least that a job counts for, which bounds their number too.
const MIN_KIB: usize = 8;
const MAX_THREADS: u64 = 20_000;
/// Longer than any one pause. An upstream that keeps failing takes two jobs an hour, so the rest cannot all wait.
const LONGEST_WAIT: Period = Period::hours(2);
const TICK: Duration = Duration::from_secs(1);

/// A session and the opening of one of its threads. Branches of that thread share it.
type ThreadKey = (OwnerId, Prefix);

#[derive(Clone)]
pub struct Summariser(Arc<Shared>);

struct Shared {
    store: Store,
    memories: Memories,
    metrics: Metrics,
    clock: Clock,
    caller: Caller,
    accounts: Accounts,
    paces: Cache<ThreadKey, Arc<Mutex<SummarySchedule>>>,
    agenda: Mutex<Agenda>,
    fold_room: Arc<Semaphore>,
    quiet_room: Arc<Semaphore>,
    slots: Semaphore,
    tasks: TaskTracker,
    stopping: CancellationToken,
}

#[derive(Default)]
struct Agenda {
    /// The latest call of each thread, until it has been quiet for long enough.
    deferred: HashMap<ThreadKey, Held>,
    /// Each token is cancelled when its job has ended.
    started: HashMap<ThreadKey, (TenantId, CancellationToken)>,
}

struct Held {
    job: Job,
    due: Time,
    _room: OwnedSemaphorePermit,
}

impl Held {
    async fn run(self, shared: &Shared) {
        if let Err(failure) = self.job.run(shared).await {
            shared.metrics.fault(Fault::Summariser, &format_args!("the summariser's job was dropped: {failure}"));
        }
    }
}

/// Frees a thread for its next job, however this one ends.
struct Turn(Arc<Shared>, ThreadKey);

impl Drop for Turn {
    fn drop(&mut self) {
        lock(&self.0.agenda).started.remove(&self.1).inspect(|(_, ended)| ended.cancel());
    }
}

impl Summariser {
    pub fn start(store: Store, memories: Memories, clients: Clients, metrics: Metrics, clock: Clock) -> Self {
        let shared = Arc::new(Shared {
            store,
            memories,
            metrics,
            clock,
            caller: Caller::new(clients),
            accounts: Accounts::default(),
            paces: Cache::builder().eviction_policy(EvictionPolicy::lru()).max_capacity(MAX_THREADS).build(),
            agenda: Mutex::default(),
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
                let now = shared.clock.now();
                Self(shared).start_deferred(|held| held.due <= now);
            }
        }));
        Self(shared)
    }

    /// Whether the call is one that earns budget and may lead to a job.
    pub fn follows(call: &CompletedCall) -> bool {
        let policy = &call.origin.rules.distill;
        policy.model != DistillModel::None
            && policy.budget > 0.0
            && call.planned.as_ref().is_some_and(|planned| matches!(planned.mode, Mode::Auto | Mode::Always))
    }

    /// Takes note of a call, and starts or defers a job if one is called for. It never waits.
    pub fn consider(&self, call: CompletedCall) {
        let shared = &self.0;
        let Some(planned) = call.planned.as_ref().filter(|_| Self::follows(&call) && route::exists(&call.origin))
        else {
            return;
        };
        let (now, tariff) = (shared.clock.now(), Tariff::of(&call));
        let account = shared.accounts.of(call.origin.tenant.id, call.origin.began);
        let earned = account.earn(&call, planned, tariff);
        let key = (planned.published.session.id, planned.thread.chain.prefix(1));
        let pace = shared.paces.get_with(key, Arc::default);
        let (for_fold, has_unread) = {
            let mut pace = lock(&pace);
            pace.follow(&call, planned, earned);
            (pace.input_for_fold(&call, planned, tariff), pace.has_unread())
        };

        let mut agenda = lock(&shared.agenda);
        agenda.deferred.remove(&key);
        let is_free = !agenda.started.contains_key(&key) && !account.is_paused(route::upstream(&call.origin), now);
        let (occasion, due, room) = match for_fold.filter(|_| is_free) {
            Some(input) => (Occasion::Fold { input }, now, &shared.fold_room),
            None if has_unread => (Occasion::Quiet, now + call.origin.rules.distill.quiet_after, &shared.quiet_room),
            None => return,
        };
        let kib = (call.request_bytes / 1024).clamp(MIN_KIB, ROOM_KIB / 2) as u32;
        let Ok(room) = room.clone().try_acquire_many_owned(kib) else {
            return shared.metrics.fault(Fault::QueueFull, &"the summariser's queue is full, so a job was left out");
        };
        let held = Held { job: Job { call, occasion, tariff, account, pace }, due, _room: room };
        match occasion {
            Occasion::Fold { .. } => self.launch(&mut agenda, key, held),
            Occasion::Quiet => drop(agenda.deferred.insert(key, held)),
        }
    }

    /// Runs the deferred jobs that no pause holds back, and returns when they and those under way have ended.
    pub async fn flush(&self, tenant: Option<TenantId>) {
        let is_chosen = |id| tenant.is_none_or(|chosen| chosen == id);
        // A deferred job cannot start while its thread has one under way, hence two rounds.
        for _ in 0..2 {
            self.start_deferred(|held| is_chosen(held.job.call.origin.tenant.id));
            let started: Vec<_> = lock(&self.0.agenda).started.values().cloned().collect();
            for (_, ended) in started.iter().filter(|(id, _)| is_chosen(*id)) {
                ended.cancelled().await;
            }
        }
    }

    /// Drops the requests of erased users that wait here. A job under way finds the erasure in the store.
    pub fn forget_users(&self, erased: &HashMap<OwnerId, Time>) {
        let erased_at = |job: &Job| erased.get(&job.call.planned.as_ref()?.thread.user()?).copied();
        let is_theirs = |job: &Job| Some(job.call.origin.began) <= erased_at(job);
        lock(&self.0.agenda).deferred.retain(|_, held| !is_theirs(&held.job));
    }

    /// Abandons all jobs. A call that was already sent still gets its line in the ledger.
    pub async fn stop(&self) {
        self.0.stopping.cancel();
        self.0.tasks.close();
        self.0.tasks.wait().await;
    }

    fn start_deferred(&self, is_due: impl Fn(&Held) -> bool) {
        let agenda = &mut *lock(&self.0.agenda);
        let (started, now) = (&agenda.started, self.0.clock.now());
        for _ in agenda.deferred.extract_if(|_, held| held.due + LONGEST_WAIT < now && held.job.is_paused(now)) {
            self.0.metrics.fault(Fault::Summariser, &"the summariser keeps failing, so a waiting job was dropped");
        }
        let due = agenda
            .deferred
            .extract_if(|key, held| is_due(held) && !started.contains_key(key) && !held.job.is_paused(now));
        for (key, held) in due.collect::<Vec<_>>() {
            self.launch(agenda, key, held);
        }
    }

    fn launch(&self, agenda: &mut Agenda, key: ThreadKey, held: Held) {
        if self.0.stopping.is_cancelled() {
            return;
        }
        agenda.started.insert(key, (held.job.call.origin.tenant.id, CancellationToken::new()));
        let shared = self.0.clone();
        self.0.tasks.spawn(async move {
            let _turn = Turn(shared.clone(), key);
            let account = held.job.account.clone();
            let slots = async { (account.slots.acquire().await, shared.slots.acquire().await) };
            let Some(_slots) = shared.stopping.run_until_cancelled(slots).await else { return };
            let now = shared.clock.now();
            if held.job.is_paused(now) {
                // A job ahead of it has failed. It waits for the pause to end, unless its thread has a newer one.
                lock(&shared.agenda).deferred.entry(key).or_insert(held);
                return;
            }
            // Redacting and reviewing are plain computation, so the job gets a thread and holds up no stream.
            let worker = shared.clone();
            let work = move || Handle::current().block_on(worker.stopping.run_until_cancelled(held.run(&worker)));
            if tokio::task::spawn_blocking(work).await.is_err() {
                shared.metrics.fault(Fault::Summariser, &"a summariser's job failed");
            }
        });
    }
}
