//! Running Tersa from day to day: probes, metrics, logs, reloading and the OpenAPI document.

use std::collections::BTreeSet;
use std::fs;
use std::process::Stdio;

use http::Method;
use regex::Regex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader, Lines};
use tokio::process::{Child, ChildStderr};

use crate::harness::*;

/// A proxy whose greeting is kept, and whose log can be waited for.
struct Watched {
    process: Child,
    greeting: Vec<String>,
    log: Lines<BufReader<ChildStderr>>,
    /// Its folder goes with the last copy.
    _home: Home,
}

impl Watched {
    async fn start(home: &Home) -> Self {
        let mut process = home.command(&["serve"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let greeting = until(&mut BufReader::new(process.stdout.take().unwrap()).lines(), "Admin token").await;
        Self { log: BufReader::new(process.stderr.take().unwrap()).lines(), process, greeting, _home: home.clone() }
    }

    /// The address on the greeting's line that has `words`.
    fn address(&self, words: &str) -> &str {
        self.greeting.iter().find(|line| line.contains(words)).unwrap().split('/').nth(2).unwrap()
    }

    fn client(&self, words: &str) -> Client {
        Client::new(&format!("http://{}", self.address(words)))
    }

    async fn signal(&self, name: &str) {
        send_signal(&self.process, name).await;
    }

    /// Returns the log's lines up to the one that tells how it went.
    async fn reload(&mut self, outcome: &str) -> Vec<String> {
        self.signal("HUP").await;
        until(&mut self.log, outcome).await
    }
}

async fn until(lines: &mut Lines<BufReader<impl AsyncRead + Unpin>>, words: &str) -> Vec<String> {
    let mut read = Vec::<String>::new();
    while !read.last().is_some_and(|line| line.contains(words)) {
        read.push(lines.next_line().await.unwrap().unwrap_or_else(|| panic!("no {words:?} in {read:#?}")));
    }
    read
}

#[tokio::test]
async fn output_that_is_no_terminal_holds_no_way_in() {
    let upstream = Upstream::start().await;
    let greeting = Watched::start(&Home::new(&upstream.url, "")).await.greeting.join("\n");
    assert!(greeting.contains("/_tersa/\n") && greeting.contains("in TERSA_ADMIN_TOKEN"), "{greeting}");
    assert!(!greeting.contains(ADMIN_TOKEN) && !greeting.contains("code="), "{greeting}");
}

#[tokio::test]
async fn the_probe_listener_serves_probes_and_metrics_only() {
    let upstream = Upstream::start().await;
    let mut tersa = Watched::start(&Home::new(&upstream.url, "server.probe_listen = '127.0.0.1:0'")).await;
    let (proxy, probes) = (tersa.client("listening"), tersa.client("Probes"));
    proxy.says("Hello there.").await;
    proxy.flush().await;

    let metrics = format!("{}/_tersa/metrics", probes.url);
    assert!(tersa.greeting.iter().any(|line| line.ends_with(&metrics)), "{:?}", tersa.greeting);
    let anyone = probes.with("authorization", "");
    assert_eq!(anyone.get("/_tersa/ready").await.status, 200);
    assert_eq!(anyone.get("/_tersa/health").await.json(), json!({"store_answers": true}));
    assert_eq!(anyone.get("/_tersa/metrics").await.status, 401);
    assert_eq!(probes.get("/_tersa/metrics").await.status, 403);
    let metrics = probes.admin().get("/_tersa/metrics").await.text();
    assert!(metrics.contains("tersa_calls_total{action=\"passed\",reason=\"too_short\"} 1\n"), "{metrics}");
    for path in ["/_tersa/", "/_tersa/v1/report", "/_tersa/openapi.json", "/v1/models"] {
        assert_eq!(probes.admin().get(path).await.status, 404, "{path}");
    }
    assert_eq!(probes.says("Hello there.").await.status, 404);
    assert_eq!(upstream.received().len(), 1);

    tersa.signal("TERM").await;
    assert_eq!(tersa.process.wait().await.unwrap().code(), Some(0));
}

#[tokio::test]
async fn a_store_that_cannot_be_used_shows_in_health_and_fails_no_probe() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let operator = tersa.home.clone().with_env("TERSA_SERVER__LISTEN", tersa.url.trim_start_matches("http://"));
    let checked = operator.run(&["health"]).await;
    assert_eq!((checked.code, checked.stdout.as_str()), (Some(0), "ok\n"), "{checked:?}");

    // A process that holds the old key can no longer use the store.
    assert_eq!(tersa.home.run(&["key", "rotate"]).await.code, Some(0));
    let health = tersa.get("/_tersa/health").await;
    assert_eq!((health.status, health.json()), (200, json!({"store_answers": false})));
    assert_eq!(tersa.get("/_tersa/ready").await.status, 200);
    assert_eq!(tersa.says("Hello there.").await.status, 200);
    let checked = operator.run(&["health"]).await;
    assert!(checked.code == Some(0) && checked.stdout.starts_with("degraded"), "{checked:?}");
}

#[tokio::test]
async fn the_health_command_fails_where_no_tersa_serves() {
    let upstream = Upstream::start().await;
    // Bound, so that it is ours, but not listening.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    for address in [closed.local_addr().unwrap().to_string(), upstream.url.replace("http://", "")] {
        let checked = Home::new(&upstream.url, &format!("server.probe_listen = '{address}'")).run(&["health"]).await;
        assert!(checked.code == Some(1) && checked.stderr.contains(&address), "{checked:?}");
    }
}

#[tokio::test]
async fn a_hang_up_reloads_the_policy_and_a_bad_file_leaves_the_old_one() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "");
    let mut tersa = Watched::start(&home).await;
    let client = tersa.client("listening");
    let action = async || client.says("Hello there.").await.header("x-tersa-action").to_owned();
    assert_eq!(action().await, "passed; reason=too_short");

    home.write_policy(&upstream.url, "context.mode = 'off'");
    tersa.reload("reloaded the policy").await;
    assert_eq!(action().await, "passed; reason=off");

    home.write_policy(&upstream.url, "context.mood = 'auto'");
    let log = tersa.reload("the old policy stays in force").await;
    assert!(log.last().unwrap().contains("mood"), "{log:?}");
    assert_eq!(action().await, "passed; reason=off");
}

#[tokio::test]
async fn json_logs_are_one_object_a_line_with_no_secret() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "server.log_format = 'json'");
    let mut tersa = Watched::start(&home).await;
    tersa.client("listening").says("My boat is called Albatross.").await;
    tersa.client("listening").admin().flush().await;
    home.write_policy(&upstream.url, "context.mode = \"two\nlines");

    let log = tersa.reload("the old policy stays in force").await;
    assert!(log.len() > 1);
    for line in log {
        let entry: Value = serde_json::from_str(&line).unwrap();
        assert!(["timestamp", "level", "message"].iter().all(|field| entry[field].is_string()), "{line}");
        assert!(![KEY, ADMIN_TOKEN, "Albatross"].iter().any(|secret| line.contains(secret)), "{line}");
    }
}

#[tokio::test]
async fn a_wrong_date_range_names_its_fault() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    for (query, fault) in [
        ("from=yesterday", "\"from\" must be"),
        ("to=2026-02-30", "\"to\" must be"),
        ("to=2026-02-03T10:00", "\"to\" must be"),
        ("from=2026-03-02&to=2026-03-01", "is after"),
    ] {
        let answer = tersa.get(&format!("/_tersa/v1/report?{query}")).await;
        assert_eq!(answer.status, 400, "{query}");
        assert!(answer.json()["error"]["message"].as_str().unwrap().contains(fault), "{answer:?}");
    }
    assert_eq!(tersa.get("/_tersa/v1/report?from=0001-01-01&to=9999-12-31").await.status, 200);
}

#[tokio::test]
async fn a_body_that_may_be_left_out_may_be_empty_in_chunks_too() {
    let tersa = Tersa::before(&Upstream::start().await, "").await;
    let mut socket = tokio::net::TcpStream::connect(tersa.url.trim_start_matches("http://")).await.unwrap();
    let head = format!("host: localhost\r\nauthorization: Bearer {KEY}\r\ntransfer-encoding: chunked");
    let request = format!("PUT /_tersa/v1/sessions/trip/events/paid HTTP/1.1\r\n{head}\r\n\r\n0\r\n\r\n");

    socket.write_all(request.as_bytes()).await.unwrap();

    assert_eq!(until(&mut BufReader::new(socket).lines(), "HTTP/1.1").await, ["HTTP/1.1 200 OK"]);
}

#[tokio::test]
async fn the_openapi_document_and_the_manual_cover_every_route() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let document = tersa.with("authorization", "").get("/_tersa/openapi.json").await.json();
    let manual = include_str!("../../docs/api.md");

    // The paths come from the sources, and their methods from the running router.
    let (mut served, route) = (BTreeSet::new(), Regex::new(r#"(?:path = |\.route\(\s*)"([^"]+)""#).unwrap());
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/api")).unwrap() {
        let source = fs::read_to_string(file.unwrap().path()).unwrap_or_default();
        for (_, [path]) in route.captures_iter(&source).map(|found| found.extract()) {
            let refusal = tersa.send(Method::TRACE, &path.replace(['{', '}'], ""), "").await;
            let methods = refusal.header("allow").split(',').map(str::trim).filter(|method| *method != "HEAD");
            served.extend(methods.map(|method| format!("{} {path}", method.to_lowercase())));
            assert!(manual.contains(&format!("{}`", path.trim_start_matches("/_tersa"))), "docs/api.md lacks {path}");
        }
    }
    let paths = document["paths"].as_object().unwrap().iter();
    let described =
        paths.flat_map(|(path, item)| item.as_object().unwrap().keys().map(move |method| format!("{method} {path}")));
    assert_eq!(described.collect::<BTreeSet<_>>(), served);

    let members = |object: &Value| object.as_object().unwrap().values().cloned().collect::<Vec<_>>();
    for operation in members(&document["paths"]).iter().flat_map(members) {
        assert!(members(&operation["responses"]).iter().all(|answer| answer["description"].is_string()), "{operation}");
    }
    let text = document.to_string();
    for reference in Regex::new(r##""\$ref":"#([^"]+)""##).unwrap().captures_iter(&text) {
        assert!(document.pointer(&reference[1]).is_some(), "{} is not defined", &reference[1]);
    }
    let names = Regex::new(r#""operationId":"[^"]+""#).unwrap();
    assert_eq!(names.find_iter(&text).map(|name| name.as_str()).collect::<BTreeSet<_>>().len(), served.len());
}
