//! Providers' rules for headers, transport, caches and the fields around a history.

use http::Method;
use serde_json::{Value, json};
use tersa::internal::config::{ContextPolicy, Model};
use tersa::internal::context::Planner;
use tersa::internal::domain::{Checkpoint, Period, Time};

use crate::harness::*;

mod clouds;
mod native;
mod state;

const TIGHT: &str = "context.max_tokens = 1200";

/// A Tersa that sends every platform's paths to `upstream`.
pub(crate) async fn before_platforms(upstream: &Upstream, policy: &str) -> Tersa {
    let urls =
        ["gemini", "ollama", "vertex", "bedrock"].map(|name| format!("upstreams.{name}.url = '{}'\n", upstream.url));
    Tersa::before(upstream, &(urls.concat() + policy)).await
}

#[tokio::test]
async fn a_providers_headers_are_relayed_both_ways_and_a_connections_are_not() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let relayed = [("anthropic-version", "2026-10-21"), ("anthropic-beta", "one,two"), ("api-key", "azure-key")];
    let dropped = [("te", "trailers"), ("keep-alive", "timeout=5"), ("proxy-authorization", "Basic bWFkZTp1cA==")];
    let packing = tersa.with("accept-encoding", "gzip, br");
    let client = relayed.iter().chain(&dropped).fold(packing, |client, (name, value)| client.with(name, value));
    let reply = http::Response::builder().header("x-should-retry", "false").header("keep-alive", "timeout=5");
    upstream.then(Reply::Raw(reply.header("x-note", "one").header("x-note", "two").body("{}".into()).unwrap()));
    let answer = client.ask(Format::Messages, &[user("Hello.")]).await;

    let sent = upstream.last().headers;
    assert!(relayed.iter().all(|(name, value)| sent[*name] == value), "{sent:?}");
    assert!(dropped.iter().all(|(name, _)| !sent.contains_key(*name)), "{sent:?}");
    assert!(sent["accept-encoding"] == "identity" && sent["host"] == upstream.url.trim_start_matches("http://"));
    assert_eq!((answer.header("x-should-retry"), answer.header("keep-alive")), ("false", ""));
    assert!(answer.headers.get_all("x-note").iter().eq(["one", "two"]));
}

#[tokio::test]
async fn a_packed_answer_stays_packed() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let packed = zstd::encode_all(&b"{\"data\": []}"[..], 1).unwrap();
    let reply = http::Response::builder().header("content-encoding", "zstd").body(packed.clone().into());
    upstream.then(Reply::Raw(reply.unwrap()));
    let answer = tersa.with("accept-encoding", "zstd").get("/v1/models").await;
    assert_eq!((answer.header("content-encoding"), &answer.body[..]), ("zstd", &packed[..]));
}

#[tokio::test]
async fn a_proxy_that_only_the_environment_names_is_not_used() {
    let (upstream, proxy) = (Upstream::start().await, Upstream::start().await);
    let home = Home::new(&upstream.url, "").with_env("http_proxy", &proxy.url).with_env("ALL_PROXY", &proxy.url);
    home.serve().await.says("Hello.").await;
    assert_eq!((upstream.received().len(), proxy.received().len()), (1, 0));
}

#[tokio::test]
async fn a_body_over_a_providers_limit_is_taken_and_folded() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    let mut body = request(Format::Messages, &small_talk(20, &[]));
    let scan = json!({"type": "document", "source": {"type": "base64", "data": "A".repeat(33 << 20)}});
    body["messages"][0]["content"].as_array_mut().unwrap().push(scan);
    assert_eq!(tersa.post(path(Format::Messages), &body).await.status, 200);
    assert!(upstream.last().body.len() < 10_000);
}

#[tokio::test]
async fn a_fold_leaves_the_other_fields_and_a_compaction_trigger_stays_last() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, &format!("{TIGHT}\nmodels.small.window = 2048")).await;
    let folded = async |format, body: &Value| {
        tersa.post(path(format), body).await;
        assert!(upstream.last().prompt().contains("<tersa-brief>"));
        upstream.last().json()
    };
    let mut body = request(Format::Messages, &small_talk(20, &[]));
    body["system"] = json!([{"type": "text", "text": "You are an agent."}, {"type": "text", "text": "Be brief."}]);
    body["context_management"] = json!({"edits": []});
    let mut sent = folded(Format::Messages, &body).await;
    sent["messages"] = body["messages"].clone();
    assert_eq!(sent, body);

    let mut body = request(Format::Responses, &small_talk(20, &[]));
    body["prompt_cache_key"] = "shared".into();
    body["input"].as_array_mut().unwrap().push(json!({"type": "compaction_trigger"}));
    body["model"] = "small".into();
    let mut sent = folded(Format::Responses, &body).await;
    assert_eq!(sent["input"].as_array().unwrap().last().unwrap()["type"], "compaction_trigger");
    sent["input"] = body["input"].clone();
    assert_eq!(sent, body);
}

#[tokio::test]
async fn thinking_outlives_a_fold_only_for_a_model_that_is_known_not_to_check_it() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, TIGHT).await;
    for (model, stays) in [("claude-sonnet-4-6", true), ("deepseek-flash", true), ("claude-opus-5-5", false)] {
        let mut messages = small_talk(20, &[(0, model)]);
        messages[37]["signature"] = "signed".into();
        let mut body = request(Format::Messages, &messages);
        body["model"] = model.into();
        tersa.post(path(Format::Messages), &body).await;
        let sent = upstream.last().json().to_string();
        assert!(sent.contains("<tersa-brief>") && sent.contains("signed") == stays, "{sent}");
    }
}

#[tokio::test]
async fn an_overflow_inside_a_stream_is_relayed_and_the_clients_own_retry_is_folded() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "context.min_tokens = 60000").await;
    let failed = json!({"type": "response.failed", "response": {"error": {"code": "context_length_exceeded"}}});
    let (event, (reply, feed)) = (format!("data: {failed}\n\n"), Reply::stream());
    feed.send(Ok(event.clone().into())).unwrap();
    drop(feed);
    upstream.then(reply);
    let mut body = request(Format::Responses, &small_talk(40, &[]));
    body["stream"] = true.into();
    assert_eq!(tersa.send(Method::POST, path(Format::Responses), body.to_string()).await.text(), event);
    let retried = tersa.post(path(Format::Responses), &body).await;
    assert_eq!(retried.header("x-tersa-action"), "folded; reason=ceiling");
}

#[test]
fn a_longer_cache_life_is_waited_for_and_paid_for() {
    for (format, field, asked, life, write) in [
        (Format::Messages, "cache_control", json!({"type": "ephemeral"}), Period::minutes(5), 1.25),
        (Format::Messages, "cache_control", json!({"type": "ephemeral", "ttl": "1h"}), Period::hours(1), 2.0),
        (Format::Responses, "prompt_cache_options", json!({"ttl": "12h"}), Period::hours(12), 2.5),
    ] {
        let mut body = request(format, &[user("Hello.")]);
        body[field] = asked;
        let history = &tersa::internal::wire::parse(format, body.to_string().into()).unwrap().history;
        let previous = Some(&Checkpoint { head_digest: history.head_digest, ..Checkpoint::default() });
        let (policy, model) = (&ContextPolicy::default(), &Model::default());
        let at = |now| Planner { history, previous, edits_lost: false, summarises: false, policy, model, now };
        let end = Time::default() + life;
        assert!(at(end).is_warm() && !at(end + Period::seconds(1)).is_warm());
        assert_eq!(at(end).cache().unwrap().write, write);
    }
}
