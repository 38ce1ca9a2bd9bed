//! What an operator is told that the model was shown: the latest brief, the outline of each fold, and what was not sent.

use http::Method;
use serde_json::{Value, json};

use crate::distill::{converse, notes, summariser};
use crate::harness::*;

const TIGHT: &str = "context.max_tokens = 1500";
const TRIP: &str = "/_tersa/v1/sessions/trip";

fn traveller(tersa: &Client) -> Client {
    tersa.user("ana").with("x-tersa-session", "trip")
}

async fn prompt(tersa: &Client) -> Value {
    tersa.flush().await;
    tersa.get(&format!("{TRIP}/prompt")).await.json()
}

async fn page(tersa: &Client, query: &str) -> String {
    tersa.flush().await;
    let page = tersa.admin().get(&format!("/_tersa/session?name=trip{query}")).await;
    assert_eq!(page.status, 200, "{page:?}");
    page.text()
}

fn between<'t>(text: &'t str, start: &str, end: &str) -> &'t str {
    let from = text.find(start).unwrap_or_else(|| panic!("no {start} in {text}"));
    &text[from..from + text[from..].find(end).unwrap() + end.len()]
}

#[tokio::test]
async fn the_brief_is_the_one_that_was_sent_with_labels_and_no_secret() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    let patch = json!({"user": "ana", "facts": {"customer_name": "wren okafor"}}).to_string();
    assert_eq!(tersa.send(Method::PATCH, TRIP, patch).await.status, 200);
    assert_eq!(prompt(&tersa).await["state"], "no_call");
    tersa.remember("user=ana", "Always copy bosun@example.com.").await;
    let mut talk = small_talk(25, &[(1, "Is skipper@example.com right?"), (3, "It is 4821")]);
    talk[5] = assistant("What is your PIN?");
    traveller(&tersa).play(Format::Chat, &talk).await;

    let (sent, shown) = (upstream.last().prompt(), prompt(&tersa).await);
    let (sent, brief) = (between(&sent, "<tersa-brief>", "</tersa-brief>"), shown["brief"].as_str().unwrap());
    for value in ["skipper@example.com", "bosun@example.com", "wren okafor", "4821"] {
        assert!(sent.contains(value) && !shown.to_string().contains(value), "{value}: {sent}\n{brief}");
    }
    let differing = sent.lines().zip(brief.lines()).filter(|(sent, shown)| sent != shown);
    assert_eq!((differing.count(), sent.lines().count()), (4, brief.lines().count()), "{brief}");
    assert!(page(&tersa, "").await.contains("Always copy <span class=\"label\""));
    assert!(!tersa.home.has_on_disk("lesson 9"));
    assert_eq!(tersa.with_key("another-tenants-key").get(&format!("{TRIP}/prompt")).await.status, 404);
}

#[tokio::test]
async fn a_prompt_that_is_not_at_hand_says_why() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    let (replica, talk) = (tersa.home.serve().await, small_talk(25, &[]));
    traveller(&tersa).ask(Format::Chat, &talk[..1]).await;
    assert_eq!(prompt(&tersa).await["state"], "nothing_added");

    let id = tersa.remember("user=ana", "I am allergic to walnuts.").await["id"].clone();
    traveller(&tersa).ask(Format::Chat, &talk[..47]).await;
    assert!(prompt(&tersa).await["brief"].as_str().unwrap().contains("walnuts"));
    assert_eq!(prompt(&replica).await["state"], "not_held");
    traveller(&replica).ask(Format::Chat, &talk).await;
    assert_eq!(prompt(&replica).await["state"], "shown");
    assert_eq!(prompt(&tersa).await["state"], "not_held", "it holds only an older one");

    tersa.delete(&format!("/_tersa/v1/memories/{}", id.as_str().unwrap())).await;
    let withheld = prompt(&replica).await;
    assert!(withheld["state"] == "forgotten" && withheld["brief"].is_null(), "{withheld}");
    assert!(page(&replica, "").await.contains("One that has since been forgotten"));

    tersa.delete("/_tersa/v1/users/ana").await;
    assert_eq!(replica.get(&format!("{TRIP}/prompt")).await.status, 404);
    assert_eq!(replica.send(Method::PATCH, TRIP, r#"{"task": "Anew"}"#).await.status, 200);
    assert_eq!(prompt(&replica).await["state"], "no_call");
}

#[tokio::test]
async fn the_command_asks_the_proxy_for_the_prompt() {
    let upstream = Upstream::start().await;
    let mut tersa = Tersa::before(&upstream, TIGHT).await;
    traveller(&tersa).ask(Format::Chat, &small_talk(25, &[(2, "Never sail \u{1b}]0;at night.")])).await;
    tersa.flush().await;
    let home = tersa.home.clone().with_env("TERSA_SERVER__LISTEN", tersa.url.trim_start_matches("http://"));
    let show = ["sessions", "show", "trip", "--prompt"];
    let printed = home.run(&show).await.stdout;
    assert!(
        printed.contains("\n## Journal\n") && printed.contains("at night") && !printed.contains('\u{1b}'),
        "{printed}"
    );

    tersa.signal("TERM").await;
    tersa.exit_code().await;
    let failed = home.run(&show).await;
    assert!(failed.code == Some(1) && failed.stderr.contains("only in the memory of the proxy"), "{}", failed.stderr);
}

#[tokio::test]
async fn an_outline_tells_each_messages_fate_and_what_is_listed_but_unsent_is_marked() {
    let upstream = Upstream::start().await;
    summariser(&upstream, |_| notes("They are learning to sail.", json!([]), json!([])));
    let policy = "distill.model = 'same'\ndistill.budget = 0.5\ncontext.max_tokens = 1500\ncontext.journal_tokens = 0";
    let tersa = Tersa::before(&upstream, policy).await;
    let talk = small_talk(30, &[(1, "The slip at pier 7 costs 40 euros."), (29, "Never leave before 9.")]);
    converse(&traveller(&tersa), &upstream, Format::Chat, &talk[..5]).await;
    let early = tersa.get(TRIP).await.json();
    assert!(early["summary"].is_string() && early["sent"]["summary"] == false, "{early}");
    assert!(page(&tersa, "").await.contains("A summary is sent only with a fold"));

    tersa.send(Method::PATCH, TRIP, r#"{"facts": {"boat": "Petrel", "crew": 2}}"#).await;
    let sent = converse(&traveller(&tersa), &upstream, Format::Chat, &talk).await;
    tersa.send(Method::PATCH, TRIP, r#"{"facts": {"crew": 3}}"#).await;
    let view = tersa.get(TRIP).await.json();
    assert_eq!(view["sent"]["facts"], json!(["boat"]));
    let fates = view["sent"]["conversation"].as_array().unwrap();
    let listed = view["facts"]["_conversation"].as_array().unwrap();
    assert!(fates.contains(&json!("left_out")) && fates.contains(&json!("sent")), "{view}");
    for (words, fate) in listed.iter().zip(fates) {
        assert_eq!(sent.contains(words.as_str().unwrap()), fate != "left_out", "{words} in {sent}");
    }

    let page = page(&tersa, "").await;
    let outline = between(&page, "What the client sent", "</details>");
    assert!(
        outline.contains("<dt>Whole, in the brief</dt><dd>1") && outline.contains("<dt>Left out</dt><dd>2–"),
        "{outline}"
    );
    assert!(outline.contains("The one up to message") && outline.contains("boat, crew"), "{outline}");
    assert!(page.contains("costs 40 euros. <span class=\"badge unsent\">Not sent"), "{page}");
    let export = tersa.get("/_tersa/v1/users/ana").await.json();
    let stored = export["sessions"][0]["records"]["fold"].to_string();
    assert!(
        stored.contains("left_out") && ["boat", "Petrel", "sail"].iter().all(|word| !stored.contains(word)),
        "{stored}"
    );
}

#[tokio::test]
async fn calls_keep_their_numbers_past_the_latest_200() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    for call in 1..=212 {
        traveller(&tersa)
            .ask(Format::Chat, &small_talk(if call == 7 { 25 } else { 1 }, &[(0, &format!("Go {call}."))]))
            .await;
    }
    let page = page(&tersa, "").await;
    assert!(page.contains("<strong>Call 7</strong>") && page.contains("for the latest 200 of 212"), "{page}");
    let view = tersa.get(TRIP).await.json();
    assert_eq!((&view["calls"][0]["number"], &view["usage"]["calls"]), (&json!(13), &json!(212)));
}

#[tokio::test]
async fn shadow_mode_shows_what_would_have_been_sent_and_says_that_it_was_not() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "context.max_tokens = 1500\ncontext.mode = 'shadow'").await;
    let mut talk = small_talk(25, &[]);
    talk.extend([tool_call("call_1", "book_berth", json!({})), tool_result("call_1", "Booked.")]);
    traveller(&tersa).play(Format::Chat, &talk).await;

    let shown = prompt(&tersa).await;
    assert!(shown["shadow"] == true && shown["brief"].is_string() && !upstream.last().prompt().contains("tersa-brief"));
    let would_save = tersa.report().await["shadow"]["would_save_usd"].as_f64().unwrap();
    let (would_save, page) = (tersa::internal::billing::money(would_save), page(&tersa, "").await);
    for words in [&would_save, "What the model would have got", "Shadow mode does not record tool calls"] {
        assert!(page.contains(words), "{words}: {page}");
    }
    assert!(tersa.admin().get("/_tersa/sessions").await.text().contains(&would_save));
    for path in ["", "sessions", "session?name=trip", "memories"] {
        assert!(tersa.admin().get(&format!("/_tersa/{path}")).await.text().contains("Shadow mode is on."), "{path}");
    }
}

#[tokio::test]
async fn sessions_are_listed_with_their_usage_and_sorted_by_cost_across_tenants() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "tenants.acme.keys = ['acme-key']").await;
    for (name, key, turns) in [("dear", KEY, 6), ("middling", "acme-key", 4), ("cheap", KEY, 2)] {
        let caller = tersa.with_key(key).with("x-tersa-session", name).with("x-tersa-project", "harbour");
        caller.play(Format::Chat, &small_talk(turns, &[])).await;
    }
    tersa.admin().flush().await;
    let list = async |client: &Client, query: &str| client.get(&format!("/_tersa/v1/sessions?{query}")).await.json();
    let names =
        |list: &Value| Vec::from_iter(list["sessions"].as_array().unwrap().iter().map(|row| row["name"].clone()));

    let by_cost = list(&tersa.admin(), "sort=cost").await;
    assert_eq!(names(&by_cost), ["dear", "middling", "cheap"]);
    assert_eq!(names(&list(&tersa.admin(), "").await), ["cheap", "middling", "dear"]);
    assert_eq!(names(&list(&tersa, "sort=cost&limit=1&offset=1").await), ["cheap"]);
    let (usage, reported) = (&by_cost["sessions"][0]["usage"], &tersa.report().await["by_session"][0]);
    assert_eq!((&usage["calls"], &usage["model"], &usage["project"]), (&json!(6), &json!(MODEL), &json!("harbour")));
    assert_eq!(usage["actual_cost_usd"], reported["actual_cost_usd"]);
    assert_eq!(tersa.get("/_tersa/v1/sessions?sort=size").await.status, 400);
    let printed = tersa.home.run(&["sessions", "list", "--sort", "cost"]).await.stdout;
    assert!(printed.lines().nth(1).unwrap().starts_with("dear"), "{printed}");
}

#[tokio::test]
async fn a_secret_stays_hidden_where_the_brief_quotes_it_without_what_marks_it() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "context.max_tokens = 3000").await;
    let rows: String = (0..130).map(|row| format!("{row},zq{row}Kx81m\n")).collect();
    let key = format!(
        "-----BEGIN RSA PRIVATE KEY-----\n{}-----END RSA PRIVATE KEY-----",
        "q7Lm0VtR4xYb9KcD2wNs\n".repeat(40)
    );
    let mut talk = small_talk(30, &[]);
    talk.extend([
        tool_call("1", "read_file", json!({"path": "accounts.csv"})),
        tool_result("1", &format!("id,password\n{rows}")),
        tool_call("2", "bash", json!({"command": "./make-key > out"})),
        tool_result("2", &key),
        tool_call("3", "ask_user", json!({"question": "What is your PIN?"})),
        tool_result("3", "730916"),
        assistant("Try zq7Kx81m first, and then 730916."),
    ]);
    talk.extend(small_talk(4, &[]));
    traveller(&tersa).ask(Format::Chat, &talk).await;
    let (sent, shown) = (upstream.last().prompt(), prompt(&tersa).await.to_string());
    for secret in ["Kx81m", "9KcD2wNs", "730916"] {
        assert!(between(&sent, "<tersa-brief>", "</tersa-brief>").contains(secret), "{secret}: {sent}");
        assert!(!shown.contains(secret), "{shown}");
    }
}

#[tokio::test]
async fn the_marks_follow_a_note_a_changed_history_and_the_mode() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "context.max_tokens = 2500\ncontext.journal_tokens = 0").await;
    let fate = async || {
        tersa.flush().await;
        tersa.get(TRIP).await.json()["sent"]["conversation"][0].clone()
    };
    let talk = small_talk(31, &[(1, "The walrus crate weighs 40 kg."), (30, "What did the walrus crate weigh?")]);
    traveller(&tersa).play(Format::Chat, &talk[..59]).await;
    assert_eq!(fate().await, "left_out");
    traveller(&tersa).ask(Format::Chat, &talk).await;
    assert_eq!(fate().await, "quoted");
    traveller(&tersa).with("x-tersa-mode", "off").ask(Format::Chat, &talk).await;
    assert_eq!((fate().await, &prompt(&tersa).await["state"]), (json!("sent"), &json!("nothing_added")));
    traveller(&tersa).ask(Format::Chat, &talk[56..]).await;
    assert!(fate().await.is_null());
}

#[tokio::test]
async fn a_deleted_sessions_calls_stay_in_the_report_but_not_under_its_name() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    traveller(&tersa).with("x-tersa-project", "regatta").play(Format::Chat, &small_talk(2, &[])).await;
    tersa.flush().await;
    assert_eq!(tersa.delete(TRIP).await.status, 204);
    tersa.user("bob").with("x-tersa-session", "trip").says("Hello.").await;

    let (report, usage) = (tersa.report().await, tersa.get(TRIP).await.json()["usage"].clone());
    assert!(usage["calls"] == 1 && !usage.to_string().contains("regatta"), "{usage}");
    let calls = |by: &str, name: &str| {
        report[by].as_array().unwrap().iter().find(|group| group["name"] == name).unwrap()["calls"].clone()
    };
    assert_eq!([calls("by_session", "trip"), calls("by_user", "ana"), calls("by_project", "regatta")], [1, 2, 2]);
}
