//! What `tersa run` takes from the environment for its proxy, and what it puts there for the program.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Context, ensure};
use hyper_util::client::proxy::matcher::Matcher;
use url::{Host, Url};

use crate::config::{Policy, TenancyMode};
use crate::identity::LOCAL_TENANT;

const FREE_PORT: &str = "127.0.0.1:0";
/// The upstream for `OPENAI_API_BASE` where that differs from `OPENAI_BASE_URL`: each may expect its own key.
const SECOND_OPENAI: &str = "openai_api_base";
const BASE_URLS: [&str; 3] = ["OPENAI_BASE_URL", "OPENAI_API_BASE", "ANTHROPIC_BASE_URL"];
/// The addresses of the runs that a program is within, with spaces between them.
const RUNS: &str = "TERSA_RUN_ADDRESSES";
const KEY_VARIABLES: [&str; 4] = ["OPENAI_API_KEY", "CODEX_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
/// A shorter key is a stand-in such as `ollama`, which anyone could guess.
const MIN_KEY_BYTES: usize = 16;

type Variables = Vec<(String, String)>;

/// The `TERSA_` variables to lay over the user's own `policy`.
pub(super) fn overrides(policy: &Policy) -> anyhow::Result<Variables> {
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

    let mut urls: Vec<_> = policy.upstreams.iter().map(|(name, known)| (name.as_str(), known.url.clone())).collect();
    for (name, variable) in base_url_variables(policy.server.listen) {
        let url = base_url(variable)?;
        set(&format!("upstreams.{name}.url"), url.as_str());
        urls.retain(|(known, _)| *known != name);
        urls.push((name, url));
    }
    for (name, url) in urls {
        let has_own = policy.upstreams.get(name).is_some_and(|upstream| upstream.proxy.is_some());
        if let Some(proxy) = system_proxy(&url).filter(|_| !has_own) {
            set(&format!("upstreams.{name}.proxy"), proxy.as_str());
        }
    }

    let memory = &policy.rules(None).memory;
    if memory.default_user.is_none() {
        set("memory.default_user", &first_of(&["USER", "LOGNAME"]).unwrap_or_else(|| "me".to_owned()));
    }
    if let Some(project) = project().filter(|_| memory.default_project.is_none()) {
        set("memory.default_project", &project);
    }
    // A named tenant outlives its keys. `single` would too, but then any local process could ask for these memories.
    let is_key = |key: String| key.len() >= MIN_KEY_BYTES && !key.contains(char::is_whitespace);
    let holders: Vec<_> = KEY_VARIABLES.into_iter().filter(|name| variable(name).is_some_and(is_key)).collect();
    if policy.tenancy.mode == TenancyMode::Credential && policy.tenants.is_empty() && !holders.is_empty() {
        set(&format!("tenants.{LOCAL_TENANT}.keys_env"), &holders.join(","));
    }
    Ok(keys)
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
    // A path such as /u/NAME chooses the provider that the program's key is for, so it stays.
    let url = |spellings: &[&str], usual: &str| {
        let given = spellings.iter().find(|name| variable(name).is_some());
        let kept = given.filter(|name| points_at_outer_run(name)).and_then(|name| variable(name));
        let path = given.and_then(|name| path_at(listen, name));
        kept.unwrap_or_else(|| format!("http://{proxy}{}", path.as_deref().unwrap_or(usual)))
    };
    let has_second = base_url_variables(listen).any(|(name, _)| name == SECOND_OPENAI);
    let older = if has_second { format!("/u/{SECOND_OPENAI}/v1") } else { "/v1".to_owned() };
    // Programs differ in which spelling they read first, so each keeps its own list.
    let direct = |spellings: [&str; 2]| match first_of(&spellings) {
        // It means "all" only when it stands alone.
        Some(all) if all == "*" => all,
        Some(hosts) => format!("{hosts},{}", proxy.ip()),
        None => proxy.ip().to_string(),
    };
    vec![
        ("OPENAI_API_BASE", url(&["OPENAI_API_BASE", "OPENAI_BASE_URL"], &older)),
        ("OPENAI_BASE_URL", url(&["OPENAI_BASE_URL", "OPENAI_API_BASE"], "/v1")),
        ("ANTHROPIC_BASE_URL", url(&["ANTHROPIC_BASE_URL"], "")),
        ("NO_PROXY", direct(["NO_PROXY", "no_proxy"])),
        ("no_proxy", direct(["no_proxy", "NO_PROXY"])),
        (RUNS, variable(RUNS).map_or_else(|| proxy.to_string(), |outer| format!("{outer} {proxy}"))),
    ]
}

/// Each upstream that the environment gives, with the variable that holds its URL.
fn base_url_variables(listen: SocketAddr) -> impl Iterator<Item = (&'static str, &'static str)> {
    let older = match variable("OPENAI_BASE_URL") {
        Some(newer) if Some(&newer) != variable("OPENAI_API_BASE").as_ref() => SECOND_OPENAI,
        _ => "openai",
    };
    [("openai", "OPENAI_BASE_URL"), (older, "OPENAI_API_BASE"), ("anthropic", "ANTHROPIC_BASE_URL")].into_iter().filter(
        move |(_, name)| variable(name).is_some() && path_at(listen, name).is_none() && !points_at_outer_run(name),
    )
}

/// The path of the URL in a variable, if that URL leads to `listen`.
fn path_at(listen: SocketAddr, name: &str) -> Option<String> {
    let url = http_url(&variable(name)?)?;
    let takes = |ip: IpAddr| ip == listen.ip() || listen.ip().is_unspecified() && ip.is_loopback();
    let is_host = match url.host()? {
        Host::Domain(name) => {
            name == "localhost" && (takes(Ipv4Addr::LOCALHOST.into()) || takes(Ipv6Addr::LOCALHOST.into()))
        }
        Host::Ipv4(ip) => takes(ip.into()),
        Host::Ipv6(ip) => takes(ip.into()),
    };
    (is_host && url.port_or_known_default() == Some(listen.port())).then(|| url.path().trim_end_matches('/').to_owned())
}

fn base_url(name: &str) -> anyhow::Result<Url> {
    let url = variable(name).and_then(|text| http_url(&text));
    let url = url.with_context(|| format!("{name} must be a URL that starts with http:// or https://"))?;
    ensure!(url.username().is_empty() && url.password().is_none(), "{name} must hold no user or password");
    Ok(url)
}

/// The HTTP proxy through which the program would have reached `url` without Tersa.
fn system_proxy(url: &Url) -> Option<Url> {
    let own = if url.scheme() == "https" { ["https_proxy", "HTTPS_PROXY"] } else { ["http_proxy", "HTTP_PROXY"] };
    let proxy = first_of(&own).or_else(|| first_of(&["all_proxy", "ALL_PROXY"]))?;
    let proxy = http_url(&if proxy.contains("://") { proxy } else { format!("http://{proxy}") })?;
    let exempt = first_of(&["no_proxy", "NO_PROXY"]).unwrap_or_default();
    let matcher = Matcher::builder().all(proxy.as_str()).no(exempt.as_str()).build();
    (exempt != "*" && matcher.intercept(&url.as_str().parse().ok()?).is_some()).then_some(proxy)
}

fn http_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// The project's root folder, as a whole path, since two projects can have one name.
fn project() -> Option<String> {
    let here = std::env::current_dir().ok()?;
    let root = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
    Some(root.to_string_lossy().into_owned())
}

fn first_of(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| variable(name))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
