//! `[server]` and `[upstreams]`: where Tersa listens, its limits, and where calls go.

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use serde::de::Error;
use serde::{Deserialize, Deserializer};
use url::Url;

use super::ConfigError;
use super::document::PolicyKey;
use super::value::{parsed, path, period_or_zero, texts, whole};
use crate::domain::{Format, Period};

/// The upstreams that every policy has. The operator's keys are laid over these.
pub(super) const PROVIDERS: &str = r#"
    upstreams.openai = { url = "https://api.openai.com/v1" }
    upstreams.anthropic = { url = "https://api.anthropic.com", format = "messages" }
    upstreams.gemini = { url = "https://generativelanguage.googleapis.com" }
    upstreams.ollama = { url = "http://127.0.0.1:11434" }
"#;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerPolicy {
    #[serde(deserialize_with = "address")]
    pub listen: SocketAddr,
    /// A second address that serves only readiness, health and metrics.
    #[serde(deserialize_with = "address")]
    pub probe_listen: Option<SocketAddr>,
    /// Names by which the API may be reached, besides `localhost` and IP addresses.
    #[serde(deserialize_with = "texts")]
    pub allowed_hosts: Vec<String>,
    /// The largest request body, after decompression.
    #[serde(deserialize_with = "whole::<1, 4095, _, _>")]
    pub max_body_mib: u32,
    /// All request bodies held at one time.
    #[serde(deserialize_with = "whole::<1, 1_048_576, _, _>")]
    pub max_in_flight_mib: u32,
    #[serde(deserialize_with = "whole::<1, 1_000_000, _, _>")]
    pub max_open_calls: u32,
    /// How long a client may pause while it sends a request or reads an answer.
    pub read_timeout: Period,
    /// How long open streams get to finish at shutdown.
    #[serde(deserialize_with = "period_or_zero")]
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
    pub(super) fn check(&self, key: &PolicyKey<'_>) -> Result<(), ConfigError> {
        if self.probe_listen == Some(self.listen) && self.listen.port() != 0 {
            return Err(key.at("probe_listen").error("must differ from `server.listen`"));
        }
        Ok(())
    }
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UpstreamPolicy {
    /// The base URL that the provider's SDK would take.
    #[serde(deserialize_with = "base_url")]
    pub url: Url,
    /// The format of Tersa's own calls, when `distill.upstream` names this one.
    #[serde(default = "default_format")]
    pub format: Format,
    /// An HTTP proxy to reach it through.
    #[serde(default, deserialize_with = "http_url")]
    pub proxy: Option<Url>,
    /// PEM certificates to trust besides the system's.
    #[serde(default, deserialize_with = "path")]
    pub ca_file: Option<PathBuf>,
    /// How long it may stay silent.
    #[serde(default = "default_timeout")]
    pub timeout: Period,
}

impl UpstreamPolicy {
    /// The format for Tersa's own calls. It goes by the URL too, since `upstreams.gemini` has no format of its own:
    /// an operator may have pointed that name at Google's Chat endpoint.
    pub fn own_format(&self) -> Format {
        let is_gemini = self.is_a_makers_own() && self.url.as_str().ends_with(".googleapis.com/");
        if is_gemini { Format::Gemini } else { self.format }
    }

    /// Whether it is a model maker's API at the built-in address, and so no gateway.
    pub fn is_a_makers_own(&self) -> bool {
        let mut hosts = PROVIDERS.split("\"https://").skip(1).filter_map(|rest| rest.split(['"', '/']).next());
        hosts.any(|host| self.url.host_str() == Some(host))
    }
}

fn default_format() -> Format {
    Format::Chat
}

fn default_timeout() -> Period {
    Period::minutes(10)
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

fn address<'de, T: From<SocketAddr>, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    parsed(input, r#"an IP address and a port, such as "127.0.0.1:8484""#, |text| {
        text.replacen("localhost:", "127.0.0.1:", 1).parse::<SocketAddr>().ok().map(T::from)
    })
}

pub(crate) fn parse_http_url(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

fn http_url<'de, T: From<Url>, D: Deserializer<'de>>(input: D) -> Result<T, D::Error> {
    parsed(input, "a URL that starts with http:// or https://", |text| parse_http_url(text).map(T::from))
}

fn base_url<'de, D: Deserializer<'de>>(input: D) -> Result<Url, D::Error> {
    let url: Url = http_url(input)?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(Error::custom("must hold no user or password; each client sends its own credential"));
    }
    Ok(url)
}
