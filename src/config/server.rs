//! `[server]` and `[upstreams]`: where Tersa listens, its limits, and where calls go.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Period;

/// A provider API that carries a history.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// OpenAI Chat Completions.
    Chat,
    /// OpenAI Responses.
    Responses,
    /// Anthropic Messages.
    Messages,
}

#[derive(Debug, Clone)]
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
    /// How long a client may pause while it sends a request.
    pub read_timeout: Period,
    /// How long open streams get to finish at shutdown.
    pub shutdown_timeout: Period,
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
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct UpstreamPolicy {
    /// The base URL that the provider's SDK would take.
    pub url: url::Url,
    /// The format of Tersa's own calls, when `distill.upstream` names this one.
    pub format: Format,
    /// An HTTP proxy to reach it through.
    pub proxy: Option<url::Url>,
    /// PEM certificates to trust besides the system's.
    pub ca_file: Option<PathBuf>,
    /// How long it may stay silent.
    pub timeout: Period,
}
