//! What a proxy adds to a call, with nginx beside it.

use std::time::{Duration, Instant};

use anyhow::Result;
use bytes::Bytes;
use tokio::task::JoinSet;

use crate::history::Conversation;
use crate::rig::{Client, percentile};

const HISTORY_BYTES: usize = 400_000;
const CONNECTIONS: u64 = 32;

/// The provider itself, nginx and Tersa.
pub(crate) type Routes = [Client; 3];

pub(crate) async fn report(routes: &Routes) -> Result<()> {
    println!("{:<44}{:>20}{:>20}", "Added latency in ms, p50 / p99", "nginx", "Tersa");
    added("a short call", routes, (0..2000).map(|seed| Conversation::chat(seed, 0).body(""))).await?;
    for (name, open) in [
        ("400 KB, next tool round", Conversation::agent as fn(u64, usize) -> _),
        ("400 KB, next user turn (recall)", Conversation::chat),
    ] {
        let mut bodies = Vec::new();
        for seed in 0..20 {
            let mut conversation = open(seed + 10_000 * name.len() as u64, HISTORY_BYTES - 20_000);
            routes[2].call(conversation.body("")).await?;
            for _ in 0..20 {
                conversation.grow();
                bodies.push(conversation.body(""));
            }
        }
        added(name, routes, bodies.into_iter()).await?;
    }
    added(
        "400 KB never seen before (first fold)",
        routes,
        (0..200).map(|seed| Conversation::agent(seed + 5000, HISTORY_BYTES).body("")),
    )
    .await?;

    let mut times = [const { Vec::new() }; 3];
    for seed in 0..500 {
        for (route, times) in routes.iter().zip(&mut times) {
            let started = Instant::now();
            let mut stream = route.stream(Conversation::chat(seed, 0).body("\"stream\":true,"), "1x1").await?;
            stream.chunk().await?;
            times.push(started.elapsed());
            stream.bytes().await?;
        }
    }
    print_added("first streamed byte", &times);

    let (nginx, tersa) = (longest_gap(&routes[1]).await?, longest_gap(&routes[2]).await?);
    println!("{:<44}{nginx:>20.1}{tersa:>20.1}", "Longest gap in a 2 ms stream, 8 MB beside it");
    let (nginx, tersa) = (throughput(&routes[1]).await?, throughput(&routes[2]).await?);
    println!("{:<44}{nginx:>20.0}{tersa:>20.0}", format!("Short calls a second, {CONNECTIONS} connections"));
    Ok(())
}

/// Each body goes by all three routes in turn, so that they share whatever else the machine is doing.
async fn added(name: &str, routes: &Routes, bodies: impl Iterator<Item = Bytes>) -> Result<()> {
    let mut times = [const { Vec::new() }; 3];
    for body in bodies {
        for (route, times) in routes.iter().zip(&mut times) {
            times.push(route.call(body.clone()).await?);
        }
    }
    print_added(name, &times);
    Ok(())
}

fn print_added(name: &str, [direct, nginx, tersa]: &[Vec<Duration>; 3]) {
    let over = |times, percent| percentile(times, percent) - percentile(direct, percent);
    let cell = |times| format!("{:.2} / {:.2}", over(times, 50), over(times, 99));
    println!("  {name:<42}{:>20}{:>20}", cell(nginx), cell(tersa));
}

/// In milliseconds, while a history of two million tokens goes through the same proxy.
async fn longest_gap(route: &Client) -> Result<f64> {
    let large = Conversation::chat(77, 8_000_000).body("");
    let mut stream = route.stream(Conversation::chat(0, 0).body("\"stream\":true,"), "400x2").await?;
    let watch = async {
        let (mut gaps, mut last) = (Vec::new(), Instant::now());
        while stream.chunk().await?.is_some() {
            gaps.push(std::mem::replace(&mut last, Instant::now()).elapsed());
        }
        anyhow::Ok(percentile(&gaps, 100))
    };
    Ok(tokio::try_join!(watch, route.call(large))?.0)
}

async fn throughput(route: &Client) -> Result<f64> {
    const CALLS: u64 = 8000;
    let started = Instant::now();
    open_sessions(route, 1_000_000..1_000_000 + CALLS).await?;
    Ok(CALLS as f64 / started.elapsed().as_secs_f64())
}

/// One short call for each seed, many at a time. Each opens a session.
pub(crate) async fn open_sessions(route: &Client, seeds: std::ops::Range<u64>) -> Result<()> {
    let mut callers = JoinSet::new();
    for offset in 0..CONNECTIONS as usize {
        let (route, seeds) = (route.clone(), seeds.clone().skip(offset).step_by(CONNECTIONS as usize));
        callers.spawn(async move {
            for seed in seeds {
                route.call(Conversation::chat(seed, 0).body("")).await?;
            }
            anyhow::Ok(())
        });
    }
    callers.join_all().await.into_iter().collect()
}
