//! The base URLs of a run: those that the program had become upstreams, and it gets the proxy's in their place.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use anyhow::{Context, ensure};
use url::Url;

use super::environment::{first_of, variable};
use super::platforms::{PlatformVariable, platform_variables};
use super::urls::{base_url, url_path_at};
use crate::config::{Policy, parse_http_url};
use crate::upstream::CHATGPT_UPSTREAM;

/// The upstream for `OPENAI_API_BASE` where that differs from `OPENAI_BASE_URL`: each may expect its own key.
const SECOND_OPENAI: &str = "openai_api_base";
/// LiteLLM, and so aider, reads this before `ANTHROPIC_BASE_URL`. Where it is set, it has an upstream of its own.
const LITELLM_ANTHROPIC: (&str, &str) = ("anthropic_api_base", "ANTHROPIC_API_BASE");
const OPENAI_HOST: &str = "api.openai.com";
const CHATGPT_URL: &str = "https://chatgpt.com/backend-api/codex";
const BASE_URLS: [&str; 3] = ["OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL"];
/// The addresses of the runs that a program is within, with spaces between them.
const RUNS: &str = "TERSA_RUN_ADDRESSES";

/// A base URL from an agent's own settings, and the name that it gets under `[upstreams]`.
pub(super) struct ConfiguredUpstream {
    name: &'static str,
    url: Url,
}

impl ConfiguredUpstream {
    /// None unless `url` is an HTTP URL with no user or password.
    pub(super) fn new(name: &'static str, url: &str) -> Option<Self> {
        Some(Self { name, url: base_url(url)? })
    }
}

/// Where an agent that does not read the variables is to send its calls.
pub(super) struct BaseUrls {
    pub(super) openai: String,
    /// What takes the place of its [`ConfiguredUpstream`].
    pub(super) configured: Option<String>,
}

impl BaseUrls {
    pub(super) fn new(proxy: SocketAddr, listen: SocketAddr, configured: Option<&ConfiguredUpstream>) -> Self {
        let path =
            |own: &ConfiguredUpstream| url_path_at(listen, &own.url).unwrap_or_else(|| format!("/u/{}", own.name));
        Self {
            openai: child_url(proxy, listen, &["OPENAI_BASE_URL", "OPENAI_API_BASE"], "/v1"),
            configured: configured.map(|own| format!("http://{proxy}{}", path(own))),
        }
    }

    pub(super) fn of_outer_run() -> Self {
        Self { openai: variable("OPENAI_BASE_URL").unwrap_or_default(), configured: None }
    }
}

/// The upstreams that the program would have called without Tersa.
pub(super) fn added_upstreams(
    policy: &Policy,
    configured: Option<&ConfiguredUpstream>,
) -> anyhow::Result<BTreeMap<&'static str, Url>> {
    let listen = policy.server.listen;
    let given = base_url_variables(listen).map(|(name, variable)| Ok((name, base_url_in(variable)?)));
    let mut added = given.collect::<anyhow::Result<BTreeMap<_, _>>>()?;
    let own = configured.filter(|own| url_path_at(listen, &own.url).is_none());
    added.extend(own.map(|own| (own.name, own.url.clone())));
    let given = own_platform_variables().filter_map(|taken| Some((taken.upstream, taken.given?)));
    added.extend(given.filter(|(_, url)| url_path_at(listen, url).is_none()));
    let openai = added.get("openai").or_else(|| Some(&policy.upstreams.get("openai")?.url));
    if openai.and_then(Url::host_str) == Some(OPENAI_HOST) && !policy.upstreams.contains_key(CHATGPT_UPSTREAM) {
        added.insert(CHATGPT_UPSTREAM, CHATGPT_URL.parse()?);
    }
    Ok(added)
}

/// The variables that point at a `tersa serve` on `listen`. Behind it, each call would be planned and booked twice.
pub(super) fn pointing_at(listen: SocketAddr) -> Vec<&'static str> {
    BASE_URLS.into_iter().filter(|name| path_at(listen, name).is_some()).collect()
}

/// Whether all of the program's calls already go through a `tersa run` around this one.
pub(super) fn all_routed_by_outer_run() -> bool {
    BASE_URLS.into_iter().all(points_at_outer_run)
}

/// Whether a variable points at a run around this one. It then stays: only that run knows where its calls belong.
fn points_at_outer_run(name: &str) -> bool {
    let runs = variable(RUNS).unwrap_or_default();
    runs.split(' ').filter_map(|run| run.parse().ok()).any(|run| path_at(run, name).is_some())
}

/// The variables that send the program's calls to `proxy`. `listen` is `server.listen` in the user's own policy.
pub(super) fn for_child(proxy: SocketAddr, listen: SocketAddr) -> Vec<(&'static str, String)> {
    let url = |spellings: &[&str], usual: &str| child_url(proxy, listen, spellings, usual);
    let has_second = base_url_variables(listen).any(|(name, _)| name == SECOND_OPENAI);
    let older = if has_second { format!("/u/{SECOND_OPENAI}/v1") } else { "/v1".to_owned() };
    // Programs differ in which spelling they read first, so each keeps its own list.
    let direct = |spellings: [&str; 2]| match first_of(&spellings) {
        // It means "all" only when it stands alone.
        Some(all) if all == "*" => all,
        Some(hosts) => format!("{hosts},{}", proxy.ip()),
        None => proxy.ip().to_string(),
    };
    let mut variables = vec![
        ("OPENAI_API_BASE", url(&["OPENAI_API_BASE", "OPENAI_BASE_URL"], &older)),
        ("OPENAI_BASE_URL", url(&["OPENAI_BASE_URL", "OPENAI_API_BASE"], "/v1")),
        ("ANTHROPIC_BASE_URL", url(&["ANTHROPIC_BASE_URL"], "")),
        ("NO_PROXY", direct(["NO_PROXY", "no_proxy"])),
        ("no_proxy", direct(["no_proxy", "NO_PROXY"])),
        (RUNS, variable(RUNS).map_or_else(|| proxy.to_string(), |outer| format!("{outer} {proxy}"))),
    ];
    let (upstream, name) = LITELLM_ANTHROPIC;
    variables.extend(variable(name).map(|_| (name, url(&[name], &format!("/u/{upstream}")))));
    variables.extend(own_platform_variables().map(|PlatformVariable { name, upstream, given }| {
        let path = given.and_then(|url| url_path_at(listen, &url)).unwrap_or_else(|| format!("/u/{upstream}"));
        (name, format!("http://{proxy}{path}"))
    }));
    variables
}

fn own_platform_variables() -> impl Iterator<Item = PlatformVariable> {
    platform_variables().filter(|taken| !points_at_outer_run(taken.name))
}

/// The program's value for a variable with these `spellings`: `proxy`, with the `usual` path.
fn child_url(proxy: SocketAddr, listen: SocketAddr, spellings: &[&str], usual: &str) -> String {
    let given = spellings.iter().find(|name| variable(name).is_some());
    let kept = given.filter(|name| points_at_outer_run(name)).and_then(|name| variable(name));
    // A path such as /u/NAME chooses the provider that the program's key is for, so it stays.
    let path = given.and_then(|name| path_at(listen, name));
    kept.unwrap_or_else(|| format!("http://{proxy}{}", path.as_deref().unwrap_or(usual)))
}

/// Each upstream that the environment gives, with the variable that holds its URL.
fn base_url_variables(listen: SocketAddr) -> impl Iterator<Item = (&'static str, &'static str)> {
    let older = match variable("OPENAI_BASE_URL") {
        Some(newer) if Some(&newer) != variable("OPENAI_API_BASE").as_ref() => SECOND_OPENAI,
        _ => "openai",
    };
    [("openai", "OPENAI_BASE_URL"), (older, "OPENAI_API_BASE"), ("anthropic", "ANTHROPIC_BASE_URL"), LITELLM_ANTHROPIC]
        .into_iter()
        .filter(move |(_, name)| {
            variable(name).is_some() && path_at(listen, name).is_none() && !points_at_outer_run(name)
        })
}

/// The path of the URL in a variable, if that URL leads to `listen`.
fn path_at(listen: SocketAddr, name: &str) -> Option<String> {
    url_path_at(listen, &parse_http_url(&variable(name)?)?)
}

fn base_url_in(name: &str) -> anyhow::Result<Url> {
    let url = variable(name).and_then(|text| parse_http_url(&text));
    let mut url = url.with_context(|| format!("{name} must be a URL that starts with http:// or https://"))?;
    ensure!(url.username().is_empty() && url.password().is_none(), "{name} must hold no user or password");
    // LiteLLM also takes the whole URL of the Messages route.
    if let Some(base) = url.path().strip_suffix("/v1/messages").map(str::to_owned) {
        url.set_path(&base);
    }
    Ok(url)
}
