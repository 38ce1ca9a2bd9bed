//! `tersa health`: a container's health check, for an image that has no HTTP client.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, ensure};

use super::output;
use super::setup::Setup;
use crate::api::{Health, reachable};

const TIMEOUT: Duration = Duration::from_secs(5);

pub(super) async fn run(setup: &Setup) -> anyhow::Result<()> {
    let policy = setup.policy()?;
    let address = reachable(policy.server.probe_listen.unwrap_or(policy.server.listen));
    ensure!(address.port() != 0, "the policy names port 0, so the proxy's address is not known");
    match fetch_health(address).await.with_context(|| format!("no Tersa is serving on {address}"))?.store_answers {
        true => output::text("ok\n"),
        false => output::text("degraded: calls flow, but the store cannot be read or cannot be written\n"),
    }
}

async fn fetch_health(address: SocketAddr) -> anyhow::Result<Health> {
    let client = crate::upstream::client_builder().tls_certs_only([]);
    let answer = client.timeout(TIMEOUT).build()?.get(format!("http://{address}/_tersa/health")).send().await?;
    serde_json::from_slice(&answer.error_for_status()?.bytes().await?).context("something else answered")
}
