//! Gemini's and Ollama's own formats: folding, usage, memory, recall, the summariser and Ollama's window.

use serde_json::{Value, json};

use super::{TIGHT, before_platforms};
use crate::distill::{CACHED, background, is_background, is_view, notes, summariser};
use crate::harness::*;

const SUMMARY: &str = "They are learning to sail.";
const GEMINI_STREAM: &str = "/v1beta/models/test-model:streamGenerateContent?alt=sse";

/// The path and the body of a call that streams.
fn streamed(format: Format, messages: &[Value]) -> (&'static str, Value) {
    let mut body = request(format, messages);
    body.as_object_mut().unwrap().remove("stream");
    (if format == Format::Gemini { GEMINI_STREAM } else { path(format) }, body)
}

#[tokio::test]
async fn a_chat_is_folded_and_billed_by_its_usage_whether_it_streams_or_not() {
    for format in NATIVE_FORMATS {
        let upstream = Upstream::start().await;
        let tersa = before_platforms(&upstream, TIGHT).await;
        let messages = small_talk(25, &[(2, "The boat is berthed at pier B-417."), (24, "Carry on.")]);
        tersa.play(format, &messages[..47]).await;
        let (route, body) = streamed(format, &messages);
        assert!(tersa.post(route, &body).await.text().contains("Noted."));

        let prompt = upstream.last().prompt();
        assert!(prompt.len() < 1200 * 4 && prompt.contains("<tersa-brief>") && prompt.contains("B-417"), "{prompt}");
        assert_eq!(upstream.last().path, route);
        let report = tersa.report().await;
        let input: usize = upstream.received().iter().map(|received| received.prompt().len() / 4).sum();
        let cost = (input + 25 * 5 * 5) as f64 / 1e6;
        assert!((report["actual_cost_usd"].as_f64().unwrap() - cost).abs() < 1e-6, "{report}");
        assert_eq!((&report["estimated_share"], &report["by_model"][0]["name"]), (&json!(0.0), &json!(MODEL)));
    }
}

#[tokio::test]
async fn what_a_user_says_returns_in_their_next_conversation() {
    let upstream = Upstream::start().await;
    let tersa = before_platforms(&upstream, "").await;
    for (format, name) in NATIVE_FORMATS.into_iter().zip(["ana", "luis"]) {
        tersa.user(name).ask(format, &[user("I prefer my reports as PDF.")]).await;
        tersa.flush().await;
        tersa.user(name).ask(format, &[user("Prepare the sales report.")]).await;
        assert!(upstream.last().prompt().contains("PDF"));
    }
}

#[tokio::test]
async fn the_recall_tool_is_answered_inside_its_own_result() {
    let upstream = Upstream::start().await;
    let tersa = before_platforms(&upstream, TIGHT).await;
    let mut messages = small_talk(20, &[]);
    let filler = "Coil the lines. ".repeat(40);
    messages[3] = assistant(&format!("{filler}\nThe spare key hangs behind the boiler.\n{filler}"));
    messages.extend([tool_call("r", "tersa_recall", json!({"query": "spare key"})), tool_result("r", "(none)")]);
    for format in NATIVE_FORMATS {
        tersa.ask(format, &messages).await;
        assert!(upstream.last().prompt().split_once("(none)").unwrap().1.contains("behind the boiler"));
    }

    // The result is a record, and another follows it.
    let mut body = request(Format::Gemini, &messages);
    let contents = body["contents"].as_array_mut().unwrap();
    contents[39]["parts"].as_array_mut().unwrap().push(json!({"function_call": {"name": "tide"}}));
    let result = |name| json!({"function_response": {"name": name, "response": {"ok": true}}});
    contents[40]["parts"] = json!([result("tersa_recall"), result("tide")]);
    tersa.post(path(Format::Gemini), &body).await;
    let sent = upstream.last().json();
    let results = &sent["contents"].as_array().unwrap().last().unwrap()["parts"];
    assert!(results[0]["function_response"]["response"]["tersa"].as_str().unwrap().contains("behind the boiler"));
    assert_eq!((&results[1], &results[2]), (&result("tide"), &Value::Null));
}

#[tokio::test]
async fn the_summariser_asks_for_a_whole_answer_with_the_prompt_resent_or_with_the_view() {
    for (format, view) in NATIVE_FORMATS.into_iter().flat_map(|format| [(format, false), (format, true)]) {
        let upstream = Upstream::with_cache().await;
        summariser(&upstream, |_| notes(SUMMARY, json!([]), json!([])));
        let policy = format!("{CACHED}distill.model = 'same'\ndistill.budget = 1\ndistill.redacted_view = {view}");
        let tersa = before_platforms(&upstream, &format!("{policy}\ncontext.max_tokens = 2500")).await;
        let messages = small_talk(45, &[]);
        for length in (1..=messages.len()).step_by(2) {
            let (route, mut body) = streamed(format, &messages[..length]);
            if format == Format::Gemini {
                body["generationConfig"] = json!({"stopSequences": ["END"], "topP": 0.5});
            } else {
                body["options"] = json!({"stop": ["END"], "num_ctx": 30000, "num_gpu": 7});
            }
            tersa.post(route, &body).await;
            tersa.flush().await;
        }

        assert!(upstream.received().iter().rfind(|call| !is_background(call)).unwrap().prompt().contains(SUMMARY));
        let calls = background(&upstream);
        assert!(calls.iter().any(|call| is_view(call) == view), "{format:?}");
        for call in calls {
            let body = call.json();
            assert!(call.path == path(format) && !body.to_string().contains("\"END\""), "{}", call.path);
            let (cap, schema) = if format == Format::Gemini {
                assert!(body["model"].is_null());
                (&body["generationConfig"]["maxOutputTokens"], &body["generationConfig"]["responseJsonSchema"])
            } else {
                assert!(body["stream"] == false && body["options"]["num_ctx"] == 30000);
                assert!(body["options"]["num_gpu"] == 7 && (body["think"] == false) == is_view(&call));
                (&body["options"]["num_predict"], &body["format"])
            };
            assert!(cap.is_u64() && schema.is_object() == is_view(&call));
        }
    }
}

#[tokio::test]
async fn geminis_system_prompt_and_its_clients_opening_name_a_project() {
    let upstream = Upstream::start().await;
    let tersa = before_platforms(&upstream, "").await;
    let opening = user("<session_context>\n- **Workspace Directories:**\n  - /srv/kiln\n</session_context>");
    let mut body = request(Format::Gemini, &[opening]);
    tersa.with("user-agent", "GeminiCLI/1.0").post(path(Format::Gemini), &body).await;
    body["systemInstruction"] = json!({"parts": [{"text": "<env>\nWorking directory: /srv/loom\n</env>"}]});
    tersa.post(path(Format::Gemini), &body).await;
    let projects = tersa.report().await["by_project"].to_string();
    assert!(projects.contains("/srv/kiln") && projects.contains("/srv/loom"), "{projects}");
}

#[tokio::test]
async fn a_history_that_gemini_holds_in_part_passes_through() {
    let upstream = Upstream::start().await;
    let tersa = before_platforms(&upstream, TIGHT).await;
    let mut body = request(Format::Gemini, &small_talk(20, &[]));
    body["cached_content"] = "cachedContents/1".into();
    let answer = tersa.post(path(Format::Gemini), &body).await;
    assert_eq!((answer.header("x-tersa-action"), upstream.last().json()), ("passed; reason=provider_history", body));
}

#[tokio::test]
async fn ollamas_window_comes_from_the_request_and_else_from_the_server() {
    let upstream = Upstream::start().await;
    let tersa = before_platforms(&upstream, "context.min_tokens = 60000").await;
    upstream.when(|received| match &*received.path {
        "/api/ps" => {
            let loaded = json!([{"name": "small:latest", "context_length": 2048}, {"name": "large:8b", "context_length": 32768}]);
            Some(Reply::json(200, json!({"models": loaded})))
        }
        "/api/show" if received.json()["model"] == "tuned" => Some(Reply::json(200, json!({"parameters": "top_k 9\nnum_ctx   2048"}))),
        "/api/show" => Some(Reply::json(200, json!({"model_info": {"llama.context_length": 131_072}}))),
        _ => None,
    });
    let cases = [
        ("small", 0, true),
        ("large:8b", 0, false),
        ("tuned", 0, true),
        ("cold", 0, false),
        ("large:8b", 2048, true),
        ("small", 32768, false),
    ];
    for (number, (model, num_ctx, folds)) in cases.into_iter().enumerate() {
        let mut body = request(Format::Ollama, &small_talk(50, &[(0, &format!("Case {number}."))]));
        (body["model"], body["options"]) = (model.into(), json!({"num_ctx": (num_ctx > 0).then_some(num_ctx)}));
        tersa.post(path(Format::Ollama), &body).await;
        assert_eq!(upstream.last().prompt().len() / 4 < 2048, folds, "{model}, {num_ctx}");
    }

    let asked = || upstream.received().iter().filter(|received| received.path == "/api/ps").count();
    assert_eq!(asked(), 4);
    for model in ["small", "cold", "cold"] {
        tersa.post(path(Format::Ollama), &json!({"model": model, "messages": [user("Hello.")]})).await;
    }
    assert_eq!(asked(), 5, "only the model that was not loaded is asked about again");

    tersa.post("/u/ollama/v1/chat/completions", &json!({"model": "small", "messages": small_talk(50, &[])})).await;
    assert!(upstream.last().prompt().len() / 4 < 2048);
}

#[tokio::test]
async fn an_ollama_that_does_not_tell_its_window_delays_only_one_call() {
    let upstream = Upstream::start().await;
    let tersa = before_platforms(&upstream, "").await;
    upstream.when(|received| (received.path == "/api/ps").then_some(Reply::Silence));
    assert_eq!(tersa.play(Format::Ollama, &small_talk(3, &[])).await.status, 200);
    assert_eq!(upstream.received().len(), 1 + 3);
}
