//! `tersa serve`: start-up, the running proxy, reloading and shutdown.

use std::io::{self, IsTerminal, Write};
use std::net::SocketAddr;
use std::sync::Arc;

use anyhow::Context;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::level_filters::LevelFilter;

use super::logging;
use super::setup::{Setup, secret};
use crate::api::{self, AdminToken};
use crate::proxy::{self, Proxy};
use crate::services::{SWEEP_INTERVAL, Services};

/// The length of the listen queue, with room for a burst of new connections.
const BACKLOG: u32 = 4096;

/// A proxy that has its port and its store, and is ready to serve.
pub(super) struct Server {
    pub(super) services: Arc<Services>,
    pub(super) address: SocketAddr,
    pub(super) token: AdminToken,
    listener: TcpListener,
    probe_listener: Option<TcpListener>,
}

pub(super) async fn run(setup: &Setup) -> anyhow::Result<()> {
    logging::start(setup.policy()?.server.log_format, LevelFilter::INFO);
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let mut hang_up = signal(SignalKind::hangup())?;
    // Each open call takes two sockets, and the usual soft limit is 1,024.
    let files = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(Resource::Nofile, Rlimit { current: files.maximum, ..files }) {
        tracing::debug!("cannot raise the limit on open files: {error}");
    }
    let server = Server::start(setup).await?;
    let services = server.services.clone();
    // Nobody may be reading standard output, and that is no reason not to serve.
    let _ = server.print_banner(&mut io::stdout());
    let stop = async {
        loop {
            tokio::select! {
                _ = terminate.recv() => break,
                _ = interrupt.recv() => break,
                _ = hang_up.recv() => reload(setup, &services),
            }
        }
        tracing::info!("stopping: open calls and queued writes finish first");
    };
    server.serve(stop).await;
    Ok(())
}

impl Server {
    pub(super) async fn start(setup: &Setup) -> anyhow::Result<Self> {
        setup.check_rereadable()?;
        let policy = setup.policy()?;
        let listener = listen(policy.server.listen, "server.listen")?;
        let probe_listener =
            policy.server.probe_listen.map(|address| listen(address, "server.probe_listen")).transpose()?;
        let services = Arc::new(setup.services().await?);
        let token = AdminToken::load(secret("TERSA_ADMIN_TOKEN"), &policy.store.dir)?;
        Ok(Self { services, address: listener.local_addr()?, token, listener, probe_listener })
    }

    /// Serves until `stop`, then finishes open calls and queued work.
    pub(super) async fn serve(self, stop: impl Future<Output = ()>) {
        let Self { services, token, listener, probe_listener, .. } = self;
        let policy = services.policy.current();
        let (proxy, api) = (Proxy::new(services.clone()), api::router(services.clone(), token.clone()));
        let stopping = CancellationToken::new();
        let stop = async {
            stop.await;
            stopping.cancel();
        };
        let probing = async {
            if let Some(listener) = probe_listener {
                let probes = api::probe_router(services.clone(), token);
                proxy::serve(listener, None, probes, &policy.server, stopping.cancelled()).await;
            }
        };
        let serving = async { tokio::join!(proxy::serve(listener, Some(proxy), api, &policy.server, stop), probing) };
        let sweeping = async {
            loop {
                tokio::time::sleep(SWEEP_INTERVAL).await;
                services.sweep().await;
            }
        };
        tokio::select! {
            _ = serving => {}
            () = sweeping => {}
        }
        services.stop().await;
    }

    fn print_banner(&self, out: &mut (impl Write + IsTerminal)) -> io::Result<()> {
        let (policy, root) = (self.services.policy.current(), format!("http://{}", self.address));
        let mut text = format!("Tersa {} is listening on {root}\n", env!("CARGO_PKG_VERSION"));
        text += &format!(
            "  OpenAI clients     OPENAI_BASE_URL={root}/v1\n  Anthropic clients  ANTHROPIC_BASE_URL={root}\n"
        );
        for name in policy.upstreams.keys().filter(|name| !matches!(name.as_str(), "openai" | "anthropic")) {
            text += &format!("  {name:<17}  {root}/u/{name}\n");
        }
        if let Some(listener) = &self.probe_listener {
            let probes = format!("http://{}/_tersa", listener.local_addr()?);
            text += &format!("  Probes             {probes}/health\n  Metrics            {probes}/metrics\n");
        }
        // Anything but a terminal may be a log, where no way in belongs.
        if out.is_terminal() {
            text += &format!("  Dashboard          {} (works once)\n", self.token.sign_in_link(self.address)?);
        } else {
            text += &format!("  Dashboard          http://{}/_tersa/\n", api::reachable(self.address));
        }
        let place = self.token.file().map_or("TERSA_ADMIN_TOKEN".to_owned(), |file| file.display().to_string());
        text += &format!("  Admin token        in {place}\n");
        out.write_all(text.as_bytes())?;
        if !self.address.ip().is_loopback() {
            tracing::warn!(
                "server.listen is not a loopback address, and Tersa speaks plain HTTP; keep it on a private network"
            );
        }
        out.flush()
    }
}

fn listen(address: SocketAddr, key: &str) -> anyhow::Result<TcpListener> {
    let bind = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    bind().with_context(|| format!("cannot listen on {address} ({key})"))
}

fn reload(setup: &Setup, services: &Services) {
    match setup.policy() {
        Ok(policy) => {
            let waiting = services.policy.replace(policy);
            tracing::info!("reloaded the policy");
            if !waiting.is_empty() {
                tracing::warn!("these keys change only at a restart: {}", waiting.join(", "));
            }
        }
        Err(error) => tracing::error!("the old policy stays in force: {error}"),
    }
}
