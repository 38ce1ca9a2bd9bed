//! Tenants, tokens, and what a web page in someone's browser can reach.

mod keys;
mod sessions;

use http::Method;
use regex::Regex;
use serde_json::{Value, json};

use crate::harness::*;

const ACME: &str = "tenants.acme.keys = ['acme-old', 'acme-new']\n";

/// Every route that takes a token, with a request that the owner of the data can make, in this order.
/// [`Owned::by`] gives the values for the names in braces.
const ROUTES: &[(&str, &str)] = &[
    ("POST /v1/flush", ""),
    ("GET /v1/report", ""),
    ("GET /v1/memories?user=ana", ""),
    ("GET /v1/memories?user=ana&q=invoices", ""),
    ("GET /v1/memories?project=shop", ""),
    ("GET /v1/memories?organisation=true", ""),
    ("GET /v1/memories/{id}", ""),
    ("GET /v1/memories/export?user=ana", ""),
    ("GET /v1/users/ana", ""),
    ("POST /v1/reveal", r#"{"user": "ana", "labels": ["{label}"]}"#),
    ("GET /v1/audit", ""),
    ("POST /v1/reveal", r#"{"session": "monday", "labels": ["{fact}"]}"#),
    ("GET /v1/sessions", ""),
    ("GET /v1/sessions?user=ana", ""),
    ("GET /v1/sessions/monday", ""),
    ("GET /v1/sessions/monday/prompt", ""),
    ("GET /v1/sessions/monday/versions", ""),
    ("GET /v1/sessions/monday/versions/{version}", ""),
    ("GET /v1/sessions/monday/actions/book", ""),
    ("PATCH /v1/sessions/monday", r#"{"facts": {"size": 2}}"#),
    ("POST /v1/sessions/monday/actions", "{}"),
    ("PUT /v1/sessions/monday/actions/book", r#"{"state": "done"}"#),
    ("PUT /v1/sessions/monday/events/paid", "{}"),
    ("POST /v1/sessions/monday/events/paid", "{}"),
    ("DELETE /v1/sessions/monday", ""),
    ("POST /v1/memories/explain", r#"{"text": "I like tea."}"#),
    ("POST /v1/memories?user=ana", r#"{"text": "I like tea."}"#),
    ("POST /v1/memories/import?organisation=true", r#"["We close on Sundays."]"#),
    ("PATCH /v1/memories/{id}", r#"{"text": "Send no invoices."}"#),
    ("DELETE /v1/memories/{id}", ""),
    ("DELETE /v1/users/ana", ""),
];

/// One tenant's data. All of it that could leak holds the word "quince".
struct Owned([(&'static str, String); 4]);

impl Owned {
    async fn by(owner: &Client) -> Self {
        let call = json!({"model": "quince", "messages": [user("I like quince.")]});
        owner.user("ana").with("x-tersa-session", "monday").post(path(Format::Chat), &call).await;
        owner.flush().await;
        owner.remember("project=shop", "We sell quince.").await;
        owner.remember("organisation=true", "We grow quince.").await;
        owner.remember("agent=quince", "We peel quince.").await;
        owner.get("/_tersa/v1/memories/export?agent=quince").await;
        let memory = owner.remember("user=ana", "Send quince invoices to quince@example.com").await;
        let session = "/_tersa/v1/sessions/monday";
        owner.with("idempotency-key", "book").post(&format!("{session}/actions"), &json!({})).await;
        let facts = json!({"task": "Sell quince", "facts": {"to": "quince@example.org"}}).to_string();
        let state = owner.send(Method::PATCH, session, facts).await.json();
        let last_word = |text: &Value| text.as_str().unwrap().rsplit(' ').next().unwrap().to_owned();
        Self([
            ("{id}", last_word(&memory["id"])),
            ("{label}", last_word(&memory["text"])),
            ("{fact}", last_word(&state["facts"]["to"])),
            ("{version}", state["version"].to_string()),
        ])
    }

    async fn ask(&self, client: &Client, (route, body): (&str, &str)) -> CompletedCall {
        let filled = |text: &str| self.0.iter().fold(text.to_owned(), |text, (name, value)| text.replace(name, value));
        let (method, path) = route.split_once(' ').unwrap();
        let client = client.with("idempotency-key", "once");
        client.send(method.parse().unwrap(), &format!("/_tersa{}", filled(path)), filled(body)).await
    }

    /// What the owner can read. Exports are left out, since each adds to the audit log.
    async fn view(&self, owner: &Client) -> Vec<String> {
        let reads = |route: &str| route.starts_with("GET") && !route.contains("export") && !route.contains("/users/");
        let mut answers = Vec::new();
        for &route in ROUTES.iter().filter(|(route, _)| reads(route)) {
            answers.push(self.ask(owner, route).await.text());
        }
        answers
    }
}

#[tokio::test]
async fn no_route_shows_or_changes_a_tenants_data_for_anyone_else() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, ACME).await;
    let (owner, stranger) = (tersa.with_key("acme-old"), tersa.with_key("another-key"));
    let owned = Owned::by(&owner).await;
    let before = owned.view(&owner).await;
    stranger.user("ana").with("x-tersa-session", "monday").with("x-tersa-project", "shop").says("Invoices?").await;
    assert!(!upstream.last().prompt().contains("quince"));
    stranger.flush().await;

    for &(route, body) in ROUTES {
        let chosen = format!("{route}{}tenant=acme", if route.contains('?') { '&' } else { '?' });
        for (client, route, status) in [
            (&tersa.with("authorization", ""), route, 401),
            (&tersa.with_key(""), route, 401),
            (&stranger, &chosen, 403),
            (&tersa.admin().with("origin", "https://pages.example"), &chosen, 403),
            (&tersa.admin().with("host", "rebound.example"), &chosen, 403),
        ] {
            assert_eq!(owned.ask(client, (route, body)).await.status, status, "{route}");
        }
        let answer = owned.ask(&stranger, (route, body)).await;
        assert!(answer.status < 500 && !answer.text().contains("quince"), "{route}: {answer:?}");
    }
    assert_eq!(owned.view(&owner).await, before);

    for &route in ROUTES {
        let answer = owned.ask(&owner, route).await;
        assert!(answer.status < 300 && answer.header("cache-control") == "no-store", "{route:?}: {answer:?}");
        assert!(!route.0.contains("reveal") || answer.text().contains("quince@"), "{route:?}: {answer:?}");
    }
}

/// The compiler checks a schema's fields against its type, but not their serde attributes.
#[tokio::test]
async fn every_answer_has_the_fields_that_the_openapi_document_gives() {
    let tersa = Tersa::before(&Upstream::start().await, ACME).await;
    let (owner, document) = (tersa.with_key("acme-old"), tersa.get("/_tersa/openapi.json").await.json());
    let (owned, name) = (Owned::by(&owner).await, Regex::new(r"\{\w+\}").unwrap());
    for &(route, body) in ROUTES {
        let (method, asked) = route.split('?').next().unwrap().split_once(' ').unwrap();
        let is_asked = |path: &str| {
            Regex::new(&format!("^{}$", name.replace_all(path, "[^/]+"))).unwrap().is_match(&format!("/_tersa{asked}"))
        };
        // The paths are sorted, so a literal one comes before one with a parameter in its place.
        let (_, item) = document["paths"].as_object().unwrap().iter().find(|(path, _)| is_asked(path)).unwrap();
        let answer = owned.ask(&owner, (route, body)).await;
        let content = &item[method.to_lowercase()]["responses"][answer.status.to_string()]["content"];
        if answer.status != 204 {
            check_fields(&document, &content["application/json"]["schema"], &answer.json());
        }
    }
}

/// The schemas that apply to `value`, with references followed and flattened or alternative ones taken apart.
fn schema_parts<'a>(document: &'a Value, schema: &'a Value, value: &Value) -> Vec<&'a Value> {
    if let Some(reference) = schema["$ref"].as_str() {
        return schema_parts(document, document.pointer(&reference[1..]).unwrap(), value);
    }
    let Some(parts) = schema["allOf"].as_array().or(schema["oneOf"].as_array()) else { return vec![schema] };
    let is_other_verdict =
        |part: &Value| part.pointer("/properties/verdict/enum/0").is_some_and(|verdict| *verdict != value["verdict"]);
    parts.iter().filter(|part| !is_other_verdict(part)).flat_map(|part| schema_parts(document, part, value)).collect()
}

fn check_fields(document: &Value, schema: &Value, value: &Value) {
    let parts = schema_parts(document, schema, value);
    for item in value.as_array().into_iter().flatten() {
        check_fields(document, &schema["items"], item);
    }
    for name in parts.iter().filter_map(|part| part["required"].as_array()).flatten() {
        assert!(value.is_null() || value.get(name.as_str().unwrap()).is_some(), "{value} lacks {name}");
    }
    let is_open = parts.iter().any(|part| part["additionalProperties"].is_object())
        || parts.iter().all(|part| part["properties"].is_null());
    for (name, field) in value.as_object().into_iter().flatten() {
        match parts.iter().find_map(|part| part["properties"].get(name)) {
            Some(schema) => check_fields(document, schema, field),
            None => assert!(is_open, "{name} is not described in {schema}"),
        }
    }
}

/// It reads the sources, so that a route cannot be added and left out of the test above.
#[test]
fn the_table_has_every_route() {
    let route = Regex::new(r#"(?:path = |\.route\(\s*)"/_tersa(/v1/[^"]+)""#).unwrap();
    let (name, mut found) = (Regex::new(r"\{\w+\}").unwrap(), 0);
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/api")).unwrap() {
        for (_, [path]) in route
            .captures_iter(&std::fs::read_to_string(file.unwrap().path()).unwrap_or_default())
            .map(|found| found.extract())
        {
            let row = Regex::new(&format!(r" {}($|\?)", name.replace_all(path, "[^/]+"))).unwrap();
            assert!(
                ROUTES.iter().any(|(route, _)| row.is_match(route)) || path.contains("openapi"),
                "add {path} to ROUTES"
            );
            found += 1;
        }
    }
    assert!(found > 10);
}

#[tokio::test]
async fn the_admin_token_opens_the_metrics_and_any_one_tenant() {
    let tersa = Tersa::before(&Upstream::start().await, ACME).await;
    tersa.remember("user=ana", "I like tea.").await;
    tersa.with_key("acme-old").remember("user=ana", "I like jam.").await;
    assert_eq!(tersa.admin().memories("user=ana&tenant=acme").await, ["I like jam."]);
    let unsure = tersa.admin().get("/_tersa/v1/memories?user=ana").await;
    assert!(unsure.status == 400 && unsure.text().contains("acme"), "{unsure:?}");
    assert_eq!(tersa.admin().delete("/_tersa/v1/users/ana?tenant=acme").await.json()["tenants"], 1);
    assert_eq!(tersa.memories("user=ana").await, ["I like tea."]);
    for (client, status) in [(tersa.admin(), 200), (tersa.with_key(KEY), 403), (tersa.with("authorization", ""), 401)] {
        assert_eq!(client.get("/_tersa/metrics").await.status, status);
    }
}

/// Whether what a user told `first` reaches the model when they call through `second`.
async fn shares(upstream: &Upstream, tersa: &Tersa, user: &str, [first, second]: [&Client; 2]) -> bool {
    first.user(user).says("I prefer my reports as PDF.").await;
    tersa.admin().flush().await;
    second.user(user).says("Prepare the sales report.").await;
    upstream.last().prompt().contains("PDF")
}

#[tokio::test]
async fn by_default_a_tenant_is_a_credential_whichever_header_carries_it() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, ACME).await;
    let bare = tersa.with("authorization", "");
    assert!(shares(&upstream, &tersa, "ana", [&tersa, &bare.with("x-api-key", KEY)]).await);
    assert!(shares(&upstream, &tersa, "bea", [&tersa.with_key("acme-old"), &tersa.with_key("acme-new")]).await);
    assert!(!shares(&upstream, &tersa, "cruz", [&tersa, &tersa.with_key("another-key")]).await);
    assert!(!shares(&upstream, &tersa, "dani", [&tersa, &bare]).await);
}

#[tokio::test]
async fn in_single_mode_all_keys_share_and_only_the_admin_token_opens_the_api() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "tenancy.mode = 'single'").await;
    assert!(shares(&upstream, &tersa, "ana", [&tersa, &tersa.with_key("another-key")]).await);
    assert_eq!(tersa.get("/_tersa/v1/memories?user=ana").await.status, 401);
    assert_eq!(tersa.admin().memories("user=ana").await.len(), 1);
}

#[tokio::test]
async fn in_configured_mode_strangers_are_refused_and_each_tenant_has_its_policy() {
    let upstream = Upstream::start().await;
    let policy = "tenancy.mode = 'configured'\ntenants.acme.privacy.kinds.email = 'keep'\n\
                  tenants.bolt = { keys = ['bolt'], memory.enabled = false, context.mode = 'off' }";
    let tersa = Tersa::before(&upstream, &format!("{ACME}{policy}")).await;
    for stranger in [tersa.with_key(KEY), tersa.with("authorization", "")] {
        assert_eq!((stranger.says("Hello.").await.status, stranger.get("/_tersa/v1/report").await.status), (401, 401));
    }
    assert!(upstream.received().is_empty());

    let (acme, bolt) = (tersa.with_key("acme-new"), tersa.with_key("bolt"));
    for (client, is_acme) in [(&acme, true), (&bolt, false)] {
        assert_eq!(shares(&upstream, &tersa, "ana", [client, client]).await, is_acme);
        client.ask(Format::Chat, &small_talk(30, &[])).await;
        assert_eq!(upstream.last().prompt().contains("<tersa-brief>"), is_acme);
        let memory = client.remember("user=ana", "Send invoices to ana@example.com").await;
        assert_eq!(memory.to_string().contains("ana@example.com"), is_acme);
    }
}

#[tokio::test]
async fn a_foreign_web_page_is_refused_and_no_program_is() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "server.allowed_hosts = ['tersa.internal']").await;
    // The Host, the Origin, and whether the API and the proxy serve the request.
    for (host, origin, api, proxy) in [
        ("localhost:8484", "", true, true),
        ("[::1]:8484", "", true, true),
        ("192.0.2.7", "", true, true),
        ("Tersa.Internal:8484", "", true, true),
        ("sidecar:8484", "", false, true),
        ("localhost.pages.example", "", false, true),
        ("localhost:8484", "http://localhost:8484", true, true),
        ("192.0.2.7:8484", "http://192.0.2.7:8484", true, true),
        ("127.0.0.1:8484", "https://tersa.internal", true, true),
        ("localhost:8484", "http://localhost:3000", false, true),
        ("localhost:8484", "vscode-webview://1a2b", false, true),
        ("localhost:8484", "https://pages.example", false, false),
        ("localhost:8484", "http://192.0.2.9", false, false),
        ("localhost:8484", "null", false, false),
        ("rebound.example:8484", "http://rebound.example:8484", false, false),
    ] {
        let (client, calls) = (tersa.with("host", host).with("origin", origin), upstream.received().len());
        let answers = [client.get("/_tersa/v1/report").await, client.says("Hello.").await];
        assert_eq!(
            answers.map(|answer| answer.status),
            [api, proxy].map(|is| if is { 200 } else { 403 }),
            "{host} {origin}"
        );
        assert_eq!(upstream.received().len() - calls, usize::from(proxy));
        assert_eq!(client.get("/_tersa/ready").await.status, 200);
    }
    let own_form = tersa.with("origin", "null").with("sec-fetch-site", "same-origin");
    assert_eq!(own_form.send(Method::POST, "/_tersa/v1/flush", "").await.status, 204);
    assert_eq!(tersa.with("host", "rebound.example").get("/_tersa/").await.status, 403);
}
