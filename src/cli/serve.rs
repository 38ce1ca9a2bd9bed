//! `tersa serve`: start-up, the running proxy, reloading and shutdown.

use std::io::{self, IsTerminal, Write};
use std::net::SocketAddr;
use std::os::fd::AsFd;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpSocket};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::level_filters::LevelFilter;

use super::logging;
use super::setup::{Setup, secret};
use crate::api::{self, AdminToken, TokenError};
use crate::domain::Clock;
use crate::proxy::{self, Proxy};
use crate::services::{LostWork, SWEEP_INTERVAL, Services};
use crate::store::{Store, is_out_of_room};
use crate::telemetry::Loss;

/// The length of the listen queue, with room for a burst of new connections.
const BACKLOG: u32 = 4096;
const REOPEN_PAUSE: Duration = Duration::from_secs(2);

/// A proxy that has its port, and is ready to serve.
pub(super) struct Server {
    pub(super) services: Arc<Services>,
    pub(super) address: SocketAddr,
    token: AdminToken,
    listeners: Listeners,
    /// For the services that take over if the first ones could not have the store.
    spare_listeners: Listeners,
}

struct Listeners {
    proxy: TcpListener,
    probes: Option<TcpListener>,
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
    server.serve(stop).await.map_or(Ok(()), |lost| Err(lost.into()))
}

impl Server {
    pub(super) async fn start(setup: &Setup) -> anyhow::Result<Self> {
        setup.check_rereadable()?;
        let policy = setup.policy()?;
        let listener = listen(policy.server.listen, "server.listen")?;
        let probe_listener =
            policy.server.probe_listen.map(|address| listen(address, "server.probe_listen")).transpose()?;
        let clock = Clock::default();
        let store = Store::open_or_wait(&policy.store, secret("TERSA_KEY"), clock.clone()).await?;
        let token = admin_token(&policy.store.dir)?;
        let services = Arc::new(Services::start_on(store, policy, clock)?);
        let (address, listeners) = (listener.local_addr()?, Listeners { proxy: listener, probes: probe_listener });
        Ok(Self { services, address, token, spare_listeners: listeners.try_clone()?, listeners })
    }

    /// Serves until `stop`, then finishes open calls and queued work. Returns what could not be stored then.
    pub(super) async fn serve(self, stop: impl Future<Output = ()>) -> Option<LostWork> {
        let Self { services, token, listeners, spare_listeners, .. } = self;
        let stopping = CancellationToken::new();
        let first_stopping = stopping.child_token();
        let stop = async {
            stop.await;
            stopping.cancel();
        };
        let second = async {
            let next = stopping.run_until_cancelled(successor(&services)).await?;
            first_stopping.cancel();
            spare_listeners.serve(Arc::new(next), &token, &stopping).await
        };
        let first = async {
            let lost = listeners.serve(services.clone(), &token, &first_stopping).await?;
            if stopping.is_cancelled() {
                return Some(lost);
            }
            let (amount, cause) =
                (lost.writes + services.store.stats().dropped, "calls from before the store opened went unrecorded");
            services.metrics.lose(Loss::StoreUnopened, amount, &cause);
            None
        };
        let ((), first, second) = tokio::join!(stop, first, second);
        first.or(second)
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
        if let Some(listener) = &self.listeners.probes {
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

impl Listeners {
    /// The same sockets, so that connections wait in one queue while their server changes.
    fn try_clone(&self) -> io::Result<Self> {
        let clone = |listener: &TcpListener| TcpListener::from_std(listener.as_fd().try_clone_to_owned()?.into());
        Ok(Self { proxy: clone(&self.proxy)?, probes: self.probes.as_ref().map(clone).transpose()? })
    }

    /// Serves until `stopping`, then finishes open calls and queued work.
    async fn serve(
        self,
        services: Arc<Services>,
        token: &AdminToken,
        stopping: &CancellationToken,
    ) -> Option<LostWork> {
        let policy = services.policy.current();
        let (proxy, api) = (Proxy::new(services.clone()), api::router(services.clone(), token.clone()));
        let probing = async {
            if let Some(listener) = self.probes {
                let probes = api::probe_router(services.clone(), token.clone());
                proxy::serve(listener, None, probes, &policy.server, stopping.cancelled()).await;
            }
        };
        let calls = proxy::serve(self.proxy, Some(proxy), api, &policy.server, stopping.cancelled());
        let sweeping = async {
            loop {
                tokio::time::sleep(SWEEP_INTERVAL).await;
                services.sweep().await;
            }
        };
        tokio::select! {
            _ = async { tokio::join!(calls, probing) } => {}
            () = sweeping => {}
        }
        services.stop().await
    }
}

/// Services on the real store, once that opens, if `services` began without it and with ids that are not its own.
async fn successor(services: &Services) -> Services {
    services.store.superseded().cancelled().await;
    loop {
        let policy = services.policy.current();
        match Store::open(&policy.store, secret("TERSA_KEY"), services.clock.clone()).await {
            Ok(store) => return services.successor(store),
            Err(error) => tracing::warn!("{error}"),
        }
        tokio::time::sleep(REOPEN_PAUSE).await;
    }
}

/// A full disk is no reason not to serve, so a first start on one gets a token that nobody knows.
fn admin_token(dir: &Path) -> anyhow::Result<AdminToken> {
    match AdminToken::load(secret("TERSA_ADMIN_TOKEN"), dir) {
        Err(TokenError::File { path, cause }) if is_out_of_room(&cause) => {
            tracing::error!("cannot write {}: {cause}; there is no admin token until the next start", path.display());
            Ok(AdminToken::random()?)
        }
        loaded => Ok(loaded?),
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
