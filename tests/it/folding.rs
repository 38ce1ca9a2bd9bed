//! Folding through the binary: what the provider gets, what survives, and what happens when it refuses.

use serde_json::{Value, json};

use crate::harness::*;

const TIGHT: &str = "context.max_tokens = 1200";
const CACHED: &str = "prices.test-model = { input = 1.0, output = 5.0, cache_read = 0.1, cache_write = 1.25 }";

fn refusal(message: &str) -> Reply {
    Reply::json(400, json!({"error": {"message": message}}))
}

fn with_thinking(mut messages: Vec<Value>) -> Vec<Value> {
    for message in messages.iter_mut().filter(|message| message["role"] == "assistant") {
        message["signature"] = "signed".into();
    }
    messages
}

fn thinking_blocks(received: &Received) -> usize {
    received.json().to_string().matches("\"signature\"").count()
}

#[tokio::test]
async fn a_long_chat_folds_in_every_format_and_keeps_what_was_settled() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    let said = [(2, "The boat is berthed at pier B-417."), (4, "Never suggest sailing after dark."), (24, "Carry on.")];
    for format in FORMATS {
        let answer = tersa.play(format, &small_talk(25, &said)).await;
        let prompt = upstream.last().prompt();
        assert!(prompt.len() < 1200 * 4 && prompt.contains("B-417") && prompt.contains("after dark"), "{prompt}");
        let tokens = |name| answer.header(name).parse::<u32>().unwrap();
        assert!(tokens("x-tersa-forwarded-tokens") * 2 < tokens("x-tersa-original-tokens"));
    }
    let report = tersa.report().await;
    let billed: usize = upstream.received().iter().map(|received| received.prompt().len() / 4).sum();
    assert_eq!(report["forwarded_input_tokens"], billed);
    assert!(report["net_saving_usd"].as_f64().unwrap() > 0.0);
    assert!(tersa.home.run(&["report"]).await.stdout.contains("saved"));
}

#[tokio::test]
async fn the_prompt_is_the_same_after_a_kill_and_the_store_holds_no_transcript() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    let messages = small_talk(20, &[(1, "Write to skipper@example.com about mooring M-5521.")]);
    let session = tersa.play(Format::Chat, &messages).await.header("x-tersa-session").to_owned();
    let before = upstream.last().body;
    tersa.flush().await;
    assert!(!["skipper@example.com", "M-5521", "trim the sail", KEY].iter().any(|text| tersa.home.has_on_disk(text)));

    let answer = tersa.restart().await.ask(Format::Chat, &messages).await;
    assert_eq!(upstream.last().body, before);
    assert_eq!(
        (answer.header("x-tersa-action"), answer.header("x-tersa-session")),
        ("edited; reason=repeated", &*session)
    );
}

#[tokio::test]
async fn customers_who_open_alike_get_sessions_of_their_own() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let mut sessions = Vec::new();
    for wish in ["A red one.", "A blue one."] {
        tersa.says("hola").await;
        sessions.push(vec![user("hola"), assistant("Noted."), user(wish)]);
    }
    let mut names = Vec::new();
    for messages in &sessions {
        let name = tersa.ask(Format::Chat, messages).await.header("x-tersa-session").to_owned();
        let later = [messages.clone(), vec![assistant("Noted."), user("Thanks.")]].concat();
        assert_eq!(tersa.ask(Format::Chat, &later).await.header("x-tersa-session"), name);
        names.push(name);
    }
    assert_ne!(names[0], names[1]);
}

#[tokio::test]
async fn a_count_sees_the_folded_history_and_leaves_no_trace() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    for (format, route) in
        [(Format::Messages, "/v1/messages/count_tokens"), (Format::Responses, "/v1/responses/input_tokens")]
    {
        let messages = small_talk(20, &[]);
        tersa.post(route, &request(format, &messages)).await;
        let counted = upstream.last().prompt();
        assert!(tersa.ask(format, &messages).await.header("x-tersa-action").starts_with("folded"));
        assert_eq!(upstream.last().prompt(), counted);
    }
    assert_eq!(tersa.report().await["calls"], 2);
}

#[tokio::test]
async fn each_mode_does_what_it_says() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "context.min_tokens = 2500").await;
    let folds = |mode: &'static str, turns| {
        let (client, upstream) = (tersa.with("x-tersa-mode", mode).with("x-tersa-session", mode), &upstream);
        async move {
            client.play(Format::Chat, &small_talk(turns, &[])).await;
            upstream.last().prompt().contains("<tersa-brief>")
        }
    };
    assert!(!folds("auto", 12).await && folds("always", 12).await);
    assert!(!folds("off", 30).await && !folds("shadow", 30).await);
    assert!(tersa.report().await["shadow"]["would_save_input_tokens"].as_i64().unwrap() > 5000);
}

#[tokio::test]
async fn thinking_goes_at_a_fold_and_at_a_bypass_and_later_thinking_stays() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "context.max_tokens = 4000\ncontext.min_tokens = 4000").await;
    let messages = with_thinking(small_talk(43, &[]));
    tersa.ask(Format::Messages, &messages[..79]).await;
    assert_eq!(thinking_blocks(&upstream.last()), 0);
    tersa.ask(Format::Messages, &messages[..81]).await;
    assert_eq!(thinking_blocks(&upstream.last()), 1);

    let off = tersa.with("x-tersa-mode", "off");
    off.ask(Format::Messages, &messages[..83]).await;
    assert!(thinking_blocks(&upstream.last()) == 0 && !upstream.last().prompt().contains("<tersa-"));
    off.ask(Format::Messages, &messages).await;
    assert_eq!(thinking_blocks(&upstream.last()), 1);
}

#[tokio::test]
async fn an_overflow_is_rescued_by_folding_harder_and_the_lower_ceiling_stays() {
    let upstream = Upstream::start().await;
    upstream.when(|received| {
        (received.prompt().len() > 10_000).then(|| refusal("prompt is too long: 9 tokens > 8 maximum"))
    });
    let tersa = Tersa::before(&upstream, "context.min_tokens = 60000").await;
    let messages = small_talk(40, &[]);
    assert_eq!(tersa.play(Format::Messages, &messages).await.status, 200);
    assert_eq!(upstream.received().len(), 41);
    assert_eq!(tersa.report().await["rescued_calls"], 1);
}

#[tokio::test]
async fn a_thinking_mismatch_is_rescued_by_stripping_once() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let messages = with_thinking(small_talk(4, &[]));
    upstream.then(refusal("Invalid `signature`. The block is bound to a different conversation."));
    assert_eq!(tersa.ask(Format::Messages, &messages[..5]).await.status, 200);
    tersa.ask(Format::Messages, &messages).await;
    assert_eq!(upstream.received().iter().map(thinking_blocks).collect::<Vec<_>>(), [2, 0, 1]);
}

#[tokio::test]
async fn a_refused_edit_is_left_out_and_tried_ever_more_rarely() {
    let upstream = Upstream::start().await;
    upstream.when(|received| received.prompt().contains("<tersa-brief>").then(|| refusal("unexpected markup")));
    let tersa = Tersa::before(&upstream, TIGHT).await;
    let messages = small_talk(40, &[]);
    assert_eq!(tersa.play(Format::Chat, &messages).await.status, 200);
    assert_eq!(upstream.last().json()["messages"], json!(messages));
    assert_eq!(upstream.received().len(), 40 + 3);
}

#[tokio::test]
async fn when_the_second_try_fails_too_the_client_gets_that_answer() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    upstream.then(refusal("first")).then(refusal("second"));
    let answer = tersa.ask(Format::Chat, &small_talk(20, &[])).await;
    assert_eq!(
        (answer.status, &answer.json()["error"]["message"], upstream.received().len()),
        (400, &json!("second"), 2)
    );
}

#[tokio::test]
async fn a_small_window_outranks_the_ceiling_and_a_warm_cache() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, &format!("context.window = 2048\ncontext.min_tokens = 9000\n{CACHED}")).await;
    tersa.play(Format::Chat, &small_talk(40, &[])).await;
    assert!(upstream.received().iter().all(|received| received.prompt().len() / 4 <= 2048 * 3 / 4));
}

#[tokio::test]
async fn a_server_that_truncates_is_named_in_the_log() {
    let upstream = Upstream::start().await;
    upstream.when(|received| {
        let usage = json!({"prompt_tokens": (received.prompt().len() / 4).min(600), "completion_tokens": 1});
        Some(Reply::json(
            200,
            json!({"choices": [{"message": assistant("Yes."), "finish_reason": "stop"}], "usage": usage}),
        ))
    });
    let tersa = Tersa::before(&upstream, "context.min_tokens = 9000").await;
    let answer = tersa.play(Format::Chat, &small_talk(20, &[])).await;
    assert!(tersa.home.log().contains("context.window"));
    assert!(answer.header("x-tersa-original-tokens").parse::<u32>().unwrap() > 1800, "{answer:?}");
}

#[tokio::test]
async fn calls_with_no_usage_are_counted_and_marked_as_estimates() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    tersa.post(path(Format::Chat), &json!({"model": MODEL, "stream": true, "messages": small_talk(5, &[])})).await;
    let report = tersa.report().await;
    assert_eq!(report["estimated_share"], 1.0);
    assert!((350..650).contains(&report["forwarded_input_tokens"].as_i64().unwrap()), "{report}");
}

#[tokio::test]
async fn the_report_says_why_nothing_was_saved() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let messages = small_talk(12, &[]);
    for start in (0..16).step_by(2) {
        tersa.ask(Format::Chat, &messages[start..start + 7]).await;
    }
    tersa.flush().await;
    assert!(tersa.home.run(&["report"]).await.stdout.contains("already trims"));
}

#[tokio::test]
async fn claude_code_and_codex_name_their_sessions_and_users() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    for session in ["one", "two"] {
        let mut body = request(Format::Messages, &[user("Hello.")]);
        body["metadata"] =
            json!({"user_id": json!({"device_id": "d1", "account_uuid": "", "session_id": session}).to_string()});
        assert_eq!(tersa.post(path(Format::Messages), &body).await.header("x-tersa-session"), session);
    }
    let codex =
        tersa.with("session-id", "main").with("thread-id", "helper").ask(Format::Responses, &[user("Hello.")]).await;
    assert_eq!(codex.header("x-tersa-session"), "main");
    let report = tersa.report().await;
    assert_eq!((&report["by_user"][0]["calls"], &report["calls_without_user"]), (&json!(2), &json!(1)));
}

#[tokio::test]
async fn a_client_that_adds_context_to_its_newest_message_only_keeps_its_warm_cache() {
    let upstream = Upstream::start().await;
    upstream.when(|received| {
        let input = received.prompt().len() / 4;
        let usage = json!({"prompt_tokens": input, "completion_tokens": 1, "prompt_tokens_details": {"cached_tokens": input / 2}});
        Some(Reply::json(200, json!({"choices": [{"message": assistant("Yes."), "finish_reason": "stop"}], "usage": usage})))
    });
    let tersa = Tersa::before(&upstream, CACHED).await;
    let messages = small_talk(24, &[]);
    for length in (0..messages.len()).step_by(2) {
        let sent = [&messages[..length], &[user(&format!("Context: page {length}. {}", messages[length]["content"]))]]
            .concat();
        let answer = tersa.ask(Format::Chat, &sent).await;
        assert!(answer.header("x-tersa-action").starts_with("passed"), "{answer:?}");
    }
}

#[tokio::test]
async fn claudes_signatures_behind_a_chat_gateway_go_at_a_fold_and_geminis_stay() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    for (format, left) in [("anthropic-claude-v1", 0), ("google-gemini-v1", 1)] {
        let mut messages = small_talk(20, &[(0, format)]);
        messages[37]["reasoning_details"] = json!([{"format": format, "signature": "signed"}]);
        tersa.ask(Format::Chat, &messages).await;
        assert!(upstream.last().prompt().contains("<tersa-brief>"));
        assert_eq!(thinking_blocks(&upstream.last()), left);
    }
}

#[tokio::test]
async fn a_ceiling_learned_from_one_model_does_not_bind_the_next() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "context.min_tokens = 60000").await;
    let messages = small_talk(40, &[]);
    upstream.then(refusal("prompt is too long"));
    tersa.ask(Format::Chat, &messages[..21]).await;
    let answer = tersa.post(path(Format::Chat), &json!({"model": "a-larger-one", "messages": messages})).await;
    assert_eq!(answer.header("x-tersa-action"), "edited; reason=too_short");
}

#[tokio::test]
async fn a_stream_that_holds_only_an_error_saves_nothing() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    let (reply, feed) = Reply::stream();
    feed.send(Ok("event: error\ndata: {\"type\":\"error\",\"error\":{\"type\":\"overloaded_error\"}}\n\n".into()))
        .unwrap();
    drop(feed);
    upstream.then(reply);
    tersa.ask(Format::Messages, &small_talk(20, &[])).await;
    assert_eq!(tersa.report().await["calls"], 0);
}

#[tokio::test]
async fn a_system_message_still_follows_the_user_when_a_reply_was_only_thinking() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let thought = json!({"role": "assistant", "content": [{"type": "thinking", "thinking": "Hm.", "signature": "s"}]});
    let messages = json!([user("Hi."), {"role": "system", "content": "Be brief."}, thought, user("Well?")]);
    upstream.then(refusal("The block is bound to a different conversation"));
    tersa.post(path(Format::Messages), &json!({"model": MODEL, "messages": messages})).await;
    assert_eq!(upstream.last().prompt(), "Hi.\nWell?\nBe brief.\n");
}

#[tokio::test]
async fn a_refused_edit_in_force_gives_way_to_the_clients_own_history_and_the_thread_folds_again() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    let messages = with_thinking(small_talk(30, &[]));
    tersa.play(Format::Messages, &messages[..39]).await;
    let own = request(Format::Messages, &messages[..41]);
    upstream.when(move |received| (received.json() != own).then(|| Reply::json(422, json!({"detail": "no"}))));
    let answer = tersa.ask(Format::Messages, &messages[..41]).await;
    assert_eq!((answer.status, answer.header("x-tersa-action")), (200, "passed; reason=backing_off"));

    upstream.when(|_| None);
    let mut actions = Vec::new();
    for length in (43..=51).step_by(2) {
        actions.push(tersa.ask(Format::Messages, &messages[..length]).await.header("x-tersa-action")[..6].to_owned());
    }
    assert_eq!(actions, ["passed", "passed", "passed", "passed", "folded"]);
}

#[tokio::test]
async fn a_mistake_of_the_clients_gets_the_answer_to_its_own_body_and_leaves_the_fold_in_force() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "context.min_tokens = 60000").await;
    let messages = small_talk(20, &[]);
    upstream.when(|received| {
        Some(refusal(if received.prompt().contains("<tersa-brief>") { "folded" } else { "The prompt is too long." }))
    });
    assert_eq!(tersa.ask(Format::Chat, &messages).await.json()["error"]["message"], "The prompt is too long.");

    let always = tersa.with("x-tersa-mode", "always");
    upstream.when(|received| received.json()["seed"].is_string().then(|| refusal("seed must be a number")));
    always.ask(Format::Chat, &messages).await;
    let (folded, mut wrong) = (upstream.last().body, request(Format::Chat, &messages));
    wrong["seed"] = "one".into();
    assert_eq!((always.post(path(Format::Chat), &wrong).await.status, upstream.last().json()), (400, wrong));
    always.ask(Format::Chat, &messages).await;
    assert_eq!(upstream.last().body, folded);
}

#[tokio::test]
async fn an_overflow_is_rescued_under_any_status_and_a_stated_window_spares_the_next_conversation() {
    for (status, message, tries) in [
        (413, "<html>Entity", 4),
        (400, "The conversation has too many tokens.", 4),
        (422, "This model takes at most 2,000 input tokens.", 3),
    ] {
        let upstream = Upstream::start().await;
        upstream.when(move |received| {
            (received.prompt().len() > 2000 * 4).then(|| Reply::json(status, json!({"detail": message})))
        });
        let tersa = Tersa::before(&upstream, "context.min_tokens = 60000").await;
        for opening in ["Hello.", "Good morning."] {
            assert_eq!(tersa.ask(Format::Chat, &small_talk(25, &[(0, opening)])).await.status, 200);
        }
        assert_eq!(upstream.received().len(), tries, "{message}");
    }
}
