//! The summariser through the binary: when it is called, what it is sent, what it costs, and how it fails.

mod facts;
mod forgetting;
mod remembering;
mod resend;

use serde_json::{Value, json};

use crate::harness::*;

pub(crate) const SAME: &str = "distill.model = 'same'\ncontext.max_tokens = 1500\n";
/// The harness's model with a cache that takes a prompt of any length, for [`Upstream::with_cache`].
pub(crate) const CACHED: &str = "prices.test-model = { input = 1.0, output = 5.0, cache_read = 0.1 }
                                 models.test-model.cache_min_tokens = 1\n";
/// It affords several summaries in a short conversation.
const GENEROUS: &str = "distill.model = 'same'\ncontext.max_tokens = 1500\ndistill.budget = 0.3";
const SUMMARY: &str = "They are going through a course of sailing lessons.";

pub(crate) fn is_background(received: &Received) -> bool {
    received.prompt().contains("Write notes on the whole conversation")
}

/// Whether a background call holds the redacted view, and not a resent prompt.
pub(crate) fn is_view(received: &Received) -> bool {
    received.prompt().contains("<tersa-conversation>")
}

pub(crate) fn background(upstream: &Upstream) -> Vec<Received> {
    upstream.received().into_iter().filter(is_background).collect()
}

pub(crate) fn summariser(upstream: &Upstream, reply: impl Fn(&Received) -> Reply + Send + 'static) {
    upstream.when(move |received| is_background(received).then(|| reply(received)));
}

pub(crate) fn notes(summary: &str, facts: Value, memories: Value) -> Reply {
    Reply::text(&json!({"summary": summary, "values": facts, "user_memories": memories}).to_string())
}

/// The first label of a kind in what the summariser was sent.
pub(crate) fn label(received: &Received, kind: &str) -> String {
    let prompt = received.prompt();
    let mut labels = tersa::internal::privacy::labels(&prompt).map(|range| prompt[range].to_owned());
    labels.find(|label| label[1..].starts_with(kind)).unwrap_or_default()
}

fn plain_notes(_: &Received) -> Reply {
    notes(SUMMARY, json!([]), json!([]))
}

/// Plays the calls with the background work done between them, and returns the last prompt.
pub(crate) async fn converse(client: &Client, upstream: &Upstream, format: Format, messages: &[Value]) -> String {
    let mut prompt = String::new();
    for length in (1..=messages.len()).step_by(2) {
        assert_eq!(client.ask(format, &messages[..length]).await.status, 200);
        prompt = upstream.received().iter().rfind(|received| !is_background(received)).unwrap().prompt();
        client.flush().await;
    }
    prompt
}

#[tokio::test]
async fn a_summary_made_from_labels_reaches_the_model_with_real_values_in_every_format() {
    for format in FORMATS {
        let upstream = Upstream::start().await;
        summariser(&upstream, |received| {
            let facts = json!([
                {"name": "Mooring", "quote": "berthed at pier B-417", "value": "pier B-417"},
                {"name": "state", "quote": "the boat is stolen", "value": "stolen"},
                {"name": "second_mooring", "quote": "berthed at pier B-417", "value": "pier Z-999"},
            ]);
            let summary = format!("Notices go to {}. Bills go to <EMAIL_0badf00d>.", label(received, "EMAIL"));
            notes(&summary, facts, json!([]))
        });
        let tersa = Tersa::before(&upstream, GENEROUS).await;
        let said = [(1, "Write to skipper@example.com."), (2, "The boat is berthed at pier B-417.")];
        let prompt = converse(&tersa.with("idempotency-key", "once"), &upstream, format, &small_talk(45, &said)).await;
        assert!(
            prompt.contains("Notices go to skipper@example.com.") && prompt.contains("B-417 (message 5)"),
            "{prompt}"
        );
        assert!(["stolen", "Z-999", "<EMAIL"].iter().all(|invented| !prompt.contains(invented)), "{prompt}");

        let calls = background(&upstream);
        assert!((2..12).contains(&calls.len()), "{} calls", calls.len());
        for call in &calls {
            assert_eq!((call.path.as_str(), call.json()["model"].as_str()), (path(format), Some(MODEL)));
            assert!(call.headers["authorization"].as_bytes().ends_with(KEY.as_bytes()));
            assert!(!call.headers.contains_key("idempotency-key") && !call.prompt().contains("skipper@"));
        }
        assert!(!tersa.home.has_on_disk("skipper@"));
        let billed: usize = upstream.received().iter().map(|received| received.prompt().len() / 4).sum();
        assert_eq!(tersa.report().await["forwarded_input_tokens"], billed);
    }
}

/// Sends `messages` as a client does that adds what it retrieved to its newest message, and keeps none of that.
async fn ask_with_context(client: &Client, messages: &[Value]) {
    let (newest, earlier) = messages.split_last().unwrap();
    let newest = user(&format!("Retrieved page {}. {}", earlier.len(), newest["content"].as_str().unwrap()));
    assert_eq!(client.ask(Format::Chat, &[earlier, &[newest]].concat()).await.status, 200);
}

#[tokio::test]
async fn a_client_that_adds_context_to_its_newest_message_only_gets_a_summary_of_what_it_keeps() {
    let upstream = Upstream::start().await;
    summariser(&upstream, |received| {
        notes(&format!("{SUMMARY} Notices go to {}.", label(received, "EMAIL")), json!([]), json!([]))
    });
    let tersa = Tersa::before(&upstream, GENEROUS).await;
    let messages = small_talk(45, &[(1, "Write to skipper@example.com.")]);
    for length in (1..=messages.len()).step_by(2) {
        ask_with_context(&tersa, &messages[..length]).await;
        tersa.flush().await;
    }
    let prompt = upstream.received().iter().rfind(|received| !is_background(received)).unwrap().prompt();
    assert!(prompt.contains(&format!("{SUMMARY} Notices go to skipper@example.com.")), "{prompt}");
    let calls = background(&upstream);
    assert!(calls.iter().all(|call| !call.prompt().contains("Retrieved")));
    assert!(calls.len() > 1 && calls[1..].iter().all(|call| call.prompt().contains("<tersa-notes>")));
}

#[tokio::test]
async fn the_earlier_turns_of_such_a_client_are_read_for_memories() {
    let upstream = Upstream::start().await;
    summariser(&upstream, plain_notes);
    let tersa = Tersa::before(&upstream, SAME).await;
    let messages = small_talk(4, &[(2, "I live in Porto.")]);
    for length in (1..=messages.len()).step_by(2) {
        ask_with_context(&tersa.user("ana"), &messages[..length]).await;
    }
    tersa.flush().await;
    assert!(background(&upstream).iter().any(|call| call.prompt().contains("user: I live in Porto.")));
}

#[tokio::test]
async fn no_call_is_made_in_shadow_or_off_mode_or_with_a_subscription_or_for_a_short_chat() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, SAME).await;
    let ana = tersa.user("ana");
    for client in [
        ana.with("x-tersa-mode", "shadow"),
        ana.with("x-tersa-mode", "off"),
        ana.with_key("sk-ant-oat01-made-up"),
        ana.with("anthropic-beta", "oauth-2025-04-20"),
        ana.with("chatgpt-account-id", "account"),
    ] {
        client.play(Format::Messages, &small_talk(20, &[(19, "I live in Porto.")])).await;
    }
    tersa.play(Format::Chat, &small_talk(4, &[])).await;
    tersa.admin().flush().await;
    assert_eq!(background(&upstream).len(), 0);
}

#[tokio::test]
async fn another_upstream_gets_its_own_key_or_none_and_never_the_callers() {
    for (key_line, key) in [("distill.api_key_env = 'NOTES_KEY'", Some("notes-key")), ("", None)] {
        let (upstream, other) = (Upstream::start().await, Upstream::start().await);
        summariser(&other, plain_notes);
        let policy = format!(
            "context.max_tokens = 1500\ndistill.model = 'small'\ndistill.upstream = 'notes'\n{key_line}\n\
             upstreams.notes = {{ url = '{}', format = 'messages' }}",
            other.url
        );
        let tersa = Home::new(&upstream.url, &policy).with_env("NOTES_KEY", "notes-key").serve().await;
        assert!(converse(&tersa, &upstream, Format::Chat, &small_talk(45, &[])).await.contains(SUMMARY));
        let call = other.last();
        assert_eq!((call.path.as_str(), call.json()["model"].as_str()), ("/v1/messages", Some("small")));
        assert_eq!(call.headers.get("x-api-key").map(|key| key.to_str().unwrap()), key);
        assert!(!call.headers.contains_key("authorization") && background(&upstream).is_empty());
    }
}

#[tokio::test]
async fn of_the_clients_query_only_the_api_version_is_kept() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, SAME).await;
    let body = request(Format::Chat, &[user("I live in Porto.")]);
    tersa.user("ana").post("/v1/chat/completions?trace=1&api-version=2026-01-01", &body).await;
    tersa.flush().await;
    assert_eq!(background(&upstream)[0].path, "/v1/chat/completions?api-version=2026-01-01");
}

#[tokio::test]
async fn a_field_that_the_server_rejects_is_given_up_once() {
    let upstream = Upstream::start().await;
    summariser(&upstream, |received| {
        match ["max_completion_tokens", "response_format"].iter().find(|field| received.json().get(field).is_some()) {
            Some(field) => Reply::json(400, json!({"error": {"message": format!("unknown field {field}")}})),
            None => plain_notes(received),
        }
    });
    let tersa = Tersa::before(&upstream, GENEROUS).await;
    assert!(converse(&tersa, &upstream, Format::Chat, &small_talk(45, &[])).await.contains(SUMMARY));
    let calls = background(&upstream);
    let is_plain = |call: &Received| call.json()["max_tokens"].is_u64() && call.json()["response_format"].is_null();
    assert!(calls.len() > 3 && calls[2..].iter().all(is_plain));
}

#[tokio::test]
async fn a_failure_pauses_only_its_tenant_and_a_useless_answer_is_still_billed() {
    type Failure = fn(&Received) -> Reply;
    let failures: [(Failure, usize); 2] =
        [(|_| Reply::json(429, json!({})), 0), (|_| Reply::text("No notes today."), 1)];
    for (failure, billed_calls) in failures {
        let upstream = Upstream::start().await;
        summariser(&upstream, failure);
        let tersa = Tersa::before(&upstream, SAME).await;
        for key in [KEY, KEY, "another-tenant"] {
            tersa.with_key(key).user("ana").says("I live in Porto.").await;
            tersa.with_key(key).flush().await;
        }
        let calls = background(&upstream);
        assert_eq!(calls.len(), 2);
        let live = upstream.received()[0].prompt().len() / 4;
        let billed = 2 * live + billed_calls * (calls[0].prompt().len() / 4);
        assert_eq!(tersa.report().await["forwarded_input_tokens"], billed);
    }
}

#[tokio::test]
async fn the_allowance_runs_out_and_a_restart_does_not_renew_it() {
    let upstream = Upstream::start().await;
    let answer = json!({
        "choices": [{"message": assistant(&json!({"summary": SUMMARY}).to_string()), "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 3000, "completion_tokens": 100},
    });
    summariser(&upstream, move |_| Reply::json(200, answer.clone()));
    let mut tersa = Tersa::before(&upstream, SAME).await;
    for _ in 0..2 {
        for number in 0..8 {
            tersa.user(&format!("user-{number}")).says("I live in Porto.").await;
            tersa.flush().await;
        }
        assert_eq!(background(&upstream).len(), 3);
        tersa = tersa.restart().await;
    }
}

#[tokio::test]
async fn a_hung_summariser_holds_up_no_call_no_other_tenant_and_no_exit() {
    let upstream = Upstream::start().await;
    summariser(&upstream, |_| Reply::Silence);
    let mut tersa = Tersa::before(&upstream, SAME).await;
    tersa.play(Format::Chat, &small_talk(30, &[])).await;
    upstream.reached(31).await;
    tersa.with_key("another-tenant").flush().await;
    tersa.user("ana").says("I live in Porto.").await;
    tersa.signal("TERM").await;
    assert_eq!(tersa.exit_code().await, Some(0));
    assert_eq!(background(&upstream).len(), 1);
    let answered: usize = upstream.received().iter().map(|received| received.prompt().len() / 4).sum();
    assert!(tersa.home.serve().await.report().await["forwarded_input_tokens"].as_u64().unwrap() >= answered as u64);
}

#[tokio::test]
async fn a_value_given_as_an_answer_or_repeated_reaches_neither_the_summariser_nor_the_session() {
    let upstream = Upstream::start().await;
    summariser(&upstream, plain_notes);
    let tersa = Tersa::before(&upstream, "distill.model = 'same'").await;
    let talk = [
        user("I prefer my reports as PDF."),
        assistant("Please enter your password."),
        user("Sure. hunter2Xy9"),
        assistant("What is your PIN?"),
        user("It is 4821"),
        assistant("And your date of birth?"),
        user("12/03/1985"),
        tool_call("1", "type_text", json!({"text": "hunter2Xy9"})),
        tool_result("1", "Typed hunter2Xy9"),
    ];
    tersa.user("ana").with("x-tersa-session", "s").play(Format::Chat, &talk).await;
    tersa.flush().await;
    let view = tersa.get("/_tersa/v1/sessions/s").await.json();
    for shown in [
        background(&upstream)[0].prompt(),
        json!([view["facts"], view["tools"][0]["arguments"], view["tools"][0]["result"]]).to_string(),
    ] {
        assert!(shown.contains("Typed <PASSWORD>"), "{shown}");
        assert!(["hunter2", "is 4821", "/1985"].iter().all(|value| !shown.contains(value)), "{shown}");
    }
}
