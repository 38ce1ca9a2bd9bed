//! One job, from reading the previous summary to storing the next.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::answer::{self, ModelNotes, UnusableAnswer};
use super::budget::{ALLOWANCE, TenantBudget};
use super::charge::JobAccount;
use super::client::{ModelCallError, ModelCaller, ModelClient, blames_the_request};
use super::estimate::SummaryEstimate;
use super::prompt::SummaryTask;
use super::review::{NotesReview, ReviewInputs, SessionNotes};
use super::route::{self, RouteError, SummaryRoute};
use super::schedule::{BASIC_JOURNAL, Occasion, SummarySchedule};
use super::unread::{Promise, UnreadMessage, spoken_words};
use super::view::redacted_journal;
use super::withdrawn::WithdrawnTopics;
use crate::call::{CompletedCall, Conversation};
use crate::concurrency::lock;
use crate::context::Planner;
use crate::domain::{CallRecord, Clock, History, Period, Summary, Text, Time, Usage};
use crate::memory::{KnownMemory, Memories, MemoryError, MemorySnapshot};
use crate::privacy::{Redacted, Redactor};
use crate::store::{Batch, Store, StoreError, Stored};
use crate::telemetry::{Fault, Metrics};
use crate::text::{clip, estimate_tokens};
use crate::wire::FollowUp;

/// A thread keeps this many summaries, for a client that goes back a little.
const SUMMARIES_KEPT: usize = 3;
/// The user's memories that the model is shown.
const KNOWN_BYTES: usize = 4000;
/// Of the system prompt, this much is searched for the values that the model gives.
const INSTRUCTION_BYTES: usize = 64 << 10;
/// And this much is in the redacted view, where facts are declared.
const SETTING_BYTES: usize = 8000;
/// Of each new message, this much is used to find related memories.
const QUERY_BYTES: usize = 1000;
/// A journal of fewer tokens says too little, and one of more adds little.
const MIN_JOURNAL: u32 = 100;
const MAX_JOURNAL: u32 = 32_000;
/// A job for memories may read this much with the redacted view, its instructions included.
const READING_TOKENS: u32 = 6000;
/// What facts and memories add to the summary's length when the output cap is set.
const READING_OUTPUT: u32 = 500;

#[derive(Debug, thiserror::Error)]
pub(super) enum SummaryError {
    #[error(transparent)]
    Route(#[from] RouteError),
    #[error(transparent)]
    Call(#[from] ModelCallError),
    #[error(transparent)]
    Answer(#[from] UnusableAnswer),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Memory(#[from] MemoryError),
    #[error("distill.max_input_tokens or the model's window leaves no room for the conversation")]
    NoRoom,
    #[error("live calls fill half of server.max_open_calls, and come first")]
    Busy,
}

/// What all jobs work with.
pub(super) struct JobServices {
    pub(super) store: Store,
    pub(super) memories: Memories,
    pub(super) metrics: Metrics,
    pub(super) clock: Clock,
    pub(super) client: ModelClient,
}

pub(super) struct SummaryJob {
    pub(super) call: CompletedCall,
    pub(super) occasion: Occasion,
    pub(super) estimate: SummaryEstimate,
    pub(super) budget: Arc<TenantBudget>,
    pub(super) schedule: Arc<Mutex<SummarySchedule>>,
}

impl SummaryJob {
    pub(super) fn is_paused(&self, now: Time) -> bool {
        self.budget.is_paused(route::upstream(&self.call.context), now)
    }

    /// Notes in the ledger, once for each thread, that its user's words went unread.
    pub(super) fn leave_unread(&self) {
        let is_first = matches!(self.occasion, Occasion::Memories(_)) && lock(&self.schedule).mark_unread();
        if let Some(conversation) = self.call.conversation.as_ref().filter(|_| is_first) {
            conversation.thread.store().queue_call(CallRecord::unread_session(self.call.context.began));
        }
    }

    pub(super) async fn run(&self, services: &JobServices) -> Result<(), SummaryError> {
        let outcome = self.try_run(services).await;
        if let Err(failure) = &outcome {
            let asked = match failure {
                SummaryError::Call(ModelCallError::Refused { retry_after, .. }) => *retry_after,
                _ => Duration::ZERO,
            };
            self.budget.pause(route::upstream(&self.call.context), asked, services.clock.now());
            lock(&self.schedule).mark_failed();
        }
        outcome
    }

    async fn try_run(&self, services: &JobServices) -> Result<(), SummaryError> {
        let (call, Some(conversation)) = (&self.call, &self.call.conversation) else { return Ok(()) };
        let (context, whole) = (&call.context, &conversation.request.history);
        if matches!(self.occasion, Occasion::ColdFold { .. }) && !folds_when_cold(call.planner(conversation)) {
            return Ok(());
        }
        if services.metrics.open_calls().get() as usize > context.policy.server.max_open_calls as usize / 2 + 1 {
            return Err(SummaryError::Busy);
        }
        // A job for facts or memories reads to the end even so, since it is for the user's last words.
        let is_for_fold = self.occasion.is_for_fold();
        let rewritten = conversation.thread.rewritten_call(whole).filter(|_| is_for_fold);
        let stem = rewritten.map(|_| conversation.request.truncated(whole.new_from()).history);
        let route = &SummaryRoute::of(call, &conversation.request)?;
        let (prices, budget, metrics) = (self.estimate.prices, &*self.budget, &services.metrics);
        let schedule = is_for_fold.then_some(&*self.schedule);
        let has_lists = context.names.user.is_some() || !context.rules.facts.fields.is_empty();
        let run = JobRun {
            job: self,
            conversation,
            services,
            caller: services.client.caller(
                context,
                route,
                self.estimate.length + if has_lists { READING_OUTPUT } else { 0 },
            ),
            account: JobAccount {
                call,
                conversation,
                route,
                prices,
                budget,
                schedule,
                occasion: self.occasion,
                metrics,
            },
            history: stem.as_ref().unwrap_or(whole),
            said_until: rewritten.map_or(context.began, |call| call.at),
        };
        run.run().await
    }
}

fn folds_when_cold(planner: Planner<'_>) -> bool {
    Planner { now: planner.now + planner.cache_life() + Period::seconds(1), ..planner }.decide().folds()
}

struct JobRun<'a> {
    job: &'a SummaryJob,
    conversation: &'a Conversation,
    services: &'a JobServices,
    caller: ModelCaller<'a>,
    account: JobAccount<'a>,
    /// What the job's summary covers.
    history: &'a History,
    /// When the last call was made whose new messages are in `history`.
    said_until: Time,
}

impl JobRun<'_> {
    async fn run(&self) -> Result<(), SummaryError> {
        let Self { job, conversation, services, history, said_until, .. } = *self;
        let (context, estimate) = (&job.call.context, &job.estimate);
        job.budget.read_debt(&services.store, context.rules.distill.budget).await?;
        let resend_cost = self.resend_cost();
        if self.spendable() < resend_cost.unwrap_or_else(|| estimate.view_cost(MIN_JOURNAL, None)) {
            job.leave_unread();
            return Ok(());
        }
        let erased_at = self.erased_at().await?;
        let mut unread = lock(&job.schedule).unread(history);
        unread.retain(|said| Some(said.at) > erased_at);
        let is_needless = unread.is_empty() && !job.occasion.is_for_fold() && !lock(&job.schedule).has_unread_turns();
        if Some(context.began) <= erased_at || is_needless {
            lock(&job.schedule).mark_read(said_until);
            return Ok(());
        }

        let stored = conversation.thread.summaries(history, 0).await?;
        let mut previous = self.previous(&stored, &self.memories().await?);
        let mut from = previous.map_or(0, |summary| summary.covers);
        // A resent prompt shows the model what the previous summary left out, too.
        let searched_from = if resend_cost.is_some() { 0 } else { from };
        let withdrawn = WithdrawnTopics::find(history, searched_from, &context.rules.memory);
        if let Some(last) = withdrawn.through {
            unread.retain(|said| said.message >= last);
            if last >= from {
                (previous, from) = (None, last);
            }
        }
        let from = unread.iter().map(|said| said.message).fold(from, usize::min);
        let (known, instructions) = (self.known_memories(&unread).await?, self.instructions());
        let inputs = ReviewInputs {
            rules: &context.rules,
            history,
            instructions: &instructions,
            answer: &job.call.answer.text,
            previous,
            unread: &unread,
            known: &known,
            withdrawn: &withdrawn.topics,
        };
        let mut redactor = self.redactor(previous);

        let mut notes = None;
        if let Some(cost) = resend_cost.filter(|_| withdrawn.through.is_none()) {
            notes = self.resend(&self.task(&inputs), cost).await?;
        }
        if notes.is_none() {
            notes = self.ask_with_view(&inputs, from, &mut redactor).await?;
        }
        let Some(notes) = notes else {
            job.leave_unread();
            return Ok(());
        };
        job.budget.succeeded(&self.caller.route.target.name);
        // An episode tells of the whole conversation, which may have begun before the erasure.
        let episode_at = erased_at.is_none_or(|at| at + context.rules.sessions.idle < said_until).then_some(said_until);
        self.keep(NotesReview::new(&inputs, &notes, redactor), episode_at, &stored).await
    }

    /// None if the prompt may not be resent, has left the cache, or leaves no room for an answer.
    fn resend_cost(&self) -> Option<f64> {
        let cached = self.job.estimate.cached.filter(|cached| self.services.clock.now() < cached.expires)?;
        let needed = cached.tokens.saturating_add(estimate_tokens(self.job.call.answer.text.len()) + self.caller.cap);
        self.job.estimate.resend_cost.filter(|_| self.caller.route.window.is_none_or(|window| needed < window))
    }

    /// What the tenant can spend on this job. The less a job promises, the more it leaves for those that promise more.
    fn spendable(&self) -> f64 {
        let SummaryJob { occasion, estimate, budget, .. } = self.job;
        let share_left = match occasion {
            Occasion::Facts => return f64::INFINITY,
            Occasion::Fold { .. } => return budget.available(estimate.prices),
            Occasion::ColdFold { .. } | Occasion::Memories(Promise::High) => 0.4,
            Occasion::Memories(Promise::Fair) => 0.6,
            Occasion::Memories(Promise::Low) => 0.8,
        };
        budget.available(estimate.prices) - (ALLOWANCE * share_left).max(estimate.resend_cost.unwrap_or_default())
    }

    fn task<'t>(&self, inputs: &ReviewInputs<'t>) -> SummaryTask<'t> {
        let first_unread = inputs.unread.iter().map(|said| said.message).min();
        let since = first_unread.into_iter().flat_map(|first| self.history.messages.iter().skip(first));
        let unread_turns = since.filter(|message| message.has_user_text()).count();
        let (&ReviewInputs { rules, known, previous, .. }, length) = (inputs, self.job.estimate.length);
        SummaryTask { rules, length, unread_turns, known, previous, now: self.job.call.context.began }
    }

    /// None if the provider rejects the request, so that the redacted view must do.
    async fn resend(&self, task: &SummaryTask<'_>, cost: f64) -> Result<Option<ModelNotes>, SummaryError> {
        let Self { job, conversation, caller, .. } = self;
        let (answer, instruction) = (&job.call.answer, &task.instruction());
        let follow_up =
            FollowUp { answer, instruction, max_output_tokens: caller.cap, cap_field: caller.quirks.cap_field };
        let Some(body) = conversation.request.resend(conversation.splice.as_ref(), &follow_up) else { return Ok(None) };
        let Some(mut charge) = self.account.reserve(cost) else { return Ok(None) };
        self.mark_asked();
        let cache_read = job.estimate.cached.map_or(0, |cached| cached.tokens);
        let input = cache_read.saturating_add(estimate_tokens(answer.text.len() + instruction.len()));
        let answer =
            match caller.resend(body, Usage { input, cache_read, ..Usage::default() }, &mut charge.estimate).await {
                Err(ModelCallError::Refused { status, .. }) if blames_the_request(status) => {
                    let cause =
                        format!("the provider answered {status} to a resent prompt, so the redacted view is used");
                    self.services.metrics.fault(Fault::Summariser, &cause);
                    lock(&job.schedule).mark_resend_failed();
                    return Ok(None);
                }
                answer => answer?,
            };
        charge.answered(&answer);
        let notes = answer::read(&answer);
        // A higher cap mends an answer that was cut off.
        if notes.as_ref().is_err_and(|why| *why != UnusableAnswer::CutOff) {
            lock(&job.schedule).mark_resend_failed();
        }
        Ok(Some(notes?))
    }

    /// None if the budget leaves too little for the messages from `from` on.
    async fn ask_with_view(
        &self,
        inputs: &ReviewInputs<'_>,
        from: usize,
        redactor: &mut Redactor<'_>,
    ) -> Result<Option<ModelNotes>, SummaryError> {
        let Self { job, conversation, caller, history, .. } = self;
        let (estimate, max_input) = (&job.estimate, job.call.context.rules.distill.max_input_tokens);
        let basic = estimate.view_cost(BASIC_JOURNAL, max_input);
        let allowance = match job.occasion {
            Occasion::Facts => estimate.view_cost(MAX_JOURNAL, max_input),
            Occasion::Memories(_) => estimate.view_cost(READING_TOKENS, max_input).max(lock(&job.schedule).credit()),
            // The allowance was weighed against a resend, which can cost less than any view.
            Occasion::Fold { allowance } | Occasion::ColdFold { allowance } if estimate.resend_cost.is_some() => {
                allowance.max(basic)
            }
            Occasion::Fold { allowance } | Occasion::ColdFold { allowance } => allowance,
        };
        let affordable = (allowance.min(self.spendable()) - estimate.prices.cost(0, estimate.output())) as u32;
        let allowed = max_input.unwrap_or(u32::MAX).min(caller.quirks.max_view(caller.route, estimate.length));
        let task = self.task(inputs);
        // A declared field may ask for a product as the catalogue in the system prompt names it.
        let has_fields = inputs.rules.facts.model_fields().next().is_some();
        let setting = redactor
            .redact_start(if has_fields { inputs.instructions } else { "" }, SETTING_BYTES.min(allowed as usize));
        let frame = task.with_view(&setting, &Redacted::default()).tokens();
        if allowed < frame + MIN_JOURNAL {
            return Err(SummaryError::NoRoom);
        }
        let planner = Planner { history, ..job.call.planner(conversation) };
        // The user's words count as read afterwards, so a view that the budget has cut too short is no use.
        let wanted = if job.occasion.is_for_fold() { 0 } else { planner.tokens_of(from..history.messages.len()) };
        if affordable < frame + wanted.clamp(MIN_JOURNAL, BASIC_JOURNAL).min(allowed - frame) {
            return Ok(None);
        }
        let room = affordable.min(allowed) - frame;
        let answer = Some(&job.call.answer).filter(|_| std::ptr::eq(*history, &conversation.request.history));
        let prompt =
            task.with_view(&setting, &redacted_journal(&planner, answer, from, room.min(MAX_JOURNAL), redactor));
        let Some(mut charge) = self.account.reserve(estimate.prices.cost(prompt.tokens(), estimate.output())) else {
            return Ok(None);
        };
        self.mark_asked();
        let answer = caller.ask(&prompt, &mut charge.estimate).await?;
        charge.answered(&answer);
        Ok(Some(answer::read(&answer)?))
    }

    fn mark_asked(&self) {
        let Self { job, conversation, history, .. } = self;
        // A summary of messages that the client will change reaches no fold, so it must hold back none that would.
        if job.occasion.is_for_fold() || conversation.thread.rewritten_call(history).is_none() {
            lock(&job.schedule).mark_asked(&job.call, job.occasion, history.messages.len());
        }
    }

    async fn erased_at(&self) -> Result<Option<Time>, StoreError> {
        let owners: Vec<_> =
            self.conversation.thread.user().into_iter().chain([self.conversation.published.session.id]).collect();
        Ok(self.conversation.thread.store().owners(&owners).await?.iter().filter_map(|owner| owner.erased_at).max())
    }

    async fn memories(&self) -> Result<MemorySnapshot, MemoryError> {
        let context = &self.job.call.context;
        self.services.memories.snapshot(&context.scopes(self.services.store.hasher()), &context.rules.memory).await
    }

    /// The newest stored summary, or else the brief's, unless it mentions what was forgotten.
    fn previous<'s>(&'s self, stored: &'s [Stored<Summary>], memories: &MemorySnapshot) -> Option<&'s Summary> {
        let adopted = self.conversation.checkpoint.edit.summary().map(Arc::as_ref);
        stored.iter().map(|stored| &stored.value).chain(adopted).find(|summary| {
            summary.covers <= self.history.messages.len()
                && !memories.withdraws(self.services.store.hasher(), summary, self.history)
        })
    }

    async fn known_memories(&self, unread: &[UnreadMessage]) -> Result<Vec<KnownMemory>, MemoryError> {
        if unread.is_empty() {
            return Ok(Vec::new());
        }
        let words = unread.iter().flat_map(|said| spoken_words(self.history, said.message));
        let query = words.fold(String::new(), |query, words| query + clip(&words, QUERY_BYTES) + "\n");
        let context = &self.job.call.context;
        // The list must leave room for the conversation.
        let allowed = context.rules.distill.max_input_tokens.into_iter().chain(self.caller.route.window).min();
        let max_bytes = allowed.map_or(KNOWN_BYTES, |tokens| KNOWN_BYTES.min(tokens as usize / 2));
        let (scopes, session) =
            (context.scopes(self.services.store.hasher()), &self.conversation.published.session.name);
        self.services.memories.known(&scopes, session, &query, max_bytes).await
    }

    fn instructions(&self) -> String {
        let prompts = self.conversation.request.raw_instructions().map(|json| clip(json, INSTRUCTION_BYTES));
        prompts.map(|json| Text::escaped(json.into()).decode().into_owned()).collect()
    }

    /// The conversation's redactor. What was a label in the previous summary stays one, even if no rule finds it.
    fn redactor(&self, previous: Option<&Summary>) -> Redactor<'_> {
        let mut redactor = self.job.call.redactor(self.conversation);
        previous.into_iter().for_each(|summary| summary.teach(&mut redactor, self.history));
        redactor
    }

    async fn keep(
        &self,
        mut review: NotesReview<'_>,
        episode_at: Option<Time>,
        stored: &[Stored<Summary>],
    ) -> Result<(), SummaryError> {
        let Self { job, conversation, services, said_until, .. } = *self;
        let (context, session, hasher) = (&job.call.context, &conversation.published.session, services.store.hasher());
        let (rules, scopes) = (&context.rules, context.scopes(hasher));
        for (said_at, proposals) in review.proposals(episode_at) {
            services.memories.apply(&scopes, rules, proposals, Some(&session.name), said_at).await?;
        }
        lock(&job.schedule).mark_read(said_until);
        // Read last, since something may have been forgotten while the model wrote, or by its own proposals.
        let memories = self.memories().await?;
        let SessionNotes { summary, facts, vault } =
            review.session_notes(|text| memories.mentions_forgotten(hasher, text), &services.metrics);
        // With the call's own time, an erasure that came since then wins.
        let mut batch = Batch::new(session.clone(), context.began, context.began + rules.sessions.idle);
        let expires = Some(context.began + rules.sessions.record_life());
        if let Some(summary) = summary {
            for old in stored.iter().skip(SUMMARIES_KEPT - 1).filter(|old| old.owner == session.id) {
                batch.delete(old.id);
            }
            batch.put(conversation.thread.chain.record_id::<Summary>(summary.covers), summary, expires);
        }
        // A subagent shares its parent's session, but not its task.
        for fact in facts.into_iter().filter(|_| context.names.is_from_user()) {
            batch.put(fact.id(hasher, session.id), fact, expires);
        }
        batch.vault(vault, expires);
        conversation.thread.store().queue(batch);
        // The thread's next job starts from what this one wrote.
        Ok(services.store.flush().await?)
    }
}
