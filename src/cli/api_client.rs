//! Asks the proxy that serves under the same policy for what only it knows.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;
use url::Url;

use crate::api::{AdminToken, reachable};

const TIMEOUT: Duration = Duration::from_secs(5);

/// The URL of a route under `/_tersa`, at the proxy that listens on `address`.
pub(super) fn route(address: SocketAddr, path: &[&str]) -> anyhow::Result<Url> {
    ensure!(address.port() != 0, "the policy names port 0, so the proxy's address is not known");
    let mut url = Url::parse(&format!("http://{}/_tersa", reachable(address)))?;
    url.path_segments_mut().ok().context("the address has no path")?.extend(path);
    Ok(url)
}

pub(super) async fn get<T: DeserializeOwned>(url: Url, token: Option<&AdminToken>) -> anyhow::Result<T> {
    let address = url.authority().to_owned();
    let mut request = crate::upstream::client_builder().tls_certs_only([]).timeout(TIMEOUT).build()?.get(url);
    if let Some(token) = token {
        request = request.bearer_auth(token.expose());
    }
    let answer = request.send().await.map_err(reqwest::Error::without_url);
    let answer = answer.with_context(|| format!("no Tersa is serving on {address}"))?;
    let (status, body) = (answer.status(), answer.bytes().await?);
    let parsed = serde_json::from_slice(&body).ok().filter(|_| status.is_success());
    parsed.with_context(|| {
        format!("no Tersa with this store and admin token is serving on {address}: it answered {status}")
    })
}
