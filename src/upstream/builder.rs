//! The start of every HTTP client that Tersa makes.

use reqwest::{Client, ClientBuilder};

/// A builder that follows no redirect, since that would carry a key to another host, and ignores system proxies.
pub fn client_builder() -> ClientBuilder {
    // reqwest takes its TLS provider from the process. An error means that it is there already.
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder().redirect(reqwest::redirect::Policy::none()).no_proxy()
}
