//! What can be read of a user: in the store, in the log, through an export or a reveal, and after erasure.

use http::Method;
use serde_json::{Value, json};
use tersa::internal::config::Policy;
use tersa::internal::domain::Period;
use tersa::internal::memory::{NewMemory, ScopeSet};
use tersa::internal::services::Services;
use tersa::internal::users::{Actor, ScopeSelector};

use crate::harness::*;
use crate::store::rig::{Rig, TENANT, holds, on_each, secret};

const EMAIL: &str = "marta.ruiz@example.com";
const SAID: &str = "My email is marta.ruiz@example.com. I prefer my reports as PDF.";

async fn label_of(client: &Client, scope: &str) -> String {
    let texts = client.memories(scope).await.concat();
    let label = tersa::internal::privacy::labels(&texts).next().unwrap_or_else(|| panic!("no label in {texts}"));
    texts[label].to_owned()
}

async fn audit(client: &Client) -> Vec<Value> {
    client.get("/_tersa/v1/audit").await.json()["entries"].as_array().unwrap().clone()
}

#[tokio::test]
async fn an_export_has_real_values_of_that_user_alone() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let tersa = rig.home(&upstream, "").serve().await;
        tersa.user("marta/ñ").with("x-tersa-session", "monday").says(SAID).await;
        tersa.user("marta/ñ").with("x-tersa-project", "shop").says("I am allergic to peanuts.").await;
        tersa.user("luis").says("I live in Bilbao.").await;
        tersa.flush().await;
        let facts = json!({"private": {"copy_to": "boss@example.com"}}).to_string();
        tersa.send(Method::PATCH, "/_tersa/v1/sessions/monday", facts).await;
        let answer = tersa.get("/_tersa/v1/users/marta%2F%C3%B1").await;
        let (export, memories) = (answer.json(), answer.json()["memories"].to_string());
        assert!([EMAIL, "PDF", "peanuts"].iter().all(|text| memories.contains(text)), "{memories}");
        assert!(!answer.text().contains("Bilbao") && !memories.contains("<EMAIL"));
        let sessions = export["sessions"].as_array().unwrap();
        assert_eq!((sessions.len(), export["calls"].as_array().unwrap().len()), (2, 2));
        let records = &sessions.iter().find(|session| session["name"] == "monday").unwrap()["records"];
        assert!(records["checkpoint"].is_array() && records["state"].to_string().contains("boss@example.com"));
        assert_eq!(tersa.get("/_tersa/v1/users/nobody").await.status, 404);

        let printed = tersa.home.run(&["users", "export", "marta/ñ"]).await.stdout;
        assert_eq!(serde_json::from_str::<Value>(&printed).unwrap()["memories"], export["memories"]);
        let log: Vec<_> = audit(&tersa).await.iter().map(|entry| json!([entry["action"], entry["by"]])).collect();
        assert_eq!(log, [json!(["export_user", "command"]), json!(["export_user", "tenant"])]);
    })
    .await;
}

#[tokio::test]
async fn a_reveal_is_on_record_before_it_is_answered_and_the_record_holds_no_value() {
    on_each(async |rig| {
        let tersa = rig.home(&Upstream::start().await, "").serve().await;
        tersa.remember("user=marta&project=shop", &format!("Send invoices to {EMAIL}")).await;
        let label = label_of(&tersa, "user=marta").await;
        let asked = |user| json!({"user": user, "labels": [label, EMAIL, "<EMAIL_00000000>"]});
        assert_eq!(tersa.post("/_tersa/v1/reveal", &asked("luis")).await.json(), json!({"values": {}}));
        assert_eq!(tersa.post("/_tersa/v1/reveal", &json!({"labels": [label]})).await.status, 400);
        let revealed = tersa.admin().post("/_tersa/v1/reveal", &asked("marta")).await.json();
        assert_eq!(revealed, json!({"values": {&label: EMAIL}}));

        let tersa = tersa.restart().await;
        let [entry] = &audit(&tersa).await[..] else { panic!("not one entry") };
        assert_eq!(json!([entry["action"], entry["by"], entry["labels"]]), json!(["reveal", "admin", [label]]));
        assert!(!entry.to_string().contains(EMAIL));

        rig.direct().await.run("ALTER TABLE meta RENAME TO away").await;
        assert_eq!(tersa.memories("user=marta").await.len(), 1, "reads go on while writes fail");
        let unaudited = [
            tersa.post("/_tersa/v1/reveal", &asked("marta")).await,
            tersa.get("/_tersa/v1/users/marta").await,
            tersa.get("/_tersa/v1/memories/export?user=marta").await,
        ];
        assert!(unaudited.iter().all(|answer| answer.status == 503 && !answer.text().contains(EMAIL)));
    })
    .await;
}

#[tokio::test]
async fn after_erasure_no_key_or_sealed_byte_of_the_user_is_left() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let tersa = rig.home(&upstream, "context.max_tokens = 1200").serve().await;
        for tenant in [tersa.user("marta"), tersa.user("marta").with_key("another-key").with("x-tersa-project", "shop")]
        {
            tenant.play(Format::Chat, &small_talk(14, &[(0, SAID)])).await;
        }
        tersa.admin().flush().await;
        let mut direct = rig.direct().await;
        let sealed = "SELECT sealed FROM records WHERE sealed IS NOT NULL \
                      UNION ALL SELECT wrapped_key FROM owners UNION ALL SELECT sealed_name FROM owners";
        let (hers, before) = (direct.blobs(sealed).await, rig.contents().await);
        assert!(hers.len() > 20 && holds(&before, &hers[0][..24]));
        assert!([EMAIL, "marta", "PDF"].iter().all(|text| !holds(&before, text.as_bytes())));
        tersa.remember("user=luis", "I live in Bilbao.").await;

        assert_eq!(tersa.admin().delete("/_tersa/v1/users/marta").await.json(), json!({"tenants": 2}));
        let after = rig.contents().await;
        assert!(hers.iter().all(|bytes| !holds(&after, &bytes[..24])));
        assert_eq!(direct.count("calls WHERE user_id IS NOT NULL OR session_id IS NOT NULL").await, 0);
        assert_eq!(tersa.report().await["calls"], 14, "the totals stay");
        assert_eq!(tersa.get("/_tersa/v1/users/marta").await.status, 404);
        assert_eq!(json!([audit(&tersa).await[0]["action"], audit(&tersa).await[0]["name"]]), json!(["erase", null]));
        assert_eq!(tersa.memories("user=luis").await.len(), 1);

        // The client still has the transcript, and resending it teaches nothing.
        tersa.user("marta").ask(Format::Chat, &small_talk(15, &[(0, SAID)])).await;
        tersa.flush().await;
        assert!(tersa.memories("user=marta&superseded=true").await.is_empty());
    })
    .await;
}

#[tokio::test]
async fn work_that_began_before_an_erasure_does_not_bring_the_user_back() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let tersa = rig.home(&upstream, "").serve().await;
        // The open stream holds its call's work back, and the tenant has nothing stored yet.
        let (reply, feed) = Reply::stream();
        upstream.then(reply);
        let body = request(Format::Chat, &[user(SAID)]).to_string();
        let answer = tersa.user("marta").open(Method::POST, path(Format::Chat), body).await.unwrap();
        assert_eq!(tersa.admin().delete("/_tersa/v1/users/marta").await.status, 200);
        feed.send(Ok("data: [DONE]\n\n".into())).unwrap();
        drop(feed);
        answer.text().await.unwrap();
        assert_eq!(tersa.report().await["calls"], 1);
        assert_eq!(rig.direct().await.count("owners WHERE wrapped_key IS NOT NULL").await, 0);

        tersa.user("marta").says("I live in Bilbao.").await;
        tersa.flush().await;
        assert_eq!(tersa.memories("user=marta").await.len(), 1, "she can start anew");
        assert_eq!(tersa.home.run(&["users", "erase", "marta"]).await.stdout, "Erased in 1 tenant.\n");
        assert!(tersa.memories("user=marta").await.is_empty());
    })
    .await;
}

async fn services_with_a_memory(rig: &Rig) -> (Services, ScopeSet) {
    let mut policy = Policy::default();
    policy.store = rig.policy.clone();
    let services = Services::start(policy, secret('a'), rig.clock.clone()).await.unwrap();
    let whose = ScopeSelector { project: Some("shop".into()), ..ScopeSelector::user("marta") };
    let audience = whose.scope_set(services.store.hasher(), TENANT).unwrap();
    let new = NewMemory { text: "I prefer my reports as PDF.".into(), ..NewMemory::default() };
    services.memories.add(&audience, services.policy.current().rules(None), &new).await.unwrap();
    (services, audience)
}

#[tokio::test]
async fn a_replica_drops_its_copies_of_a_user_who_never_calls_again() {
    on_each(async |rig| {
        let ((one, _), (other, audience)) = (services_with_a_memory(rig).await, services_with_a_memory(rig).await);
        one.users.erase(None, "marta", Actor::Command, one.worker.drain()).await.unwrap();
        assert!(!other.memories.cached_snapshot(&audience).is_empty());
        other.sweep().await;
        assert!(other.memories.cached_snapshot(&audience).is_empty());
    })
    .await;
}

#[tokio::test]
async fn an_erasure_that_a_reader_holds_up_is_audited_and_a_retry_finishes_it() {
    let rig = Rig::sqlite();
    let (services, audience) = services_with_a_memory(&rig).await;
    let mut reader = rig.direct().await;
    let keys = reader.blobs("SELECT wrapped_key FROM owners WHERE wrapped_key IS NOT NULL").await;
    reader.run("BEGIN; SELECT COUNT(*) FROM owners").await;
    let refusal =
        services.users.erase(None, "marta", Actor::Command, services.worker.drain()).await.err().unwrap().to_string();
    assert!(refusal.contains("write-ahead log"), "{refusal}");
    assert!(services.memories.cached_snapshot(&audience).is_empty());
    reader.run("ROLLBACK").await;
    services.users.erase(None, "marta", Actor::Command, services.worker.drain()).await.unwrap();
    assert_eq!(services.users.audit_log(TENANT, 0, 10).await.unwrap().entries.len(), 1);
    assert!(!keys.is_empty() && !keys.iter().any(|key| holds(&rig.files(), key)));
}

#[tokio::test]
async fn the_audit_log_is_paged_and_ends_with_its_retention() {
    on_each(async |rig| {
        let (services, audience) = services_with_a_memory(rig).await;
        for days in [60, 0] {
            services.users.export_memories(&audience, Actor::Command).await.unwrap();
            rig.clock.advance(Period::days(days));
        }
        let page = async |offset| services.users.audit_log(TENANT, offset, 1).await.unwrap();
        assert_eq!((page(0).await.next_offset, page(1).await.next_offset), (Some(1), None));
        rig.clock.advance(Period::days(31));
        services.sweep().await;
        assert_eq!(rig.direct().await.count("records WHERE kind = 'disclosure'").await, 1);
    })
    .await;
}

#[tokio::test]
async fn a_rotated_key_opens_the_store_and_the_old_one_does_not() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let (home, new) = (rig.home(&upstream, ""), "b".repeat(32));
        let running = home.serve().await;
        running.remember("user=marta", &format!("Send invoices to {EMAIL}")).await;
        assert!(home.run(&["key", "rotate"]).await.stderr.contains("TERSA_NEW_KEY"));
        assert_eq!(home.clone().with_env("TERSA_NEW_KEY", &new).run(&["key", "rotate"]).await.code, Some(0));
        assert_eq!(running.user("marta").says("Hello.").await.status, 200);
        assert!(home.run(&["serve"]).await.stderr.contains("not the one"));
        let rotated = home.with_env("TERSA_KEY", &new).serve().await;
        assert!(rotated.get("/_tersa/v1/users/marta").await.text().contains(EMAIL));
    })
    .await;
}

#[tokio::test]
async fn a_key_file_is_rotated_in_place() {
    let home = Home::new(&Upstream::start().await.url, "tenancy.mode = 'single'");
    let key = || std::fs::read(home.path().join("data/master.key")).unwrap();
    home.run(&["memories", "add", "--user", "marta", &format!("Send invoices to {EMAIL}")]).await;
    let old = key();
    assert_eq!(home.run(&["key", "rotate"]).await.code, Some(0));
    assert_ne!(key(), old);
    let listed = home.run(&["memories", "list", "--user", "marta"]).await.stdout;
    assert!(home.run(&["users", "reveal", "--user", "marta", &listed]).await.stdout.contains(EMAIL));
    assert!(home.run(&["users", "audit"]).await.stdout.contains("\"reveal\""));
}

/// Each private thing holds the word "quince", and each path that logs is taken.
#[tokio::test]
async fn at_trace_level_the_log_holds_no_credential_name_or_text() {
    let upstream = Upstream::start().await;
    let policy = "context.max_tokens = 1200\ndistill.model = 'same'\nserver.max_body_mib = 1\n\
                  tenants.acme.keys = ['quince-key']";
    let mut tersa = Tersa::before(&upstream, policy).await;
    let client = tersa.with_key("quince-key").user("quince-user").with("x-tersa-session", "quince-session");
    let client = client.with("x-tersa-project", "quince-project").with("x-tersa-mode", "quince");
    let mut messages = small_talk(14, &[(0, "I like quince. My password is quince-99!")]);
    messages.extend([tool_call("c", "find", json!({"fruit": "quince"})), tool_result("c", "Error: no quince")]);
    for format in FORMATS {
        upstream.then(Reply::text("Quince it is: quince."));
        client.play(format, &messages).await;
    }
    upstream.when(|_| Some(Reply::json(400, json!({"error": {"message": "quince is refused"}}))));
    client.ask(Format::Chat, &small_talk(30, &[(29, "I like quince jelly.")])).await;
    let odd = [r#"{"messages": "quince"}"#.to_owned(), "{quince".to_owned(), "quince".repeat(200_000)];
    for body in odd {
        client.send(Method::POST, "/v1/chat/completions?key=quince", body.clone()).await;
        client.send(Method::POST, "/_tersa/v1/memories?user=quince-user", body).await;
    }
    client.get("/u/quince/v1/models").await;
    client.with("origin", "https://quince.example").says("quince").await;
    client.with_key("quince-stranger").get("/_tersa/v1/report?tenant=quince").await;
    client.flush().await;
    client.get("/_tersa/v1/users/quince-user").await;
    client.delete("/_tersa/v1/users/quince-user").await;
    drop(upstream);
    while client.post("/v1/responses?key=quince", &json!({"input": "quince"})).await.status != 502 {}
    tersa.signal("TERM").await;
    assert_eq!(tersa.exit_code().await, Some(0));
    assert!(tersa.home.log().contains("DEBUG"));
    assert!(!tersa.home.has_on_disk("quince") && !tersa.home.has_on_disk(ADMIN_TOKEN), "{}", tersa.home.log());
}
