//! One job, from reading the previous summary to storing the next.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::Shared;
use super::account::{ALLOWANCE, Account, Tariff};
use super::answer::{self, Notes, Unusable};
use super::ask::AskError;
use super::pace::{Said, SummarySchedule};
use super::prompt::Prompt;
use super::review::{Review, Sources, Withdrawn, may_teach};
use super::route::{self, Route, RouteError};
use super::view::View;
use crate::billing;
use crate::call::{CompletedCall, PlannedCall};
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
pub(super) enum Failure {
    #[error(transparent)]
    Route(#[from] RouteError),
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

pub(super) struct Job {
    pub(super) call: CompletedCall,
    pub(super) occasion: Occasion,
    pub(super) tariff: Tariff,
    pub(super) account: Arc<Account>,
    pub(super) pace: Arc<Mutex<SummarySchedule>>,
}

impl Job {
    pub(super) fn is_paused(&self, now: Time) -> bool {
        self.account.is_paused(route::upstream(&self.call.origin), now)
    }

    pub(super) async fn run(&self, shared: &Shared) -> Result<(), Failure> {
        let (origin, Some(planned)) = (&self.call.origin, &self.call.planned) else { return Ok(()) };
        let upstream = route::upstream(origin);
        let whole = &planned.request.history;
        // A quiet session is read to its end even so, since that job is for the user's last words.
        let rewritten = planned.thread.rewritten_call(whole).filter(|_| matches!(self.occasion, Occasion::Fold { .. }));
        let stem = rewritten.map(|_| planned.request.truncated(whole.new_from()).history);
        let (history, said_until) = (stem.as_ref().unwrap_or(whole), rewritten.map_or(origin.began, |call| call.at));
        let outcome = Work { job: self, planned, shared, history, said_until }.run().await;
        if let Err(failure) = &outcome {
            let asked = match failure {
                Failure::Ask(AskError::Refused { retry_after, .. }) => *retry_after,
                _ => Duration::ZERO,
            };
            self.account.pause(upstream, asked, shared.clock.now());
        }
        outcome
    }
}

struct Work<'a> {
    job: &'a Job,
    planned: &'a PlannedCall,
    shared: &'a Shared,
    /// What the job reads, and its summary covers.
    history: &'a History,
    /// When the last call was made whose new messages are in `history`.
    said_until: Time,
}

impl Work<'_> {
    async fn run(&self) -> Result<(), Failure> {
        let Self { job, planned, shared, history, said_until } = *self;
        let origin = &job.call.origin;
        if shared.metrics.open_calls().get() as usize > origin.policy.server.max_open_calls as usize / 2 + 1 {
            return Err(Failure::Busy);
        }
        let route = Route::of(&job.call, history.format)?;
        job.account.read_debt(&shared.store, origin.rules.distill.budget).await?;
        let dialect = shared.caller.dialect(origin, &route);
        let (wanted, kept) = match job.occasion {
            Occasion::Fold { input } => (input, 0.0),
            Occasion::Quiet => (lock(&job.pace).input_when_quiet(job.tariff), KEPT_FOR_FOLDS),
        };
        let affordable =
            wanted.min((job.account.available(job.tariff) - kept - job.tariff.cost(0, dialect.cap)) as u32);
        if affordable < Prompt::new(None, Some(&[]), &[]).tokens() + MIN_VIEW {
            return Ok(());
        }

        let erased_at = self.erased_at().await?;
        let mut unread = lock(&job.pace).unread(history);
        unread.retain(|said| {
            Some(said.at) > erased_at && self.words_of(said).any(|words| may_teach(&words, &origin.rules.memory))
        });
        if Some(origin.began) <= erased_at || (unread.is_empty() && matches!(job.occasion, Occasion::Quiet)) {
            lock(&job.pace).mark_read(said_until);
            return Ok(());
        }
        let stored = planned.thread.summaries(history, 0).await?;
        let known = self.related_memories(&unread).await?;
        let allowed = origin.rules.distill.max_input_tokens.min(dialect.most_input);
        let Some((prompt, sources)) = self.compose(self.previous(&stored), unread, known, affordable.min(allowed))
        else {
            return if allowed < affordable { Err(Failure::NoRoom) } else { Ok(()) };
        };
        // A summary of messages that the client will change reaches no fold, so it must hold back none that would.
        if matches!(job.occasion, Occasion::Fold { .. }) || planned.thread.rewritten_call(history).is_none() {
            lock(&job.pace).mark_asked(history.messages.len());
        }
        let reserved = job.tariff.cost(prompt.tokens(), dialect.cap);
        if sources.view.lines.is_empty() || !job.account.reserve(job.tariff, reserved) {
            return Ok(());
        }

        let mut tab = Tab { work: self, route: &route, reserved, estimate: None, usage: None };
        let answer = shared.caller.ask(origin, &route, &prompt, &mut tab.estimate).await?;
        tab.usage = answer.usage;
        drop(tab);
        let notes = answer::read(&answer)?;
        job.account.succeeded(&route.target.name);
        self.keep(&notes, &sources, &stored).await
    }

    async fn erased_at(&self) -> Result<Option<Time>, StoreError> {
        let owners: Vec<_> =
            self.planned.thread.user().into_iter().chain([self.planned.published.session.id]).collect();
        Ok(self.planned.thread.store().owners(&owners).await?.iter().filter_map(|owner| owner.erased_at).max())
    }

    /// The newest stored summary, or else the brief's.
    fn previous(&self, stored: &[Stored<Summary>]) -> Option<Arc<Summary>> {
        let newest = stored.first().map(|stored| Arc::new(stored.value.clone()));
        newest.or_else(|| self.planned.checkpoint.edit.summary().cloned())
    }

    fn words_of(&self, said: &Said) -> impl Iterator<Item = String> {
        let texts = self.history.messages.get(said.message).into_iter().flat_map(|message| message.user_texts());
        texts.map(|(_, text)| clip(&text, 4 * QUERY_BYTES).to_owned())
    }

    async fn related_memories(&self, unread: &[Said]) -> Result<Vec<(RecordId, Redacted)>, MemoryError> {
        if unread.is_empty() {
            return Ok(Vec::new());
        }
        let words = unread.iter().flat_map(|said| self.words_of(said));
        let query = words.fold(String::new(), |query, words| query + clip(&words, QUERY_BYTES) + "\n");
        let audience = self.job.call.origin.audience(self.shared.store.hasher());
        self.shared.memories.related(&audience, &query, MAX_RELATED).await
    }

    /// None if `input` tokens leave too little for the conversation.
    fn compose(
        &self,
        mut previous: Option<Arc<Summary>>,
        mut unread: Vec<Said>,
        known: Vec<(RecordId, Redacted)>,
        input: u32,
    ) -> Option<(Prompt, Sources)> {
        let history = self.history;
        let mut from = previous.as_ref().map_or(0, |summary| summary.covers);
        let withdrawn = Withdrawn::find(history, from, &self.job.call.origin.rules.memory);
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
        let session = &self.planned.published.session;
        Redactor::new(&self.job.call.origin.rules.privacy, self.shared.store.hasher(), &session.id.0)
    }

    async fn keep(&self, notes: &Notes, sources: &Sources, stored: &[Stored<Summary>]) -> Result<(), Failure> {
        let Self { job, planned, shared, history, said_until } = *self;
        let (origin, session, sessions) =
            (&job.call.origin, &planned.published.session, &job.call.origin.rules.sessions);
        let review = Review::new(sources, history);
        if let Some((summary, vault)) = review.summary(notes, &mut self.redactor()) {
            // With the call's own time, an erasure that came since then wins.
            let mut batch = Batch::new(session.clone(), origin.began, origin.began + sessions.idle);
            for old in stored.iter().skip(SUMMARIES_KEPT - 1).filter(|old| old.owner == session.id) {
                batch.delete(old.id);
            }
            let expires = Some(origin.began + sessions.record_life());
            batch.put(planned.thread.chain.record_id::<Summary>(summary.covers), summary, expires);
            batch.vault(vault, expires);
            planned.thread.store().queue(batch);
            if matches!(job.occasion, Occasion::Fold { .. }) {
                lock(&job.pace).mark_written();
            }
        }
        lock(&job.pace).mark_read(said_until);
        let audience = origin.audience(shared.store.hasher());
        for (said_at, proposals) in review.proposals(notes, &origin.rules.memory) {
            shared.memories.apply(&audience, &origin.rules, proposals, Some(&session.name), said_at).await?;
        }
        // The thread's next job starts from what this one wrote.
        Ok(shared.store.flush().await?)
    }
}

/// Settles a call when dropped, so that one that timed out or was abandoned is accounted for too.
struct Tab<'a> {
    work: &'a Work<'a>,
    route: &'a Route,
    reserved: f64,
    /// None if the provider turned the call away.
    estimate: Option<Usage>,
    usage: Option<Usage>,
}

impl Drop for Tab<'_> {
    fn drop(&mut self) {
        let Work { job, planned, shared, .. } = *self.work;
        let Some(usage) = self.usage.or(self.estimate) else { return job.account.add(job.tariff, self.reserved) };
        let dollars = billing::price(&self.route.model, None, usage);
        let spent = job.tariff.billed(usage, dollars);
        job.account.add(job.tariff, self.reserved - spent);
        lock(&job.pace).spend(spent);
        let line = CallRecord {
            // With the time of the client's call, the line does not name a user who was erased since.
            at: job.call.origin.began,
            model: self.route.model_name.clone(),
            user: planned.thread.user(),
            session: Some(planned.published.session.id),
            action: Action::Background,
            reason: Reason::Summary,
            rescued: false,
            usage,
            estimated: self.usage.is_none(),
            original_tokens: 0,
            shadow_tokens: usage.input,
            cost: dollars.map(|actual| Cost { actual, direct: 0.0, shadow: actual }),
        };
        shared.metrics.call(&line);
        planned.thread.store().queue_call(line);
    }
}
