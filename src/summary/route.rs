//! Where a background call goes, and with which credential.

use http::header::{ACCEPT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue};
use serde_json::{Value, json};

use crate::call::{CallContext, CompletedCall};
use crate::config::{DistillModel, Model};
use crate::domain::Format;
use crate::identity::{credentials, is_key_parameter};
use crate::upstream::{SMALLEST_OLLAMA_WINDOW, Target, UnknownUpstream};
use crate::wire;

#[derive(Debug, thiserror::Error)]
pub(super) enum RouteError {
    #[error("the variable {0}, which distill.api_key_env names, is not set or holds no usable key")]
    Key(String),
    #[error(transparent)]
    Upstream(#[from] UnknownUpstream),
}

pub(super) struct SummaryRoute {
    pub(super) target: Target,
    pub(super) format: Format,
    pub(super) headers: HeaderMap,
    /// The members of the client's body that scope its call, unless this one goes to a separate upstream.
    pub(super) scope_fields: Vec<(&'static str, Value)>,
    pub(super) model_name: String,
    pub(super) model: Model,
    pub(super) window: Option<u32>,
}

impl SummaryRoute {
    pub(super) fn of(call: &CompletedCall, request: &wire::Request) -> Result<Self, RouteError> {
        let context = &call.context;
        let (target, format) = match separate_upstream(context) {
            Some(name) => {
                let format = context.policy.upstreams.get(name).ok_or(UnknownUpstream::Named)?.own_format();
                (Target::for_format(&context.policy, name, format)?, format)
            }
            None => (own_target(context), request.history.format),
        };
        let (model_name, model) = (named_model(context).unwrap_or(&call.context.model_name).to_owned(), model(call));
        let configured = context.policy.context(context.tenant.name.as_deref(), &model_name).window;
        // The window that was found for the call holds for its own model, and one that its request sets for any.
        let is_calls_own =
            separate_upstream(context).is_none() && (model_name == context.model_name || request.window.is_some());
        let assumed = (target.is_ollama() && configured.is_none()).then_some(SMALLEST_OLLAMA_WINDOW);
        let imposed = if is_calls_own { context.target.window } else { assumed };
        let window = [configured, model.window, imposed].into_iter().flatten().min();
        let target = target.unstreamed(named_model(context));
        let scope_fields = match separate_upstream(context) {
            None => request.scope_fields(),
            Some(_) => {
                let option = wire::endpoint(format).window_option.zip(configured);
                Vec::from_iter(option.map(|(name, window)| ("options", json!({name: window}))))
            }
        };
        Ok(Self { headers: headers(context, format)?, target, format, scope_fields, model_name, model, window })
    }

    /// The model's name for the body of a call. Empty where the path has it.
    pub(super) fn model_in_body(&self) -> &str {
        if wire::ModelPath::of(self.target.url.path()).is_some() { "" } else { &self.model_name }
    }
}

/// False where the call would have to be made with a subscription's token, which its terms forbid.
pub(super) fn exists(context: &CallContext) -> bool {
    let headers = &context.headers;
    let is_oauth = |beta: &HeaderValue| beta.to_str().is_ok_and(|beta| beta.contains("oauth"));
    let is_subscription = headers.contains_key("chatgpt-account-id")
        || headers.get_all("anthropic-beta").iter().any(is_oauth)
        || credentials(headers).iter().any(|credential| credential.starts_with(b"sk-ant-oat"));
    !is_subscription || separate_upstream(context).is_some()
}

pub(super) fn upstream(context: &CallContext) -> &str {
    separate_upstream(context).unwrap_or(&context.target.name)
}

pub(super) fn model(call: &CompletedCall) -> Model {
    named_model(&call.context).map_or(call.context.model, |name| call.context.policy.model(name))
}

fn named_model(context: &CallContext) -> Option<&str> {
    if let DistillModel::Named(name) = &context.rules.distill.model { Some(name) } else { None }
}

/// The upstream to call without the caller's credential: another one, or the same with a key of the operator's.
fn separate_upstream(context: &CallContext) -> Option<&str> {
    let policy = &context.rules.distill;
    let name = named_model(context).and(policy.upstream.as_deref())?;
    (name != context.target.name || policy.api_key_env.is_some()).then_some(name)
}

/// The call's URL. Of the client's query only keys and Azure's version stay.
fn own_target(context: &CallContext) -> Target {
    let base = context.policy.upstreams.get(&context.target.name).and_then(|upstream| upstream.url.query());
    let stays = |pair: &&str| {
        pair.starts_with("api-version=")
            || is_key_parameter(&context.policy.tenancy, pair)
            || base.is_some_and(|base| base.split('&').any(|own| own == *pair))
    };
    let query = context.target.url.query().unwrap_or_default().split('&').filter(stays).collect::<Vec<_>>().join("&");
    let mut target = context.target.clone();
    target.url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
    target
}

fn headers(context: &CallContext, format: Format) -> Result<HeaderMap, RouteError> {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    if separate_upstream(context).is_none() {
        // A gateway's own key or a workspace can be in a header of any name, and this upstream has seen them all.
        let is_for_another_model = |name: &str| name == "anthropic-beta" && named_model(context).is_some();
        for (name, value) in &context.headers {
            if !is_about_one_request(name.as_str()) && !is_for_another_model(name.as_str()) {
                headers.append(name, sensitive(value.clone()));
            }
        }
    } else if let Some(variable) = &context.rules.distill.api_key_env {
        let credential = wire::endpoint(format).credential_from(variable);
        let (name, value) = credential.ok_or_else(|| RouteError::Key(variable.clone()))?;
        headers.insert(name, value);
    }
    wire::endpoint(format).add_required_headers(&mut headers);
    Ok(headers)
}

/// Whether a header describes the client's body or names its request, so that it would be untrue of another.
fn is_about_one_request(name: &str) -> bool {
    ["content-", "accept", "x-stainless-", "trace"].iter().any(|start| name.starts_with(start))
        || ["idempotency", "request-id", "digest"].iter().any(|part| name.contains(part))
}

fn sensitive(mut value: HeaderValue) -> HeaderValue {
    value.set_sensitive(true);
    value
}
