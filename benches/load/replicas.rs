//! Two replicas on a distant PostgreSQL, under calls from many tenants: is every line and memory kept?

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};

use crate::history::Conversation;
use crate::postgres::Schema;
use crate::rig::{ADMIN_TOKEN, Client, Proxy, percentile};

const ROUND_TRIP: Duration = Duration::from_millis(20);
/// Each tenant calls this often, so a thousand make 200 calls a second.
const CALL_SECONDS: u32 = 5;
/// What a user says in every third call, each with a word by which its memory is found.
const STATEMENTS: [(&str, &str); 4] = [
    ("I prefer my reports as PDF.", "PDF"),
    ("I am allergic to peanuts.", "peanuts"),
    ("I want my invoices in euros.", "euros"),
    ("I work as a nurse.", "nurse"),
];

/// What one tenant did.
struct TenantRun {
    client: Client,
    times: Vec<Duration>,
    said: Vec<&'static str>,
}

pub(crate) async fn report(provider: SocketAddr, seconds: u32, tenants: u32) -> Result<()> {
    let schema = Schema::create().await?.context("set TERSA_TEST_POSTGRES to a PostgreSQL URL")?;
    let outcome = run(provider, &schema, seconds, tenants).await;
    schema.remove().await.and(outcome)
}

async fn run(provider: SocketAddr, schema: &Schema, seconds: u32, tenants: u32) -> Result<()> {
    let (url, _relay) = schema.far_away(ROUND_TRIP).await?;
    // The low ceiling makes conversations fold, and so be summarised, within a minute.
    let policy = format!("store.url = '{url}'\nstore.dir = 'data'\ncontext.max_tokens = 2000\ndistill.budget = 0.5");
    let replicas = [Proxy::summarising(provider, &policy).await?, Proxy::summarising(provider, &policy).await?];
    let clients = replicas.each_ref().map(|replica| replica.client.clone());
    let (started, mut callers) = (Instant::now(), JoinSet::new());
    for tenant in 0..tenants {
        let first = started + Duration::from_secs(CALL_SECONDS.into()) * tenant / tenants;
        callers.spawn(converse(clients.clone(), tenant, first, seconds / CALL_SECONDS));
    }
    let (runs, claims) = tokio::join!(callers.join_all(), claim_actions(&clients, seconds));
    let (runs, claims) = (runs.into_iter().collect::<Result<Vec<_>>>()?, claims.context("an action's claim failed")?);
    let (times, called_for) = (runs.iter().flat_map(|run| run.times.clone()).collect::<Vec<_>>(), started.elapsed());
    let admins = clients.each_ref().map(|client| client.with_key(ADMIN_TOKEN));
    tokio::try_join!(admins[0].flush(), admins[1].flush())?;

    let (calls, rate) = (times.len() as i64, times.len() as f64 / called_for.as_secs_f64());
    println!("{calls} calls from {tenants} tenants, {rate:.0} a second, with PostgreSQL {ROUND_TRIP:?} away");
    println!("A call, p50 / p99: {:.0} / {:.0} ms", percentile(&times, 50), percentile(&times, 99));
    println!("An action's claim, p50 / max: {:.0} / {:.0} ms", percentile(&claims, 50), percentile(&claims, 100));
    println!(
        "All stored, summaries included, {:.1} s after the last call",
        (started.elapsed() - called_for).as_secs_f64()
    );
    let mut summaries = 0;
    for (number, replica) in (1..).zip(&replicas) {
        let count = async |start| replica.client.metric(start).await;
        summaries += count(r#"tersa_calls_total{action="background""#).await?;
        println!(
            "Replica {number}: {} dropped, {} failed transactions, {} reads given up, {:.0} MB at the peak",
            count("tersa_dropped_total").await?,
            count("tersa_store_failures_total").await?,
            count(r#"tersa_faults_total{kind="store_read""#).await?,
            replica.peak_mb()?,
        );
    }
    let lines = admins[0].json("/_tersa/v1/report").await?["calls"].as_i64().context("the report has no calls")?;
    let (said, missing) = (runs.iter().map(|run| run.said.len()).sum::<usize>(), missing_memories(&runs).await?);
    println!("Calls of the summariser: {summaries}");
    println!("Ledger lines lost: {} of {calls}\nMemories lost: {missing} of {said}", calls - lines);
    ensure!(lines == calls && missing == 0, "work was lost");
    Ok(())
}

/// One user's conversation, which goes to the replicas in turn and keeps its pace however slow the answers are.
async fn converse(replicas: [Client; 2], tenant: u32, first: Instant, calls: u32) -> Result<TenantRun> {
    let replicas = replicas.map(|client| client.with_key(&format!("the-key-of-tenant-{tenant}")));
    let (mut conversation, mut statements) = (Conversation::chat(tenant.into(), 0), STATEMENTS.iter());
    let (mut times, mut said) = (Vec::new(), Vec::new());
    for call in 0..calls {
        sleep_until(first + Duration::from_secs((call * CALL_SECONDS).into())).await;
        times.push(replicas[(tenant + call) as usize % 2].call(conversation.body(r#""user":"ana","#)).await?);
        let statement = if call + 1 < calls && (tenant + call).is_multiple_of(3) { statements.next() } else { None };
        match statement {
            Some((text, word)) => {
                conversation.grow_with(text);
                said.push(*word);
            }
            None => conversation.grow(),
        }
    }
    let [client, _] = replicas;
    Ok(TenantRun { client, times, said })
}

/// Claims one action a second, and returns how long each took.
async fn claim_actions(replicas: &[Client; 2], seconds: u32) -> Result<Vec<Duration>> {
    let (mut pace, mut times) = (tokio::time::interval(Duration::from_secs(1)), Vec::new());
    for (number, client) in (0..seconds).zip(replicas.iter().cycle()) {
        pace.tick().await;
        let (started, claim) = (Instant::now(), client.request("/_tersa/v1/sessions/orders/actions", "{}".into()));
        claim.header("idempotency-key", format!("order-{number}")).send().await?.error_for_status()?;
        times.push(started.elapsed());
    }
    Ok(times)
}

async fn missing_memories(runs: &[TenantRun]) -> Result<usize> {
    let mut missing = 0;
    for runs in runs.chunks(16) {
        let mut checks = JoinSet::new();
        for (client, said) in runs.iter().map(|run| (run.client.clone(), run.said.clone())) {
            checks.spawn(async move {
                let kept = client.json("/_tersa/v1/memories?user=ana").await?.to_string();
                anyhow::Ok(said.iter().filter(|word| !kept.contains(**word)).count())
            });
        }
        missing += checks.join_all().await.into_iter().sum::<Result<usize>>()?;
    }
    Ok(missing)
}
