//! Tersa's own cache markers, against a provider that caches only up to one.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::harness::*;

const CLAUDE: &str = "claude-sonnet-5-5";
/// Nothing is folded, so that the markers are the only edit.
const NO_FOLDS: &str = "context.min_tokens = 60000";

fn markers(request: &Received) -> usize {
    request.json()["messages"].to_string().matches("ephemeral").count()
}

/// Writes the prompt up to its marker, and with `reads` serves the longest one written before.
async fn claude(reads: bool) -> Upstream {
    let (upstream, written) = (Upstream::start().await, Mutex::new(Vec::<String>::new()));
    upstream.when(move |request| {
        let (messages, mut written) = (request.json()["messages"].as_array().unwrap().clone(), written.lock().unwrap());
        let marked = messages.iter().rposition(|message| message.to_string().contains("ephemeral"));
        let prefix = text_of(&json!(messages[..marked.map_or(0, |at| at + 1)]));
        let hits = written.iter().filter(|earlier| reads && prefix.starts_with(*earlier));
        let (read, cached) = (hits.map(|earlier| earlier.len() / 4).max().unwrap_or(0), prefix.len() / 4);
        written.push(prefix);
        let usage = json!({
            "input_tokens": request.prompt().len() / 4 - cached,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": cached - read,
            "output_tokens": 5,
        });
        Some(Reply::json(200, json!({"content": [{"type": "text", "text": "Noted."}], "usage": usage})))
    });
    upstream
}

/// Makes `calls` calls of a conversation, each as `change` leaves it, and returns how many markers each went out with.
async fn converse(tersa: &Client, upstream: &Upstream, calls: usize, change: impl Fn(usize, &mut Value)) -> Vec<usize> {
    let mut counts = Vec::new();
    for call in 0..calls {
        let mut body = json!({"model": CLAUDE, "max_tokens": 99, "messages": small_talk(20 + call, &[])});
        change(call, &mut body);
        assert_eq!(tersa.post("/v1/messages", &body).await.status, 200);
        counts.push(markers(&upstream.last()));
    }
    counts
}

fn newest(body: &mut Value) -> &mut Value {
    &mut body["messages"].as_array_mut().unwrap().last_mut().unwrap()["content"]
}

#[tokio::test]
async fn a_conversation_that_continues_is_marked_and_the_saving_is_shown_apart() {
    let upstream = claude(true).await;
    let tersa = Tersa::before(&upstream, NO_FOLDS).await;
    assert_eq!(converse(&tersa, &upstream, 8, |_, _| {}).await, [0, 0, 1, 1, 1, 1, 1, 1]);

    let mut expected = json!({"model": CLAUDE, "max_tokens": 99, "messages": small_talk(27, &[])});
    let text = newest(&mut expected).take();
    *newest(&mut expected) = json!([{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]);
    assert_eq!(upstream.last().json(), expected);
    let report = tersa.report().await;
    let number = |key: &str| report[key].as_f64().unwrap();
    let uncached = (2.0 * number("original_input_tokens") + 10.0 * 40.0) / 1e6;
    assert!(
        (number("direct_cost_usd") - uncached).abs() < 1e-9 && number("marker_saving_usd") > 0.5 * uncached,
        "{report}"
    );
    assert!((number("marker_saving_usd") - number("net_saving_usd")).abs() < 1e-9, "{report}");
    assert!(tersa.home.run(&["report"]).await.stdout.contains("Cache markers on 6 calls saved $"));
}

#[tokio::test]
async fn the_thread_survives_a_restart_and_its_folds_are_marked_too() {
    let upstream = claude(true).await;
    let tersa = Tersa::before(&upstream, "context.max_tokens = 3000").await;
    let counts = converse(&tersa, &upstream, 30, |_, _| {}).await;
    assert!(counts[2..].iter().all(|&count| count == 1), "{counts:?}");
    let report = tersa.report().await;
    assert!(
        report["folded_calls"].as_u64() > Some(1)
            && report["marker_saving_usd"].as_f64() < report["net_saving_usd"].as_f64()
    );

    let tersa = tersa.restart().await;
    assert_eq!(converse(&tersa, &upstream, 1, |_, body| body["messages"] = json!(small_talk(50, &[]))).await, [1]);
}

#[tokio::test]
async fn writes_that_are_never_read_end_the_markers() {
    let upstream = claude(false).await;
    let tersa = Tersa::before(&upstream, NO_FOLDS).await;
    let counts = converse(&tersa, &upstream, 14, |_, _| {}).await;
    assert_eq!((&counts[..4], counts.iter().sum::<usize>()), (&[0, 0, 1, 1][..], 2));
    assert!(tersa.report().await["marker_saving_usd"].as_f64() < Some(0.0));
    assert!(tersa.home.run(&["report"]).await.stdout.contains("context.cache_markers = false"));
}

#[tokio::test]
async fn no_marker_is_added_where_it_cannot_pay_or_is_not_wanted() {
    let unchanged: fn(usize, &mut Value) = |_, _| {};
    for (policy, change) in [
        ("context.cache_markers = false", unchanged),
        ("context.mode = 'shadow'", unchanged),
        ("models.'claude*'.cache_life = '1us'", unchanged),
        ("models.'claude*'.cache_min_tokens = 9000", unchanged),
        ("", |_, body| body["model"] = json!("deepseek-flash")),
        ("", |call, body| body["system"] = json!(format!("It is {call} past noon."))),
        ("", |call, body| body["messages"][0]["content"] = json!(format!("Opening {call}."))),
        ("", |_, body| body["messages"] = json!(small_talk(20, &[]))),
        ("", |_, body| body["system"] = json!(vec![json!({"type": "text", "text": "A", "cache_control": {}}); 4])),
    ] {
        let upstream = claude(true).await;
        let tersa = Tersa::before(&upstream, &format!("{NO_FOLDS}\n{policy}")).await;
        assert_eq!(converse(&tersa, &upstream, 5, change).await, [0; 5], "{policy}");
    }
}

#[tokio::test]
async fn the_marker_goes_on_what_the_client_keeps() {
    let upstream = claude(true).await;
    let tersa = Tersa::before(&upstream, NO_FOLDS).await;
    let with_context = |_, body: &mut Value| *newest(body) = json!(format!("Retrieved: tides. {}", newest(body)));
    assert_eq!(converse(&tersa, &upstream, 8, with_context).await, [0, 0, 1, 1, 1, 1, 1, 1]);
    assert!(upstream.last().json()["messages"][51]["content"][0]["cache_control"].is_object());

    let as_blocks = |_, body: &mut Value| {
        let text = json!({"type": "text", "text": newest(body), "cache_control": null});
        *newest(body) = json!([text, {"type": "text", "text": ""}]);
    };
    assert_eq!(converse(&tersa.with_key("another"), &upstream, 3, as_blocks).await, [0, 0, 1]);
    assert!(newest(&mut upstream.last().json())[0]["cache_control"].is_object());
    assert_eq!(String::from_utf8_lossy(&upstream.last().body).matches("cache_control").count(), 1);
}

#[tokio::test]
async fn a_refused_marker_is_taken_back_for_good() {
    let upstream = Upstream::start().await;
    let error = json!({"error": {"message": "cache_control: Extra inputs are not permitted"}});
    upstream.when(move |request| (markers(request) > 0).then(|| Reply::json(400, error.clone())));
    let tersa = Tersa::before(&upstream, NO_FOLDS).await;

    assert_eq!(converse(&tersa, &upstream, 12, |_, _| {}).await, [0; 12]);
    let report = tersa.report().await;
    assert_eq!(
        (upstream.received().len(), &report["rescued_calls"], &report["marked_calls"]),
        (13, &json!(1), &json!(0))
    );
}
