//! Two processes on one store, behind round-robin.

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::harness::*;
use crate::store::rig::on_each;

/// A chat that states a preference and settles a value, with a tool loop in its middle.
fn conversation() -> Vec<Value> {
    let said = [(1, "I prefer my reports as PDF."), (3, "The boat is at pier B-417."), (15, "Which pier was it?")];
    let mut messages = small_talk(16, &said);
    let round = |day| {
        let id = format!("call-{day}");
        [tool_call(&id, "tides", json!({"day": day})), tool_result(&id, &"High water at noon. ".repeat(30))]
    };
    messages.splice(15..15, (0..4).flat_map(round));
    messages
}

/// What the provider gets for each call, and in how many sessions the calls end up.
async fn forwarded(upstream: &Upstream, clients: &[Client], format: Format) -> (Vec<Bytes>, usize) {
    let (messages, mut bodies, mut sessions) = (conversation(), Vec::new(), Vec::new());
    let lengths = (1..messages.len()).filter(|&at| messages[at]["role"] == "assistant").chain([messages.len()]);
    for (length, client) in lengths.zip(clients.iter().cycle()) {
        sessions.push(client.ask(format, &messages[..length]).await.header("x-tersa-session").to_owned());
        bodies.push(upstream.last().body);
        client.flush().await;
    }
    sessions.dedup();
    (bodies, sessions.len())
}

#[tokio::test]
async fn two_processes_forward_the_same_prompts_as_one() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let home = rig.home(&upstream, "context.max_tokens = 1200");
        let (one, other) = tokio::join!(home.serve(), home.serve());
        for (format, user) in FORMATS.into_iter().zip(["ana", "", "luis"]) {
            let (alone, pair) = ([one.user(user)], [&one, &other].map(|tersa| tersa.with_key("pair").user(user)));
            let expected = forwarded(&upstream, &alone, format).await;
            assert!(upstream.last().prompt().contains("<tersa-brief>") && expected.1 == 1);
            assert_eq!(forwarded(&upstream, &pair, format).await, expected);
        }
    })
    .await;
}

#[tokio::test]
async fn two_processes_in_turn_keep_one_line_with_no_pause_between_calls() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let home = rig.home(&upstream, "context.max_tokens = 1200");
        let (one, other) = tokio::join!(home.serve(), home.serve());
        let (messages, mut sessions, mut last) = (small_talk(24, &[]), Vec::new(), String::new());
        for (turn, tersa) in (0..24).zip([&one, &other].into_iter().cycle()) {
            let answer = tersa.user("ana").ask(Format::Chat, &messages[..=2 * turn]).await;
            let prompt = upstream.last().prompt();
            assert!(prompt.starts_with(&last) || answer.header("x-tersa-action").starts_with("folded"), "turn {turn}");
            last = prompt;
            sessions.push(answer.header("x-tersa-session").to_owned());
            if turn < 2 {
                // So each learns that it is not alone.
                tersa.flush().await;
            }
        }
        sessions.dedup();
        assert_eq!(sessions.len(), 1);
    })
    .await;
}

#[tokio::test]
async fn many_processes_that_learn_of_one_user_at_once_lose_nothing() {
    const PROCESSES: usize = 24;
    const EACH: usize = 5;
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let (home, mut processes) = (rig.home(&upstream, "store.connections = 8"), JoinSet::new());
        let all_started = std::sync::Arc::new(tokio::sync::Barrier::new(PROCESSES));
        for process in 0..PROCESSES {
            let (home, all_started) = (home.clone(), all_started.clone());
            processes.spawn(async move {
                let mut tersa = home.serve().await;
                all_started.wait().await;
                for number in process * EACH..(process + 1) * EACH {
                    tersa.user("ana").says(&format!("Remember that crate{number} is in bay{number}.")).await;
                }
                tersa.signal("TERM").await;
                tersa.exit_code().await
            });
        }
        assert_eq!(processes.join_all().await, [Some(0); PROCESSES]);
        assert_eq!(home.serve().await.memories("user=ana&limit=1000&superseded=true").await.len(), PROCESSES * EACH);
    })
    .await;
}

#[tokio::test]
async fn a_memory_written_deleted_or_erased_on_one_shows_on_the_other() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let home = rig.home(&upstream, "");
        let (one, other) = tokio::join!(home.serve(), home.serve());
        let mut messages = vec![user("Prepare the sales report.")];
        // One conversation goes on, so that notes in force are covered too.
        let mut shown = async || {
            other.user("ana").ask(Format::Chat, &messages).await;
            messages.extend([assistant("Done."), user("Now the invoices report.")]);
            ["PDF", "euros"].map(|memory| upstream.last().prompt().contains(memory))
        };
        assert_eq!(shown().await, [false, false]);
        one.user("ana").says("I prefer my reports as PDF.").await;
        one.flush().await;
        let added = one.remember("user=ana", "I want my invoices in euros.").await;
        assert_eq!(shown().await, [true, true]);
        one.delete(&format!("/_tersa/v1/memories/{}", added["id"].as_str().unwrap())).await;
        assert_eq!(shown().await, [true, false]);
        one.delete("/_tersa/v1/users/ana").await;
        assert_eq!(shown().await, [false, false]);
        assert!(other.memories("user=ana&superseded=true").await.is_empty());
    })
    .await;
}

#[tokio::test]
async fn memories_that_both_write_at_once_are_all_kept() {
    on_each(async |rig| {
        let home = rig.home(&Upstream::start().await, "");
        let (one, other) = tokio::join!(home.serve(), home.serve());
        let import = async |client: &Client, from: usize| {
            for number in from..from + 12 {
                let answer =
                    client.post("/_tersa/v1/memories/import?user=ana", &json!(format!("Crate {number}"))).await;
                assert_eq!(answer.status, 200, "{answer:?}");
            }
        };
        tokio::join!(import(&one, 0), import(&other, 12));
        assert_eq!((one.memories("user=ana").await.len(), other.memories("user=ana").await.len()), (24, 24));
    })
    .await;
}

#[tokio::test]
async fn of_claims_that_race_on_both_one_wins() {
    on_each(async |rig| {
        let home = rig.home(&Upstream::start().await, "");
        let (one, other) = tokio::join!(home.serve(), home.serve());
        let mut racers = JoinSet::new();
        for client in [&one, &other].into_iter().cycle().take(8).map(|tersa| tersa.with("idempotency-key", "book")) {
            racers.spawn(async move { client.post("/_tersa/v1/sessions/monday/actions", &json!({})).await.status });
        }
        let mut statuses = racers.join_all().await;
        statuses.sort_unstable();
        assert_eq!(statuses, [201, 409, 409, 409, 409, 409, 409, 409]);
    })
    .await;
}
