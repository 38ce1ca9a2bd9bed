//! `tersa demo`: a made-up conversation through the real proxy, to a scripted provider.
//!
//! It reads neither the user's policy nor their environment, so it cannot touch their store or reach a real provider.

mod page;
mod provider;
mod script;
mod tour;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, ensure};
use serde_json::json;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::output;
use crate::api::{self, AdminToken};
use crate::config::Policy;
use crate::domain::{Clock, Format};
use crate::proxy::{self, Proxy};
use crate::services::Services;
use crate::upstream::{Clients, Target};
use provider::ScriptedProvider;
use script::{MODEL, PRICES, PlayedConversation, ScriptLine, ScriptRole, USER};

#[derive(clap::Args)]
#[command(after_long_help = "\
It uses a temporary store and its own policy, and ignores yours.

Examples:
  tersa demo
  tersa demo --keep")]
pub(super) struct DemoArgs {
    /// Go on serving until Ctrl-C, so that you can open the dashboard
    #[arg(long)]
    keep: bool,
}

pub(super) async fn run(args: DemoArgs) -> anyhow::Result<()> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut hang_up = signal(SignalKind::hangup())?;
    let folder = tempfile::Builder::new().prefix("tersa-demo-").tempdir().context("cannot make a temporary store")?;
    let (front, back) = (listen().await?, listen().await?);
    let address = front.local_addr()?;
    let policy = policy(back.local_addr()?, folder.path())?;
    let services = Arc::new(Services::start(policy.clone(), None, Clock::default()).await?);
    let token = AdminToken::load(None, folder.path())?;
    let (provider, done) = (ScriptedProvider::default(), CancellationToken::new());

    let show = async {
        let client = DemoClient { http: Clients::default(), policy: self::policy(address, folder.path())? };
        let [first, second] = script::conversations()?;
        let first = client.play(&first, "planning", &provider, &services).await?;
        let second = client.play(&second, "next-trip", &provider, &services).await?;
        output::text(&tour::write(&first, &second, &services).await?)?;
        if args.keep {
            // Even down a pipe: the link opens nothing but the made-up data.
            let link = token.sign_in_link(address)?;
            output::text(&format!("\nDashboard: {link}\nThe link works once. Ctrl-C ends the demo.\n"))?;
            std::future::pending::<()>().await;
        }
        Ok(())
    };
    let until_stopped = async {
        let _stop_serving = done.clone().drop_guard();
        tokio::select! {
            outcome = show => outcome,
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
            _ = hang_up.recv() => Ok(()),
        }
    };
    let (proxy, api) = (Proxy::new(services.clone()), api::router(services.clone(), token.clone()));
    let (outcome, (), ()) = tokio::join!(
        until_stopped,
        proxy::serve(front, Some(proxy), api, &policy.server, done.cancelled()),
        proxy::serve(back, None, provider.routes(), &policy.server, done.cancelled()),
    );
    services.stop().await;
    outcome
}

async fn listen() -> anyhow::Result<TcpListener> {
    TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.context("cannot listen on loopback")
}

/// The defaults, but for the summariser: a scripted summary would show nothing real.
fn policy(upstream: SocketAddr, store: &Path) -> anyhow::Result<Policy> {
    let (input, output) = PRICES;
    let mut policy = Policy::from_toml(&format!(
        "upstreams.openai.url = 'http://{upstream}/v1'
        upstreams.anthropic.url = 'http://{upstream}'
        server.shutdown_timeout = '1s'
        tenancy.mode = 'single'
        distill.model = 'none'
        prices.{MODEL} = {{ input = {input:?}, output = {output:?} }}"
    ))?;
    store.clone_into(&mut policy.store.dir);
    Ok(policy)
}

/// The application. Like any other, it sends the whole history on every call.
struct DemoClient {
    http: Clients,
    /// Has the proxy as its upstream.
    policy: Policy,
}

impl DemoClient {
    async fn play(
        &self,
        conversation: &[ScriptLine],
        session: &str,
        provider: &ScriptedProvider,
        services: &Services,
    ) -> anyhow::Result<PlayedConversation> {
        let target = Target::for_format(&self.policy, "openai", Format::Chat)?;
        let mut headers = http::HeaderMap::new();
        headers.insert(http::header::CONTENT_TYPE, "application/json".parse()?);
        headers.insert("x-tersa-session", session.parse()?);
        let (mut calls, mut sent) = (0, &conversation[..0]);
        for (at, reply) in conversation.iter().enumerate().filter(|(_, message)| message.role == ScriptRole::Assistant)
        {
            (calls, sent) = (calls + 1, &conversation[..at]);
            provider.will_say(reply.clone());
            let body = json!({"model": MODEL, "user": USER, "messages": sent}).to_string();
            let answer =
                self.http.send(&self.policy, &target, http::Method::POST, headers.clone(), body.into()).await?;
            ensure!(answer.status().is_success(), "call {calls} of the demo was answered with {}", answer.status());
            reqwest::Response::from(answer).bytes().await?;
        }
        services.worker.flush(None, None).await?;
        Ok(PlayedConversation { calls, sent: sent.to_vec(), forwarded: provider.last_prompt() })
    }
}
