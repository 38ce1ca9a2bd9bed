//! The HTTP side of a format: where its calls go, and with which headers.

use http::{HeaderMap, HeaderName, HeaderValue};

pub(crate) struct Endpoint {
    /// The key under `[upstreams]` for a call whose path names none.
    pub(super) default_upstream: &'static str,
    /// The path for calls that Tersa makes itself.
    pub path: &'static str,
    /// The format's SDKs take a base URL that stands for `/v1`, and do not add that themselves.
    pub base_url_has_version: bool,
    /// Servers differ on what they call the output cap, so `CapField` matters.
    pub has_two_cap_fields: bool,
    /// The member of a request's `options` by which it sets its own window.
    pub window_option: Option<&'static str>,
    /// The header for an API key, and what comes ahead of the key in it.
    pub(super) key_header: (&'static str, &'static str),
    /// The headers without which a call is refused, each with its usual value.
    pub(super) required_headers: &'static [(&'static str, &'static str)],
    /// A header that only this format's SDKs send, on every route.
    pub(super) client_header: Option<&'static str>,
    /// The data of an event that ends a stream and is not JSON.
    pub(super) end_of_stream: Option<&'static [u8]>,
}

impl Endpoint {
    /// The header that carries the key in an environment variable. None if that holds no usable key.
    pub(crate) fn credential_from(&self, variable: &str) -> Option<(HeaderName, HeaderValue)> {
        self.credential(std::env::var(variable).ok().filter(|key| !key.trim().is_empty())?.trim())
    }

    /// The header that carries `key`, marked as sensitive. None if the key cannot stand in a header.
    pub(super) fn credential(&self, key: &str) -> Option<(HeaderName, HeaderValue)> {
        let (name, scheme) = self.key_header;
        let mut value = HeaderValue::try_from(format!("{scheme}{key}")).ok()?;
        value.set_sensitive(true);
        Some((HeaderName::from_static(name), value))
    }

    /// Adds the required headers that `headers` lacks.
    pub(crate) fn add_required_headers(&self, headers: &mut HeaderMap) {
        for &(name, value) in self.required_headers {
            headers.entry(name).or_insert(HeaderValue::from_static(value));
        }
    }
}
