//! Picks the upstream for a request and joins the two paths. The host always comes from the policy.

use http::{HeaderMap, Uri};
use url::Url;

use crate::config::{Policy, UpstreamPolicy};
use crate::domain::Format;
use crate::wire::{self, ModelPath, Platform};

/// The upstream for Codex's calls under a ChatGPT login, which OpenAI's API would refuse.
pub(crate) const CHATGPT_UPSTREAM: &str = "chatgpt";
/// Claude Code's check of the connection, which has no header that shows whose it is.
const ANTHROPIC_PROBE: &str = "/api/hello";
const OLLAMA_PORT: u16 = 11434;

/// Where a call is sent.
#[derive(Clone)]
pub struct Target {
    /// The key under `[upstreams]`.
    pub name: String,
    pub url: Url,
    /// The window that the request or the server sets for this call, whatever the model could take.
    pub window: Option<u32>,
}

#[derive(Debug, thiserror::Error)]
pub enum UnknownUpstream {
    #[error("the path names an upstream that is not in the policy; add it as upstreams.NAME.url")]
    Named,
    #[error("this path's host depends on your region; set upstreams.{0}.url")]
    Cloud(&'static str),
}

impl Target {
    /// The target of a client's request. `format` is that of its route, if it has one.
    pub fn of(
        policy: &Policy,
        uri: &Uri,
        headers: &HeaderMap,
        format: Option<Format>,
    ) -> Result<Self, UnknownUpstream> {
        let named = uri.path().strip_prefix("/u/").map(|rest| rest.split_at(rest.find('/').unwrap_or(rest.len())));
        let path = named.map_or(uri.path(), |(_, path)| path);
        let usual = wire::default_upstream(format, headers);
        let is_for_a_maker =
            named.is_none() && policy.upstreams.get(usual).is_some_and(UpstreamPolicy::is_a_makers_own);
        let side_route = || Platform::of_side_route(path, headers).filter(|_| is_for_a_maker);
        let platform = Platform::of(path, format, headers).or_else(side_route);
        let name = match (named, platform) {
            (Some((name, _)), _) => name,
            (_, Some(platform)) => upstream_of(policy, platform)?,
            _ if path == ANTHROPIC_PROBE => "anthropic",
            _ if headers.contains_key("chatgpt-account-id") && policy.upstreams.contains_key(CHATGPT_UPSTREAM) => {
                CHATGPT_UPSTREAM
            }
            _ => usual,
        };
        let base = base_url(policy, name)?;
        let mut url = match platform {
            Some(platform) => join_for(platform, base, path),
            None => join(base, path, wire::client_format(format, headers)),
        };
        let query: Vec<_> = base.query().into_iter().chain(uri.query()).collect();
        url.set_query((!query.is_empty()).then(|| query.join("&")).as_deref());
        Ok(Self { name: name.to_owned(), url, window: None })
    }

    /// The target for a call of Tersa's own to the named upstream.
    pub fn for_format(policy: &Policy, name: &str, format: Format) -> Result<Self, UnknownUpstream> {
        let (base, path) = (base_url(policy, name)?, wire::endpoint(format).path);
        let platform = Platform::of(path, Some(format), &HeaderMap::new());
        let url = platform.map_or_else(|| join(base, path, format), |platform| join_for(platform, base, path));
        Ok(Self { name: name.to_owned(), url, window: None })
    }

    /// The `/embeddings` route of the named upstream.
    pub fn for_embeddings(policy: &Policy, name: &str) -> Result<Self, UnknownUpstream> {
        let url = join(base_url(policy, name)?, "/v1/embeddings", wire::EMBEDDINGS_FORMAT);
        Ok(Self { name: name.to_owned(), url, window: None })
    }

    /// Where the path names the model: the same target for a whole answer, from `model` or else from the same one.
    pub fn unstreamed(&self, model: Option<&str>) -> Self {
        let mut target = self.clone();
        if let Some(path) = ModelPath::of(self.url.path()) {
            target.url.set_path(&path.unstreamed(model));
            let pairs: Vec<_> =
                self.url.query().unwrap_or_default().split('&').filter(|pair| *pair != "alt=sse").collect();
            target.url.set_query(Some(pairs.join("&")).filter(|query| !query.is_empty()).as_deref());
        }
        target
    }

    /// Whether the server is Ollama, which drops the oldest messages of a long prompt with no error.
    pub fn is_ollama(&self) -> bool {
        self.name == Platform::Ollama.upstream()
            || self.url.port() == Some(OLLAMA_PORT)
            || Platform::is_ollamas_chat(self.url.path())
    }
}

fn base_url<'p>(policy: &'p Policy, name: &str) -> Result<&'p Url, UnknownUpstream> {
    Ok(&policy.upstreams.get(name).ok_or(UnknownUpstream::Named)?.url)
}

/// A cloud's credential goes to the upstream of the model's maker only if the operator has pointed that elsewhere.
fn upstream_of(policy: &Policy, platform: Platform) -> Result<&'static str, UnknownUpstream> {
    let is_gateway = |name: &&str| policy.upstreams.get(*name).is_some_and(|upstream| !upstream.is_a_makers_own());
    let own = Some(platform.upstream()).filter(|name| policy.upstreams.contains_key(*name));
    own.or(platform.makers_upstream().filter(is_gateway)).ok_or(UnknownUpstream::Cloud(platform.upstream()))
}

/// Joins one of a platform's own paths to a base URL, which may have been written for its OpenAI-style routes.
pub(super) fn join_for(platform: Platform, base: &Url, path: &str) -> Url {
    let given = base.path().trim_end_matches('/');
    let given = if platform == Platform::Gemini { given.trim_end_matches("/openai") } else { given };
    let (root, version) = given
        .rsplit_once('/')
        .filter(|(_, last)| platform != Platform::Bedrock && last.starts_with("v1"))
        .unwrap_or((given, "v1"));
    let path = path.strip_prefix(root).filter(|rest| rest.starts_with('/')).unwrap_or(path);
    let lacks_version = path.starts_with("/projects/") || path.starts_with("/models/");
    let mut url = base.clone();
    url.set_path(&if lacks_version { format!("{root}/{version}{path}") } else { format!("{root}{path}") });
    url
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
    fn a_platforms_path_finds_its_upstream_and_a_clouds_key_never_goes_to_a_maker() {
        let (gemini, claude) =
            ("/v1beta/models/g:generateContent", "/projects/p/locations/l/publishers/anthropic/models/c:rawPredict");
        let google = "https://generativelanguage.googleapis.com";
        for (policy, path, wanted) in [
            ("", gemini, Some(format!("{google}{gemini}"))),
            ("", "/v1beta/models", Some(format!("{google}/v1beta/models"))),
            ("upstreams.gemini.url = 'https://g.test/v1beta/openai'", gemini, Some(format!("https://g.test{gemini}"))),
            ("", "/api/tags", Some("http://127.0.0.1:11434/api/tags".into())),
            ("upstreams.ollama.url = 'http://o.test/v1'", "/api/chat", Some("http://o.test/api/chat".into())),
            ("", "/v1beta/openai/chat/completions", Some(format!("{google}/v1beta/openai/chat/completions"))),
            (
                "upstreams.openai.url = 'https://o.test'",
                "/v1beta/openai/models",
                Some("https://o.test/v1beta/openai/models".into()),
            ),
            ("", "/v1/projects/p/locations/l/endpoints/openapi/chat/completions", None),
            ("", "/guardrail/g/version/1/apply", None),
            ("", claude, None),
            ("", "/model/anthropic.c/converse", None),
            ("upstreams.vertex.url = 'https://v.test'", claude, Some(format!("https://v.test/v1{claude}"))),
            (
                "upstreams.vertex.url = 'https://v.test/v1'",
                &format!("/v1{claude}"),
                Some(format!("https://v.test/v1{claude}")),
            ),
            (
                "upstreams.anthropic.url = 'https://a.test/aws'",
                "/model/claude/invoke",
                Some("https://a.test/aws/model/claude/invoke".into()),
            ),
        ] {
            let format = wire::route(&http::Method::POST, path).format();
            let target =
                Target::of(&Policy::from_toml(policy).unwrap(), &path.parse().unwrap(), &HeaderMap::new(), format);
            assert_eq!(target.ok().map(|target| target.url.to_string()), wanted, "{path}");
        }
    }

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
