//! The cost of the parts that run on every call: `cargo bench --bench parts`.

#[expect(dead_code, reason = "the load benchmark uses the rest")]
#[path = "load/history.rs"]
mod history;
#[path = "parts/memories.rs"]
mod memories;

use std::hint::black_box;

use criterion::{BatchSize, Criterion, Throughput, criterion_group, criterion_main};
use tersa::internal::config::{ContextPolicy, Model};
use tersa::internal::context::{Plan, PlanInputs, Planner, PlannerCache};
use tersa::internal::domain::{Checkpoint, Format, History, Time};
use tersa::internal::memory::MemoryQuery;
use tersa::internal::privacy::{Hasher, Key, PrivacyPolicy, Redactor};
use tersa::internal::wire::{self, Request};

use history::Conversation;

const HISTORY_BYTES: usize = 400_000;

fn parsed(conversation: &Conversation) -> Request {
    wire::parse(Format::Chat, conversation.body("")).expect("the history is valid")
}

fn plan(history: &History, previous: Option<&Checkpoint>, readings: &mut PlannerCache) -> Plan {
    let (policy, model) = (&ContextPolicy::default(), &Model::default());
    let situation = Planner { history, previous, edits_lost: false, summarises: false, policy, model, now: Time(0) };
    situation.plan(&situation.decide(), &PlanInputs::default(), readings)
}

fn parse(criterion: &mut Criterion) {
    let body = Conversation::agent(1, HISTORY_BYTES).body("");
    let mut group = criterion.benchmark_group("parse");
    group.throughput(Throughput::Bytes(body.len() as u64));
    group.bench_function("400 KB", |bencher| bencher.iter(|| wire::parse(Format::Chat, black_box(body.clone()))));
}

fn planning(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("plan");
    let (mut agent, mut chat) = (Conversation::agent(1, HISTORY_BYTES), Conversation::chat(1, HISTORY_BYTES));
    let first = parsed(&agent);
    group.bench_function("first fold", |bencher| {
        bencher.iter(|| plan(&first.history, None, &mut PlannerCache::default()))
    });
    for (name, conversation) in [("next tool round", &mut agent), ("recall on the next turn", &mut chat)] {
        let mut readings = PlannerCache::default();
        let previous = plan(&parsed(conversation).history, None, &mut readings).checkpoint;
        conversation.grow();
        let next = parsed(conversation);
        let step = |mut readings| plan(&next.history, Some(&previous), &mut readings);
        group.bench_function(name, |bencher| bencher.iter_batched(|| readings.clone(), step, BatchSize::SmallInput));
    }
}

fn redaction(criterion: &mut Criterion) {
    let sentence =
        "Please send the invoice for order 48113 to Ms Ida Verne at ida@example.com, or call +1 202 555 0143. ";
    let text = [sentence, &"The harbour office opens at nine, and the ferry leaves on the hour. ".repeat(12)]
        .concat()
        .repeat(20);
    let (policy, hasher) = (PrivacyPolicy::default(), Hasher::new(Key::from_secret("benchmark")));
    let mut group = criterion.benchmark_group("redact");
    group.throughput(Throughput::Bytes(text.len() as u64));
    group.bench_function("prose", |bencher| {
        bencher.iter(|| Redactor::new(&policy, &hasher, b"").redact(black_box(&text)))
    });
}

fn ranking(criterion: &mut Criterion) {
    let runtime = tokio::runtime::Runtime::new().expect("a runtime starts");
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let mut random = fastrand::Rng::with_seed(1);
    let snapshot = runtime.block_on(memories::snapshot(folder.path(), &mut random));
    let by_words = MemoryQuery {
        text: "Which word17 should I take to the word240 with word3?",
        max_tokens: 600,
        ..MemoryQuery::default()
    };
    let by_meaning = MemoryQuery { meaning: Some(memories::vector(&mut random)), ..by_words.clone() };
    let mut group = criterion.benchmark_group("rank 10,000 memories");
    for (name, query) in [("by words", by_words), ("by words and meaning", by_meaning)] {
        group.bench_function(name, |bencher| bencher.iter(|| snapshot.recall(black_box(&query))));
    }
}

criterion_group!(benches, parse, planning, redaction, ranking);
criterion_main!(benches);
