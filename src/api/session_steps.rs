//! A session's events, approvals and action claims.

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::caller::{ApiCaller, ApiState};
use super::error::{ApiError, ApiResult};
use super::extract::{JsonBody, OptionalBody, PathParams};
use super::schemas;
use crate::state::{ActionState, ActionView, EventKind, EventView, SessionError};

pub(super) fn routes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::new()
        .routes(routes!(expect_event, deliver_event))
        .routes(routes!(claim_action))
        .routes(routes!(show_action, report_action))
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct Expectation {
    #[schema(value_type = schemas::EventKind)]
    kind: EventKind,
    description: Option<String>,
    /// In RFC 3339. Give this or `timeout_seconds`, or neither to wait as long as the session lasts.
    #[schema(value_type = Option<String>, format = DateTime)]
    deadline: Option<jiff::Timestamp>,
    timeout_seconds: Option<u32>,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct Delivery {
    /// For an approval, and only for one.
    approved: Option<bool>,
    data: Value,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
struct ClaimRequest {
    /// With no outcome by then, the action is `unconfirmed`. The default is `sessions.tool_timeout`.
    timeout_seconds: Option<u32>,
    /// The name of an approval of this session. Until it is approved, the claim gets a 409.
    requires: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ActionReport {
    /// `done` or `failed`.
    #[schema(value_type = schemas::ActionState)]
    state: ActionState,
    #[serde(default)]
    result: Value,
    /// The claim's `tries`. If given, the report is refused once the action has been claimed again.
    /// From the second try on, `failed` needs it.
    tries: Option<u32>,
}

/// Declare an event or approval that the session waits for. One that exists is returned as it is.
#[utoipa::path(put, path = "/_tersa/v1/sessions/{session}/events/{event}", tag = "sessions",
    params(("session" = String, Path), ("event" = String, Path)), request_body = Expectation,
    responses((status = 200, body = schemas::EventView), (status = 409, description = "The session has ended")))]
async fn expect_event(
    caller: ApiCaller,
    PathParams((name, event)): PathParams<(String, String)>,
    OptionalBody(Expectation { kind, description, deadline, timeout_seconds }): OptionalBody<Expectation>,
) -> ApiResult<Json<EventView>> {
    let session = caller.session_or_new(&name).await?;
    Ok(Json(session.expect(&event, kind, description.as_deref(), deadline.map(Into::into), timeout_seconds).await?))
}

/// Deliver an event, or decide an approval.
#[utoipa::path(post, path = "/_tersa/v1/sessions/{session}/events/{event}", tag = "sessions",
    params(("session" = String, Path), ("event" = String, Path), ("Idempotency-Key" = String, Header)),
    request_body = Delivery,
    responses(
        (status = 200, body = schemas::EventView),
        (status = 409, description = "It expired, was cancelled, or was delivered under another key"),
        (status = 422, description = "The key was used with another body")))]
async fn deliver_event(
    caller: ApiCaller,
    PathParams((name, event)): PathParams<(String, String)>,
    headers: HeaderMap,
    OptionalBody(delivery): OptionalBody<Delivery>,
) -> ApiResult<Json<EventView>> {
    let key = idempotency_key(&headers)?;
    Ok(Json(caller.session(&name).await?.deliver(&event, key, delivery.approved, &delivery.data).await?))
}

/// Claim the action that the key names. Only the caller who gets 201 may run it.
#[utoipa::path(post, path = "/_tersa/v1/sessions/{session}/actions", tag = "sessions",
    params(("session" = String, Path), ("Idempotency-Key" = String, Header)), request_body = ClaimRequest,
    responses(
        (status = 201, body = schemas::ActionView),
        (status = 409, description = "The session has ended, the required approval is not given, or `action` says that \
            it is running, unconfirmed or done"),
    ))]
async fn claim_action(
    caller: ApiCaller,
    PathParams(name): PathParams<String>,
    headers: HeaderMap,
    OptionalBody(request): OptionalBody<ClaimRequest>,
) -> ApiResult<Response> {
    let key = idempotency_key(&headers)?;
    let session = caller.session_or_new(&name).await?;
    let error = match session.claim(key, request.timeout_seconds, request.requires.as_deref()).await {
        Ok(action) => return Ok((StatusCode::CREATED, Json(action)).into_response()),
        Err(error) => error,
    };
    let SessionError::Claimed(action) = &error else { return Err(error.into()) };
    Ok((StatusCode::CONFLICT, Json(json!({"error": {"message": error.to_string()}, "action": action}))).into_response())
}

/// Show how an action stands.
#[utoipa::path(get, path = "/_tersa/v1/sessions/{session}/actions/{key}", tag = "sessions",
    params(("session" = String, Path), ("key" = String, Path)), responses((status = 200, body = schemas::ActionView)))]
async fn show_action(
    caller: ApiCaller,
    PathParams((name, key)): PathParams<(String, String)>,
) -> ApiResult<Json<ActionView>> {
    Ok(Json(caller.session(&name).await?.action(&key).await?))
}

/// Report that a claimed action is done, or that it failed with no effect.
#[utoipa::path(put, path = "/_tersa/v1/sessions/{session}/actions/{key}", tag = "sessions",
    params(("session" = String, Path), ("key" = String, Path)), request_body = ActionReport,
    responses(
        (status = 200, body = schemas::ActionView),
        (status = 409, description = "The action's state does not allow it")))]
async fn report_action(
    caller: ApiCaller,
    PathParams((name, key)): PathParams<(String, String)>,
    JsonBody(report): JsonBody<ActionReport>,
) -> ApiResult<Json<ActionView>> {
    Ok(Json(caller.session(&name).await?.report(&key, report.state, &report.result, report.tries).await?))
}

fn idempotency_key(headers: &HeaderMap) -> ApiResult<&str> {
    let key = headers.get("idempotency-key").and_then(|key| key.to_str().ok()).filter(|key| !key.is_empty());
    key.ok_or_else(|| ApiError::new(StatusCode::BAD_REQUEST, "send an Idempotency-Key header, in ASCII"))
}
