//! Asks an Ollama server for the window that it runs a model with.

use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING};
use http::{HeaderMap, Method};
use http_body_util::{BodyExt, Limited};
use serde_json::{Value, json};

use super::clients::Clients;
use super::target::{Target, join_for};
use crate::config::Policy;
use crate::wire::Platform;

/// The window of versions that do not report one, and the least that later ones choose by themselves.
pub(crate) const SMALLEST_OLLAMA_WINDOW: u32 = 4096;
const MAX_ANSWER_BYTES: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(crate) enum OllamaWindow {
    InUse(u32),
    /// The model is not loaded, so only the most that it could take is known.
    AtMost(u32),
}

impl Clients {
    /// None if the server does not tell. `headers` are those of the client's call, for the sake of its credential.
    pub(crate) async fn ollama_window(
        &self,
        policy: &Policy,
        target: &Target,
        headers: &HeaderMap,
        model: &str,
    ) -> Option<OllamaWindow> {
        let ask = async |method, path, body: Bytes| -> Option<Value> {
            let url = join_for(Platform::Ollama, &policy.upstreams.get(&target.name)?.url, path);
            let mut headers = headers.clone();
            headers.remove(CONTENT_ENCODING);
            headers.remove(ACCEPT_ENCODING);
            let answer = self.send(policy, &Target { url, ..target.clone() }, method, headers, body).await.ok()?;
            serde_json::from_slice(&Limited::new(answer.into_body(), MAX_ANSWER_BYTES).collect().await.ok()?.to_bytes())
                .ok()
        };
        let loaded = ask(Method::GET, "/api/ps", Bytes::new()).await.unwrap_or_default();
        let bare = |name: &str| name.trim_end_matches(":latest").to_ascii_lowercase();
        let is_model = |entry: &&Value| entry["name"].as_str().is_some_and(|name| bare(name) == bare(model));
        if let Some(entry) = loaded["models"].as_array()?.iter().find(is_model) {
            return Some(OllamaWindow::InUse(tokens(&entry["context_length"]).unwrap_or(SMALLEST_OLLAMA_WINDOW)));
        }
        let shown = ask(Method::POST, "/api/show", json!({"model": model}).to_string().into()).await?;
        let mut parameters = shown["parameters"].as_str().unwrap_or_default().lines();
        let own = parameters.find_map(|line| line.strip_prefix("num_ctx")?.trim().parse().ok().filter(|&set| set > 0));
        let mut facts = shown["model_info"].as_object().into_iter().flatten();
        let most = facts.find(|(key, _)| key.ends_with(".context_length")).and_then(|(_, length)| tokens(length));
        own.map(OllamaWindow::InUse).or(most.map(OllamaWindow::AtMost))
    }
}

fn tokens(count: &Value) -> Option<u32> {
    count.as_u64()?.try_into().ok().filter(|&tokens| tokens > 0)
}
