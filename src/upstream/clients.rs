//! HTTP clients that add nothing, follow nothing and decompress nothing.

use std::collections::HashMap;
use std::error::Error;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method};
use reqwest::{Certificate, Client, Proxy};

use super::{Target, client_builder};
use crate::concurrency::lock;
use crate::config::{Policy, UpstreamPolicy};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Servers close idle connections, and a call that is written to a closing one is lost.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("cannot read upstreams.{name}.ca_file, {path}: {cause}")]
    Certificates { name: String, path: PathBuf, cause: String },
    #[error("cannot set up upstreams.{name}: {cause}")]
    Client { name: String, cause: String },
}

#[derive(Debug, thiserror::Error)]
pub enum UpstreamError {
    #[error("could not reach upstreams.{name}: {cause}")]
    Unreachable { name: String, cause: String },
    #[error("upstreams.{name} did not answer within upstreams.{name}.timeout")]
    Silent { name: String },
    #[error(transparent)]
    Setup(#[from] SetupError),
}

/// One client for each upstream, made on first use, since loading the system's certificates is slow.
#[derive(Clone, Default)]
pub struct Clients {
    by_upstream: Arc<Mutex<HashMap<String, (UpstreamPolicy, Client)>>>,
    posts: Arc<AtomicU64>,
}

impl Clients {
    /// Builds the clients that have a proxy or certificates, so that a mistake shows at start-up, not on a call.
    pub fn check(&self, policy: &Policy) -> Result<(), SetupError> {
        let mut customised =
            policy.upstreams.iter().filter(|(_, upstream)| upstream.ca_file.is_some() || upstream.proxy.is_some());
        customised.try_for_each(|(name, upstream)| self.client(name, upstream).map(drop))
    }

    /// Sends one request. Dropping the future, or the answer's body, cancels the call.
    pub async fn send(
        &self,
        policy: &Policy,
        target: &Target,
        method: Method,
        headers: HeaderMap,
        body: Bytes,
    ) -> Result<http::Response<reqwest::Body>, UpstreamError> {
        self.posts.fetch_add(u64::from(method == Method::POST), Ordering::Relaxed);
        let name = || target.name.clone();
        let upstream = policy.upstreams.get(&target.name);
        let upstream = upstream
            .ok_or_else(|| UpstreamError::Unreachable { name: name(), cause: "it is not in the policy".into() })?;
        let has_body = !body.is_empty() || matches!(method, Method::POST | Method::PUT | Method::PATCH);
        let mut request = reqwest::Request::new(method, target.url.clone());
        *request.headers_mut() = headers;
        if has_body {
            request.headers_mut().insert(http::header::CONTENT_LENGTH, body.len().into());
            *request.body_mut() = Some(body.into());
        }
        match self.client(&target.name, upstream)?.execute(request).await {
            Ok(response) => Ok(response.into()),
            Err(error) if error.is_timeout() && !error.is_connect() => Err(UpstreamError::Silent { name: name() }),
            Err(error) => Err(UpstreamError::Unreachable { name: name(), cause: root_cause(error) }),
        }
    }

    /// How many POST requests were sent, whatever became of them. A probe or a listing of models is not one.
    pub fn posts_sent(&self) -> u64 {
        self.posts.load(Ordering::Relaxed)
    }

    fn client(&self, name: &str, upstream: &UpstreamPolicy) -> Result<Client, SetupError> {
        let mut clients = lock(&self.by_upstream);
        if let Some((_, client)) = clients.get(name).filter(|(made_for, _)| made_for == upstream) {
            return Ok(client.clone());
        }
        let client = build(name, upstream)?;
        clients.insert(name.to_owned(), (upstream.clone(), client.clone()));
        Ok(client)
    }
}

fn build(name: &str, upstream: &UpstreamPolicy) -> Result<Client, SetupError> {
    let failed = |error| SetupError::Client { name: name.to_owned(), cause: root_cause(error) };
    let mut builder = client_builder()
        .no_gzip()
        .no_brotli()
        .no_zstd()
        .no_deflate()
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .read_timeout(upstream.timeout.0);
    if let Some(proxy) = &upstream.proxy {
        builder = builder.proxy(Proxy::all(proxy.clone()).map_err(failed)?);
    }
    if let Some(path) = &upstream.ca_file {
        let unreadable = |cause: String| SetupError::Certificates { name: name.to_owned(), path: path.clone(), cause };
        let pem = std::fs::read(path).map_err(|error| unreadable(error.to_string()))?;
        let certificates = Certificate::from_pem_bundle(&pem).ok().filter(|found| !found.is_empty());
        builder =
            builder.tls_certs_merge(certificates.ok_or_else(|| unreadable("it holds no PEM certificate".into()))?);
    } else if upstream.url.scheme() == "http" && upstream.proxy.is_none() {
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(failed)
}

/// The innermost cause of an error. It leaves out the URL, whose query may hold a key.
fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    std::iter::successors(Some(&error as &dyn Error), |&error| error.source())
        .last()
        .map_or_else(String::new, ToString::to_string)
}
