//! Seeded properties of the planner and the splice together, over random conversations, policies and branches.
//!
//! A failure names its seed. `TERSA_TEST_SEEDS=500 cargo test properties` searches further.

mod author;
mod promises;
mod provider;
mod scenario;
mod words;

use std::panic::catch_unwind;

use tersa::internal::domain::Format;

use scenario::Scenario;

const SEEDS: u64 = 10;
const CALLS: usize = 28;

fn check(format: Format) {
    let seeds = std::env::var("TERSA_TEST_SEEDS").map_or(SEEDS, |seeds| seeds.parse().unwrap());
    let outcomes: Vec<_> =
        (0..seeds).map(|seed| (seed, catch_unwind(|| Scenario::new(format, seed).run(CALLS)))).collect();
    let failed: Vec<_> = outcomes.iter().filter(|(_, outcome)| outcome.is_err()).map(|(seed, _)| seed).collect();
    assert!(failed.is_empty(), "{format:?} fails with the seeds {failed:?}");
    let folds: usize = outcomes.into_iter().flat_map(|(_, folds)| folds).sum();
    assert!(folds as u64 >= 2 * seeds, "only {folds} folds were tried");
}

#[test]
fn any_chat_history_stays_valid() {
    check(Format::Chat);
}

#[test]
fn any_responses_history_stays_valid() {
    check(Format::Responses);
}

#[test]
fn any_messages_history_stays_valid() {
    check(Format::Messages);
}

#[test]
fn any_gemini_history_stays_valid() {
    check(Format::Gemini);
}

#[test]
fn any_ollama_history_stays_valid() {
    check(Format::Ollama);
}
