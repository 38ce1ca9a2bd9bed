//! The start of every HTTP client that Tersa makes.

use reqwest::{Client, ClientBuilder};

/// A builder that follows no redirect, since that would carry a key to another host, and ignores system proxies.
pub fn client_builder() -> ClientBuilder {
    #[cfg(feature = "post-quantum")]
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    #[cfg(not(feature = "post-quantum"))]
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds in a tenth of the time")]
    let provider = rustls::crypto::ring::default_provider();
    // reqwest takes its TLS provider from the process. An error means that it is there already.
    let _ = provider.install_default();
    Client::builder().redirect(reqwest::redirect::Policy::none()).no_proxy()
}
