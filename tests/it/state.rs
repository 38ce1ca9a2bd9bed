//! A session's state: what the traffic shows, what the application writes, and what reaches the model.

mod application;
mod prompt;
mod steps;
mod time;
mod traffic;

use http::Method;
use serde_json::{Value, json};

use crate::harness::*;

const SESSIONS: &str = "/_tersa/v1/sessions";

/// A client whose calls name a session, and which can use that session's routes.
struct Task {
    client: Client,
    path: String,
}

impl Task {
    fn new(client: &Client, name: &str) -> Self {
        Self { client: client.with("x-tersa-session", name), path: format!("{SESSIONS}/{name}") }
    }

    fn with(&self, header: &'static str, value: &str) -> Self {
        Self { client: self.client.with(header, value), path: self.path.clone() }
    }

    fn keyed(&self, key: &str) -> Self {
        self.with("idempotency-key", key)
    }

    async fn route(&self, method: Method, rest: &str, body: Value) -> CompletedCall {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.client.send(method, &format!("{}{rest}", self.path), body).await
    }

    async fn read(&self, rest: &str) -> CompletedCall {
        self.route(Method::GET, rest, Value::Null).await
    }

    async fn view(&self) -> Value {
        self.flush().await;
        self.read("").await.expect(200)
    }

    async fn patch(&self, patch: Value) -> CompletedCall {
        self.route(Method::PATCH, "", patch).await
    }

    async fn expect(&self, event: &str, body: Value) -> CompletedCall {
        self.route(Method::PUT, &format!("/events/{event}"), body).await
    }

    async fn deliver(&self, event: &str, key: &str, body: Value) -> CompletedCall {
        self.keyed(key).route(Method::POST, &format!("/events/{event}"), body).await
    }

    async fn claim(&self, key: &str) -> CompletedCall {
        self.keyed(key).route(Method::POST, "/actions", Value::Null).await
    }

    async fn conclude(&self, key: &str, body: Value) -> CompletedCall {
        self.route(Method::PUT, &format!("/actions/{key}"), body).await
    }

    /// The name, outcome and tries of each entry in the tool ledger.
    async fn ledger(&self) -> Value {
        let view = self.view().await;
        let entries = view["tools"].as_array().unwrap().iter();
        entries.map(|tool| json!([tool["name"], tool["outcome"], tool["tries"]])).collect()
    }
}

impl std::ops::Deref for Task {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl CompletedCall {
    #[track_caller]
    fn expect(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text());
        self.json()
    }

    #[track_caller]
    fn refuses(&self, status: u16, words: &str) {
        assert!(self.expect(status)["error"]["message"].as_str().unwrap().contains(words), "{}", self.text());
    }
}

fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}
