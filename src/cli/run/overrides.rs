//! What `tersa run` lays over the policy for its proxy.

use std::collections::BTreeMap;

use hyper_util::client::proxy::matcher::Matcher;
use url::Url;

use super::base_urls::{ConfiguredUpstream, added_upstreams};
use super::environment::{first_of, project_root, variable};
use super::platforms::BEDROCK_KEY;
use crate::config::{Policy, TenancyMode, parse_http_url};
use crate::identity::LOCAL_TENANT;

const FREE_PORT: &str = "127.0.0.1:0";
const KEY_VARIABLES: [&str; 8] = [
    "OPENAI_API_KEY",
    "CODEX_API_KEY",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "OLLAMA_API_KEY",
    BEDROCK_KEY,
];
/// A shorter key is a stand-in such as `ollama`, which anyone could guess.
const MIN_KEY_BYTES: usize = 16;

type Variables = Vec<(String, String)>;

/// The `TERSA_` variables to lay over the user's own `policy`.
pub(super) fn overrides(policy: &Policy, configured: Option<&ConfiguredUpstream>) -> anyhow::Result<Variables> {
    let mut keys = Variables::new();
    let mut set = |key: &str, value: &str| {
        keys.push((format!("TERSA_{}", key.replace('.', "__").to_uppercase()), value.to_owned()));
    };
    set("server.listen", FREE_PORT);
    if policy.server.probe_listen.is_some() {
        set("server.probe_listen", FREE_PORT);
    }
    // Only something that the program left behind can still have a call open.
    set("server.shutdown_timeout", "2s");

    let mut urls: BTreeMap<_, _> =
        policy.upstreams.iter().map(|(name, known)| (name.as_str(), known.url.clone())).collect();
    for (name, url) in added_upstreams(policy, configured)? {
        set(&format!("upstreams.{name}.url"), url.as_str());
        urls.insert(name, url);
    }
    for (name, url) in urls {
        let has_own = policy.upstreams.get(name).is_some_and(|upstream| upstream.proxy.is_some());
        // Ollama is on this machine unless someone says otherwise, and an HTTP proxy could not reach it.
        let is_local_ollama = name == "ollama" && matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "0.0.0.0"));
        if let Some(proxy) = system_proxy(&url).filter(|_| !has_own && !is_local_ollama) {
            set(&format!("upstreams.{name}.proxy"), proxy.as_str());
        }
    }

    let memory = &policy.rules(None).memory;
    if memory.default_user.is_none() {
        set("memory.default_user", &first_of(&["USER", "LOGNAME"]).unwrap_or_else(|| "me".to_owned()));
    }
    if let Some(project) = project_root().filter(|_| memory.default_folder.is_none()) {
        set("memory.default_folder", &project.to_string_lossy());
    }
    // A named tenant outlives its keys. `single` would too, but then any local process could ask for these memories.
    let is_key = |key: String| key.len() >= MIN_KEY_BYTES && !key.contains(char::is_whitespace);
    let holders: Vec<_> = KEY_VARIABLES.into_iter().filter(|name| variable(name).is_some_and(is_key)).collect();
    if policy.tenancy.mode == TenancyMode::Credential && policy.tenants.is_empty() && !holders.is_empty() {
        set(&format!("tenants.{LOCAL_TENANT}.keys_env"), &holders.join(","));
    }
    Ok(keys)
}

/// The HTTP proxy through which the program would have reached `url` without Tersa.
fn system_proxy(url: &Url) -> Option<Url> {
    let own = if url.scheme() == "https" { ["https_proxy", "HTTPS_PROXY"] } else { ["http_proxy", "HTTP_PROXY"] };
    let proxy = first_of(&own).or_else(|| first_of(&["all_proxy", "ALL_PROXY"]))?;
    let proxy = parse_http_url(&if proxy.contains("://") { proxy } else { format!("http://{proxy}") })?;
    let exempt = first_of(&["no_proxy", "NO_PROXY"]).unwrap_or_default();
    let matcher = Matcher::builder().all(proxy.as_str()).no(exempt.as_str()).build();
    (exempt != "*" && matcher.intercept(&url.as_str().parse().ok()?).is_some()).then_some(proxy)
}
