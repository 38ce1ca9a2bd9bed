//! `[server]` and `[upstreams]`: where Tersa listens, its limits, and where calls go.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use serde::Deserialize;
use url::Url;

use super::read::value::{address, choice, http_url, list, path, period, period_or_zero, some, text, whole};
use super::read::{ConfigError, Node, Section};
use crate::domain::{Format, Period};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ServerPolicy {
    pub listen: SocketAddr,
    /// A second address that serves only readiness, health and metrics.
    pub probe_listen: Option<SocketAddr>,
    /// Names by which the API may be reached, besides `localhost` and IP addresses.
    pub allowed_hosts: Vec<String>,
    /// After decompression.
    pub max_body_mib: u32,
    /// All request bodies held at one time.
    pub max_in_flight_mib: u32,
    pub max_open_calls: u32,
    /// How long a client may pause while it sends a request or reads an answer.
    pub read_timeout: Period,
    /// How long open streams get to finish at shutdown.
    pub shutdown_timeout: Period,
    pub log_format: LogFormat,
}

impl Default for ServerPolicy {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8484).into(),
            probe_listen: None,
            allowed_hosts: Vec::new(),
            max_body_mib: 128,
            max_in_flight_mib: 1024,
            max_open_calls: 4096,
            read_timeout: Period::seconds(60),
            shutdown_timeout: Period::seconds(120),
            log_format: LogFormat::Text,
        }
    }
}

impl ServerPolicy {
    pub(super) fn read(&mut self, section: &mut Section<'_>) -> Result<(), ConfigError> {
        section.set("listen", &mut self.listen, address)?;
        section.set("probe_listen", &mut self.probe_listen, some(address))?;
        section.set("allowed_hosts", &mut self.allowed_hosts, list(text))?;
        section.set("max_body_mib", &mut self.max_body_mib, whole(1..=4095))?;
        section.set("max_in_flight_mib", &mut self.max_in_flight_mib, whole(1..=1_048_576))?;
        section.set("max_open_calls", &mut self.max_open_calls, whole(1..=1_000_000))?;
        section.set("read_timeout", &mut self.read_timeout, period)?;
        section.set("shutdown_timeout", &mut self.shutdown_timeout, period_or_zero)?;
        section.set("log_format", &mut self.log_format, choice)?;
        if self.probe_listen == Some(self.listen) && self.listen.port() != 0 {
            return Err(section.error("probe_listen", "must differ from `server.listen`"));
        }
        Ok(())
    }
}

#[derive(Clone, PartialEq)]
pub struct UpstreamPolicy {
    /// The base URL that the provider's SDK would take.
    pub url: Url,
    /// The format of Tersa's own calls, when `distill.upstream` names this one.
    pub format: Format,
    /// An HTTP proxy to reach it through.
    pub proxy: Option<Url>,
    /// PEM certificates to trust besides the system's.
    pub ca_file: Option<PathBuf>,
    /// How long it may stay silent.
    pub timeout: Period,
}

impl UpstreamPolicy {
    /// The defaults for the upstream of that name.
    fn new(name: &str, url: Url) -> Self {
        let format = if name == "anthropic" { Format::Messages } else { Format::Chat };
        Self { url, format, proxy: None, ca_file: None, timeout: Period::minutes(10) }
    }

    pub(super) fn providers() -> BTreeMap<String, Self> {
        [("openai", "https://api.openai.com/v1"), ("anthropic", "https://api.anthropic.com")]
            .into_iter()
            .filter_map(|(name, url)| Some((name.to_owned(), Self::new(name, url.parse().ok()?))))
            .collect()
    }

    pub(super) fn read(name: &str, section: &mut Section<'_>) -> Result<Self, ConfigError> {
        section.check_name(name)?;
        let url = section.get("url", base_url)?.or_else(|| Some(Self::providers().remove(name)?.url));
        let format = section.get("format", choice)?;
        let proxy = section.get("proxy", http_url)?;
        let ca_file = section.get("ca_file", path)?;
        let timeout = section.get("timeout", period)?;
        let url = url.ok_or_else(|| section.missing("url", "give the base URL that its SDK would take"))?;
        let plain = Self::new(name, url);
        let (format, timeout) = (format.unwrap_or(plain.format), timeout.unwrap_or(plain.timeout));
        Ok(Self { url: plain.url, format, proxy, ca_file, timeout })
    }
}

/// Leaves out the proxy's credentials.
impl fmt::Debug for UpstreamPolicy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UpstreamPolicy")
            .field("url", &self.url.as_str())
            .field("format", &self.format)
            .field("proxy", &self.proxy.as_ref().map(|proxy| proxy.origin().ascii_serialization()))
            .field("ca_file", &self.ca_file)
            .field("timeout", &self.timeout)
            .finish()
    }
}

fn base_url(node: &Node) -> Result<Url, String> {
    let url = http_url(node)?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("must hold no user or password; each client sends its own credential".to_owned());
    }
    Ok(url)
}
