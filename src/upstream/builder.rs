//! The start of every HTTP client that Tersa makes, and its TLS set-up.

use std::sync::Arc;

use reqwest::{Client, ClientBuilder};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::{ClientConfig, RootCertStore};
use rustls_platform_verifier::Verifier;

/// A builder that follows no redirect, since that would carry a key to another host, and ignores system proxies.
pub fn client_builder() -> ClientBuilder {
    // reqwest takes its TLS provider from the process. An error means that it is there already.
    let _ = provider().install_default();
    Client::builder().redirect(reqwest::redirect::Policy::none()).no_proxy()
}

/// Trusts the system's certificates and `more`. With None it trusts none, which spares loading them.
pub(super) fn tls_config(more: Option<Vec<CertificateDer<'static>>>) -> Result<ClientConfig, rustls::Error> {
    let provider = Arc::new(provider());
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
    let builder = match more {
        // rustls calls any verifier but its own dangerous. This is the one that reqwest would use.
        Some(more) => builder
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier::new_with_extra_roots(more, provider)?)),
        None => builder.with_root_certificates(RootCertStore::empty()),
    };
    let mut config = builder.with_no_client_auth();
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(config)
}

fn provider() -> CryptoProvider {
    #[cfg(feature = "post-quantum")]
    let provider = rustls::crypto::aws_lc_rs::default_provider();
    #[cfg(not(feature = "post-quantum"))]
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds in a tenth of the time")]
    let provider = rustls::crypto::ring::default_provider();
    provider
}
