//! Starting and stopping while the store is full or away.

use super::cable::{Cable, Line};
use crate::harness::*;
use crate::store::rig::{Rig, on_postgres};

/// Leaves a memory in the store, and no process on it.
async fn first_life(home: &Home) {
    let mut tersa = home.serve().await;
    tersa.remember("user=ana", "I prefer my reports as PDF.").await;
    tersa.signal("TERM").await;
    assert_eq!(tersa.exit_code().await, Some(0));
}

async fn serves_without_the_store(tersa: &Tersa, upstream: &Upstream) {
    assert!(!tersa.store_is_healthy().await);
    assert_eq!(tersa.user("luis").ask(Format::Chat, &small_talk(20, &[(19, "I live in Porto.")])).await.status, 200);
    assert!(upstream.last().prompt().contains("<tersa-brief>"));
    assert_eq!(
        tersa.post("/_tersa/v1/memories?user=ana", &serde_json::json!({"text": "I like tea."})).await.status,
        503
    );
}

async fn recovers(tersa: &Tersa, upstream: &Upstream) {
    // A connection may be closed as the services change.
    let health = async || tersa.open(http::Method::GET, "/_tersa/health", "").await.ok()?.text().await.ok();
    while health().await.is_none_or(|health| health.contains("false")) {}
    tersa.user("ana").says("Prepare the sales report.").await;
    assert!(upstream.last().prompt().contains("PDF"));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_restart_on_a_full_disk_serves_and_stores_its_calls_once_there_is_room() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "context.max_tokens = 1200");
    first_life(&home).await;
    let tersa = home.serve_with_file_limit("0").await;
    serves_without_the_store(&tersa, &upstream).await;
    tersa.limit_files("unlimited");
    recovers(&tersa, &upstream).await;
    assert_eq!(tersa.report().await["calls"], 2);
    assert_eq!(tersa.memories("user=luis").await.len(), 1);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_very_first_start_on_a_full_disk_serves_too() {
    let upstream = Upstream::start().await;
    let tersa = Home::new(&upstream.url, "context.max_tokens = 1200").serve_with_file_limit("0").await;
    serves_without_the_store(&tersa, &upstream).await;
}

#[tokio::test]
async fn a_new_replica_serves_while_postgres_is_away_and_counts_what_it_could_not_file() {
    on_postgres(async |rig| {
        let upstream = Upstream::start().await;
        let cable = Cable::before(rig.policy.url.as_mut().unwrap()).await;
        let home = rig.home(&upstream, "context.max_tokens = 1200");
        first_life(&home).await;
        std::fs::remove_dir_all(&rig.policy.dir).unwrap();
        cable.set(Line::Down);
        assert_eq!(home.run(&["report"]).await.code, Some(1), "a command does not wait");
        let mut tersa = home.serve().await;
        serves_without_the_store(&tersa, &upstream).await;
        cable.set(Line::Up);
        recovers(&tersa, &upstream).await;
        while tersa.metric(r#"dropped_total{kind="store_unopened"}"#).await == 0 {}
        tersa.flush().await;
        assert_eq!(tersa.admin().get("/_tersa/v1/report").await.json()["calls"], 1);
        tersa.signal("TERM").await;
        assert_eq!(tersa.exit_code().await, Some(0));
    })
    .await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn health_shows_a_full_disk_before_any_call_does() {
    let tersa = Home::new(&Upstream::start().await.url, "").serve_with_file_limit("unlimited").await;
    tersa.limit_files("1");
    assert!(!tersa.store_is_healthy().await);
    tersa.limit_files("unlimited");
    while !tersa.store_is_healthy().await {}
}

#[tokio::test]
async fn writes_that_are_lost_at_shutdown_fail_the_exit() {
    let (rig, upstream) = (Rig::sqlite(), Upstream::start().await);
    let (mut tersa, mut direct) = (rig.home(&upstream, "").serve().await, rig.direct().await);
    direct.lock().await;
    tersa.says("Hello.").await;
    tersa.signal("TERM").await;
    assert_eq!(tersa.exit_code().await, Some(1));
    assert!(tersa.home.log().contains("unwritten: 1"), "{}", tersa.home.log());
}
