//! A store that a release wrote opens, whole, in every later one. The files in `tests/stores/` never change.

use std::fs;
use std::path::{Path, PathBuf};

use http::Method;
use serde_json::{Value, json};

use crate::distill::{converse, label, notes, summariser};
use crate::harness::*;

/// Nothing in the store may expire while this test is in use.
const POLICY: &str = "
    distill.model = 'same'
    distill.budget = 0.5
    context.max_tokens = 1500
    sessions.idle = '30000d'
    sessions.state_idle = '30000d'
    memory.semantic_ttl = '30000d'
    memory.episodic_ttl = '30000d'
    memory.procedural_ttl = '30000d'
    memory.superseded_ttl = '30000d'
    store.ledger_retention = '30000d'
    store.audit_retention = '30000d'";
const SESSION: &str = "/_tersa/v1/sessions/trip";
/// The export comes after the audit log, since it adds to it.
const READS: [&str; 8] = [
    "/_tersa/v1/audit",
    "/_tersa/v1/report",
    "/_tersa/v1/memories?user=ana&superseded=true",
    "/_tersa/v1/memories?project=harbour",
    SESSION,
    "/_tersa/v1/sessions/trip/versions",
    "/_tersa/v1/sessions/trip/actions/book",
    "/_tersa/v1/users/ana",
];

const FROM_THE_STORE: [&str; 3] = ["Petrel", "peanuts", "Notices go to skipper@"];
const NOT_STORED: [&str; 2] = ["explanation", "exported_at"];

fn stores() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stores")
}

fn home(upstream: &Upstream) -> Home {
    Home::new(&upstream.url, POLICY).with_env("TERSA_KEY", "a key for the sample store, which guards nothing")
}

fn caller(tersa: &Tersa) -> Client {
    tersa.user("ana").with("x-tersa-session", "trip")
}

/// A later release may say more than was recorded, but nothing else.
fn holds(now: &Value, recorded: &Value) -> bool {
    match (now, recorded) {
        (Value::Object(now), Value::Object(recorded)) => recorded.iter().all(|(key, value)| {
            NOT_STORED.contains(&key.as_str()) || now.get(key).is_some_and(|now| holds(now, value))
        }),
        (Value::Array(now), Value::Array(recorded)) => {
            now.len() == recorded.len() && now.iter().zip(recorded).all(|(now, value)| holds(now, value))
        }
        // The last bit of a sum depends on the order of its terms.
        (Value::Number(now), Value::Number(recorded)) if now.is_f64() && recorded.is_f64() => {
            (now.as_f64().unwrap() - recorded.as_f64().unwrap()).abs() < 1e-12
        }
        _ => now == recorded,
    }
}

#[tokio::test]
async fn every_released_store_reads_back_and_its_thread_carries_on() {
    let released: Vec<_> = fs::read_dir(stores()).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!released.is_empty());
    for folder in released {
        let recorded: Value = serde_json::from_slice(&fs::read(folder.join("recorded.json")).unwrap()).unwrap();
        let upstream = Upstream::start().await;
        let home = home(&upstream);
        fs::create_dir(home.path().join("data")).unwrap();
        fs::copy(folder.join("tersa.db"), home.path().join("data/tersa.db")).unwrap();
        let tersa = home.serve().await;
        for read in recorded["reads"].as_array().unwrap() {
            let now = tersa.get(read["route"].as_str().unwrap()).await.json();
            assert!(holds(&now, &read["answer"]), "{} now gives {now:#}", read["route"]);
        }
        caller(&tersa).post(path(Format::Chat), &recorded["request"]).await;
        let (now, then) = (upstream.received()[0].prompt(), text_of(&recorded["forwarded"]));
        if now.lines().nth(1) == then.lines().nth(1) {
            // The newest message's note is written now; all before it is in the provider's cache.
            let cached = |body: &Value| body["messages"].as_array().unwrap().split_last().unwrap().1.to_vec();
            assert_eq!(cached(&upstream.received()[0].json()), cached(&recorded["forwarded"]));
        }
        // A thread that was folded in an earlier wording folds anew, and keeps what only the store knew.
        assert!(now.len() < 1500 * 4 && FROM_THE_STORE.iter().all(|text| now.contains(text)), "{now}");
    }
}

#[tokio::test]
#[ignore = "adds a store to tests/stores; run it once when the format changes"]
async fn write_a_store_of_this_release() {
    let upstream = Upstream::start().await;
    summariser(&upstream, |received| {
        notes(
            &format!("They are going through a course of sailing lessons. Notices go to {}.", label(received, "EMAIL")),
            json!([{"name": "berth", "value": "B-417", "quote": "about berth B-417"}]),
            json!([]),
        )
    });
    let mut tersa = home(&upstream).serve().await;
    for text in [
        "I am allergic to peanuts.",
        "I live in Lugo.",
        "I moved, and now I live in Vigo.",
        "I have a parrot.",
        "Forget that I have a parrot.",
    ] {
        tersa.user("ana").says(text).await;
    }
    tersa.remember("project=harbour", "Fees are quoted in euros.").await;
    let facts = json!({"facts": {"boat": "Petrel", "owner": "owner@example.com"}, "private": {"margin": 12}, "task": "Plan a trip"});
    let steps = [
        (Method::PATCH, "", facts),
        (Method::PUT, "/events/harbourmaster", json!({"kind": "approval", "timeout_seconds": 3600})),
        (Method::POST, "/events/harbourmaster", json!({"approved": true})),
        (Method::POST, "/actions", json!({})),
        (Method::PUT, "/actions/book", json!({"state": "done", "result": {"reference": "R-77"}})),
    ];
    for (method, rest, body) in steps {
        let answer =
            tersa.with("idempotency-key", "book").send(method, &format!("{SESSION}{rest}"), body.to_string()).await;
        assert!(answer.status < 300, "{answer:?}");
    }
    let mut messages =
        small_talk(44, &[(1, "Send notices to skipper@example.com about berth B-417."), (43, "Which berth was it?")]);
    messages
        .splice(5..5, [tool_call("c", "book_berth", json!({"port": "VGO-1"})), tool_result("c", "Booked from 14:05.")]);
    let prompt = converse(&caller(&tersa), &upstream, Format::Chat, &messages).await;
    assert!(FROM_THE_STORE.iter().chain(&["book_berth"]).all(|text| prompt.contains(text)), "{prompt}");
    let forwarded = upstream.received().iter().rfind(|received| received.prompt() == prompt).unwrap().json();
    assert_eq!(tersa.get("/_tersa/v1/users/ana").await.status, 200);
    tersa.signal("TERM").await;
    assert_eq!(tersa.exit_code().await, Some(0));

    let folder = stores().join((fs::read_dir(stores()).unwrap().count() + 1).to_string());
    fs::create_dir(&folder).unwrap();
    fs::copy(tersa.home.path().join("data/tersa.db"), folder.join("tersa.db")).unwrap();
    let (tersa, mut reads) = (tersa.home.serve().await, Vec::new());
    for route in READS {
        let answer = tersa.get(route).await;
        assert_eq!(answer.status, 200, "{route}");
        reads.push(json!({"route": route, "answer": answer.json()}));
    }
    let recorded = json!({"reads": reads, "request": request(Format::Chat, &messages), "forwarded": forwarded});
    fs::write(folder.join("recorded.json"), format!("{recorded}\n")).unwrap();
}
