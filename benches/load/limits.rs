//! Each default limit, met and passed, with the proxy under a cap on memory and each trial under one on time.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::StatusCode;
use tokio::task::JoinSet;

use crate::history::Conversation;
use crate::rig::{Client, Proxy};

const MIB: usize = 1 << 20;
const MEMORY_CAP: u64 = 4 << 30;
const TIME_CAP: Duration = Duration::from_secs(60);

pub(crate) async fn report(provider: SocketAddr) -> Result<()> {
    println!("{:<48}{:>10}{:>10}  Outcome", "At the limits", "seconds", "peak MB");
    let tiny = |count: usize| {
        let roles = [r#"{"role":"assistant","content":"Yes."}"#, r#"{"role":"user","content":"Go on."}"#];
        request(&roles.into_iter().cycle().take(count).collect::<Vec<_>>().join(","))
    };
    let beside = |value: String| request(&format!(r#"{{"role":"user","content":"Hi.","x":{value}}}"#));
    let largest = Conversation::agent(1, 127 * MIB).body("");
    let bodies = [
        ("a history of 127 MiB", largest.clone()),
        ("a body of 129 MiB", vec![b' '; 129 * MIB].into()),
        ("200,000 messages", tiny(200_000)),
        ("200,001 messages", tiny(200_001)),
        ("a million levels of nesting", beside("[".repeat(1_000_000) + &"]".repeat(1_000_000))),
        ("50 million JSON values", beside(format!("[{}0]", "0,".repeat(50_000_000)))),
    ];
    for (name, body) in bodies {
        trial(provider, name, async |client| outcome(client.offer(body, &[]).await?).await).await?;
    }

    let bomb = zstd::encode_all(std::io::Read::take(std::io::repeat(b' '), 8 << 30), 1)?;
    trial(provider, "a small body that unpacks to 8 GiB", async |client| {
        outcome(client.offer(bomb.into(), &[("content-encoding", "zstd")]).await?).await
    })
    .await?;
    trial(provider, "16 streams at once, each of 127 MiB", async |client| streams(client, vec![largest; 16]).await)
        .await?;
    let short = (0..4200).map(|seed| Conversation::chat(seed, 0).body("")).collect();
    trial(provider, "4,200 short streams at once", async |client| streams(client, short).await).await
}

fn request(messages: &str) -> Bytes {
    format!(r#"{{"model":"gpt-5.5","messages":[{messages}]}}"#).into()
}

/// Runs against a fresh proxy, which must still serve afterwards.
async fn trial(provider: SocketAddr, name: &str, run: impl AsyncFnOnce(&Client) -> Result<String>) -> Result<()> {
    // Each refusal is a warning.
    let tersa = Proxy::tersa_logging(provider, "error").await?;
    tersa.cap_memory(MEMORY_CAP)?;
    let started = Instant::now();
    let outcome = tokio::time::timeout(TIME_CAP, run(&tersa.client)).await.with_context(|| name.to_owned())??;
    let seconds = started.elapsed().as_secs_f64();
    // The places of streams that were just dropped are freed a moment later.
    while !tersa.client.offer(Conversation::chat(0, 0).body(""), &[]).await?.status().is_success() {
        ensure!(started.elapsed() < TIME_CAP, "after {name}, Tersa serves no more");
    }
    println!("  {name:<46}{seconds:>10.2}{:>10.0}  {outcome}", tersa.peak_mb()?);
    Ok(())
}

async fn outcome(answer: reqwest::Response) -> Result<String> {
    let action = answer.headers().get("x-tersa-action").map_or(Ok(""), |action| action.to_str())?;
    let outcome = format!("{} {action}", answer.status().as_u16());
    answer.bytes().await?;
    Ok(outcome)
}

/// Opens them all at once, and holds those that are served until each has its answer's head.
async fn streams(client: &Client, bodies: Vec<Bytes>) -> Result<String> {
    let mut callers = JoinSet::new();
    for body in bodies {
        let client = client.clone();
        callers.spawn(async move { client.offer(body, &[(crate::provider::STREAM_HEADER, "120x1000")]).await });
    }
    let answers = callers.join_all().await.into_iter().collect::<Result<Vec<_>, _>>()?;
    let count = |status| answers.iter().filter(|answer| answer.status() == status).count();
    let (served, refused) = (count(StatusCode::OK), count(StatusCode::SERVICE_UNAVAILABLE));
    ensure!(served + refused == answers.len(), "a stream was neither served nor told to try again");
    Ok(format!("{served} served, {refused} got 503"))
}
