//! Tells a request that a foreign web page made in someone's browser from one that a program or the dashboard made.

use std::net::IpAddr;

use http::HeaderMap;
use http::header::{HOST, ORIGIN};
use http::uri::Authority;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ForeignSite {
    #[error("the request's Host is not localhost or an IP address; add its name to server.allowed_hosts")]
    Host,
    #[error("the request comes from a web page on another site; to allow it, add that name to server.allowed_hosts")]
    Origin,
}

/// Admits an API request only under a name that no stranger's DNS can point here, and from no page but Tersa's own.
pub(crate) fn check_api_site(headers: &HeaderMap, allowed: &[String]) -> Result<(), ForeignSite> {
    check_host(headers, allowed)?;
    if !headers.contains_key(ORIGIN) || is_own_page(headers, allowed) { Ok(()) } else { Err(ForeignSite::Origin) }
}

/// Admits a proxied request. An SDK sends no `Origin`, and may call under any name. Desktop applications, which have
/// schemes of their own, and pages that this machine serves are the operator's.
pub(crate) fn check_proxy_site(headers: &HeaderMap, allowed: &[String]) -> Result<(), ForeignSite> {
    let Some(origin) = headers.get(ORIGIN) else { return Ok(()) };
    check_host(headers, allowed)?;
    let scheme = origin.to_str().ok().and_then(|origin| Some(origin.split_once("://")?.0.to_ascii_lowercase()));
    let is_application = scheme.is_some_and(|scheme| scheme != "http" && scheme != "https");
    let is_local = origin_site(headers)
        .is_some_and(|page| is_localhost(&page) || address(&page).is_some_and(|ip| ip.is_loopback()));
    if is_application || is_local || is_own_page(headers, allowed) { Ok(()) } else { Err(ForeignSite::Origin) }
}

/// Checks the `Host`. A browser always sends one, so a request without it comes from no page.
fn check_host(headers: &HeaderMap, allowed: &[String]) -> Result<(), ForeignSite> {
    let is_safe = |host: Authority| is_localhost(&host) || address(&host).is_some() || is_listed(&host, allowed);
    if !headers.contains_key(HOST) || host(headers).is_some_and(is_safe) { Ok(()) } else { Err(ForeignSite::Host) }
}

/// Whether the page is Tersa's own or a listed one. Under a strict referrer policy a page's own form says
/// `Origin: null`, and only `Sec-Fetch-Site` tells.
fn is_own_page(headers: &HeaderMap, allowed: &[String]) -> bool {
    headers.get("sec-fetch-site").is_some_and(|site| site == "same-origin")
        || origin_site(headers).is_some_and(|page| is_listed(&page, allowed) || Some(page) == host(headers))
}

fn host(headers: &HeaderMap) -> Option<Authority> {
    authority(headers.get(HOST)?.to_str().ok()?)
}

fn origin_site(headers: &HeaderMap) -> Option<Authority> {
    authority(headers.get(ORIGIN)?.to_str().ok()?.split_once("://")?.1)
}

fn authority(text: &str) -> Option<Authority> {
    text.parse().ok().filter(|_| !text.contains('@'))
}

fn address(site: &Authority) -> Option<IpAddr> {
    site.host().trim_matches(['[', ']']).parse().ok()
}

/// Browsers resolve every name under `localhost` to this machine themselves.
fn is_localhost(site: &Authority) -> bool {
    site.host().trim_end_matches('.').rsplit('.').next().is_some_and(|top| top.eq_ignore_ascii_case("localhost"))
}

fn is_listed(site: &Authority, allowed: &[String]) -> bool {
    let names = [site.host().trim_end_matches('.'), site.as_str()];
    allowed.iter().any(|listed| names.iter().any(|name| name.eq_ignore_ascii_case(listed)))
}
