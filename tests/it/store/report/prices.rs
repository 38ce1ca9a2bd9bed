//! What a call is billed at, through the real binary.

use serde_json::{Value, json};

use crate::harness::*;

const PRICES: &str = "prices.cached.input = 1\nprices.cached.output = 5\nprices.cached.cache_read = 0.1
                      prices.cached.cache_write = 1.25";

/// The report of a new tenant after one call that got `answer`.
async fn billed(tersa: &Tersa, upstream: &Upstream, path: &str, model: &str, answer: Value) -> Value {
    let client = tersa.with_key(&format!("key-{}", upstream.received().len()));
    upstream.then(Reply::json(200, answer));
    client.post(path, &json!({"model": model, "max_tokens": 9, "messages": [user("Hello.")]})).await;
    client.report().await
}

fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

fn assert_costs(report: &Value, dollars: f64) {
    assert!((report["actual_cost_usd"].as_f64().unwrap() - dollars).abs() < 1e-9, "not ${dollars}: {report}");
}

#[tokio::test]
async fn each_signal_in_a_chat_answer_sets_the_price() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, PRICES).await;
    let usage = |more| merged(json!({"prompt_tokens": 100_000, "completion_tokens": 0}), more);
    let written = json!({"cache_write_tokens": 100_000, "cache_write_tokens_details": {"ttl_12h_tokens": 40_000}});
    for (model, fields, dollars) in [
        ("cached", json!({"service_tier": "default"}), 0.1),
        ("cached", json!({"service_tier": "flex"}), 0.05),
        ("cached", json!({"service_tier": "priority"}), 0.2),
        ("gpt-5.5", json!({"service_tier": "priority"}), 1.25),
        ("cached", json!({"usage": usage(json!({"total_tokens": 120_000}))}), 0.2),
        ("cached", json!({"usage": null, "x_groq": {"usage": usage(json!({}))}}), 0.1),
        ("cached", json!({"usage": usage(json!({"prompt_tokens_details": written}))}), 0.175),
        ("cached", json!({"usage": usage(json!({"cost": 0.37})), "service_tier": "flex"}), 0.37),
        ("cached", json!({"usage": usage(json!({"cost": -1}))}), 0.1),
        ("cached", json!({"usage": usage(json!({"cost": 1e300}))}), 0.1),
        ("unlisted", json!({"usage": usage(json!({"cost_in_usd_ticks": 2_500_000_000_u64}))}), 0.25),
        (
            "unlisted",
            json!({"usage": usage(json!({"cost": 0.01, "is_byok": true, "cost_details": {"upstream_inference_cost": 0.2}}))}),
            0.21,
        ),
        ("my-deployment", json!({"model": "cached"}), 0.1),
        ("cached", json!({"model": "gpt-5.5"}), 0.1),
        ("", json!({"model": "cached"}), 0.1),
    ] {
        let answer = merged(json!({"choices": [], "usage": usage(json!({}))}), fields);
        let report = billed(&tersa, &upstream, "/v1/chat/completions", model, answer).await;
        assert_costs(&report, dollars);
        assert_eq!((&report["unpriced_calls"], &report["assumed_price_calls"]), (&json!(0), &json!(0)), "{model}");
        assert_eq!(report["by_model"][0]["name"], if model.is_empty() { "cached" } else { model });
    }
}

#[tokio::test]
async fn a_platforms_tier_and_region_set_the_price_once_and_only_where_they_are_charged() {
    let upstream = Upstream::start().await;
    let tersa = crate::wire::before_platforms(&upstream, PRICES).await;
    let vertex = |rest| format!("/v1/projects/p/locations/us-east5/publishers/{rest}");
    let gemini = |more| json!({"usageMetadata": merged(json!({"promptTokenCount": 100_000}), more)});
    let claude = json!({"usage": {"input_tokens": 100_000, "inference_geo": "us"}});
    let writes = json!([{"ttl": "1h", "inputTokens": 100_000}]);
    let converse = json!({"inputTokens": 0, "cacheWriteInputTokens": 100_000, "cacheDetails": writes});
    for (path, answer, dollars) in [
        ("/v1beta/models/cached:generateContent", gemini(json!({"serviceTier": "flex"})), 0.05),
        ("/v1beta/models/cached:generateContent", gemini(json!({"trafficType": "ON_DEMAND_PRIORITY"})), 0.2),
        ("/v1beta/models/latest:generateContent", merged(gemini(json!({})), json!({"modelVersion": "cached"})), 0.1),
        (&vertex("google/models/gemini-3.5-flash:generateContent"), gemini(json!({})), 0.165),
        (&vertex("google/models/gemini-3-flash-preview:generateContent"), gemini(json!({})), 0.05),
        ("/model/us.anthropic.claude-haiku-4-5/invoke", claude, 0.11),
        ("/model/cached/converse", json!({"usage": converse, "serviceTier": {"type": "flex"}}), 0.1),
    ] {
        let client = tersa.with_key(&format!("key-{}", upstream.received().len()));
        upstream.then(Reply::json(200, answer));
        client.post(path, &json!({"contents": [{"parts": [{"text": "Hello."}]}], "messages": [user("Hello.")]})).await;
        assert_costs(&client.report().await, dollars);
    }
    for (model, dollars) in [("cached", 0.1), ("qwen-plus", 0.0)] {
        let client = tersa.with_key(model);
        let usage = json!({"done": true, "prompt_eval_count": 100_000});
        upstream.when(move |call| (call.path == "/api/chat").then(|| Reply::json(200, usage.clone())));
        client.post("/api/chat", &json!({"model": model, "messages": [user("Hello.")]})).await;
        assert_costs(&client.report().await, dollars);
    }
}

#[tokio::test]
async fn each_signal_in_a_messages_answer_sets_the_price() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let advisor =
        json!({"type": "advisor_message", "model": "claude-opus-5-5", "input_tokens": 50_000, "output_tokens": 0});
    let lives = json!({"ephemeral_5m_input_tokens": 40_000, "ephemeral_1h_input_tokens": 60_000});
    let vertex = |location| format!("/v1/projects/p/locations/{location}/publishers/anthropic/v1/messages");
    for (path, more, dollars) in [
        ("/v1/messages", json!({"service_tier": "standard", "inference_geo": "global"}), 0.1),
        ("/v1/messages", json!({"speed": "fast", "service_tier": "standard"}), 0.2),
        ("/v1/messages", json!({"inference_geo": "us"}), 0.11),
        ("/v1/messages", json!({"cache_creation_input_tokens": 100_000, "cache_creation": lives}), 0.27),
        ("/v1/messages", json!({"iterations": [{"type": "message"}, advisor]}), 0.3),
        (&vertex("global"), json!({}), 0.1),
        (&vertex("europe-west1"), json!({}), 0.11),
    ] {
        let answer =
            json!({"content": [], "usage": merged(json!({"input_tokens": 100_000, "output_tokens": 0}), more)});
        assert_costs(&billed(&tersa, &upstream, path, "claude-haiku-4-5", answer).await, dollars);
    }
}

#[tokio::test]
async fn a_stated_cost_prices_the_summariser_and_scales_the_direct_bill() {
    let upstream = Upstream::start().await;
    upstream.when(|request| {
        let tokens = request.prompt().len() / 4;
        let usage = json!({"prompt_tokens": tokens, "completion_tokens": 0, "cost": tokens as f64 * 3e-6});
        Some(Reply::json(
            200,
            json!({"choices": [{"message": assistant("Noted."), "finish_reason": "stop"}], "usage": usage}),
        ))
    });
    let tersa = Tersa::before(&upstream, "distill.model = 'same'\ndistill.budget = 1.0").await;
    tersa.play(Format::Chat, &small_talk(40, &[])).await;

    let report = tersa.report().await;
    let number = |key: &str| report[key].as_f64().unwrap();
    assert!(number("background_calls") > 0.0 && number("folded_calls") > 0.0, "{report}");
    assert_costs(&report, number("forwarded_input_tokens") * 3e-6);
    assert!((number("direct_cost_usd") - number("original_input_tokens") * 3e-6).abs() < 1e-9, "{report}");
}

#[tokio::test]
async fn assumed_and_missing_prices_say_so_everywhere() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let talk = |model: &str| merged(request(Format::Chat, &small_talk(40, &[])), json!({"model": model}));
    for model in ["gpt-9.1-sol", "house-model"] {
        tersa.post(path(Format::Chat), &talk(model)).await;
    }

    let report = tersa.report().await;
    let counts = |group: &Value| [group["assumed_price_calls"].clone(), group["unpriced_calls"].clone()];
    assert_eq!([&report["by_model"][0], &report["by_model"][1], &report].map(counts), [[1, 0], [0, 1], [1, 1]]);
    let table = tersa.home.run(&["report", "--by", "model"]).await.stdout;
    for text in [table, tersa.admin().get("/_tersa/").await.text()] {
        let parts = ["at assumed prices", "~$", "no price", "not listed (gpt-9.1-sol)"];
        assert!(parts.iter().all(|part| text.contains(part)) && !text.contains("only\">$0.00"), "{text}");
    }
    let csv = tersa.home.run(&["report", "--by", "model", "--csv"]).await.stdout;
    assert!(csv.contains(",0,1\nhouse-model,") && csv.ends_with(",,,,,,1,0\n"), "{csv}");
    std::fs::write(tersa.home.path().join("talk"), talk("gpt-9.1-sol").to_string()).unwrap();
    let replay = tersa.home.run(&["replay", "talk"]).await.stdout;
    assert!(replay.contains("~$") && replay.contains("nearest relative"), "{replay}");
}

#[tokio::test]
async fn a_call_that_could_not_be_read_is_reported_as_not_understood() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    tersa.post(path(Format::Chat), &json!({"messages": [{"role": "narrator", "content": "Hello."}]})).await;

    assert_eq!(tersa.report().await["not_understood_calls"], 1);
    for text in [tersa.home.run(&["report"]).await.stdout, tersa.admin().get("/_tersa/").await.text()] {
        assert!(
            text.contains("1 call was not understood") && !text.contains("No calls") && !text.contains('$'),
            "{text}"
        );
    }
}

/// The report on 40 calls with a note that moves along near the end, and the direct cost of a token in them.
async fn with_floating_note(upstream: &Upstream, policy: &str) -> (Value, f64) {
    let tersa = Tersa::before(upstream, &format!("{PRICES}\n{policy}")).await;
    let talk = small_talk(80, &[]);
    for length in (81..=talk.len()).step_by(2) {
        let mut messages = talk[..length].to_vec();
        messages.insert(length - 4, json!({"role": "system", "content": "Answer as a harbour master would."}));
        tersa.post(path(Format::Chat), &json!({"model": "cached", "messages": messages})).await;
    }
    let report = tersa.report().await;
    let rate = 1e6 * report["direct_cost_usd"].as_f64().unwrap() / report["original_input_tokens"].as_f64().unwrap();
    (report, rate)
}

#[tokio::test]
async fn what_a_rewritten_history_still_shares_is_cached_without_tersa_too() {
    let upstream = Upstream::with_cache().await;
    let (forced, rate) = with_floating_note(&upstream, "context.mode = 'always'").await;
    assert!(forced["folded_calls"] == 40 && (0.1..0.3).contains(&rate), "{rate} for a token: {forced}");

    let (weighed, _) = with_floating_note(&upstream, "").await;
    assert_eq!(weighed["folded_calls"], 1, "a fold that no later call finds costs more than the cache");
}

#[tokio::test]
async fn a_rewritten_history_passes_the_policys_ceiling_to_stay_cached_but_never_the_window() {
    let ceiling = "context.max_tokens = 3000";
    let (roomy, _) =
        with_floating_note(&Upstream::with_cache().await, &format!("{ceiling}\ncontext.window = 200000")).await;
    let (tight, _) =
        with_floating_note(&Upstream::with_cache().await, &format!("{ceiling}\ncontext.window = 4000")).await;
    assert!(roomy["folded_calls"].as_u64() < Some(5) && tight["folded_calls"] == 40, "{roomy} {tight}");
}

#[tokio::test]
async fn a_rewritten_history_is_folded_before_its_price_rises() {
    let policy = "context.max_tokens = 3000\ncontext.window = 200000
        prices.cached.long_context = { above = 4000, input_factor = 2 }";
    let (report, _) = with_floating_note(&Upstream::with_cache().await, policy).await;
    assert_eq!(report["folded_calls"], 40, "{report}");
}

#[tokio::test]
async fn a_history_that_goes_on_under_another_session_is_still_cached() {
    let (upstream, talk) = (Upstream::with_cache().await, small_talk(60, &[]));
    let tersa = Tersa::before(&upstream, PRICES).await;
    for length in (1..=talk.len()).step_by(2) {
        let session = if length + 2 > talk.len() { "two" } else { "one" };
        let body = json!({"model": "cached", "messages": talk[..length]});
        tersa.with("x-tersa-session", session).post(path(Format::Chat), &body).await;
    }
    tersa.flush().await;
    let usage = &tersa.get("/_tersa/v1/sessions/two").await.json()["usage"];
    let rate = 1e6 * usage["direct_cost_usd"].as_f64().unwrap() / usage["original_input_tokens"].as_f64().unwrap();
    assert!(usage["calls"] == 1 && rate < 0.3, "{rate} for a token: {usage}");
}

#[tokio::test]
async fn a_rewritten_history_is_folded_where_the_provider_reads_no_part_of_a_prompt() {
    let (report, rate) = with_floating_note(&Upstream::start().await, "").await;
    assert!(report["folded_calls"] == 38 && rate > 0.9, "{rate} for a token: {report}");
}
