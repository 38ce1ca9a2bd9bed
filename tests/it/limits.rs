//! Past a limit on size or rate comes a clear refusal, and a history too odd to plan passes through.

use http::Method;
use serde_json::json;

use crate::harness::*;

const CHAT: &str = "/v1/chat/completions";

#[tokio::test]
async fn open_calls_and_bytes_in_flight_are_bounded_and_freed() {
    let body = json!({"model": MODEL, "stream": true, "messages": [user(&"a ".repeat(450_000))]}).to_string();
    let cases = [
        ("server.max_open_calls = 2", "max_open_calls"),
        ("server.max_body_mib = 1\nserver.max_in_flight_mib = 2", "max_in_flight_mib"),
    ];
    for (policy, key) in cases {
        let upstream = Upstream::start().await;
        let tersa = Tersa::before(&upstream, policy).await;
        let mut open = Vec::new();
        for _ in 0..2 {
            let (reply, feed) = Reply::stream();
            upstream.then(reply);
            open.push((tersa.open(Method::POST, CHAT, body.clone()).await.unwrap(), feed));
        }
        let refused = tersa.send(Method::POST, CHAT, body.clone()).await;
        assert!(
            refused.status == 503 && refused.text().contains(key) && refused.header("retry-after") == "1",
            "{refused:?}"
        );

        for (answer, feed) in open {
            drop(feed);
            answer.bytes().await.unwrap();
        }
        assert_eq!(tersa.says("Hello.").await.status, 200);
    }
}

#[tokio::test]
async fn too_deep_or_too_many_passes_through_unread() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let nested = format!(r#"{{"role":"user","content":"Hi.","x":{}{}}}"#, "[".repeat(300), "]".repeat(300));
    let many = vec![r#"{"role":"user"}"#; 200_001].join(",");
    for messages in [nested, many] {
        let body = format!(r#"{{"messages":[{messages}]}}"#);
        upstream.then(Reply::json(200, json!({})));
        let answer = tersa.send(Method::POST, CHAT, body.clone()).await;
        assert_eq!(answer.header("x-tersa-action"), "passed; reason=unreadable");
        assert!(upstream.last().body == body);
    }
}

#[tokio::test]
async fn a_client_that_stops_reading_loses_its_place() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "server.max_open_calls = 1\nserver.read_timeout = '1s'").await;
    let (reply, feed) = Reply::stream();
    let chunk = bytes::Bytes::from(vec![b':'; 1 << 20]);
    (0..64).for_each(|_| feed.send(Ok(chunk.clone())).unwrap());
    upstream.then(reply);
    let _unread = tersa.open(Method::GET, "/v1/files/large", "").await.unwrap();
    feed.closed().await;
    while tersa.says("Hello.").await.status != 200 {}
}

#[tokio::test]
async fn thousands_of_loaded_tools_in_one_round_are_kept_once() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "context.mode = 'always'").await;
    let ids = || (0..3000).map(|number| format!("c{number}"));
    let calls =
        ids().map(|id| json!({"type": "tool_search_call", "call_id": id, "execution": "client", "arguments": {}}));
    let outputs = ids().map(|id| json!({"type": "tool_search_output", "call_id": id, "tools": []}));
    let input: Vec<_> =
        [user("Load them.")].into_iter().chain(calls).chain(outputs).chain(small_talk(200, &[])).collect();
    let answer = tersa.post("/v1/responses", &json!({"model": MODEL, "input": input})).await;
    assert!(answer.header("x-tersa-action").starts_with("folded"), "{answer:?}");
    assert_eq!(upstream.last().json().to_string().matches("tool_search_output").count(), 3000);
}
