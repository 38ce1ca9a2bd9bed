//! How long a month's report takes over a large ledger, and what reports cost the calls beside them.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tersa::internal::config::StorePolicy;
use tersa::internal::domain::{Action, CallRecord, Clock, OwnerId, Period, TenantId};
use tersa::internal::store::{Batch, Owner, OwnerKind, Page, Store};
use tokio::task::JoinSet;

use crate::history::Conversation;
use crate::postgres::Schema;
use crate::rig::{ADMIN_TOKEN, Client, MASTER_KEY, Proxy, percentile};

const DAYS: u64 = 30;
const TENANTS: u32 = 100;
const USERS: u32 = 5000;
const CALLS_IN_A_SESSION: u32 = 20;
const MODELS: [&str; 3] = ["gpt-5.5", "gpt-5.4-mini", "claude-sonnet-4-6"];
/// The store's queue takes this many calls at once.
const BURST: u32 = 4000;

/// On SQLite, and on PostgreSQL too if there is one.
pub(crate) async fn time(provider: SocketAddr, lines: u32) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let policy = StorePolicy { dir: folder.path().to_owned(), ..StorePolicy::default() };
    let in_folder = format!("store.dir = '{}'\n", policy.dir.display());
    println!("SQLite");
    time_on(provider, &policy, &in_folder, lines).await?;
    let Some(schema) = Schema::create().await? else { return Ok(()) };
    println!("PostgreSQL");
    let policy = StorePolicy { url: Some(schema.url.as_str().into()), ..policy };
    let outcome = time_on(provider, &policy, &format!("{in_folder}store.url = '{}'", schema.url), lines).await;
    schema.remove().await.and(outcome)
}

async fn time_on(provider: SocketAddr, policy: &StorePolicy, policy_text: &str, lines: u32) -> Result<()> {
    let tersa = Proxy::summarising(provider, policy_text).await?;
    let call = || tersa.client.call(Conversation::chat(0, 0).body(r#""user":"ana","#));
    call().await?;
    tersa.client.flush().await?;
    let (clock, started) = (Clock::default(), Instant::now());
    let store = Store::open(policy, Some(MASTER_KEY.into()), clock.clone()).await?;
    fill(&store, &clock, lines).await?;
    store.close().await;
    println!("  {lines} lines written in {:.0} s", started.elapsed().as_secs_f64());

    let now = clock.now();
    let path = format!("/_tersa/v1/report?from={}&to={}", (now - Period::days(DAYS + 1)).date(), now.date());
    let (admin, mut times) = (tersa.client.with_key(ADMIN_TOKEN), Vec::new());
    for _ in 0..5 {
        times.push(time_report(admin.clone(), path.clone(), lines).await?);
    }
    let (first, median) = (percentile(&times[..1], 50), percentile(&times, 50));
    println!("  A month's report: {first:.0} ms the first time, {median:.0} ms as the median of five");

    let (mut reports, mut calls) = (JoinSet::new(), Vec::new());
    for _ in 0..4 {
        reports.spawn(time_report(admin.clone(), path.clone(), lines));
    }
    times.clear();
    while !reports.is_empty() {
        calls.push(call().await?);
        times.extend(reports.try_join_next().transpose()?.transpose()?);
    }
    println!(
        "  Four at once: {:.0} ms for the slowest; {:.0} MB at the peak",
        percentile(&times, 100),
        tersa.peak_mb()?
    );
    let given_up = admin.metric(r#"tersa_faults_total{kind="store_read""#).await?;
    println!(
        "  {} calls meanwhile: {:.0} ms for the slowest, {given_up} reads given up",
        calls.len(),
        percentile(&calls, 100)
    );
    Ok(())
}

async fn time_report(admin: Client, path: String, lines: u32) -> Result<Duration> {
    let started = Instant::now();
    let calls = admin.json(&path).await?["calls"].as_u64();
    ensure!(calls > Some(lines.into()), "the report has {calls:?} calls of {lines}");
    Ok(started.elapsed())
}

/// Spreads copies of a real call's line over the month, by way of the queue that calls use.
async fn fill(store: &Store, clock: &Clock, lines: u32) -> Result<()> {
    let first = store.for_tenant(*store.tenants().await?.first().context("no tenant")?);
    let user = first.list_owners(OwnerKind::User, None, Page::all()).await?.pop().context("no user")?;
    let real = first
        .calls_of_user(user.owner.id, 10)
        .await?
        .into_iter()
        .find(|line| line.action != Action::Background)
        .context("no line")?;
    let id = |purpose, number: u32| store.hasher().hash(purpose, &[&number.to_le_bytes()]);
    let owner = |kind, purpose, number, user| Owner {
        id: OwnerId(id(purpose, number)),
        kind,
        name: format!("{purpose}-{number}").into(),
        user,
    };
    let (now, month) = (clock.now(), Period::days(DAYS));
    for line in 0..lines {
        let (at, number) = (now - month + Period(month.0 / lines * line), line / CALLS_IN_A_SESSION);
        let tenant = store.for_tenant(TenantId(id("tenant", number % TENANTS)));
        let user = owner(OwnerKind::User, "user", number % USERS, None);
        let session = owner(OwnerKind::Session, "session", number, Some(user.id));
        let model = MODELS[number as usize % MODELS.len()].to_owned();
        tenant.queue_call(CallRecord { at, model, user: Some(user.id), session: Some(session.id), ..real.clone() });
        if line.is_multiple_of(CALLS_IN_A_SESSION) {
            [user, session].into_iter().for_each(|owner| tenant.queue(Batch::new(owner, at, now + month)));
        }
        if (line + 1).is_multiple_of(BURST) {
            store.flush().await?;
        }
    }
    Ok(store.flush().await?)
}
