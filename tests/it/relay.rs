//! The proxy is transparent: what it does not edit goes both ways byte for byte.

use std::io::{self, Write};

use http::Method;
use serde_json::json;

use crate::harness::*;

const CHAT: &str = "/v1/chat/completions";

fn streamed(text: &str) -> String {
    json!({"model": MODEL, "stream": true, "messages": [user(text)]}).to_string()
}

#[tokio::test]
async fn a_short_request_goes_out_byte_for_byte_without_tersas_headers() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    for format in FORMATS {
        let body = format!("{:#}", request(format, &[user("¿Qué tal?")])).replacen('{', r#"{ "z": 1.10,"#, 1);
        let client =
            tersa.with("x-tersa-session", "s1").with("x-own", "1").with("connection", "x-hop").with("x-hop", "1");
        let answer = client.send(Method::POST, &format!("{}?beta=true", path(format)), body.clone()).await;

        let received = upstream.last();
        assert_eq!((received.body, received.path), (body.into(), format!("{}?beta=true", path(format))));
        assert_eq!(received.headers["x-own"], "1");
        assert!(!received.headers.contains_key("x-tersa-session") && !received.headers.contains_key("x-hop"));
        assert_eq!(
            (answer.header("x-tersa-action"), answer.header("x-tersa-session")),
            ("passed; reason=too_short", "s1")
        );
    }
}

#[tokio::test]
async fn unreadable_bodies_and_other_routes_pass_through() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "context.max_tokens = 500").await;
    let held = json!({"model": MODEL, "previous_response_id": "r1", "input": small_talk(20, &[])}).to_string();
    let cases = [
        (CHAT, b"{\"messages\": [".to_vec()),
        (CHAT, vec![0xff; 9]),
        ("/v1/embeddings", vec![0; 9]),
        ("/v1/responses", held.into()),
    ];
    for (path, body) in cases {
        assert_eq!(tersa.send(Method::POST, path, body.clone()).await.status, 200);
        assert_eq!(upstream.last().body, body);
    }
}

#[tokio::test]
async fn errors_and_redirects_reach_the_client_as_they_are() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    for status in [307, 400, 429, 529] {
        let response =
            http::Response::builder().status(status).header("location", "/v1/other").header("retry-after", "7");
        upstream.then(Reply::Raw(response.body("{ \"error\":  1}".into()).unwrap()));
        let answer = tersa.says("Hello.").await;
        assert_eq!((answer.status, answer.header("retry-after"), &*answer.text()), (status, "7", "{ \"error\":  1}"));
    }
    assert_eq!(upstream.received().len(), 4);
}

#[tokio::test]
async fn each_event_arrives_before_the_next_is_sent_and_a_cut_stream_is_cut() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let (reply, feed) = Reply::stream();
    upstream.then(reply);
    let mut answer = tersa.open(Method::POST, CHAT, streamed("Hello.")).await.unwrap();
    for event in [": ping\n\n", "data: {\"choices\": []}\n\n"] {
        feed.send(Ok(event.into())).unwrap();
        assert_eq!(answer.chunk().await.unwrap().unwrap(), event);
    }
    feed.send(Err(io::Error::other("cut"))).unwrap();
    assert!(answer.chunk().await.is_err());
}

#[tokio::test]
async fn a_client_that_leaves_cancels_the_providers_stream_and_is_still_billed() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let (reply, feed) = Reply::stream();
    upstream.then(reply);
    drop(
        tersa
            .open(Method::POST, "/v1/responses", json!({"model": MODEL, "input": "Hello.", "stream": true}).to_string())
            .await
            .unwrap(),
    );
    feed.closed().await;
    assert_eq!(tersa.report().await["calls"], 1);
}

#[tokio::test]
async fn an_open_stream_finishes_at_shutdown() {
    let upstream = Upstream::start().await;
    let mut tersa = Tersa::before(&upstream, "").await;
    let (reply, feed) = Reply::stream();
    upstream.then(reply);
    let answer = tersa.open(Method::POST, CHAT, streamed("Hello.")).await.unwrap();
    tersa.signal("TERM").await;
    while tokio::net::TcpStream::connect(tersa.url.trim_start_matches("http://")).await.is_ok() {}
    feed.send(Ok("data: [DONE]\n\n".into())).unwrap();
    drop(feed);
    assert_eq!(answer.text().await.unwrap(), "data: [DONE]\n\n");
    assert_eq!(tersa.exit_code().await, Some(0));
    assert!(tersa.home.run(&["report", "--json"]).await.stdout.contains("\"calls\": 1"));
}

#[tokio::test]
async fn packed_requests_are_folded_or_else_left_packed() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "server.max_body_mib = 1").await;
    let pack = |encoding: &str, body: &[u8]| match encoding {
        "zstd" => zstd::encode_all(body, 1).unwrap(),
        _ => {
            let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            packer.write_all(body).unwrap();
            packer.finish().unwrap()
        }
    };
    for encoding in ["gzip", "zstd"] {
        let client = tersa.with("content-encoding", encoding);
        let short = pack(encoding, request(Format::Chat, &[user("Hello.")]).to_string().as_bytes());
        client.send(Method::POST, CHAT, short.clone()).await;
        assert_eq!(
            (upstream.last().body, upstream.last().headers["content-encoding"].to_str().unwrap()),
            (short.into(), encoding)
        );

        client
            .send(
                Method::POST,
                CHAT,
                pack(encoding, request(Format::Chat, &small_talk(30, &[])).to_string().as_bytes()),
            )
            .await;
        assert!(
            upstream.last().prompt().contains("<tersa-brief>")
                && !upstream.last().headers.contains_key("content-encoding")
        );

        let bomb = client.send(Method::POST, CHAT, pack(encoding, &vec![b' '; 2 << 20])).await;
        assert!(bomb.status == 413 && bomb.text().contains("server.max_body_mib"), "{bomb:?}");
    }
    assert_eq!(tersa.send(Method::POST, CHAT, vec![b' '; 2 << 20]).await.status, 413);
    assert_eq!(upstream.received().len(), 4);
}

#[tokio::test]
async fn an_unreachable_provider_gives_a_502_in_the_callers_format() {
    // Bound but not listening, so that nothing else can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let tersa = Home::new(&format!("http://{}", closed.local_addr().unwrap()), "").serve().await;
    let (chat, messages) = (tersa.says("Hello.").await, tersa.ask(Format::Messages, &[user("Hello.")]).await);
    assert_eq!((chat.status, messages.status), (502, 502));
    assert!(chat.json()["error"]["message"].as_str().unwrap().contains("upstreams.openai"));
    assert_eq!(messages.json()["type"], "error");
}

#[tokio::test]
async fn named_upstreams_and_other_providers_paths_are_routed_and_folded() {
    let (usual, other) = (Upstream::start().await, Upstream::start().await);
    let url = &other.url;
    let policy = format!(
        "upstreams.azure.url = '{url}'\nupstreams.gemini.url = '{url}/v1beta/openai'\nupstreams.router.url = '{url}/api/v1'"
    );
    let tersa = Tersa::before(&usual, &policy).await;
    let azure = "/openai/deployments/d/chat/completions?api-version=1";
    let routes = [
        (format!("/u/azure{azure}"), azure),
        ("/u/gemini/v1/chat/completions".into(), "/v1beta/openai/chat/completions"),
        ("/u/router/chat/completions".into(), "/api/v1/chat/completions"),
    ];
    for (asked, reached) in routes {
        tersa.post(&asked, &request(Format::Chat, &small_talk(30, &[]))).await;
        assert_eq!(other.last().path, reached);
        assert!(other.last().prompt().contains("<tersa-brief>"));
    }
    assert_eq!(tersa.get("/u/nowhere/v1/models").await.status, 404);
    assert_eq!(tersa.with("upgrade", "websocket").with("connection", "upgrade").get("/v1/responses").await.status, 426);
    assert!(usual.received().is_empty());
}

#[tokio::test]
async fn start_up_stops_with_the_cause() {
    let upstream = Upstream::start().await;
    let taken = format!("server.listen = '{}'", upstream.url.trim_start_matches("http://"));
    let cases = [
        (&*taken, "in use"),
        ("store.dir = 'tersa.toml/inside'", "tersa.toml/inside"),
        ("context.max_token = 1", "max_tokens"),
    ];
    for (policy, cause) in cases {
        let ran = Home::new(&upstream.url, policy).run(&["serve"]).await;
        assert!(ran.code == Some(1) && ran.stderr.contains(cause), "{ran:?}");
    }
}
