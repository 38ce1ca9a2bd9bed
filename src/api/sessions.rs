//! Sessions: reading, listing, patching and deleting them, and their audit log.

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post, put};
use axum::{Json, Router};
use http::header::{ETAG, IF_MATCH};
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;

use super::access::Access;
use super::body::JsonBody;
use super::error::ApiResult;
use super::{Api, session_steps as steps};
use crate::state::{AuditPage, Patch, Precondition, Session, SessionError, SessionList, SessionView, VersionView};

const DEFAULT_PAGE: u64 = 50;

pub(super) type Named<T = String> = Result<Path<T>, PathRejection>;

pub(super) fn routes() -> Router<Api> {
    Router::new()
        .route("/_tersa/v1/sessions", get(list_sessions))
        .route("/_tersa/v1/sessions/{session}", get(show_session).patch(patch_session).delete(delete_session))
        .route("/_tersa/v1/sessions/{session}/versions", get(list_versions))
        .route("/_tersa/v1/sessions/{session}/versions/{version}", get(show_version))
        .route("/_tersa/v1/sessions/{session}/events/{event}", put(steps::expect_event).post(steps::deliver_event))
        .route("/_tersa/v1/sessions/{session}/actions", post(steps::claim_action))
        .route("/_tersa/v1/sessions/{session}/actions/{key}", get(steps::show_action).put(steps::report_action))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Listing {
    /// Only this user's.
    user: Option<String>,
    /// 50 by default, and at most 200.
    limit: Option<u64>,
    offset: Option<u64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Stretch {
    /// Only versions below this one.
    before: Option<u64>,
    /// 50 by default, and at most 100.
    limit: Option<u64>,
}

/// List sessions, the most recently used first.
#[utoipa::path(get, path = "/_tersa/v1/sessions", tag = "sessions", params(Listing),
    responses((status = 200, body = SessionList)))]
pub(super) async fn list_sessions(
    State(api): State<Api>,
    access: Access,
    listing: Result<Query<Listing>, QueryRejection>,
) -> ApiResult<Json<SessionList>> {
    let Listing { user, limit, offset } = listing?.0;
    let sessions = api.services.sessions(access.only()).await?;
    Ok(Json(sessions.list(user.as_deref(), limit.unwrap_or(DEFAULT_PAGE), offset.unwrap_or(0)).await?))
}

/// Show a session: its status, summary, facts, tool ledger and calls.
#[utoipa::path(get, path = "/_tersa/v1/sessions/{session}", tag = "sessions", params(("session" = String, Path)),
    responses((status = 200, body = SessionView, headers(("ETag" = String))), (status = 404, description = "No such session")))]
pub(super) async fn show_session(State(api): State<Api>, access: Access, name: Named) -> ApiResult<Response> {
    Ok(tagged(existing(&api, &access, &name?).await?.view().await?))
}

/// Change a session's application state by JSON merge patch, creating the session if need be.
#[utoipa::path(patch, path = "/_tersa/v1/sessions/{session}", tag = "sessions", request_body = Patch,
    params(("session" = String, Path), ("If-Match" = Option<String>, Header)),
    responses(
        (status = 200, body = SessionView, headers(("ETag" = String))),
        (status = 409, description = "The session's status does not allow it"),
        (status = 412, description = "If-Match names another version"),
        (status = 413, description = "A limit would be passed")))]
pub(super) async fn patch_session(
    State(api): State<Api>,
    access: Access,
    name: Named,
    headers: HeaderMap,
    JsonBody(patch): JsonBody<Patch>,
) -> ApiResult<Response> {
    let session = existing_or_new(&api, &access, &name?).await?;
    let dropped = session.patch(patch, precondition(&headers)).await?;
    Ok(tagged(SessionView { dropped, ..session.view().await? }))
}

/// Delete a session and all that it holds.
#[utoipa::path(delete, path = "/_tersa/v1/sessions/{session}", tag = "sessions", params(("session" = String, Path)),
    responses((status = 204, description = "Deleted"), (status = 404, description = "No such session")))]
pub(super) async fn delete_session(State(api): State<Api>, access: Access, name: Named) -> ApiResult<StatusCode> {
    // The session may be no more than a queued write as yet.
    api.services.store.flush().await?;
    existing(&api, &access, &name?).await?.delete().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Read a session's audit log, newest first.
#[utoipa::path(get, path = "/_tersa/v1/sessions/{session}/versions", tag = "sessions",
    params(("session" = String, Path), Stretch), responses((status = 200, body = AuditPage)))]
pub(super) async fn list_versions(
    State(api): State<Api>,
    access: Access,
    name: Named,
    stretch: Result<Query<Stretch>, QueryRejection>,
) -> ApiResult<Json<AuditPage>> {
    let Stretch { before, limit } = stretch?.0;
    Ok(Json(existing(&api, &access, &name?).await?.audit(before, limit.unwrap_or(DEFAULT_PAGE)).await?))
}

/// Read a session's application state as it was at one version.
#[utoipa::path(get, path = "/_tersa/v1/sessions/{session}/versions/{version}", tag = "sessions",
    params(("session" = String, Path), ("version" = u64, Path)),
    responses((status = 200, body = VersionView), (status = 404, description = "No such version")))]
pub(super) async fn show_version(
    State(api): State<Api>,
    access: Access,
    path: Named<(String, u64)>,
) -> ApiResult<Json<VersionView>> {
    let (name, version) = path?.0;
    Ok(Json(existing(&api, &access, &name).await?.version(version).await?))
}

pub(super) async fn existing(api: &Api, access: &Access, name: &str) -> ApiResult<Session> {
    Ok(api.services.sessions(access.only()).await?.find(name).await?)
}

pub(super) async fn existing_or_new(api: &Api, access: &Access, name: &str) -> ApiResult<Session> {
    let sessions = api.services.sessions(access.only()).await?;
    match sessions.find(name).await {
        Err(SessionError::NoSession) => Ok(sessions.in_tenant(api.services.one_tenant(access.only()).await?, name)?),
        found => Ok(found?),
    }
}

fn tagged(view: SessionView) -> Response {
    ([(ETAG, format!("\"{}\"", view.head.version))], Json(view)).into_response()
}

/// A tag that is none of Tersa's matches no version. A weak one counts, since proxies that compress weaken tags.
fn precondition(headers: &HeaderMap) -> Precondition {
    let lines = headers.get_all(IF_MATCH).into_iter().map(|line| line.to_str().unwrap_or_default());
    let tags: Vec<_> = lines.flat_map(|line| line.split(',')).map(str::trim).collect();
    let version = |tag: &&str| tag.trim_start_matches("W/").trim_matches('"').parse().ok();
    match tags[..] {
        [] => Precondition::None,
        ["*"] => Precondition::Exists,
        _ => Precondition::OneOf(tags.iter().filter_map(version).collect()),
    }
}
