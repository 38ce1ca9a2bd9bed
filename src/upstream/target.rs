//! Picks the upstream for a request and joins the two paths. The host always comes from the policy.

use http::{HeaderMap, Uri};
use url::Url;

use crate::config::Policy;
use crate::domain::Format;
use crate::wire;

/// The upstream for Codex's calls under a ChatGPT login, which OpenAI's API would refuse.
pub(crate) const CHATGPT_UPSTREAM: &str = "chatgpt";
/// Claude Code's check of the connection, which has no header that shows whose it is.
const ANTHROPIC_PROBE: &str = "/api/hello";
const OLLAMA_PORT: u16 = 11434;
/// Ollama's default, whatever the model could take. Past it, the oldest messages are dropped without an error.
const OLLAMA_WINDOW: u32 = 4096;

/// Where a call is sent.
#[derive(Clone)]
pub struct Target {
    /// The key under `[upstreams]`.
    pub name: String,
    pub url: Url,
}

#[derive(Debug, thiserror::Error)]
#[error("the path names an upstream that is not in the policy; add it as upstreams.NAME.url")]
pub struct UnknownUpstream;

impl Target {
    /// The target of a client's request. `format` is that of its route, if it has one.
    pub fn of(
        policy: &Policy,
        uri: &Uri,
        headers: &HeaderMap,
        format: Option<Format>,
    ) -> Result<Self, UnknownUpstream> {
        let (name, path) = match uri.path().strip_prefix("/u/") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None if uri.path() == ANTHROPIC_PROBE => ("anthropic", uri.path()),
            None if headers.contains_key("chatgpt-account-id") && policy.upstreams.contains_key(CHATGPT_UPSTREAM) => {
                (CHATGPT_UPSTREAM, uri.path())
            }
            None => (wire::default_upstream(format, headers), uri.path()),
        };
        let base = &policy.upstreams.get(name).ok_or(UnknownUpstream)?.url;
        let mut url = join(base, path, wire::client_format(format, headers));
        let query: Vec<_> = base.query().into_iter().chain(uri.query()).collect();
        url.set_query((!query.is_empty()).then(|| query.join("&")).as_deref());
        Ok(Self { name: name.to_owned(), url })
    }

    /// The target for a call of Tersa's own to the named upstream.
    pub fn for_format(policy: &Policy, name: &str, format: Format) -> Result<Self, UnknownUpstream> {
        let base = &policy.upstreams.get(name).ok_or(UnknownUpstream)?.url;
        Ok(Self { name: name.to_owned(), url: join(base, wire::endpoint(format).path, format) })
    }

    /// The `/embeddings` route of the named upstream.
    pub fn for_embeddings(policy: &Policy, name: &str) -> Result<Self, UnknownUpstream> {
        let base = &policy.upstreams.get(name).ok_or(UnknownUpstream)?.url;
        let mut url = join(base, "/v1/embeddings", wire::EMBEDDINGS_FORMAT);
        url.set_query(base.query());
        Ok(Self { name: name.to_owned(), url })
    }

    /// The window that the server imposes unless the operator says otherwise.
    pub fn default_window(&self) -> Option<u32> {
        (self.url.port() == Some(OLLAMA_PORT)).then_some(OLLAMA_WINDOW)
    }
}

/// Joins a path to a base URL as the format's SDKs would, without repeating what both of them hold.
fn join(base: &Url, path: &str, format: Format) -> Url {
    let root = base.path().trim_end_matches('/');
    let below = |prefix: &str| path.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let endpoint = wire::endpoint(format);
    let has_v1 = root.ends_with("/v1") || !root.is_empty() && endpoint.base_url_has_version;
    let rest = below(root).or_else(|| below("/v1").filter(|_| has_v1)).unwrap_or(path);
    // The Vercel SDK takes every base URL to stand for `/v1`, even where the provider's own SDK does not.
    let lacks_v1 =
        !has_v1 && !endpoint.base_url_has_version && endpoint.path.strip_prefix("/v1").and_then(below).is_some();
    let mut url = base.clone();
    url.set_path(&format!("{root}{}{rest}", if lacks_v1 { "/v1" } else { "" }));
    url
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_join_as_each_providers_sdk_would_join_them() {
        let cases = [
            ("/v1", "/v1/chat/completions", Format::Chat, "/v1/chat/completions"),
            ("/v1/", "/chat/completions", Format::Chat, "/v1/chat/completions"),
            ("", "/v1/chat/completions", Format::Chat, "/v1/chat/completions"),
            ("/v1beta/openai", "/v1/chat/completions", Format::Chat, "/v1beta/openai/chat/completions"),
            ("/v1beta/openai", "/v1beta/openai/chat/completions", Format::Chat, "/v1beta/openai/chat/completions"),
            ("/api/v1", "/api/v1/responses", Format::Responses, "/api/v1/responses"),
            ("", "/openai/deployments/d/chat/completions", Format::Chat, "/openai/deployments/d/chat/completions"),
            ("/backend-api/codex", "/v1/responses", Format::Responses, "/backend-api/codex/responses"),
            ("", "/v1/messages", Format::Messages, "/v1/messages"),
            ("/api", "/v1/messages", Format::Messages, "/api/v1/messages"),
            ("/api/v1", "/v1/messages", Format::Messages, "/api/v1/messages"),
            ("", "/messages", Format::Messages, "/v1/messages"),
            ("/api", "/messages/count_tokens", Format::Messages, "/api/v1/messages/count_tokens"),
            ("/api/v1", "/messages", Format::Messages, "/api/v1/messages"),
            ("", "/anthropic/messages", Format::Messages, "/anthropic/messages"),
            ("/v1", "//elsewhere.test/x", Format::Chat, "/v1//elsewhere.test/x"),
        ];
        for (root, path, format, wanted) in cases {
            let url = join(&format!("https://provider.test{root}").parse().unwrap(), path, format);
            assert_eq!(url.as_str(), format!("https://provider.test{wanted}"));
        }
    }
}
