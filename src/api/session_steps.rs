//! A session's events, approvals and action claims.

use axum::Json;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, StatusCode};
use serde_json::json;

use super::Api;
use super::access::Access;
use super::body::{JsonBody, OptionalBody};
use super::error::{ApiError, ApiResult};
use super::sessions::{Named, existing, existing_or_new};
use crate::state::{ActionReport, ActionView, ClaimRequest, Delivery, EventView, Expectation, SessionError};

/// Declare an event or approval that the session waits for. One that exists is returned as it is.
#[utoipa::path(put, path = "/_tersa/v1/sessions/{session}/events/{event}", tag = "sessions",
    params(("session" = String, Path), ("event" = String, Path)), request_body = Expectation,
    responses((status = 200, body = EventView), (status = 409, description = "The session has ended")))]
pub(super) async fn expect_event(
    State(api): State<Api>,
    access: Access,
    path: Named<(String, String)>,
    OptionalBody(expectation): OptionalBody<Expectation>,
) -> ApiResult<Json<EventView>> {
    let (name, event) = path?.0;
    Ok(Json(existing_or_new(&api, &access, &name).await?.expect(&event, expectation).await?))
}

/// Deliver an event, or decide an approval.
#[utoipa::path(post, path = "/_tersa/v1/sessions/{session}/events/{event}", tag = "sessions",
    params(("session" = String, Path), ("event" = String, Path), ("Idempotency-Key" = String, Header)),
    request_body = Delivery,
    responses(
        (status = 200, body = EventView),
        (status = 409, description = "It expired, was cancelled, or was delivered under another key"),
        (status = 422, description = "The key was used with another body")))]
pub(super) async fn deliver_event(
    State(api): State<Api>,
    access: Access,
    path: Named<(String, String)>,
    headers: HeaderMap,
    OptionalBody(delivery): OptionalBody<Delivery>,
) -> ApiResult<Json<EventView>> {
    let ((name, event), key) = (path?.0, idempotency_key(&headers)?);
    Ok(Json(existing(&api, &access, &name).await?.deliver(&event, key, delivery).await?))
}

/// Claim the action that the key names. Only the caller who gets 201 may run it.
#[utoipa::path(post, path = "/_tersa/v1/sessions/{session}/actions", tag = "sessions",
    params(("session" = String, Path), ("Idempotency-Key" = String, Header)), request_body = ClaimRequest,
    responses(
        (status = 201, body = ActionView),
        (status = 409, description = "The session has ended, or `action` says that it is running, unconfirmed or done")))]
pub(super) async fn claim_action(
    State(api): State<Api>,
    access: Access,
    name: Named,
    headers: HeaderMap,
    OptionalBody(request): OptionalBody<ClaimRequest>,
) -> ApiResult<Response> {
    let key = idempotency_key(&headers)?;
    let error = match existing_or_new(&api, &access, &name?).await?.claim(key, request).await {
        Ok(action) => return Ok((StatusCode::CREATED, Json(action)).into_response()),
        Err(error) => error,
    };
    let SessionError::Claimed(action) = &error else { return Err(error.into()) };
    Ok((StatusCode::CONFLICT, Json(json!({"error": {"message": error.to_string()}, "action": action}))).into_response())
}

/// Show how an action stands.
#[utoipa::path(get, path = "/_tersa/v1/sessions/{session}/actions/{key}", tag = "sessions",
    params(("session" = String, Path), ("key" = String, Path)), responses((status = 200, body = ActionView)))]
pub(super) async fn show_action(
    State(api): State<Api>,
    access: Access,
    path: Named<(String, String)>,
) -> ApiResult<Json<ActionView>> {
    let (name, key) = path?.0;
    Ok(Json(existing(&api, &access, &name).await?.action(&key).await?))
}

/// Report that a claimed action is done, or that it failed with no effect.
#[utoipa::path(put, path = "/_tersa/v1/sessions/{session}/actions/{key}", tag = "sessions",
    params(("session" = String, Path), ("key" = String, Path)), request_body = ActionReport,
    responses((status = 200, body = ActionView), (status = 409, description = "The action's state does not allow it")))]
pub(super) async fn report_action(
    State(api): State<Api>,
    access: Access,
    path: Named<(String, String)>,
    JsonBody(report): JsonBody<ActionReport>,
) -> ApiResult<Json<ActionView>> {
    let (name, key) = path?.0;
    Ok(Json(existing(&api, &access, &name).await?.report(&key, report).await?))
}

fn idempotency_key(headers: &HeaderMap) -> ApiResult<&str> {
    let key = headers.get("idempotency-key").and_then(|key| key.to_str().ok()).filter(|key| !key.is_empty());
    key.ok_or_else(|| ApiError::new(StatusCode::BAD_REQUEST, "send an Idempotency-Key header, in ASCII"))
}
