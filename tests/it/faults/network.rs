//! A provider that hangs or cuts its stream, and a client that leaves or stalls.

use std::io;

use http::Method;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use crate::harness::*;
use crate::store::rig::on_each;

async fn open_stream(client: &Client, upstream: &Upstream, text: &str) -> (reqwest::Response, Feed) {
    let (reply, feed) = Reply::stream();
    upstream.then(reply);
    let body = request(Format::Chat, &[user(text)]).to_string();
    (client.open(Method::POST, path(Format::Chat), body).await.unwrap(), feed)
}

#[tokio::test]
async fn a_provider_that_hangs_is_given_up_on() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "upstreams.openai.timeout = '1s'").await;
    upstream.then(Reply::Silence);
    let meanwhile = async {
        upstream.reached(1).await;
        tersa.ask(Format::Messages, &[user("Hello.")]).await
    };
    let (hung, other) = tokio::join!(tersa.says("Hello."), meanwhile);
    assert_eq!((hung.status, other.status), (504, 200));
    assert_eq!(tersa.metric("faults_total{kind=\"unreachable\"}").await, 1);

    let (stalled, _feed) = open_stream(&tersa, &upstream, "Hello.").await;
    assert!(stalled.text().await.is_err(), "a clean end would pass for a whole answer");
}

#[tokio::test]
async fn a_cut_stream_is_counted_and_billed_and_what_the_user_said_is_kept() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let tersa = rig.home(&upstream, "").serve().await;
        let (answer, feed) = open_stream(&tersa.user("ana"), &upstream, "I prefer my reports as PDF.").await;
        feed.send(Err(io::Error::other("cut"))).unwrap();
        assert!(answer.text().await.is_err());
        assert_eq!(tersa.metric("faults_total{kind=\"broken_stream\"}").await, 1);
        assert_eq!(tersa.report().await["calls"], 1);
        assert_eq!(tersa.user("ana").says("Prepare the sales report.").await.status, 200);
        assert!(upstream.last().prompt().contains("PDF"));
    })
    .await;
}

#[tokio::test]
async fn a_client_that_leaves_before_or_during_the_answer_frees_its_place() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let tersa = rig.home(&upstream, "server.max_open_calls = 1").serve().await;
        upstream.then(Reply::Silence);
        tokio::select! {
            answer = tersa.says("Hello.") => panic!("{answer:?}"),
            () = upstream.reached(1) => {}
        }
        while tersa.metric("open_calls").await > 0 {}

        let (answer, feed) = open_stream(&tersa, &upstream, "Hello.").await;
        assert_eq!(tersa.says("Hello.").await.status, 503);
        drop(answer);
        feed.closed().await;
        while tersa.metric("open_calls").await > 0 {}
        assert_eq!(tersa.says("Hello.").await.status, 200);
        assert_eq!(tersa.report().await["calls"], 2);
    })
    .await;
}

#[tokio::test]
async fn a_body_that_never_ends_is_refused() {
    let tersa = Tersa::before(&Upstream::start().await, "server.read_timeout = '1s'").await;
    for route in [path(Format::Chat), "/_tersa/v1/memories?user=ana"] {
        let mut stream = TcpStream::connect(tersa.url.trim_start_matches("http://")).await.unwrap();
        let head = format!("POST {route} HTTP/1.1\r\nauthorization: Bearer {KEY}\r\ncontent-length: 9\r\n\r\n{{");
        stream.write_all(head.as_bytes()).await.unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).await.unwrap();
        assert!(answer.starts_with("HTTP/1.1 408") && answer.contains("server.read_timeout"), "{answer}");
    }
}

#[tokio::test]
async fn a_reused_connection_that_closes_with_no_answer_is_tried_once_more_and_a_new_one_is_not() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let tersa = Home::new(&format!("http://{}", listener.local_addr().unwrap()), "").serve().await;
    let read_request = async |stream: &mut TcpStream| {
        let mut request = Vec::new();
        while !request.ends_with(b"\"test-model\"}") && stream.read_buf(&mut request).await.unwrap() > 0 {}
    };
    let provider = async {
        // Each connection answers so many requests, and closes on the next.
        for answers in [1, 1, 0] {
            let (mut stream, _) = listener.accept().await.unwrap();
            for _ in 0..answers {
                read_request(&mut stream).await;
                stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 2\r\n\r\n{}").await.unwrap();
            }
            read_request(&mut stream).await;
        }
    };
    let client = async {
        for status in [200, 200, 502] {
            let body = format!(r#"{{"messages":[{}],"model":"{MODEL}"}}"#, user("Hello."));
            assert_eq!(tersa.send(Method::POST, path(Format::Chat), body).await.status, status);
            while tersa.metric("open_calls").await > 0 {}
        }
    };
    tokio::join!(provider, client);
}
