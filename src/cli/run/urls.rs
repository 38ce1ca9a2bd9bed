//! Reading the URLs that a program or an agent was given.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use url::{Host, Url};

use crate::config::parse_http_url;

/// None unless `text` is an HTTP URL with no user or password.
pub(super) fn base_url(text: &str) -> Option<Url> {
    parse_http_url(text).filter(|url| url.username().is_empty() && url.password().is_none())
}

/// The path of `url`, if it leads to `listen`.
pub(super) fn url_path_at(listen: SocketAddr, url: &Url) -> Option<String> {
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
