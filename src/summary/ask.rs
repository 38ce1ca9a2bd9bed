//! Asks the model for a job's notes, with the resent prompt or the redacted view, as far as the budget allows.

use super::answer::{self, ModelNotes, UnusableAnswer};
use super::budget::ALLOWANCE;
use super::charge::JobAccount;
use super::client::{ModelCallError, ModelCaller, blames_the_request};
use super::job::{JobServices, SummaryError, SummaryJob};
use super::prompt::SummaryTask;
use super::review::ReviewInputs;
use super::route::SummaryRoute;
use super::schedule::{BASIC_JOURNAL, Occasion};
use super::unread::Promise;
use super::view::redacted_journal;
use crate::call::Conversation;
use crate::concurrency::lock;
use crate::context::Planner;
use crate::domain::{History, Usage};
use crate::privacy::{Redacted, Redactor};
use crate::telemetry::Fault;
use crate::text::estimate_tokens;
use crate::wire::FollowUp;

/// Where facts are declared, the redacted view has this much of the system prompt.
const SETTING_BYTES: usize = 8000;
/// A journal of fewer tokens says too little, and one of more adds little.
const MIN_JOURNAL: u32 = 100;
const MAX_JOURNAL: u32 = 32_000;
/// A job for memories may read this much with the redacted view, its instructions included.
const READING_TOKENS: u32 = 6000;
/// What facts and memories add to the summary's length when the output cap is set.
const READING_OUTPUT: u32 = 500;

/// The two ways in which one job can ask for its notes.
pub(super) struct NotesRequest<'a> {
    job: &'a SummaryJob,
    conversation: &'a Conversation,
    services: &'a JobServices,
    caller: ModelCaller<'a>,
    account: JobAccount<'a>,
    /// What the notes cover.
    history: &'a History,
}

impl<'a> NotesRequest<'a> {
    pub(super) fn new(
        job: &'a SummaryJob,
        conversation: &'a Conversation,
        services: &'a JobServices,
        route: &'a SummaryRoute,
        history: &'a History,
    ) -> Self {
        let context = &job.call.context;
        let has_lists = context.names.user.is_some() || !context.rules.facts.fields.is_empty();
        let length = job.estimate.length + if has_lists { READING_OUTPUT } else { 0 };
        let account = JobAccount {
            call: &job.call,
            conversation,
            route,
            prices: job.estimate.prices,
            budget: &job.budget,
            schedule: job.occasion.is_for_fold().then_some(&*job.schedule),
            occasion: job.occasion,
            metrics: &services.metrics,
        };
        Self { job, conversation, services, caller: services.client.caller(context, route, length), account, history }
    }

    /// None if the prompt may not be resent, has left the cache, or leaves no room for an answer.
    pub(super) fn resend_cost(&self) -> Option<f64> {
        let cached = self.job.estimate.cached.filter(|cached| self.services.clock.now() < cached.expires)?;
        let needed = cached.tokens.saturating_add(estimate_tokens(self.job.call.answer.text.len()) + self.caller.cap);
        self.job.estimate.resend_cost.filter(|_| self.caller.route.window.is_none_or(|window| needed < window))
    }

    /// Whether the budget covers the resend, or else the smallest view that is worth a call.
    pub(super) fn is_affordable(&self, resend_cost: Option<f64>) -> bool {
        self.spendable() >= resend_cost.unwrap_or_else(|| self.job.estimate.view_cost(MIN_JOURNAL, None))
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
    pub(super) async fn resend(
        &self,
        inputs: &ReviewInputs<'_>,
        cost: f64,
    ) -> Result<Option<ModelNotes>, SummaryError> {
        let Self { job, conversation, caller, .. } = self;
        let (answer, instruction) = (&job.call.answer, &self.task(inputs).instruction());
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
    pub(super) async fn ask_with_view(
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
}
