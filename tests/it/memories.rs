//! Managing memories, through the API and `tersa memories`.

use http::Method;
use serde_json::{Value, json};

use crate::harness::*;

const MEMORIES: &str = "/_tersa/v1/memories";

fn address(memory: &Value) -> String {
    format!("{MEMORIES}/{}", memory["id"].as_str().unwrap())
}

#[tokio::test]
async fn a_memory_shows_where_it_came_from_and_can_be_corrected_and_deleted() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let next_prompt = async || {
        tersa.user("ana").says("Prepare the sales report.").await;
        upstream.last().prompt()
    };
    tersa.user("ana").with("x-tersa-session", "monday").says("I prefer my reports as PDF.").await;
    tersa.flush().await;
    let first = tersa.get(&format!("{MEMORIES}?user=ana")).await.json()["memories"][0].clone();
    let source = tersa.get(&address(&first)).await.json()["source"].clone();
    assert_eq!((&source["by"], &source["session"]), (&json!("rule"), &json!("monday")));
    assert!(source["words"].as_str().unwrap().contains("reports as PDF"));

    let correction = json!({"text": "I prefer my reports as spreadsheets."}).to_string();
    let second = tersa.send(Method::PATCH, &address(&first), correction.clone()).await.json();
    assert_eq!(tersa.memories("user=ana").await, ["I prefer my reports as spreadsheets."]);
    assert_eq!(tersa.memories("user=ana&superseded=true").await.len(), 2);
    assert_eq!(tersa.send(Method::PATCH, &address(&first), correction).await.status, 409);
    let prompt = next_prompt().await;
    assert!(prompt.contains("spreadsheets") && !prompt.contains("PDF"), "{prompt}");

    assert_eq!(tersa.delete(&address(&second)).await.status, 204);
    assert!(tersa.memories("user=ana&superseded=true").await.is_empty());
    assert!(!next_prompt().await.contains("spreadsheets"));
    assert_eq!(tersa.delete(&address(&second)).await.status, 404);
}

#[tokio::test]
async fn a_shared_memory_reaches_the_calls_of_its_scope_alone() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    tersa.remember("project=shop", "Invoices are due in thirty days.").await;
    tersa.remember("agent=billing", "Invoices need a purchase order.").await;
    tersa.remember("organisation=true", "Invoices are written in euros.").await;
    for (header, name, expected) in [
        ("x-tersa-project", "shop", [true, false, true]),
        ("x-tersa-agent", "billing", [false, true, true]),
        ("x-tersa-project", "blog", [false, false, true]),
    ] {
        tersa.with(header, name).says("Tell me about invoices.").await;
        assert_eq!(["thirty days", "purchase order", "euros"].map(|m| upstream.last().prompt().contains(m)), expected);
    }
}

#[tokio::test]
async fn a_long_list_is_paged_and_searched() {
    let tersa = Tersa::before(&Upstream::start().await, "").await;
    let mut texts: Vec<_> = (0..1004).map(|number| format!("Crate {number} is in the warehouse.")).collect();
    texts.push("The lighthouse is closed on Sundays.".into());
    assert_eq!(tersa.post(&format!("{MEMORIES}/import?project=port"), &json!(texts)).await.json()["added"], 1005);
    let page = tersa.get(&format!("{MEMORIES}?project=port&limit=5000")).await.json();
    assert_eq!((&page["total"], &page["next_offset"]), (&json!(1005), &json!(1000)));
    let mut listed = tersa.memories("project=port&limit=1000").await;
    listed.extend(tersa.memories("project=port&offset=1000").await);
    listed.sort();
    texts.sort();
    assert_eq!(listed, texts);
    assert_eq!(tersa.memories("project=port&q=lighthouses").await, ["The lighthouse is closed on Sundays."]);
}

#[tokio::test]
async fn a_bad_request_names_its_cause_and_stores_nothing() {
    let tersa = Tersa::before(&Upstream::start().await, "").await;
    let (fine, huge) = (r#"{"text": "I like tea."}"#, format!(r#"{{"text": "{}"}}"#, "a".repeat(1 << 20)));
    for (method, rest, body, status, cause) in [
        (Method::POST, "?usr=ana", fine, 400, "name one scope"),
        (Method::POST, "?user=", fine, 400, "name one scope"),
        (Method::POST, "?user=ana&agent=billing", fine, 400, "name one scope"),
        (Method::POST, "?organisation=true", r#"{"text": "I like tea.", "user": "ana"}"#, 400, "unknown field"),
        (Method::POST, "?user=ana", "{", 400, "cannot be read"),
        (Method::POST, "?user=ana", r#"{"text": " "}"#, 422, "needs some text"),
        (Method::POST, "?user=ana", r#"{"text": "My password is hunter2!x"}"#, 422, "secret"),
        (Method::POST, "?user=ana", &huge, 413, "1 MiB"),
        (Method::POST, "/import?user=ana", "\"I like tea.\"\n{\"txt\": 1}", 400, "memory 2 needs a `text`"),
        (Method::POST, "/import?user=ana", "\"I like tea.\"\nI like jam.", 400, "line 2"),
        (Method::GET, "?user=ana&limit=-1", "", 400, "limit"),
        (Method::GET, "/no-id", "", 404, "no such memory"),
        (Method::PUT, "", "", 405, "method"),
    ] {
        let answer = tersa.send(method, &format!("{MEMORIES}{rest}"), body.to_owned()).await;
        assert_eq!((answer.status, answer.header("cache-control")), (status, "no-store"), "{rest}: {answer:?}");
        assert!(answer.json()["error"]["message"].as_str().unwrap().contains(cause), "{answer:?}");
    }
    assert!(tersa.memories("user=ana").await.is_empty() && tersa.memories("organisation=true").await.is_empty());
}

#[tokio::test]
async fn the_gate_explains_itself() {
    let tersa = Tersa::before(&Upstream::start().await, "").await;
    let text = "I live in Porto. Maybe I like jazz.";
    let clauses = tersa.post(&format!("{MEMORIES}/explain"), &json!({"text": text})).await.json()["clauses"].clone();
    assert_eq!((&clauses[0]["verdict"], &clauses[1]["reason"]), (&json!("keep"), &json!("it is a guess")));
    let printed = tersa.home.run(&["memories", "explain", text]).await.stdout;
    assert!(printed.starts_with("keep ") && printed.ends_with("(it is a guess)\n"), "{printed}");
}

#[tokio::test]
async fn the_command_manages_memories_with_no_proxy_running() {
    let home = Home::new(&Upstream::start().await.url, "tenancy.mode = 'single'");
    let run = async |arguments: &[&str]| {
        let ran = home.run(&[&["memories"], arguments].concat()).await;
        assert_eq!(ran.code, Some(0), "{ran:?}");
        ran.stdout
    };
    let added = run(&["add", "--user", "ana", "Send invoices to ana@example.com \u{1b}[2J"]).await;
    assert!(added.contains("<EMAIL_") && !added.contains('\u{1b}'), "{added}");
    let corrected = run(&["correct", &added[..32], "Send receipts to ana@example.org"]).await;
    assert!(run(&["show", &added[..32]]).await.contains(&format!("superseded by   {}", &corrected[..32])));
    assert_eq!(run(&["list", "--user", "ana"]).await, corrected);
    assert_eq!(run(&["search", "--user", "ana", "receipt"]).await, corrected);

    let export = run(&["export", "--user", "ana"]).await;
    assert!(export.contains("ana@example.com") && export.contains("ana@example.org"), "{export}");
    run(&["delete", &corrected[..32]]).await;
    assert_eq!(run(&["list", "--user", "ana", "--superseded"]).await, "No memories.\n");

    std::fs::write(home.path().join("ana.json"), export).unwrap();
    assert_eq!(run(&["import", "--user", "ana", "ana.json"]).await, "2 added, 0 already there.\n");
    assert_eq!(run(&["import", "--user", "ana", "ana.json"]).await, "0 added, 2 already there.\n");
    assert_eq!(run(&["list", "--user", "ana"]).await[32..], corrected[32..]);

    std::fs::write(home.path().join("some.json"), r#"["I like tea.", ""]"#).unwrap();
    let partial = home.run(&["memories", "import", "--user", "ana", "some.json"]).await;
    assert_eq!(partial.code, Some(1));
    assert!(partial.stdout.contains("memory 2: ") && partial.stdout.contains("1 added"), "{partial:?}");
}

#[tokio::test]
async fn an_import_reads_files_as_windows_saves_them() {
    let tersa = Tersa::before(&Upstream::start().await, "").await;
    let lines = "\u{feff}{\"text\": \"Vivo en Cádiz.\"}\r\n\r\n\"Prefiero el té.\"\r\n";
    let utf16 = |bytes: fn(u16) -> [u8; 2]| lines.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
    for (user, file) in [lines.into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)].into_iter().enumerate() {
        tersa.send(Method::POST, &format!("{MEMORIES}/import?user={user}"), file).await;
        let mut texts = tersa.memories(&format!("user={user}")).await;
        texts.sort();
        assert_eq!(texts, ["Prefiero el té.", "Vivo en Cádiz."]);
    }
    let latin1 = tersa.send(Method::POST, &format!("{MEMORIES}/import?user=ana"), &b"\"Vivo en C\xe1diz.\""[..]).await;
    assert!(latin1.status == 400 && latin1.text().contains("UTF-8"), "{latin1:?}");
}

#[tokio::test]
async fn an_import_takes_plain_dates_and_any_case_and_names_the_field_that_is_wrong() {
    let tersa = Tersa::before(&Upstream::start().await, "").await;
    let import = async |memories: Value| tersa.post(&format!("{MEMORIES}/import?user=ana"), &memories).await;
    let typed = json!([
        {"Text": "I keep bees", "Kind": "SEMANTIC", "reach": "Taste", "valid_from": "2024-03-01", "id": 7},
        {"text": "I keep goats", "kind": "", "VALID_FROM": "2024-03-02 09:30"},
        {"text": "I keep hens", "valid_from": "2024-03-03t10:00:00+01:00"},
    ]);
    assert_eq!(import(typed).await.json()["added"], 3);
    let listed = tersa.get(&format!("{MEMORIES}?user=ana")).await.json();
    let dates: Vec<_> = listed["memories"].as_array().unwrap().iter().map(|memory| &memory["valid_from"]).collect();
    assert_eq!(dates, ["2024-03-03T09:00:00Z", "2024-03-02T09:30:00Z", "2024-03-01T00:00:00Z"]);

    for (field, value) in
        [("kind", json!("fact")), ("reach", json!(3)), ("valid_from", json!("03/01/2024")), ("project", json!([]))]
    {
        let refused = import(json!(["I sail", {"text": "I row", field: value}])).await;
        let message = refused.json()["error"]["message"].to_string();
        assert!(
            message.contains("memory 2") && message.contains(field) && message.matches('`').count() == 2,
            "{message}"
        );
    }
}
