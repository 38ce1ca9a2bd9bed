//! Runs one job, from reading the previous summary to storing the next.

use std::sync::Arc;
use std::time::Duration;

use super::ask::NotesRequest;
use super::client::ModelCallError;
use super::job::{JobServices, SummaryError, SummaryJob};
use super::review::{NotesReview, ReviewInputs, SessionNotes};
use super::route::{self, SummaryRoute};
use super::schedule::Occasion;
use super::unread::{UnreadMessage, spoken_words};
use super::withdrawn::WithdrawnTopics;
use crate::call::Conversation;
use crate::concurrency::lock;
use crate::context::Planner;
use crate::domain::{History, Period, Summary, Text, Time};
use crate::memory::{KnownMemory, MemoryError, MemorySnapshot};
use crate::privacy::Redactor;
use crate::store::{Batch, StoreError, Stored};
use crate::text::clip;

/// A thread keeps this many summaries, for a client that goes back a little.
const SUMMARIES_KEPT: usize = 3;
/// The model is shown this much of the user's memories.
const KNOWN_BYTES: usize = 4000;
/// Of the system prompt, this much is searched for the values that the model gives.
const INSTRUCTION_BYTES: usize = 64 << 10;
/// Of each new message, this much is used to find related memories.
const QUERY_BYTES: usize = 1000;

impl SummaryJob {
    /// Runs the job. A failure pauses the tenant's calls to that upstream.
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
        let rewritten = conversation.thread.rewritten_call(whole).filter(|_| self.occasion.is_for_fold());
        let stem = rewritten.map(|_| conversation.request.truncated(whole.new_from()).history);
        let route = &SummaryRoute::of(call, &conversation.request)?;
        let history = stem.as_ref().unwrap_or(whole);
        let said_until = rewritten.map_or(context.began, |call| call.at);
        JobRun { job: self, conversation, services, route, history, said_until }.run().await
    }
}

fn folds_when_cold(planner: Planner<'_>) -> bool {
    Planner { now: planner.now + planner.cache_life() + Period::seconds(1), ..planner }.decide().folds()
}

struct JobRun<'a> {
    job: &'a SummaryJob,
    conversation: &'a Conversation,
    services: &'a JobServices,
    route: &'a SummaryRoute,
    /// What the job's summary covers.
    history: &'a History,
    /// When the last call was made whose new messages are in `history`.
    said_until: Time,
}

impl JobRun<'_> {
    async fn run(&self) -> Result<(), SummaryError> {
        let Self { job, conversation, services, route, history, said_until } = *self;
        let (context, request) = (&job.call.context, NotesRequest::new(job, conversation, services, route, history));
        job.budget.read_debt(&services.store, context.rules.distill.budget).await?;
        let resend_cost = request.resend_cost();
        if !request.is_affordable(resend_cost) {
            job.leave_unread();
            return Ok(());
        }
        let erased_at = self.erased_at().await?;
        let mut unread = lock(&job.schedule).unread(history);
        unread.retain(|said| Some(said.at) > erased_at);
        let is_needless =
            unread.is_empty() && !job.occasion.is_for_fold() && !lock(&job.schedule).has_turns_since_facts();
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
            notes = request.resend(&inputs, cost).await?;
        }
        if notes.is_none() {
            notes = request.ask_with_view(&inputs, from, &mut redactor).await?;
        }
        let Some(notes) = notes else {
            job.leave_unread();
            return Ok(());
        };
        job.budget.succeeded(&route.target.name);
        // An episode tells of the whole conversation, which may have begun before the erasure.
        let episode_at = erased_at.is_none_or(|at| at + context.rules.sessions.idle < said_until).then_some(said_until);
        self.keep(NotesReview::new(&inputs, &notes, redactor), episode_at, &stored).await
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
        let allowed = context.rules.distill.max_input_tokens.into_iter().chain(self.route.window).min();
        let max_bytes = allowed.map_or(KNOWN_BYTES, |tokens| KNOWN_BYTES.min(tokens as usize / 2));
        let (scopes, session) =
            (context.scopes(self.services.store.hasher()), &self.conversation.published.session.name);
        self.services.memories.known(&scopes, session, &query, max_bytes).await
    }

    fn instructions(&self) -> String {
        let prompts = self.conversation.request.raw_instructions().map(|json| clip(json, INSTRUCTION_BYTES));
        prompts.map(Text::decode_escaped).collect()
    }

    /// The conversation's redactor. What was a label in the previous summary stays one, even if no rule finds it.
    fn redactor(&self, previous: Option<&Summary>) -> Redactor<'_> {
        let mut redactor = self.job.call.redactor(self.conversation);
        previous.into_iter().for_each(|summary| summary.teach(&mut redactor, self.history));
        redactor
    }

    /// Applies the proposals, and stores the summary and the facts.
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
            review.session_notes(|text, said_at| memories.mentions_forgotten(hasher, text, said_at), &services.metrics);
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
