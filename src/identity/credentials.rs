//! The keys that a request carries: a provider's, a gateway's, or the tenant key that is meant for Tersa alone.

use std::borrow::Cow;

use http::header::PROXY_AUTHORIZATION;
use http::{HeaderMap, HeaderValue};
use url::form_urlencoded;

use super::HEADER_PREFIX;
use crate::config::TenancyPolicy;

pub(super) const TENANT_KEY_HEADER: &str = "x-tersa-tenant-key";
const PROVIDER_HEADERS: [&str; 4] = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];
/// How the names of gateways' key headers end, as `x-portkey-api-key` and `ocp-apim-subscription-key` do.
const GATEWAY_HEADER_ENDINGS: &str = "api-key api_key apikey subscription-key virtual-key client-secret auth-token \
    access-token api-token auth-key secret-key access-key app-key -authorization helicone-auth modal-secret \
    x-bf-vk x-functions-key";
const GATEWAY_HEADERS: [&str; 2] = ["x-token", "user-key"];
/// Besides the names of gateways' headers, with `-` or `_`.
const KEY_PARAMETERS: [&str; 3] = ["key", "token", "code"];
/// How a JWT, a Google access token, and AWS's signatures and session keys start.
const SHORT_LIVED_STARTS: [&str; 4] = ["eyJ", "ya29.", "AWS4-", "bedrock-api-key-"];
/// The length of Azure's older keys, which are the shortest that a large provider issues.
const MIN_ISSUED_BYTES: usize = 32;

/// Every key of one request. It has no `Debug`.
pub(crate) struct Credentials<'r> {
    pub(super) tenant_key: Option<&'r [u8]>,
    provider: Vec<&'r [u8]>,
    /// From the places that gateways are known to use.
    gateway: Vec<Cow<'r, [u8]>>,
    /// From the places that the policy names.
    declared: Vec<Cow<'r, [u8]>>,
}

impl<'r> Credentials<'r> {
    pub(crate) fn of(policy: &TenancyPolicy, headers: &'r HeaderMap, query: Option<&str>) -> Self {
        let (mut gateway, mut declared) = (Vec::new(), Vec::new());
        for (name, value) in headers {
            if is_listed(&policy.key_headers, name.as_str()) {
                declared.extend(bare(value).map(Cow::Borrowed));
            } else if is_gateway_header(name.as_str()) {
                gateway.extend(bare(value).map(Cow::Borrowed));
            }
        }
        for (name, value) in form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
            let key = || (!value.is_empty()).then(|| Cow::Owned(value.as_bytes().to_vec()));
            if is_listed(&policy.key_parameters, &name) {
                declared.extend(key());
            } else if is_gateway_parameter(&name) {
                gateway.extend(key());
            }
        }
        Self {
            tenant_key: headers.get(TENANT_KEY_HEADER).and_then(bare),
            provider: credentials(headers),
            gateway,
            declared,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.presented().is_empty()
    }

    /// The keys that `[tenants]` may list. A tenant key stands alone.
    pub(super) fn presented(&self) -> Vec<&[u8]> {
        self.with_gateway_keys(&self.gateway)
    }

    /// The keys that together make an unlisted tenant, since Tersa cannot know which of them is checked.
    ///
    /// A key that a provider issued tells its holder apart by itself, so a gateway's key beside it moves no one's
    /// data. Beside a placeholder, which an SDK insists on, the gateway's key is the only real one.
    pub(super) fn identifying(&self) -> Vec<&[u8]> {
        self.with_gateway_keys(if self.provider.iter().any(|key| looks_issued(key)) { &[] } else { &self.gateway })
    }

    fn with_gateway_keys<'a>(&'a self, gateway: &'a [Cow<'r, [u8]>]) -> Vec<&'a [u8]> {
        let others = gateway.iter().chain(&self.declared).map(AsRef::as_ref);
        self.tenant_key.map_or_else(|| sorted(self.provider.iter().copied().chain(others)), |key| vec![key])
    }
}

/// The bare credentials in the providers' own headers, sorted and each once.
pub(crate) fn credentials(headers: &HeaderMap) -> Vec<&[u8]> {
    sorted(PROVIDER_HEADERS.iter().flat_map(|name| headers.get_all(*name)).filter_map(bare))
}

/// Whether one `name=value` of a query holds a key.
pub(crate) fn is_key_parameter(policy: &TenancyPolicy, pair: &str) -> bool {
    form_urlencoded::parse(pair.as_bytes())
        .any(|(name, _)| is_listed(&policy.key_parameters, &name) || is_gateway_parameter(&name))
}

pub(super) fn is_short_lived(key: &[u8]) -> bool {
    SHORT_LIVED_STARTS.iter().any(|start| key.starts_with(start.as_bytes()))
}

/// Whether the key has a long stretch of random letters and digits, as no placeholder does.
fn looks_issued(key: &[u8]) -> bool {
    let is_digit = |at: usize| key[at].is_ascii_digit();
    let changes = (1..key.len()).filter(|&at| key[at].is_ascii_alphabetic() && is_digit(at - 1)).count();
    let kinds = (u8::MIN..=127).filter(|byte| key.contains(byte)).take(10).count();
    key.len() >= MIN_ISSUED_BYTES && changes >= 3 && kinds == 10
}

fn names_a_key(name: &str) -> bool {
    GATEWAY_HEADERS.contains(&name) || GATEWAY_HEADER_ENDINGS.split(' ').any(|ending| name.ends_with(ending))
}

fn is_gateway_parameter(name: &str) -> bool {
    is_listed(&KEY_PARAMETERS, name) || names_a_key(&name.to_ascii_lowercase().replace('_', "-"))
}

fn is_gateway_header(name: &str) -> bool {
    names_a_key(name)
        && name != PROXY_AUTHORIZATION
        && !PROVIDER_HEADERS.contains(&name)
        && !name.starts_with(HEADER_PREFIX)
}

fn is_listed(names: &[impl AsRef<str>], name: &str) -> bool {
    names.iter().any(|listed| listed.as_ref().eq_ignore_ascii_case(name))
}

/// A header's value without `Bearer`, unless nothing is left.
fn bare(value: &HeaderValue) -> Option<&[u8]> {
    let value = value.as_bytes().trim_ascii();
    let key = match value.split_at_checked(6) {
        Some((scheme, rest))
            if scheme.eq_ignore_ascii_case(b"bearer") && rest.first().is_none_or(u8::is_ascii_whitespace) =>
        {
            rest.trim_ascii()
        }
        _ => value,
    };
    (!key.is_empty()).then_some(key)
}

fn sorted<'k>(keys: impl Iterator<Item = &'k [u8]>) -> Vec<&'k [u8]> {
    let mut keys: Vec<_> = keys.collect();
    keys.sort_unstable();
    keys.dedup();
    keys
}
