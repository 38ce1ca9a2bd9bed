//! The queues behind a call: each is bounded, counts what it drops, and costs the others nothing.

use http::Method;
use serde_json::json;

use crate::harness::*;
use crate::store::rig::{on_each, on_postgres};

#[tokio::test]
async fn every_kind_of_drop_and_fault_is_there_from_the_start() {
    let tersa = Tersa::before(&Upstream::start().await, "").await;
    let metrics = tersa.admin().get("/_tersa/metrics").await.text();
    for kind in ["ledger_queue", "learning_queue", "memory", "summary_queue", "store_queue", "store_refused"] {
        assert!(metrics.contains(&format!("tersa_dropped_total{{kind=\"{kind}\"}} 0\n")), "{kind}: {metrics}");
    }
    assert!(metrics.contains("tersa_faults_total{kind=\"queue_full\"} 0\n"), "{metrics}");
}

#[tokio::test]
async fn what_a_full_queue_drops_is_counted() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let tersa = rig.home(&upstream, "store.queue = 4").serve().await;
        let mut direct = rig.direct().await;
        direct.lock().await;
        for _ in 0..20 {
            assert_eq!(tersa.says("Hello.").await.status, 200);
        }
        while tersa.metric("store_dropped_total").await < 16 {}
        direct.run("ROLLBACK").await;
        assert_eq!(tersa.report().await["calls"], 4);
        assert_eq!(tersa.metric("store_dropped_total").await, 16);
        assert_eq!(tersa.metric(r#"dropped_total{kind="store_queue"}"#).await, 16);
        assert!(tersa.home.log().contains("store.queue"));
    })
    .await;
}

#[tokio::test]
async fn a_call_with_a_user_and_a_project_takes_one_place_in_the_queue() {
    let (rig, upstream) = (crate::store::rig::Rig::sqlite(), Upstream::start().await);
    let tersa = rig.home(&upstream, "store.queue = 5").serve().await;
    let mut direct = rig.direct().await;
    direct.lock().await;
    for _ in 0..4 {
        tersa.user("ana").with("x-tersa-project", "shop").says("Hello.").await;
    }
    while tersa.metric("store_queued").await + tersa.metric("store_dropped_total").await < 12 {}
    direct.run("ROLLBACK").await;
    assert_eq!(tersa.report().await["calls"], 4);
}

#[tokio::test]
async fn large_calls_that_end_together_are_all_billed() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let call = request(Format::Chat, &[user("Hello.")]).to_string();
    // Two of these fill the ledger's queue.
    let large = format!(r#"{{"x":"{}",{}"#, "a".repeat(43 << 20), &call[1..]);
    let (mut answers, mut feeds) = (Vec::new(), Vec::new());
    for _ in 0..4 {
        let (reply, feed) = Reply::stream();
        upstream.then(reply);
        answers.push(tersa.open(Method::POST, path(Format::Chat), large.clone()).await.unwrap());
        feeds.push(feed);
    }

    drop(feeds);
    for answer in answers {
        answer.bytes().await.unwrap();
    }

    assert_eq!(tersa.report().await["calls"], 4);
}

#[tokio::test]
async fn calls_that_wait_to_be_read_for_memories_are_bounded_in_size_and_cost_the_ledger_nothing() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        upstream.when(|_| Some(Reply::json(200, json!({}))));
        let tersa = rig.home(&upstream, "").serve().await;
        let mut direct = rig.direct().await;
        direct.lock().await;
        let call = json!({"model": MODEL, "user": "ana", "messages": [user("I prefer my reports as PDF.")]});
        let large = format!(r#"{{"x":"{}",{}"#, "a".repeat(43 << 20), &call.to_string()[1..]);
        for _ in 0..3 {
            let queued = tersa.metric("store_queued").await;
            assert_eq!(tersa.send(Method::POST, path(Format::Chat), large.clone()).await.status, 200);
            while tersa.metric("store_queued").await == queued {}
        }
        while tersa.metric(r#"dropped_total{kind="learning_queue"}"#).await == 0 {}
        assert_eq!(tersa.metric(r#"faults_total{kind="queue_full"}"#).await, 1);
        // Who holds the most gives way to another user.
        tersa.send(Method::POST, path(Format::Chat), large.replace("\"ana\"", "\"luis\"")).await;
        while tersa.metric(r#"dropped_total{kind="learning_queue"}"#).await == 1 {}
        direct.run("ROLLBACK").await;
        while tersa.send(Method::POST, "/_tersa/v1/flush", "").await.status >= 500 {}
        assert_eq!(tersa.report().await["calls"], 4);
        assert_eq!(tersa.memories("user=luis").await.len(), 1);
        assert_eq!(tersa.memories("user=ana").await.len(), 1);
    })
    .await;
}

#[tokio::test]
async fn one_users_waiting_memories_keep_their_order_and_hold_up_no_other_user() {
    on_postgres(async |rig| {
        let upstream = Upstream::start().await;
        let (tersa, mut direct) = (rig.home(&upstream, "").serve().await, rig.direct().await);
        tersa.remember("user=ana", "I like tea.").await;
        direct.run("CREATE TABLE barred AS SELECT id FROM owners WHERE version > 0").await;
        direct.refuse_records("NEW.owner IN (SELECT id FROM barred)").await;
        for text in
            ["I prefer my reports as PDF.", "Please forget that I prefer my reports as PDF.", "I live in Bilbao."]
        {
            tersa.user("ana").says(text).await;
        }
        tersa.user("luis").says("I live in Porto.").await;
        while tersa.memories("user=luis").await.is_empty() {}
        assert_eq!(tersa.memories("user=ana").await.len(), 1);

        direct.run("DELETE FROM barred").await;
        tersa.flush().await;
        let kept = tersa.memories("user=ana").await.concat();
        assert!(kept.contains("Bilbao") && !kept.contains("PDF"), "{kept}");
        assert_eq!(tersa.metric(r#"dropped_total{kind="memory"}"#).await, 0);
    })
    .await;
}

#[tokio::test]
async fn a_memory_that_the_store_refuses_is_counted_and_logged() {
    let rig = crate::store::rig::Rig::sqlite();
    let upstream = Upstream::start().await;
    let tersa = rig.home(&upstream, "").serve().await;
    let refuse = "CREATE TRIGGER refuse BEFORE INSERT ON records BEGIN SELECT RAISE(ABORT, 'no'); END";
    rig.direct().await.run(refuse).await;
    tersa.user("ana").says("I live in Bilbao.").await;
    assert_eq!(tersa.report().await["calls"], 1);
    assert_eq!(tersa.metric(r#"dropped_total{kind="memory"}"#).await, 1);
    assert_eq!(tersa.metric(r#"dropped_total{kind="store_refused"}"#).await, 1);
    assert!(tersa.home.log().contains("remember or forget is lost"));
}

#[tokio::test]
async fn a_read_that_fails_for_one_user_costs_no_other_their_memories() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let home = rig.home(&upstream, "");
        let writer = home.serve().await;
        writer.remember("user=luis", "I like tea.").await;
        rig.direct().await.run("UPDATE owners SET wrapped_key = sealed_name").await;
        writer.remember("user=ana", "I am allergic to peanuts.").await;
        let reader = home.serve().await;
        reader.user("luis").says("Suggest a drink.").await;
        assert!(reader.metric(r#"faults_total{kind="store_read"}"#).await > 0);
        reader.user("ana").says("Suggest a snack with peanuts.").await;
        assert!(upstream.last().prompt().contains("allergic"));
    })
    .await;
}

#[tokio::test]
async fn a_memory_that_could_not_be_read_keeps_its_place_in_the_prompt() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let home = rig.home(&upstream, "");
        let (knowing, blind) = (home.serve().await, home.serve().await);
        knowing.remember("user=ana", "I am allergic to peanuts.").await;
        rig.direct().await.run("UPDATE owners SET wrapped_key = sealed_name WHERE kind = 'user'").await;
        let mut talk = vec![user("Suggest a snack.")];
        for (round, (tersa, shows_it)) in [(&knowing, true), (&blind, false), (&knowing, true)].into_iter().enumerate()
        {
            tersa.user("ana").ask(Format::Chat, &talk).await;
            assert_eq!(upstream.last().prompt().contains("allergic"), shows_it, "round {round}");
            tersa.send(http::Method::POST, "/_tersa/v1/flush", "").await;
            let id = format!("call_{round}");
            talk.extend([tool_call(&id, "look_in_pantry", serde_json::json!({})), tool_result(&id, "Nuts.")]);
        }
    })
    .await;
}
