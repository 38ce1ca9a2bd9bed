//! One call, in its stages: admit, identify, load, plan, attempt, relay. It ends in one [`CompletedCall`].

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use axum::body::Body;
use bytes::Bytes;
use http::header::{CONTENT_ENCODING, UPGRADE};
use http::{HeaderMap, Method, Request, Response, Uri};
use hyper::body::Incoming;

use super::admission::{Admission, Permit};
use super::error::ProxyError;
use super::headers;
use super::memory_query::memory_query;
use super::prepared::{Plans, PreparedCall};
use super::relay::{AnswerTap, Relay};
use super::store_reads::StoreReads;
use super::tries::{Tries, is_refusal};
use super::windows::Windows;
use crate::call::{CallContext, CompletedCall};
use crate::concurrency::run_blocking;
use crate::config::{DistillModel, Mode, Policy};
use crate::context::PlanInputs;
use crate::domain::{Action, Format, Reason, Summary};
use crate::identity::{self, CallerNames, Tenant};
use crate::services::Services;
use crate::summary::Summariser;
use crate::upstream::{Target, drop_hop_by_hop};
use crate::wire::{self, AnswerReader, ApiRoute};

/// Parsing a larger body takes over a millisecond.
const HEAVY_BODY_BYTES: usize = 2 << 20;

pub struct Proxy {
    services: Arc<Services>,
    admission: Admission,
    reads: StoreReads,
    windows: Windows,
}

/// The request as the client sent it, with its share of the limits.
struct ClientRequest {
    route: ApiRoute,
    method: Method,
    uri: Uri,
    body: Bytes,
    permit: Permit,
}

impl Proxy {
    pub fn new(services: Arc<Services>) -> Self {
        let admission = Admission::new(&services.policy.current().server, services.metrics.open_calls().clone());
        Self { admission, reads: StoreReads::new(services.clone()), windows: Windows::default(), services }
    }

    pub(super) async fn handle(&self, request: Request<Incoming>) -> Response<Body> {
        let route = wire::route(request.method(), request.uri().path());
        let format = wire::client_format(route.format(), request.headers());
        self.forward(route, request).await.unwrap_or_else(|error| {
            if let Some(fault) = error.fault() {
                self.services.metrics.fault(fault, &error);
            }
            error.response(format)
        })
    }

    async fn forward(&self, route: ApiRoute, request: Request<Incoming>) -> Result<Response<Body>, ProxyError> {
        let policy = self.services.policy.current();
        let (mut client, headers) = self.admit(&policy, route, request).await?;
        let (mut context, request) = self.identify(policy, &mut client, headers)?;
        let unplanned = if request.is_some() { Reason::ProviderHistory } else { Reason::Unreadable };
        let mut planned = None;
        if let Some(request) = request.filter(|request| !request.provider_holds_history) {
            context.target.window = match request.window {
                None => self.windows.of(&context, &self.services.clients).await,
                own => own,
            };
            let mut call = self.load(&context, request).await;
            let plans = self.plan(&context, &mut call).await;
            planned = Some((call, plans));
        }
        let response = self.attempt(&context, &client, planned.as_mut()).await?;
        Ok(self.relay(context, client, planned, unplanned, response))
    }

    /// Reads the body, within the limits.
    async fn admit(
        &self,
        policy: &Policy,
        route: ApiRoute,
        request: Request<Incoming>,
    ) -> Result<(ClientRequest, HeaderMap), ProxyError> {
        let (head, body) = request.into_parts();
        let wants_socket = head.headers.get(UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"));
        if wants_socket || head.method == Method::CONNECT {
            return Err(ProxyError::Upgrade);
        }
        let (permit, body) = self.admission.read(&policy.server, body).await?;
        identity::check_proxy_site(&head.headers, &policy.server.allowed_hosts)?;
        if wire::is_signed_for_aws(&head.uri, &head.headers) {
            return Err(ProxyError::Signed);
        }
        Ok((ClientRequest { route, method: head.method, uri: head.uri, body, permit }, head.headers))
    }

    /// Finds who is calling, and where to. The body can name the user, so it is parsed here.
    fn identify(
        &self,
        policy: Arc<Policy>,
        client: &mut ClientRequest,
        headers: HeaderMap,
    ) -> Result<(CallContext, Option<wire::Request>), ProxyError> {
        let format = client.route.format();
        let credentials = identity::Credentials::of(&policy.tenancy, &headers, client.uri.query());
        let tenant = Tenant::of(&policy, self.services.store.hasher(), &credentials)?;
        let target = Target::of(&policy, &client.uri, &headers, format)?;
        let plain = if format.is_some() { client.permit.unpack(&policy.server, &headers, &client.body)? } else { None };
        let request_bytes = plain.as_ref().unwrap_or(&client.body).len();
        let request = format.zip(plain).and_then(|(format, plain)| parse(format, client.uri.path(), plain));
        let rules = policy.rules(tenant.name.as_deref()).clone();
        let model_name = match &request {
            Some(request) => request.model.clone(),
            None if client.route.is_model_call() => {
                scan(&client.body, || wire::named_model(client.uri.path(), &client.body))
            }
            None => String::new(),
        };
        let context = CallContext {
            names: CallerNames::of(&headers, request.as_ref(), &rules.memory),
            headers: headers::for_provider(headers, client.route),
            model: policy.model(&model_name),
            began: self.services.clock.now(),
            model_name,
            request_bytes,
            policy,
            rules,
            tenant,
            target,
        };
        Ok((context, request))
    }

    /// Finds the call's thread, and the application's facts for it.
    async fn load(&self, context: &CallContext, request: wire::Request) -> PreparedCall {
        let mut policy = context.policy.context(context.tenant.name.as_deref(), &request.model);
        policy.mode = context.names.mode.unwrap_or(policy.mode);
        policy.window = policy.window.or(context.model.window).into_iter().chain(context.target.window).min();
        let store = self.services.store.for_tenant(context.tenant.id);
        let mut thread = self.services.threads.find(store, &context.names, &request.history);
        thread.expire(&context.rules.sessions, context.began);
        if thread.needs_store(&request.history) {
            self.reads.with_deadline(thread.catch_up(&request.history, context.began)).await;
        }
        let (memory_tokens, fields) = (context.rules.memory.max_tokens, context.rules.facts.fields.clone());
        let mut inputs = PlanInputs { memory_tokens, fields, ..PlanInputs::default() };
        if policy.mode != Mode::Off {
            let state = self.reads.facts(&thread).await;
            state.drop_orphaned_edits(&mut thread);
            (inputs.facts, inputs.values) = (state.facts.filter(|_| !context.names.is_side_call), state.values);
        }
        let summarises = Summariser::serves(context, policy.mode);
        PreparedCall {
            request,
            thread,
            policy,
            model: context.model,
            summarises,
            began: context.began,
            inputs,
            shared: Default::default(),
        }
    }

    /// Decides what goes out. The summary is read only once it is known that a fold needs it.
    async fn plan(&self, context: &CallContext, call: &mut PreparedCall) -> Plans {
        if call.policy.mode == Mode::Off {
            return call.bypass(Reason::Off);
        }
        let metrics = &self.services.metrics;
        let memories = self.reads.memories(context).await;
        let Some(decision) = call.decide(metrics) else { return call.bypass(Reason::Fault) };
        let history = &call.request.history;
        let is_withdrawn = |summary: &Summary| memories.withdraws(self.services.store.hasher(), summary, history);
        let adopted = call.thread.previous.as_ref().and_then(|previous| previous.edit.summary());
        call.inputs.summary_withdrawn = adopted.is_some_and(|summary| is_withdrawn(summary));
        if decision.folds() && context.rules.distill.model != DistillModel::None {
            let beyond = adopted.filter(|_| !call.inputs.summary_withdrawn).map_or(0, |summary| summary.covers);
            let newer = self.reads.with_deadline(call.thread.summaries(history, beyond)).await.unwrap_or_default();
            let mut newer = newer.into_iter().map(|stored| stored.value);
            call.inputs.summary = newer.find(|summary| !is_withdrawn(summary)).map(Arc::new);
        }
        let query = memory_query(&self.services, context, call, &decision, &memories).await;
        call.plan(&decision, &memories, &query, metrics).unwrap_or_else(|| call.bypass(Reason::Fault))
    }

    /// Sends the request, and again for as long as the provider refuses it and there is another plan.
    async fn attempt(
        &self,
        context: &CallContext,
        client: &ClientRequest,
        mut planned: Option<&mut (PreparedCall, Plans)>,
    ) -> Result<Response<Relay>, ProxyError> {
        let mut tries = Tries::default();
        loop {
            let edited = planned.as_ref().and_then(|(call, plans)| call.edited_body(plans));
            let response = self.send(context, client, edited).await?;
            let Some((call, plans)) = planned.as_mut() else { return Ok(response) };
            if !is_refusal(response.status()) {
                let fold_helped = response.status().is_success() && plans.sent.reason == Reason::Overflow;
                if fold_helped && let Some(window) = tries.window {
                    self.windows.learn(context, window);
                }
                return Ok(response);
            }
            if let Some(last) = tries.after_refusal(response, call, plans, &self.services.metrics).await {
                return Ok(last);
            }
        }
    }

    /// Passes the answer on. If it is a model's, publishes the checkpoint now and queues the call when it ends.
    fn relay(
        &self,
        context: CallContext,
        client: ClientRequest,
        planned: Option<(PreparedCall, Plans)>,
        unplanned: Reason,
        mut response: Response<Relay>,
    ) -> Response<Body> {
        let ClientRequest { route, permit, .. } = client;
        if !route.is_model_call() {
            return response.map(|relay| relay.into_body(permit, None));
        }
        let (action, reason, rescued) = match &planned {
            Some((call, plans)) => {
                headers::add_token_counts(response.headers_mut(), call.token_counts(&plans.sent));
                (plans.sent.action, plans.sent.reason, plans.rescued)
            }
            None => (Action::Passed, unplanned, false),
        };
        headers::add_action(response.headers_mut(), action, reason);
        if !response.status().is_success() {
            return response.map(|relay| relay.into_body(permit, None));
        }
        let services = self.services.clone();
        services.tenants.note_call(&context.tenant);
        let published = planned.map(|(call, plans)| (call.publish(&plans, &context.rules.sessions), call, plans));
        if let Some((checkpoint, ..)) = &published {
            headers::add_session(response.headers_mut(), &checkpoint.session.name);
        }
        let is_foreign = reason == Reason::Unreadable && wire::is_arn(&context.model_name);
        let reader = AnswerReader::after(route.format().filter(|_| !is_foreign), response.headers());
        let on_end = Box::new(move |answer| {
            let conversation =
                published.map(|(checkpoint, call, plans)| call.conclude(plans, checkpoint, &answer, &services.metrics));
            services.worker.submit(CompletedCall { context, action, reason, rescued, conversation, answer });
        });
        response.map(|relay| relay.into_body(permit, Some(AnswerTap { reader, on_end })))
    }

    async fn send(
        &self,
        context: &CallContext,
        client: &ClientRequest,
        edited: Option<Bytes>,
    ) -> Result<Response<Relay>, ProxyError> {
        let mut headers = context.headers.clone();
        if edited.is_some() {
            headers.remove(CONTENT_ENCODING);
        }
        let body = edited.unwrap_or_else(|| client.body.clone());
        let mut response =
            self.services.clients.send(&context.policy, &context.target, client.method.clone(), headers, body).await?;
        drop_hop_by_hop(response.headers_mut());
        *response.version_mut() = http::Version::HTTP_11;
        Ok(response.map(|body| Relay::new(body, self.services.metrics.clone())))
    }
}

fn parse(format: Format, path: &str, body: Bytes) -> Option<wire::Request> {
    let parsed = scan(&body, || catch_unwind(AssertUnwindSafe(|| wire::parse_at(format, path, body.clone()))).ok())?;
    parsed.inspect_err(|cause| tracing::debug!(%cause, "a request passes through unread")).ok()
}

/// Runs a pass over a body, off the runtime if that takes long.
fn scan<T>(body: &[u8], pass: impl FnOnce() -> T) -> T {
    if body.len() > HEAVY_BODY_BYTES { run_blocking(pass) } else { pass() }
}
