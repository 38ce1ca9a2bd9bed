//! One job, from reading the previous summary to storing the next.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::SummariserState;
use super::answer::{self, Notes, Unusable};
use super::ask::AskError;
use super::budget::{ALLOWANCE, SummaryPrices, TenantBudget};
use super::prompt::Prompt;
use super::review::{Review, Sources, Withdrawn, may_teach};
use super::route::{self, RouteError, SummaryRoute};
use super::schedule::{SummarySchedule, UnreadMessage};
use super::view::View;
use crate::billing;
use crate::call::{CompletedCall, Conversation};
use crate::concurrency::lock;
use crate::domain::{Action, CallRecord, Cost, History, Reason, RecordId, Summary, Time, Usage};
use crate::memory::MemoryError;
use crate::privacy::{Redacted, Redactor};
use crate::store::{Batch, StoreError, Stored};
use crate::text::clip;

/// A thread keeps this many summaries, for a client that goes back a little.
const SUMMARIES_KEPT: usize = 3;
const MAX_RELATED: usize = 8;
/// Of each new message, this much is used to find related memories.
const QUERY_BYTES: usize = 1000;
/// A view of fewer tokens says too little.
const MIN_VIEW: u32 = 100;
/// Reading quiet sessions leaves this much of the tenant's budget for summaries that a fold waits for.
const KEPT_FOR_FOLDS: f64 = ALLOWANCE * 0.4;

#[derive(Debug, Clone, Copy)]
pub(super) enum Occasion {
    /// With the input tokens that the thread can afford.
    Fold {
        input: u32,
    },
    Quiet,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum SummaryError {
    #[error(transparent)]
    SummaryRoute(#[from] RouteError),
    #[error(transparent)]
    Ask(#[from] AskError),
    #[error(transparent)]
    Answer(#[from] Unusable),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Memory(#[from] MemoryError),
    #[error("distill.max_input_tokens or the model's window leaves no room for the conversation")]
    NoRoom,
    #[error("live calls fill half of server.max_open_calls, and come first")]
    Busy,
}

pub(super) struct SummaryJob {
    pub(super) call: CompletedCall,
    pub(super) occasion: Occasion,
    pub(super) prices: SummaryPrices,
    pub(super) budget: Arc<TenantBudget>,
    pub(super) schedule: Arc<Mutex<SummarySchedule>>,
}

impl SummaryJob {
    pub(super) fn is_paused(&self, now: Time) -> bool {
        self.budget.is_paused(route::upstream(&self.call.context), now)
    }

    pub(super) async fn run(&self, shared: &SummariserState) -> Result<(), SummaryError> {
        let (context, Some(conversation)) = (&self.call.context, &self.call.conversation) else { return Ok(()) };
        let upstream = route::upstream(context);
        let whole = &conversation.request.history;
        // A quiet session is read to its end even so, since that job is for the user's last words.
        let rewritten =
            conversation.thread.rewritten_call(whole).filter(|_| matches!(self.occasion, Occasion::Fold { .. }));
        let stem = rewritten.map(|_| conversation.request.truncated(whole.new_from()).history);
        let (history, said_until) = (stem.as_ref().unwrap_or(whole), rewritten.map_or(context.began, |call| call.at));
        let outcome = JobRun { job: self, conversation, shared, history, said_until }.run().await;
        if let Err(failure) = &outcome {
            let asked = match failure {
                SummaryError::Ask(AskError::Refused { retry_after, .. }) => *retry_after,
                _ => Duration::ZERO,
            };
            self.budget.pause(upstream, asked, shared.clock.now());
        }
        outcome
    }
}

struct JobRun<'a> {
    job: &'a SummaryJob,
    conversation: &'a Conversation,
    shared: &'a SummariserState,
    /// What the job reads, and its summary covers.
    history: &'a History,
    /// When the last call was made whose new messages are in `history`.
    said_until: Time,
}

impl JobRun<'_> {
    async fn run(&self) -> Result<(), SummaryError> {
        let Self { job, conversation, shared, history, said_until } = *self;
        let context = &job.call.context;
        if shared.metrics.open_calls().get() as usize > context.policy.server.max_open_calls as usize / 2 + 1 {
            return Err(SummaryError::Busy);
        }
        let route = SummaryRoute::of(&job.call, history.format)?;
        job.budget.read_debt(&shared.store, context.rules.distill.budget).await?;
        let quirks = shared.client.quirks(context, &route);
        let (wanted, kept) = match job.occasion {
            Occasion::Fold { input } => (input, 0.0),
            Occasion::Quiet => (lock(&job.schedule).input_when_quiet(job.prices), KEPT_FOR_FOLDS),
        };
        let affordable = wanted.min((job.budget.available(job.prices) - kept - job.prices.cost(0, quirks.cap)) as u32);
        if affordable < Prompt::new(None, Some(&[]), &[]).tokens() + MIN_VIEW {
            return Ok(());
        }

        let erased_at = self.erased_at().await?;
        let mut unread = lock(&job.schedule).unread(history);
        unread.retain(|said| {
            Some(said.at) > erased_at && self.words_of(said).any(|words| may_teach(&words, &context.rules.memory))
        });
        if Some(context.began) <= erased_at || (unread.is_empty() && matches!(job.occasion, Occasion::Quiet)) {
            lock(&job.schedule).mark_read(said_until);
            return Ok(());
        }
        let stored = conversation.thread.summaries(history, 0).await?;
        let known = self.related_memories(&unread).await?;
        let allowed = context.rules.distill.max_input_tokens.min(quirks.max_input);
        let Some((prompt, sources)) = self.compose(self.previous(&stored), unread, known, affordable.min(allowed))
        else {
            return if allowed < affordable { Err(SummaryError::NoRoom) } else { Ok(()) };
        };
        // A summary of messages that the client will change reaches no fold, so it must hold back none that would.
        if matches!(job.occasion, Occasion::Fold { .. }) || conversation.thread.rewritten_call(history).is_none() {
            lock(&job.schedule).mark_asked(history.messages.len());
        }
        let reserved = job.prices.cost(prompt.tokens(), quirks.cap);
        if sources.view.lines.is_empty() || !job.budget.reserve(job.prices, reserved) {
            return Ok(());
        }

        let mut charge = PendingCharge { work: self, route: &route, reserved, estimate: None, usage: None };
        let answer = shared.client.ask(context, &route, &prompt, &mut charge.estimate).await?;
        charge.usage = answer.usage;
        drop(charge);
        let notes = answer::read(&answer)?;
        job.budget.succeeded(&route.target.name);
        self.keep(&notes, &sources, &stored).await
    }

    async fn erased_at(&self) -> Result<Option<Time>, StoreError> {
        let owners: Vec<_> =
            self.conversation.thread.user().into_iter().chain([self.conversation.published.session.id]).collect();
        Ok(self.conversation.thread.store().owners(&owners).await?.iter().filter_map(|owner| owner.erased_at).max())
    }

    /// The newest stored summary, or else the brief's.
    fn previous(&self, stored: &[Stored<Summary>]) -> Option<Arc<Summary>> {
        let newest = stored.first().map(|stored| Arc::new(stored.value.clone()));
        newest.or_else(|| self.conversation.checkpoint.edit.summary().cloned())
    }

    fn words_of(&self, said: &UnreadMessage) -> impl Iterator<Item = String> {
        let texts = self.history.messages.get(said.message).into_iter().flat_map(|message| message.user_texts());
        texts.map(|(_, text)| clip(&text, 4 * QUERY_BYTES).to_owned())
    }

    async fn related_memories(&self, unread: &[UnreadMessage]) -> Result<Vec<(RecordId, Redacted)>, MemoryError> {
        if unread.is_empty() {
            return Ok(Vec::new());
        }
        let words = unread.iter().flat_map(|said| self.words_of(said));
        let query = words.fold(String::new(), |query, words| query + clip(&words, QUERY_BYTES) + "\n");
        let scopes = self.job.call.context.scopes(self.shared.store.hasher());
        self.shared.memories.related(&scopes, &query, MAX_RELATED).await
    }

    /// None if `input` tokens leave too little for the conversation.
    fn compose(
        &self,
        mut previous: Option<Arc<Summary>>,
        mut unread: Vec<UnreadMessage>,
        known: Vec<(RecordId, Redacted)>,
        input: u32,
    ) -> Option<(Prompt, Sources)> {
        let history = self.history;
        let mut from = previous.as_ref().map_or(0, |summary| summary.covers);
        let withdrawn = Withdrawn::find(history, from, &self.job.call.context.rules.memory);
        if let Some(last) = withdrawn.through {
            (previous, from) = (None, last);
            unread.retain(|said| said.message >= last);
        }
        let offered = (!unread.is_empty()).then_some(&known[..]);
        let frame = Prompt::new(previous.as_deref(), offered, &[String::new()]).tokens();
        let room = input.checked_sub(frame).filter(|&room| room >= MIN_VIEW)?;
        let view = View::new(history, from, &unread, 4 * room as usize, &mut self.redactor());
        let prompt = Prompt::new(previous.as_deref(), offered, &view.lines);
        Some((prompt, Sources { previous, view, known, withdrawn }))
    }

    fn redactor(&self) -> Redactor<'_> {
        self.job.call.redactor(self.conversation)
    }

    async fn keep(&self, notes: &Notes, sources: &Sources, stored: &[Stored<Summary>]) -> Result<(), SummaryError> {
        let Self { job, conversation, shared, history, said_until } = *self;
        let (context, session, sessions) =
            (&job.call.context, &conversation.published.session, &job.call.context.rules.sessions);
        let review = Review::new(sources, history);
        if let Some((summary, vault)) = review.summary(notes, &mut self.redactor()) {
            // With the call's own time, an erasure that came since then wins.
            let mut batch = Batch::new(session.clone(), context.began, context.began + sessions.idle);
            for old in stored.iter().skip(SUMMARIES_KEPT - 1).filter(|old| old.owner == session.id) {
                batch.delete(old.id);
            }
            let expires = Some(context.began + sessions.record_life());
            batch.put(conversation.thread.chain.record_id::<Summary>(summary.covers), summary, expires);
            batch.vault(vault, expires);
            conversation.thread.store().queue(batch);
            if matches!(job.occasion, Occasion::Fold { .. }) {
                lock(&job.schedule).mark_written();
            }
        }
        lock(&job.schedule).mark_read(said_until);
        let scopes = context.scopes(shared.store.hasher());
        for (said_at, proposals) in review.proposals(notes, &context.rules.memory) {
            shared.memories.apply(&scopes, &context.rules, proposals, Some(&session.name), said_at).await?;
        }
        // The thread's next job starts from what this one wrote.
        Ok(shared.store.flush().await?)
    }
}

/// Settles a call when dropped, so that one that timed out or was abandoned is accounted for too.
struct PendingCharge<'a> {
    work: &'a JobRun<'a>,
    route: &'a SummaryRoute,
    reserved: f64,
    /// None if the provider turned the call away.
    estimate: Option<Usage>,
    usage: Option<Usage>,
}

impl Drop for PendingCharge<'_> {
    fn drop(&mut self) {
        let JobRun { job, conversation, shared, .. } = *self.work;
        let Some(usage) = self.usage.or(self.estimate) else { return job.budget.add(job.prices, self.reserved) };
        let dollars = billing::price(&self.route.model, None, usage);
        let spent = job.prices.billed(usage, dollars);
        job.budget.add(job.prices, self.reserved - spent);
        lock(&job.schedule).spend(spent);
        let (store, project) = (conversation.thread.store(), job.call.context.names.project.as_ref());
        let line = CallRecord {
            // With the time of the client's call, the line does not name a user who was erased since.
            at: job.call.context.began,
            model: self.route.model_name.clone(),
            user: conversation.thread.user(),
            session: Some(conversation.published.session.id),
            project: project.map(|name| store.project_owner(name, conversation.thread.user()).id),
            action: Action::Background,
            reason: Reason::Summary,
            rescued: false,
            usage,
            estimated: self.usage.is_none(),
            original_tokens: 0,
            shadow_tokens: usage.input,
            cost: dollars.map(|actual| Cost { actual, direct: 0.0, shadow: actual }),
            recalls: 0,
            baseline: None,
        };
        shared.metrics.call(&line);
        store.queue_call(line);
    }
}
