//! Picks the upstream for a request and joins the two paths. The host always comes from the policy.

use http::{HeaderMap, Uri};
use url::Url;

use crate::config::Policy;
use crate::domain::Format;

const OLLAMA_PORT: u16 = 11434;
/// Ollama's default, whatever the model could take. Past it, the oldest messages are dropped without an error.
const OLLAMA_WINDOW: u32 = 4096;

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
    /// The family of a request, which decides its default upstream and the shape of Tersa's own errors.
    pub fn family(format: Option<Format>, headers: &HeaderMap) -> Format {
        format.unwrap_or(if headers.contains_key("anthropic-version") { Format::Messages } else { Format::Chat })
    }

    pub fn of(
        policy: &Policy,
        uri: &Uri,
        headers: &HeaderMap,
        format: Option<Format>,
    ) -> Result<Self, UnknownUpstream> {
        let is_anthropic = format == Some(Format::Messages) || headers.contains_key("anthropic-version");
        let (name, path) = match uri.path().strip_prefix("/u/") {
            Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
            None => (if is_anthropic { "anthropic" } else { "openai" }, uri.path()),
        };
        let base = &policy.upstreams.get(name).ok_or(UnknownUpstream)?.url;
        let mut url = join(base, path, Self::family(format, headers));
        let query: Vec<_> = base.query().into_iter().chain(uri.query()).collect();
        url.set_query((!query.is_empty()).then(|| query.join("&")).as_deref());
        Ok(Self { name: name.to_owned(), url })
    }

    /// The route for a call of Tersa's own to the named upstream.
    pub fn for_format(policy: &Policy, name: &str, format: Format) -> Result<Self, UnknownUpstream> {
        let path = match format {
            Format::Chat => "/v1/chat/completions",
            Format::Responses => "/v1/responses",
            Format::Messages => "/v1/messages",
        };
        Ok(Self {
            name: name.to_owned(),
            url: join(&policy.upstreams.get(name).ok_or(UnknownUpstream)?.url, path, format),
        })
    }

    /// The window that the server imposes unless the operator says otherwise.
    pub fn default_window(&self) -> Option<u32> {
        (self.url.port() == Some(OLLAMA_PORT)).then_some(OLLAMA_WINDOW)
    }
}

/// OpenAI's SDKs take a base URL that stands for `/v1`; Anthropic's add `/v1` themselves.
fn join(base: &Url, path: &str, family: Format) -> Url {
    let root = base.path().trim_end_matches('/');
    let below = |prefix: &str| path.strip_prefix(prefix).filter(|rest| rest.is_empty() || rest.starts_with('/'));
    let stands_for_v1 = !root.is_empty() && family != Format::Messages;
    let rest = below(root).or_else(|| below("/v1").filter(|_| stands_for_v1 || root.ends_with("/v1"))).unwrap_or(path);
    let mut url = base.clone();
    url.set_path(&format!("{root}{rest}"));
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
            ("/v1", "//elsewhere.test/x", Format::Chat, "/v1//elsewhere.test/x"),
        ];
        for (root, path, family, wanted) in cases {
            let url = join(&format!("https://provider.test{root}").parse().unwrap(), path, family);
            assert_eq!(url.as_str(), format!("https://provider.test{wanted}"));
        }
    }
}
