//! A process that is killed, and a database that is locked, full, away, newer or sealed with another key.

use http::Method;
use serde_json::json;
use tokio::sync::watch;

use super::cable::{Cable, Line};
use crate::harness::*;
use crate::store::rig::{Rig, on_each, on_postgres};

const TIGHT: &str = "context.max_tokens = 1200";
const CALLS_IN_TROUBLE: u64 = 4;

async fn remembering(tersa: Tersa) -> Tersa {
    tersa.remember("user=ana", "I prefer my reports as PDF.").await;
    tersa
}

/// Calls still fold and still get their memories. Returns once the store has noticed the fault.
async fn calls_flow(tersa: &Tersa, upstream: &Upstream) {
    for turns in 20..20 + CALLS_IN_TROUBLE as usize {
        assert_eq!(tersa.user("ana").ask(Format::Chat, &small_talk(turns, &[])).await.status, 200);
        let prompt = upstream.last().prompt();
        assert!(prompt.contains("<tersa-brief>") && prompt.contains("PDF"), "{prompt}");
    }
    let refused = tersa.post("/_tersa/v1/memories?user=ana", &json!({"text": "I like tea."})).await;
    assert_eq!(refused.status, 503, "a write that is not durable is not acknowledged");
    while tersa.metric("store_queued").await < CALLS_IN_TROUBLE {}
}

async fn ledger_catches_up(tersa: &Tersa, calls: u64) {
    // A flush may give up while a broken connection is still being found out.
    for _ in 0..3 {
        tersa.send(Method::POST, "/_tersa/v1/flush", "").await;
    }
    assert_eq!(tersa.report().await["calls"], calls);
    while !tersa.store_is_healthy().await {}
    assert_eq!(tersa.metric("store_dropped_total").await, 0);
    tersa.remember("user=ana", "I live in Bilbao.").await;
    assert_eq!(tersa.memories("user=ana").await.len(), 2);
}

#[tokio::test]
async fn a_kill_in_the_middle_of_writing_loses_nothing_that_was_acknowledged() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let mut tersa = rig.home(&upstream, TIGHT).serve().await;
        let acknowledged = watch::Sender::new(Vec::new());
        for round in 1..=3 {
            let write = async |scope: &str| {
                for number in 0.. {
                    let (text, chat) = (format!("Crate {round}-{scope}-{number}"), small_talk(number + 1, &[]));
                    let call = request(Format::Chat, &chat).to_string();
                    let _ = tersa.user(scope).open(Method::POST, path(Format::Chat), call).await;
                    let import = format!("/_tersa/v1/memories/import?user={scope}");
                    let Ok(answer) = tersa.open(Method::POST, &import, json!(text).to_string()).await else { break };
                    assert_eq!(answer.status(), 200);
                    acknowledged.send_modify(|texts| texts.push(text));
                }
            };
            let kill = async {
                acknowledged.subscribe().wait_for(|texts| texts.len() >= 15 * round).await.unwrap();
                tersa.signal("KILL").await;
            };
            tokio::join!(write("ana"), write("luis"), kill);
            tersa = tersa.restart().await;
            let stored = [tersa.memories("user=ana&limit=1000").await, tersa.memories("user=luis&limit=1000").await];
            assert!(acknowledged.borrow().iter().all(|text| stored.concat().contains(text)));
        }
        assert_eq!(tersa.get("/_tersa/v1/users/ana").await.status, 200, "every record can be read");
    })
    .await;
}

#[tokio::test]
async fn a_locked_database_stops_no_call_and_gets_the_writes_later() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let tersa = remembering(rig.home(&upstream, TIGHT).serve().await).await;
        let mut direct = rig.direct().await;
        direct.lock().await;
        calls_flow(&tersa, &upstream).await;
        direct.run("ROLLBACK").await;
        ledger_catches_up(&tersa, CALLS_IN_TROUBLE).await;
    })
    .await;
}

#[tokio::test]
async fn a_request_to_forget_waits_for_the_database() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let tersa = remembering(rig.home(&upstream, "").serve().await).await;
        let mut direct = rig.direct().await;
        direct.lock().await;
        tersa.user("ana").says("Please forget that I prefer my reports as PDF.").await;
        assert_eq!(tersa.send(Method::POST, "/_tersa/v1/flush", "").await.status, 503);
        direct.run("ROLLBACK").await;
        while tersa.send(Method::POST, "/_tersa/v1/flush", "").await.status != 204 {}
        assert!(tersa.memories("user=ana").await.is_empty());
    })
    .await;
}

#[tokio::test]
async fn a_full_database_stops_no_call_and_gets_the_writes_later() {
    on_each(async |rig| match rig.policy.url {
        Some(_) => full_postgres(rig).await,
        None if cfg!(target_os = "linux") => full_sqlite(rig).await,
        None => {}
    })
    .await;
}

async fn full_sqlite(rig: &Rig) {
    let upstream = Upstream::start().await;
    let home = rig.home(&upstream, TIGHT);
    let tersa = remembering(home.serve_with_file_limit("unlimited").await).await;
    tersa.limit_files("1");
    calls_flow(&tersa, &upstream).await;
    while tersa.metric("store_failures_total").await == 0 {}
    assert!(!tersa.store_is_healthy().await);
    tersa.limit_files("unlimited");
    ledger_catches_up(&tersa, CALLS_IN_TROUBLE).await;
}

async fn full_postgres(rig: &Rig) {
    let upstream = Upstream::start().await;
    let (tersa, mut direct) = (remembering(rig.home(&upstream, TIGHT).serve().await).await, rig.direct().await);
    let fill = "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE disk_full; END'; \
                CREATE TRIGGER no_room BEFORE INSERT ON owners EXECUTE FUNCTION no_room()";
    direct.run(fill).await;
    calls_flow(&tersa, &upstream).await;
    while tersa.metric("store_failures_total").await == 0 {}
    assert!(!tersa.store_is_healthy().await);
    direct.run("DROP TRIGGER no_room ON owners").await;
    ledger_catches_up(&tersa, CALLS_IN_TROUBLE).await;
}

/// SQLite has no server to stop, so its tables go instead.
async fn outage(rig: &mut Rig, line: Line) {
    let upstream = Upstream::start().await;
    let cable = match &mut rig.policy.url {
        Some(url) => Some(Cable::before(url).await),
        None => None,
    };
    let tersa = remembering(rig.home(&upstream, TIGHT).serve().await).await;
    let switch = async |line, rename| match &cable {
        Some(cable) => cable.set(line),
        None => rig.direct().await.run(rename).await,
    };
    switch(line, "ALTER TABLE owners RENAME TO away").await;
    calls_flow(&tersa, &upstream).await;
    assert!(tersa.metric("faults_total{kind=\"store_read\"}").await > 0);
    tersa.user("luis").says("I prefer my reports as PDF.").await;
    while tersa.metric("faults_total{kind=\"memory\"}").await == 0 {}
    switch(Line::Up, "ALTER TABLE away RENAME TO owners").await;
    ledger_catches_up(&tersa, CALLS_IN_TROUBLE + 1).await;
}

#[tokio::test]
async fn a_stopped_database_stops_no_call_and_gets_the_writes_when_it_is_back() {
    on_each(async |rig| outage(rig, Line::Down).await).await;
}

#[tokio::test]
async fn a_database_that_falls_silent_stops_no_call_either() {
    on_postgres(async |rig| outage(rig, Line::Silent).await).await;
}

#[tokio::test]
async fn a_wrong_or_missing_key_and_a_newer_store_are_refused_untouched() {
    on_each(async |rig| {
        let home = rig.home(&Upstream::start().await, "tenancy.mode = 'single'");
        assert_eq!(home.run(&["memories", "add", "--user", "ana", "I like tea."]).await.code, Some(0));
        let refused = async |key: Option<String>, cause: &str| {
            let (before, mut serve) = (rig.contents().await, home.command(&["serve"]));
            let ran: Ran =
                serve.env_remove("TERSA_KEY").envs(key.map(|key| ("TERSA_KEY", key))).output().await.unwrap().into();
            assert!(ran.code == Some(1) && ran.stderr.contains(cause), "{ran:?}");
            assert!(rig.contents().await == before, "the store changed after: {cause}");
        };
        refused(Some("b".repeat(32)), "not the one that this store was sealed with").await;
        refused(Some("short".into()), "too short").await;
        refused(None, "TERSA_KEY").await;
        let mut direct = rig.direct().await;
        direct.run("UPDATE meta SET schema_version = 999").await;
        direct.close().await;
        refused(Some("a".repeat(32)), "newer Tersa").await;
    })
    .await;
}
