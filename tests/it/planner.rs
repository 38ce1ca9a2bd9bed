//! The pure planner: when it folds, and what the brief and the notes keep.

mod journal;
mod steering;
mod working_set;

use serde_json::{Value, json};
use tersa::internal::config::{ContextPolicy, Model, Prices};
use tersa::internal::context::{PlanInputs, Planner, PlannerCache};
use tersa::internal::domain::{Action, Checkpoint, Period, Reason, Time};
use tersa::internal::wire;

use crate::harness::*;

/// Plans each call of a conversation in turn.
struct Run {
    policy: ContextPolicy,
    model: Model,
    pause: Period,
    /// Only the last so many calls are made.
    calls: usize,
}

struct Outcome {
    /// What the last call forwards.
    prompt: String,
    folds: Vec<Reason>,
    /// The lengths of the histories that were folded.
    folded_at: Vec<usize>,
    last_reason: Reason,
}

impl Run {
    fn uncached(max_tokens: u32) -> Self {
        let mut run = Self::cached(1.0);
        run.policy.max_tokens = max_tokens;
        run
    }

    fn cached(cache_read: f64) -> Self {
        let prices = Prices { input: 1.0, output: 5.0, cache_read, cache_write: 1.25 };
        Self {
            policy: ContextPolicy::default(),
            model: Model { prices: Some(prices), ..Model::default() },
            pause: Period::seconds(5),
            calls: usize::MAX,
        }
    }

    fn check(&self, format: Format, messages: &[Value]) -> Outcome {
        let whole = wire::parse(format, request(format, messages).to_string().into()).unwrap();
        let mut outcome =
            Outcome { prompt: String::new(), folds: Vec::new(), folded_at: Vec::new(), last_reason: Reason::Off };
        let (mut previous, mut index, mut now) = (None::<Checkpoint>, PlannerCache::default(), Time(0));
        for length in whole.history.call_lengths().take(self.calls).collect::<Vec<_>>().into_iter().rev() {
            let request = whole.truncated(length);
            now = now + self.pause;
            let (policy, model) = (&self.policy, &self.model);
            let planner = Planner {
                history: &request.history,
                previous: previous.as_ref(),
                edits_lost: false,
                summarises: false,
                policy,
                model,
                now,
            };
            let plan = planner.plan(&planner.decide(), &PlanInputs::default(), &mut index);
            outcome.folds.extend((plan.action == Action::Folded).then_some(plan.reason));
            outcome.folded_at.extend((plan.action == Action::Folded).then_some(length));
            outcome.last_reason = plan.reason;
            if length == whole.history.messages.len() {
                outcome.prompt =
                    text_of(&serde_json::from_slice(&request.splice(&plan.splice.unwrap_or_default())).unwrap());
            }
            previous = Some(plan.checkpoint);
        }
        outcome
    }
}

fn prompt(max_tokens: u32, messages: &[Value]) -> String {
    let prompt = Run::uncached(max_tokens).check(Format::Chat, messages).prompt;
    assert!(prompt.contains("<tersa-brief>"), "it did not fold");
    prompt
}

/// A task, then its `rounds`.
fn agent(steps: &[(&str, Value, &str)], filler: usize) -> Vec<Value> {
    [vec![user("Put the harbour's books in order.")], rounds(steps, filler)].concat()
}

/// A round for each of `steps`, then `filler` rounds that bear on nothing.
fn rounds(steps: &[(&str, Value, &str)], filler: usize) -> Vec<Value> {
    let noise = "all quiet on this page, nothing to report here\n".repeat(30);
    let filler = (0..filler).map(|page| ("get_page", json!({"page": page}), noise.as_str()));
    let rounds = steps.iter().cloned().chain(filler);
    rounds.flat_map(|(name, arguments, result)| [tool_call("c", name, arguments), tool_result("c", result)]).collect()
}

#[test]
fn with_a_cache_folds_are_rare_and_rarer_the_cheaper_it_is() {
    let folds = |cache_read| Run::cached(cache_read).check(Format::Chat, &agent(&[], 150)).folds;
    let (none, usual, cheap) = (folds(1.0), folds(0.1), folds(0.02));
    assert!(none.len() > usual.len() && usual.len() > cheap.len(), "{} {} {}", none.len(), usual.len(), cheap.len());
    assert!(usual.iter().all(|&reason| reason == Reason::CarryingCost) && none.contains(&Reason::NoCache));
}

#[test]
fn a_warm_cache_holds_a_fold_back_and_a_cold_one_does_not() {
    let messages = small_talk(25, &[]);
    let warm = Run::cached(0.1).check(Format::Chat, &messages);
    assert_eq!((warm.folds.len(), warm.last_reason), (0, Reason::CacheCheaper));
    let cold = Run { pause: Period::minutes(6), ..Run::cached(0.1) }.check(Format::Chat, &messages);
    assert!(cold.folds.contains(&Reason::CacheCold));
}

#[test]
fn claude_has_no_cache_without_a_marker() {
    assert!(Run::cached(0.1).check(Format::Messages, &small_talk(25, &[])).folds.contains(&Reason::NoCache));
}

#[test]
fn a_chat_near_the_point_where_folding_pays_does_not_fold_on_call_after_call() {
    let lines: Vec<_> =
        (0..200).map(|n| (n, format!("And which knot suits line {} on a boat of {n} feet?", n + 1000))).collect();
    let messages = small_talk(200, &lines.iter().map(|(turn, text)| (*turn, text.as_str())).collect::<Vec<_>>());
    for (cache_read, cache_write) in [(0.5, 1.0), (0.25, 1.0), (1.0, 1.0)] {
        let mut run = Run::cached(cache_read);
        run.model.prices = run.model.prices.map(|prices| Prices { cache_write, ..prices });
        let folded_at = run.check(Format::Chat, &messages).folded_at;
        assert!(folded_at.len() > 3 && folded_at.windows(2).all(|pair| pair[1] - pair[0] > 2), "{folded_at:?}");
    }
}

#[test]
fn a_request_to_summarise_gets_the_whole_conversation() {
    let outcome = Run::uncached(64_000).check(Format::Chat, &small_talk(30, &[(29, "Summarise our conversation.")]));
    assert!(
        !outcome.folds.is_empty() && outcome.last_reason == Reason::WholeWanted && !outcome.prompt.contains("<tersa-")
    );
}
