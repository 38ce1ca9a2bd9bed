//! Sends requests to the upstreams, each over a pool of its own.

use std::collections::HashMap;
use std::error::Error;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use http::{HeaderMap, Method};
use reqwest::Proxy;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;

use super::Target;
use super::builder::tls_config;
use super::pool::ConnectionPool;
use crate::concurrency::lock;
use crate::config::{Policy, UpstreamPolicy};

/// A pool, and the settings that it was made for.
type UpstreamPool = (UpstreamPolicy, Arc<ConnectionPool>);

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

/// One pool for each upstream, made on first use, since loading the system's certificates is slow.
#[derive(Clone, Default)]
pub struct Clients {
    by_upstream: Arc<Mutex<HashMap<String, UpstreamPool>>>,
    posts: Arc<AtomicU64>,
}

impl Clients {
    /// Sets up the upstreams that have a proxy or certificates, so that a mistake shows at start-up, not on a call.
    pub fn check(&self, policy: &Policy) -> Result<(), SetupError> {
        let mut customised =
            policy.upstreams.iter().filter(|(_, upstream)| upstream.ca_file.is_some() || upstream.proxy.is_some());
        customised.try_for_each(|(name, upstream)| {
            self.pool(name, upstream)?.open().map(drop).map_err(|error| setup_error(name, error))
        })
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
        let request = || {
            let mut request = reqwest::Request::new(method.clone(), target.url.clone());
            *request.headers_mut() = headers.clone();
            if has_body {
                request.headers_mut().insert(http::header::CONTENT_LENGTH, body.len().into());
                *request.body_mut() = Some(body.clone().into());
            }
            request
        };
        let pool = self.pool(&target.name, upstream)?;
        let reused = match pool.reuse() {
            Some(lease) => Some(lease.execute(request()).await).filter(|sent| !sent.as_ref().is_err_and(was_closed)),
            None => None,
        };
        let sent = match reused {
            Some(sent) => sent,
            None => pool.open().map_err(|error| setup_error(&target.name, error))?.execute(request()).await,
        };
        sent.map_err(|error| {
            if error.is_timeout() && !error.is_connect() {
                UpstreamError::Silent { name: name() }
            } else {
                UpstreamError::Unreachable { name: name(), cause: root_cause(error) }
            }
        })
    }

    /// How many POST requests were sent, whatever became of them. A probe or a listing of models is not one.
    pub fn posts_sent(&self) -> u64 {
        self.posts.load(Ordering::Relaxed)
    }

    fn pool(&self, name: &str, upstream: &UpstreamPolicy) -> Result<Arc<ConnectionPool>, SetupError> {
        let mut pools = lock(&self.by_upstream);
        if let Some((_, pool)) = pools.get(name).filter(|(made_for, _)| made_for == upstream) {
            return Ok(pool.clone());
        }
        let pool = Arc::new(build(name, upstream)?);
        pools.insert(name.to_owned(), (upstream.clone(), pool.clone()));
        Ok(pool)
    }
}

/// Whether an open connection ended before any answer came over it.
fn was_closed(error: &reqwest::Error) -> bool {
    let is_garbled = causes(error).filter_map(|cause| cause.downcast_ref()).any(hyper::Error::is_parse);
    error.is_request() && !error.is_connect() && !error.is_timeout() && !is_garbled
}

fn build(name: &str, upstream: &UpstreamPolicy) -> Result<ConnectionPool, SetupError> {
    let proxy = upstream.proxy.clone().map(Proxy::all).transpose().map_err(|error| setup_error(name, error))?;
    let mut trusted = (upstream.url.scheme() == "https" || proxy.is_some()).then(Vec::new);
    if let Some(path) = &upstream.ca_file {
        let unreadable = |cause: String| SetupError::Certificates { name: name.to_owned(), path: path.clone(), cause };
        let pem = std::fs::read(path).map_err(|error| unreadable(error.to_string()))?;
        let found = CertificateDer::pem_slice_iter(&pem).collect::<Result<Vec<_>, _>>().ok();
        let found = found.filter(|found| !found.is_empty());
        trusted = Some(found.ok_or_else(|| unreadable("it holds no PEM certificate".into()))?);
    }
    let tls =
        tls_config(trusted).map_err(|error| SetupError::Client { name: name.into(), cause: error.to_string() })?;
    Ok(ConnectionPool::new(tls, proxy, upstream.timeout.0))
}

fn setup_error(name: &str, error: reqwest::Error) -> SetupError {
    SetupError::Client { name: name.to_owned(), cause: root_cause(error) }
}

/// The innermost cause of an error. It leaves out the URL, whose query may hold a key.
fn root_cause(error: reqwest::Error) -> String {
    causes(&error.without_url()).last().map_or_else(String::new, ToString::to_string)
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn Error + 'static)> {
    std::iter::successors(Some(error as &dyn Error), |&error| error.source())
}
