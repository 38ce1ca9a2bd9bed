//! `tersa health`: a container's health check, for an image that has no HTTP client.

use super::setup::Setup;
use super::{api_client, output};
use crate::api::Health;

pub(super) async fn run(setup: &Setup) -> anyhow::Result<()> {
    let server = setup.policy()?.server;
    let route = api_client::route(server.probe_listen.unwrap_or(server.listen), &["health"])?;
    match api_client::get::<Health>(route, None).await?.store_answers {
        true => output::text("ok\n"),
        false => output::text("degraded: calls flow, but the store cannot be read or cannot be written\n"),
    }
}
