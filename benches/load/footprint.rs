//! Start-up, memory, and how cost grows with histories, memories and sessions.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::{Value, json};

use crate::history::Conversation;
use crate::latency::open_sessions;
use crate::provider::SILENT_HEADER;
use crate::rig::{Client, Proxy, percentile};

const STREAMS: u64 = 1000;
/// The store's queue takes this many at once.
const BURST: u64 = 2000;

pub(crate) async fn report(provider: SocketAddr) -> Result<()> {
    let tersa = Proxy::tersa(provider).await?;
    let client = &tersa.client;
    println!("Ready after {:.0} ms", tersa.ready_after.as_secs_f64() * 1e3);
    client.call(Conversation::agent(0, 400_000).body("")).await?;
    client.flush().await?;
    println!("Resident after the first fold: {:.0} MB", tersa.resident_mb()?);
    client.offer(Conversation::chat(1, 0).body(""), &[(SILENT_HEADER, "yes")]).await?.bytes().await?;
    client.flush().await?;
    println!("The same once an answer with no usage has loaded the tokeniser: {:.0} MB", tersa.resident_mb()?);

    let mut stored = 0;
    for sessions in [10_000, 100_000] {
        while stored < sessions {
            open_sessions(client, stored..stored + BURST).await?;
            client.flush().await?;
            stored += BURST;
        }
        println!("A user's short call among {sessions} sessions: {:.2} ms", usual_call(client, "nobody").await?);
    }
    let mut streams = Vec::new();
    for seed in 0..STREAMS {
        streams.push(client.stream(Conversation::chat(seed, 20_000).body("\"stream\":true,"), "120x1000").await?);
    }
    println!("Resident with those and {STREAMS} open streams of 20 KB histories: {:.0} MB", tersa.resident_mb()?);
    drop(streams);

    for (user, count) in [("few", 1000), ("many", 10_000)] {
        for first in (0..count).step_by(500) {
            let memories: Vec<Value> =
                (first..first + 500).map(|n| json!({"text": format!("I keep case {n} in drawer D{n}x.")})).collect();
            client
                .post(&format!("/_tersa/v1/memories/import?user={user}"), Value::from(memories).to_string().into())
                .await?;
        }
        println!("A short call of a user with {count} memories: {:.2} ms", usual_call(client, user).await?);
    }
    println!("The same for another user: {:.2} ms", usual_call(client, "nobody").await?);

    for tokens in [200_000, 2_000_000] {
        let mut conversation = Conversation::chat(tokens as u64, tokens * 4);
        let first = client.call(conversation.body("")).await?;
        let mut next = Vec::new();
        for _ in 0..9 {
            conversation.grow();
            next.push(client.call(conversation.body("")).await?);
        }
        println!(
            "A chat of {tokens} tokens: first fold {:.0} ms, next turn {:.1} ms",
            percentile(&[first], 50),
            percentile(&next, 50)
        );
    }
    Ok(())
}

async fn usual_call(client: &Client, user: &str) -> Result<f64> {
    let mut times = Vec::new();
    for seed in 0..200 {
        times.push(client.call(Conversation::chat(seed, 0).body(&format!("\"user\":\"{user}\","))).await?);
    }
    Ok(percentile(&times, 50))
}

/// Fifty calls a second, from conversations that start, fold and end.
pub(crate) async fn soak(provider: SocketAddr, minutes: u32) -> Result<()> {
    let tersa = Proxy::tersa(provider).await?;
    let open =
        |seed: u64| if seed.is_multiple_of(2) { Conversation::chat(seed, 0) } else { Conversation::agent(seed, 0) };
    let mut conversations: Vec<_> = (0..16).map(|seed| (seed, open(seed))).collect();
    let (mut pace, mut calls) = (tokio::time::interval(Duration::from_millis(20)), 0_u64);
    for minute in 1..=minutes {
        let started = Instant::now();
        while started.elapsed() < Duration::from_secs(60) {
            pace.tick().await;
            calls += 1;
            let (seed, conversation) = &mut conversations[calls as usize % 16];
            conversation.grow();
            let body = conversation.body(&format!("\"user\":\"u{}\",", *seed % 200));
            if body.len() > 60_000 {
                (*seed, *conversation) = (calls + 16, open(calls + 16));
            }
            tersa.client.call(body).await?;
        }
        println!("minute {minute:>2}: {calls:>6} calls, {:.0} MB resident", tersa.resident_mb()?);
    }
    Ok(())
}
