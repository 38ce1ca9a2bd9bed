//! The connections to one upstream. Each call has one to itself, and idle ones are used again.
//!
//! An HTTP/2 server limits the streams of a connection, and hyper then queues calls rather than open another. So the
//! pool holds whole clients, which share their TLS set-up and are cheap, and lends each to one call at a time.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use reqwest::{Body, Client, Proxy, Request};
use rustls::ClientConfig;

use super::client_builder;
use crate::concurrency::lock;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// Servers close idle connections, and a call that is written to a closing one has to be sent again.
const IDLE_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_IDLE: usize = 1024;

pub(super) struct ConnectionPool {
    tls: ClientConfig,
    proxy: Option<Proxy>,
    read_timeout: Duration,
    /// The most recently used is last.
    idle: Mutex<VecDeque<(Client, Instant)>>,
}

/// One connection, which goes back to its pool when this is dropped, if it has answered.
pub(super) struct Lease {
    client: Client,
    has_answered: bool,
    pool: Arc<ConnectionPool>,
}

impl ConnectionPool {
    pub(super) fn new(tls: ClientConfig, proxy: Option<Proxy>, read_timeout: Duration) -> Self {
        Self { tls, proxy, read_timeout, idle: Mutex::default() }
    }

    /// The connection that was used last, if one is idle.
    pub(super) fn reuse(self: &Arc<Self>) -> Option<Lease> {
        let mut idle = lock(&self.idle);
        while idle.pop_front_if(|(_, since)| since.elapsed() > IDLE_TIMEOUT).is_some() {}
        idle.pop_back().map(|(client, _)| self.lend(client))
    }

    /// A new connection, which opens with its first request. It adds nothing, follows nothing and unpacks nothing.
    pub(super) fn open(self: &Arc<Self>) -> reqwest::Result<Lease> {
        let builder = client_builder()
            .tls_backend_preconfigured(self.tls.clone())
            .no_gzip()
            .no_brotli()
            .no_zstd()
            .no_deflate()
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(IDLE_TIMEOUT)
            .read_timeout(self.read_timeout);
        let client = self.proxy.clone().into_iter().fold(builder, reqwest::ClientBuilder::proxy).build()?;
        Ok(self.lend(client))
    }

    fn lend(self: &Arc<Self>, client: Client) -> Lease {
        Lease { client, has_answered: false, pool: self.clone() }
    }
}

impl Lease {
    /// Sends a request. The answer's body holds the lease, since a stream outlives its headers.
    pub(super) async fn execute(mut self, request: Request) -> reqwest::Result<http::Response<Body>> {
        let response = http::Response::from(self.client.execute(request).await?);
        self.has_answered = true;
        Ok(response.map(|body: Body| {
            Body::wrap(body.map_err(move |error| {
                let _held = &self;
                error
            }))
        }))
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut idle = lock(&self.pool.idle);
        if self.has_answered && idle.len() < MAX_IDLE {
            idle.push_back((self.client.clone(), Instant::now()));
        }
    }
}
