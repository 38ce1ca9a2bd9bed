//! One call, from the client's request to the provider's answer.

use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, EXPECT, HOST, UPGRADE};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use hyper::body::Incoming;

use super::error::ProxyError;
use super::intake::{Intake, Permit};
use super::knowledge::StoreReads;
use super::planning::Planning;
use super::relay::{Relay, Tap};
use crate::call::{CallContext, CompletedCall};
use crate::concurrency::run_blocking;
use crate::domain::{Action, Format, Reason};
use crate::identity::{self, CallerNames, Tenant};
use crate::services::Services;
use crate::upstream::{Target, drop_hop_by_hop};
use crate::wire::{self, AnswerReader, Framing, Route};

/// Parsing a larger body takes over a millisecond.
const HEAVY_BODY_BYTES: usize = 2 << 20;

pub struct Proxy {
    services: Arc<Services>,
    intake: Intake,
    reads: StoreReads,
}

/// A request on its way out.
struct Outgoing {
    origin: CallContext,
    method: Method,
    body: Bytes,
    permit: Permit,
}

impl Proxy {
    pub fn new(services: Arc<Services>) -> Self {
        let intake = Intake::new(&services.policy.current().server, services.metrics.open_calls().clone());
        Self { services, intake, reads: StoreReads::default() }
    }

    pub(super) async fn handle(&self, request: Request<Incoming>) -> Response<Body> {
        let route = wire::route(request.method(), request.uri().path());
        let family = Target::family(format_of(route), request.headers());
        self.forward(route, request).await.unwrap_or_else(|error| {
            error.fault().inspect(|&fault| self.services.metrics.fault(fault, &error));
            error.response(family)
        })
    }

    async fn forward(&self, route: Route, request: Request<Incoming>) -> Result<Response<Body>, ProxyError> {
        let (services, policy) = (&self.services, self.services.policy.current());
        let (mut head, body) = request.into_parts();
        let wants_socket = head.headers.get(UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"));
        if wants_socket || head.method == Method::CONNECT {
            return Err(ProxyError::Upgrade);
        }
        let (mut permit, body) = self.intake.read(&policy.server, body).await?;
        identity::check_proxy_site(&head.headers, &policy.server.allowed_hosts)?;
        let tenant = Tenant::of(&policy, services.store.hasher(), &identity::credentials(&head.headers))?;
        let target = Target::of(&policy, &head.uri, &head.headers, format_of(route))?;
        let plain = if route == Route::Other { None } else { permit.unpack(&policy.server, &head.headers, &body)? };
        let request_bytes = plain.as_ref().unwrap_or(&body).len();
        let request = format_of(route).zip(plain).and_then(|(format, plain)| parse(format, plain));

        let rules = policy.rules(tenant.name.as_deref()).clone();
        let names = CallerNames::of(&head.headers, request.as_ref(), &rules.memory);
        keep_for_provider(&mut head.headers, route);
        let origin =
            CallContext { policy, rules, tenant, names, target, headers: head.headers, began: services.clock.now() };
        let outgoing = Outgoing { origin, method: head.method, body, permit };
        match route {
            Route::Call(format) => self.converse(outgoing, format, request, request_bytes).await,
            Route::Count(_) | Route::Other => {
                let mut edited = None;
                if let Some(request) = request.filter(|request| !request.provider_holds_history) {
                    let model = outgoing.origin.policy.model(&request.model);
                    edited = Planning::new(services, &self.reads, &outgoing.origin, request, model).await.body();
                }
                Ok(self.send(&outgoing, edited).await?.map(|relay| relay.holding(outgoing.permit, None)))
            }
        }
    }

    /// A call to a model: planned if it carries its history, and recorded either way.
    async fn converse(
        &self,
        outgoing: Outgoing,
        format: Format,
        request: Option<wire::Request>,
        request_bytes: usize,
    ) -> Result<Response<Body>, ProxyError> {
        let services = self.services.clone();
        let model_name = request.as_ref().map(|request| request.model.clone()).unwrap_or_default();
        let model = outgoing.origin.policy.model(&model_name);
        let unplanned = if request.is_some() { Reason::ProviderHistory } else { Reason::Unreadable };
        let mut planning = match request.filter(|request| !request.provider_holds_history) {
            Some(request) => Some(Planning::new(&services, &self.reads, &outgoing.origin, request, model).await),
            None => None,
        };

        let mut response = self.send(&outgoing, planning.as_ref().and_then(Planning::body)).await?;
        let mut rescued = false;
        if let Some(planning) = planning.as_mut().filter(|_| response.status() == StatusCode::BAD_REQUEST) {
            let refusal = wire::refusal(response.body_mut().read_ahead().await);
            rescued = planning.rescue(refusal, &services.metrics);
            if rescued {
                services.metrics.rescue(refusal);
                response = self.send(&outgoing, planning.body()).await?;
            }
        }

        let Outgoing { origin, permit, .. } = outgoing;
        let (action, reason) = planning
            .as_ref()
            .map_or((Action::Passed, unplanned), |planning| (planning.plan().action, planning.plan().reason));
        describe(response.headers_mut(), action, reason, planning.as_ref().map(Planning::tokens));
        if !response.status().is_success() {
            return Ok(response.map(|relay| relay.holding(permit, None)));
        }
        services.welcome(&origin.tenant);
        let planned = planning.map(|planning| (planning.publish(&origin), planning));
        if let Some(name) =
            planned.as_ref().and_then(|(published, _)| HeaderValue::from_bytes(published.session.name.as_bytes()).ok())
        {
            response.headers_mut().insert("x-tersa-session", name);
        }
        let is_stream =
            response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        let reader = AnswerReader::new(format, if is_stream { Framing::Events } else { Framing::Whole });
        let report = Box::new(move |answer| {
            let planned = planned.map(|(published, planning)| planning.conclude(published, &answer, &services.metrics));
            services.worker.submit(CompletedCall {
                origin,
                model_name,
                model,
                action,
                reason,
                rescued,
                request_bytes,
                planned,
                answer,
            });
        });
        Ok(response.map(|relay| relay.holding(permit, Some(Tap { reader, report }))))
    }

    async fn send(&self, outgoing: &Outgoing, edited: Option<Bytes>) -> Result<Response<Relay>, ProxyError> {
        let origin = &outgoing.origin;
        let mut headers = origin.headers.clone();
        if edited.is_some() {
            headers.remove(CONTENT_ENCODING);
        }
        let body = edited.unwrap_or_else(|| outgoing.body.clone());
        let mut response =
            self.services.clients.send(&origin.policy, &origin.target, outgoing.method.clone(), headers, body).await?;
        drop_hop_by_hop(response.headers_mut());
        *response.version_mut() = http::Version::HTTP_11;
        Ok(response.map(|body| Relay::new(body, self.services.metrics.clone())))
    }
}

fn format_of(route: Route) -> Option<Format> {
    match route {
        Route::Call(format) | Route::Count(format) => Some(format),
        Route::Other => None,
    }
}

fn parse(format: Format, body: Bytes) -> Option<wire::Request> {
    let is_heavy = body.len() > HEAVY_BODY_BYTES;
    let parse = || std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| wire::parse(format, body))).ok();
    let parsed = if is_heavy { run_blocking(parse) } else { parse() }?;
    parsed.inspect_err(|cause| tracing::debug!(%cause, "a request passes through unread")).ok()
}

fn keep_for_provider(headers: &mut HeaderMap, route: Route) {
    drop_hop_by_hop(headers);
    identity::drop_dashboard_cookie(headers);
    let own = headers.keys().filter(|name| name.as_str().starts_with(identity::HEADER_PREFIX)).cloned();
    for name in own.chain([HOST, CONTENT_LENGTH, EXPECT]).collect::<Vec<_>>() {
        headers.remove(name);
    }
    if matches!(route, Route::Call(_)) {
        // The usage cannot be read from a compressed answer.
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    }
}

fn describe(headers: &mut HeaderMap, action: Action, reason: Reason, tokens: Option<(u32, u32)>) {
    if let Ok(value) = HeaderValue::try_from(format!("{}; reason={}", action.name(), reason.name())) {
        headers.insert("x-tersa-action", value);
    }
    if let Some((original, forwarded)) = tokens {
        headers.insert("x-tersa-original-tokens", original.into());
        headers.insert("x-tersa-forwarded-tokens", forwarded.into());
    }
}
