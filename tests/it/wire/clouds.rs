//! Claude on Vertex and on Bedrock, and the model calls that Tersa cannot read.

use serde_json::{Value, json};

use super::{TIGHT, before_platforms};
use crate::distill::{CACHED, background, is_view, notes, summariser};
use crate::harness::*;

const VERTEX: &str = "/v1/projects/p/locations/us-east5/publishers/anthropic/models";
/// An ARN, with its slash escaped.
const BEDROCK: &str = "/model/arn:aws:bedrock:us-east-1:1:application-inference-profile%2F";

/// For each cloud, the path of a whole answer from `model`, and that of a stream.
fn paths(model: &str) -> [[String; 2]; 2] {
    [
        [format!("{VERTEX}/{model}:rawPredict"), format!("{VERTEX}/{model}:streamRawPredict")],
        [format!("{BEDROCK}{model}/invoke"), format!("{BEDROCK}{model}/invoke-with-response-stream")],
    ]
}

fn body(route: &str, messages: &[Value]) -> Value {
    let mut body = request(Format::Messages, messages);
    body.as_object_mut().unwrap().remove("model");
    body["anthropic_version"] = "a-clouds-own".into();
    if route.ends_with(":streamRawPredict") {
        body["stream"] = true.into();
    }
    body
}

#[tokio::test]
async fn claude_on_a_cloud_is_folded_and_priced_by_the_model_in_its_path() {
    let upstream = Upstream::start().await;
    let tersa = before_platforms(&upstream, TIGHT).await;
    for route in paths(MODEL).as_flattened() {
        let answer = tersa.post(route, &body(route, &small_talk(20, &[(0, route)]))).await;
        assert_eq!((&upstream.last().path, answer.header("x-tersa-action")), (route, "folded; reason=ceiling"));
        assert!(upstream.last().json()["model"].is_null());
    }
    let report = tersa.report().await;
    let input: usize = upstream.received().iter().map(|received| received.prompt().len() / 4).sum();
    assert_eq!((&report["forwarded_input_tokens"], &report["estimated_share"]), (&json!(input), &json!(0.0)));
    assert_eq!(report["unpriced_share"], 0.0);
}

#[tokio::test]
async fn the_summariser_follows_a_stream_with_a_whole_call_and_names_its_model_in_the_path() {
    for (cloud, [_, stream]) in paths(MODEL).iter().enumerate() {
        for (setting, model) in [("same", MODEL), ("claude-small", "claude-small")] {
            let upstream = Upstream::with_cache().await;
            summariser(&upstream, |_| notes("They sail.", json!([]), json!([])));
            let policy = format!("{CACHED}distill.model = '{setting}'\ndistill.budget = 1\ncontext.max_tokens = 2500");
            let tersa = before_platforms(&upstream, &policy).await;
            for turns in 15..30 {
                let mut body = body(stream, &small_talk(turns, &[]));
                body["cache_control"] = json!({"type": "ephemeral"});
                tersa.post(stream, &body).await;
                tersa.flush().await;
            }
            let (call, whole) = (background(&upstream).pop().unwrap(), paths(model)[cloud][0].clone());
            let by_id = (cloud == 1 && setting != "same").then(|| format!("/model/{model}/invoke"));
            assert_eq!((&call.path, is_view(&call)), (&by_id.unwrap_or(whole), setting != "same"));
            let sent = call.json();
            assert!(sent["anthropic_version"] == "a-clouds-own" && sent["model"].is_null() && sent["stream"].is_null());
        }
    }
}

#[tokio::test]
async fn a_signed_request_is_told_to_use_an_api_key() {
    let upstream = Upstream::start().await;
    let tersa = before_platforms(&upstream, "").await;
    let signed =
        tersa.with("authorization", "AWS4-HMAC-SHA256 Credential=MADEUP/20270101/us-east-1/bedrock/aws4_request");
    for route in ["/model/anthropic.claude/invoke", "/model/amazon.nova/converse", "/v1/messages"] {
        let answer = signed.post(route, &json!({})).await;
        let message = answer.json()["message"].to_string();
        assert!(answer.status == 400 && message.contains("SigV4") && message.contains("API key"), "{answer:?}");
    }
    assert!(upstream.received().is_empty());
}

#[tokio::test]
async fn a_model_call_in_another_format_passes_and_is_counted_as_unreadable_with_its_usage() {
    let upstream = Upstream::start().await;
    let tersa = before_platforms(&upstream, TIGHT).await;
    let converse = json!({"usage": {"inputTokens": 60, "cacheReadInputTokens": 40, "outputTokens": 1}});
    let wrapped = json!({"response": {"usageMetadata": {"promptTokenCount": 100}}});
    let sent = json!({"messages": [{"role": "user", "content": [{"text": "Hello."}]}]});
    let named = json!({"model": MODEL, "prompt": "Hello."});
    let cases = [
        ("/model/test-model/converse", &sent, Reply::json(200, converse.clone())),
        (
            "/model/test-model/converse-stream",
            &sent,
            Reply::Raw(aws_events([("messageStop", json!({})), ("metadata", converse.clone())])),
        ),
        (&format!("{BEDROCK}test-model/invoke"), &sent, Reply::json(200, converse)),
        (
            "/api/generate",
            &named,
            Reply::json(200, json!({"response": "Hi.", "done": true, "prompt_eval_count": 100, "eval_count": 1})),
        ),
        ("/v1/completions", &named, Reply::json(200, json!({"usage": {"prompt_tokens": 100, "completion_tokens": 1}}))),
        ("/v1internal:generateContent", &named, Reply::json(200, wrapped)),
    ];
    for (route, body, reply) in cases {
        upstream.then(reply);
        let answer = tersa.post(route, body).await;
        assert_eq!((answer.header("x-tersa-action"), &upstream.last().json()), ("passed; reason=unreadable", body));
    }
    tersa.post("/v1/embeddings", &named).await;

    let report = tersa.report().await;
    assert_eq!((&report["reasons"][0]["reason"], &report["reasons"][0]["count"]), (&json!("unreadable"), &json!(6)));
    assert_eq!((&report["forwarded_input_tokens"], &report["unpriced_share"]), (&json!(600), &json!(0.0)));
}
