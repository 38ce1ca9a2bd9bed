//! Accepts connections, sends each request to the proxy or the API, and drains at shutdown.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tower::ServiceExt;

use super::Proxy;
use crate::config::ServerPolicy;

const API_ROOT: &str = "/_tersa";
/// How long a connection may sit without a request. Clients keep theirs for up to two minutes, and should close first.
const IDLE_TIMEOUT: Duration = Duration::from_secs(180);
/// Out of file descriptors, `accept` fails at once, again and again.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// Serves until `shutdown`, then lets open calls finish for `server.shutdown_timeout`. With no proxy, all goes to `api`.
pub async fn serve(
    listener: TcpListener,
    proxy: Option<Proxy>,
    api: Router,
    policy: &ServerPolicy,
    shutdown: impl Future<Output = ()>,
) {
    let (proxy, graceful, mut connections) = (proxy.map(Arc::new), GracefulShutdown::new(), JoinSet::new());
    let mut shutdown = std::pin::pin!(shutdown);
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(IDLE_TIMEOUT.max(policy.read_timeout.0)).auto_date_header(false);
    loop {
        let stream = tokio::select! {
            () = &mut shutdown => break,
            Some(_) = connections.join_next() => continue,
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => stream,
                Err(error) => {
                    tracing::warn!("cannot accept a connection: {error}");
                    tokio::time::sleep(ACCEPT_PAUSE).await;
                    continue;
                }
            },
        };
        // Without it, small events of a stream wait for each other.
        let _ = stream.set_nodelay(true);
        // A client that stops reading would hold its place for ever.
        let mut stream = tokio_io_timeout::TimeoutStream::new(stream);
        stream.set_write_timeout(Some(policy.read_timeout.0));
        let (proxy, api) = (proxy.clone(), api.clone());
        let service = service_fn(move |request: http::Request<hyper::body::Incoming>| {
            let for_api = request
                .uri()
                .path()
                .strip_prefix(API_ROOT)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
            let (proxy, api) = (proxy.clone().filter(|_| !for_api), api.clone());
            async move {
                match proxy {
                    Some(proxy) => Ok::<_, Infallible>(proxy.handle(request).await),
                    None => api.oneshot(request).await,
                }
            }
        });
        connections.spawn(graceful.watch(http.serve_connection(TokioIo::new(Box::pin(stream)), service)));
    }
    drop(listener);
    if tokio::time::timeout(policy.shutdown_timeout.0, graceful.shutdown()).await.is_err() {
        tracing::warn!("calls were still open after server.shutdown_timeout, and were cut");
    }
    connections.shutdown().await;
}
