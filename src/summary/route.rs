//! Where a background call goes, and with which credential.

use http::header::{ACCEPT_ENCODING, AUTHORIZATION, CONTENT_TYPE};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::call::{CallContext, CompletedCall};
use crate::config::{DistillModel, Model};
use crate::domain::Format;
use crate::identity::{CREDENTIAL_HEADERS, credentials};
use crate::upstream::{Target, UnknownUpstream};

const VERSION_HEADER: &str = "anthropic-version";
const USUAL_VERSION: &str = "2023-06-01";

#[derive(Debug, thiserror::Error)]
pub(super) enum RouteError {
    #[error("the variable {0}, which distill.api_key_env names, is not set or holds no usable key")]
    Key(String),
    #[error(transparent)]
    Upstream(#[from] UnknownUpstream),
}

pub(super) struct Route {
    pub(super) target: Target,
    pub(super) format: Format,
    pub(super) headers: HeaderMap,
    pub(super) model_name: String,
    pub(super) model: Model,
    pub(super) window: Option<u32>,
}

impl Route {
    pub(super) fn of(call: &CompletedCall, own_format: Format) -> Result<Self, RouteError> {
        let origin = &call.origin;
        let (target, format) = match separate_upstream(origin) {
            Some(name) => {
                let format = origin.policy.upstreams.get(name).ok_or(UnknownUpstream)?.format;
                (Target::for_format(&origin.policy, name, format)?, format)
            }
            None => (own_target(origin), own_format),
        };
        let (model_name, model) = (named_model(origin).unwrap_or(&call.model_name).to_owned(), model(call));
        let configured = origin.policy.context(origin.tenant.name.as_deref(), &model_name).window;
        let window = configured.into_iter().chain(model.window).min().or(target.default_window());
        Ok(Self { headers: headers(origin, format)?, target, format, model_name, model, window })
    }
}

/// False where the call would have to be made with a subscription's token, which its terms forbid.
pub(super) fn exists(origin: &CallContext) -> bool {
    let headers = &origin.headers;
    let is_oauth = |beta: &HeaderValue| beta.to_str().is_ok_and(|beta| beta.contains("oauth"));
    let is_subscription = headers.contains_key("chatgpt-account-id")
        || headers.get_all("anthropic-beta").iter().any(is_oauth)
        || credentials(headers).iter().any(|credential| credential.starts_with(b"sk-ant-oat"));
    !is_subscription || separate_upstream(origin).is_some()
}

pub(super) fn upstream(origin: &CallContext) -> &str {
    separate_upstream(origin).unwrap_or(&origin.target.name)
}

pub(super) fn model(call: &CompletedCall) -> Model {
    named_model(&call.origin).map_or(call.model, |name| call.origin.policy.model(name))
}

fn named_model(origin: &CallContext) -> Option<&str> {
    if let DistillModel::Named(name) = &origin.rules.distill.model { Some(name) } else { None }
}

/// The upstream to call without the caller's credential: another one, or the same with a key of the operator's.
fn separate_upstream(origin: &CallContext) -> Option<&str> {
    let policy = &origin.rules.distill;
    let name = named_model(origin).and(policy.upstream.as_deref())?;
    (name != origin.target.name || policy.api_key_env.is_some()).then_some(name)
}

/// The call's URL. Of the client's query only Azure's version stays.
fn own_target(origin: &CallContext) -> Target {
    let base = origin.policy.upstreams.get(&origin.target.name).and_then(|upstream| upstream.url.query());
    let stays = |pair: &&str| {
        pair.starts_with("api-version=") || base.is_some_and(|base| base.split('&').any(|own| own == *pair))
    };
    let query = origin.target.url.query().unwrap_or_default().split('&').filter(stays).collect::<Vec<_>>().join("&");
    let mut target = origin.target.clone();
    target.url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    target
}

fn headers(origin: &CallContext, format: Format) -> Result<HeaderMap, RouteError> {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    if separate_upstream(origin).is_none() {
        for name in CREDENTIAL_HEADERS.into_iter().chain([VERSION_HEADER]) {
            for value in origin.headers.get_all(name) {
                headers.append(name, sensitive(value.clone()));
            }
        }
    } else if let Some(variable) = &origin.rules.distill.api_key_env {
        let (name, scheme) = match format {
            Format::Messages => (HeaderName::from_static("x-api-key"), ""),
            Format::Chat | Format::Responses => (AUTHORIZATION, "Bearer "),
        };
        let key = std::env::var(variable).ok().filter(|key| !key.trim().is_empty());
        let value = key.and_then(|key| HeaderValue::try_from(format!("{scheme}{}", key.trim())).ok());
        headers.insert(name, sensitive(value.ok_or_else(|| RouteError::Key(variable.clone()))?));
    }
    if format == Format::Messages {
        headers.entry(VERSION_HEADER).or_insert(HeaderValue::from_static(USUAL_VERSION));
    }
    Ok(headers)
}

fn sensitive(mut value: HeaderValue) -> HeaderValue {
    value.set_sensitive(true);
    value
}
