//! Sessions: reading, listing, patching and deleting them, and their audit log.

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::header::{ETAG, IF_MATCH};
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::caller::{ApiCaller, ApiState};
use super::error::ApiResult;
use super::extract::{JsonBody, PathParams, QueryParams};
use super::schemas;
use crate::prompts::PromptView;
use crate::state::{
    Precondition, SessionFilter, SessionList, SessionOrder, SessionPatch, SessionView, VersionPage, VersionView,
};

const DEFAULT_LIMIT: u64 = 50;

pub(super) fn routes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::new()
        .routes(routes!(list_sessions))
        .routes(routes!(show_session, patch_session, delete_session))
        .routes(routes!(show_prompt))
        .routes(routes!(list_versions))
        .routes(routes!(show_version))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SessionsQuery {
    /// Only this user's.
    user: Option<String>,
    /// Only those in this status. `waiting_for_event` finds the approvals that are pending.
    #[param(value_type = Option<schemas::SessionStatus>)]
    status: Option<String>,
    /// `recent`, the default, or `cost` for the costliest first.
    #[param(value_type = Option<String>)]
    #[serde(default)]
    sort: SessionOrder,
    /// 50 by default, and at most 200.
    limit: Option<u64>,
    offset: Option<u64>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct VersionsQuery {
    /// Only versions below this one.
    before: Option<u64>,
    /// 50 by default, and at most 100.
    limit: Option<u64>,
}

/// List sessions, the most recently used first.
#[utoipa::path(get, path = "/_tersa/v1/sessions", tag = "sessions", params(SessionsQuery),
    responses((status = 200, body = schemas::SessionList), (status = 400, description = "No such status")))]
async fn list_sessions(caller: ApiCaller, query: QueryParams<SessionsQuery>) -> ApiResult<Json<SessionList>> {
    let SessionsQuery { user, status, sort, limit, offset } = query.0;
    let filter =
        SessionFilter { user: user.as_deref(), status: status.map(|name| name.parse()).transpose()?, order: sort };
    let sessions = caller.sessions().await?;
    Ok(Json(sessions.list(filter, limit.unwrap_or(DEFAULT_LIMIT), offset.unwrap_or(0)).await?))
}

/// Show a session: its status, summary, facts, tool ledger and calls.
#[utoipa::path(get, path = "/_tersa/v1/sessions/{session}", tag = "sessions", params(("session" = String, Path)),
    responses((status = 200, body = schemas::SessionView, headers(("ETag" = String))),
        (status = 404, description = "No such session")))]
async fn show_session(caller: ApiCaller, PathParams(name): PathParams<String>) -> ApiResult<Response> {
    Ok(with_etag(caller.session(&name).await?.view().await?))
}

/// Change a session's application state by JSON merge patch, creating the session if need be.
#[utoipa::path(patch, path = "/_tersa/v1/sessions/{session}", tag = "sessions", request_body = schemas::SessionPatch,
    params(("session" = String, Path), ("If-Match" = Option<String>, Header)),
    responses(
        (status = 200, body = schemas::SessionView, headers(("ETag" = String))),
        (status = 409, description = "The session's status does not allow it"),
        (status = 412, description = "If-Match names another version"),
        (status = 413, description = "A limit would be passed")))]
async fn patch_session(
    caller: ApiCaller,
    PathParams(name): PathParams<String>,
    headers: HeaderMap,
    JsonBody(patch): JsonBody<SessionPatch>,
) -> ApiResult<Response> {
    let session = caller.session_or_new(&name).await?;
    let dropped = session.patch(patch, precondition(&headers)).await?;
    Ok(with_etag(SessionView { dropped, ..session.view().await? }))
}

/// Delete a session and all that it holds.
#[utoipa::path(delete, path = "/_tersa/v1/sessions/{session}", tag = "sessions", params(("session" = String, Path)),
    responses((status = 204, description = "Deleted"), (status = 404, description = "No such session")))]
async fn delete_session(caller: ApiCaller, PathParams(name): PathParams<String>) -> ApiResult<StatusCode> {
    // The session may be no more than a queued write as yet.
    caller.services.store.flush().await?;
    let session = caller.session(&name).await?;
    session.delete().await?;
    caller.services.prompts.drop_session(session.id());
    Ok(StatusCode::NO_CONTENT)
}

/// Show the brief and the notes of a session's latest call, with labels. They are in this process's memory only.
#[utoipa::path(get, path = "/_tersa/v1/sessions/{session}/prompt", tag = "sessions",
    params(("session" = String, Path)),
    responses((status = 200, body = schemas::SessionPrompt), (status = 404, description = "No such session")))]
async fn show_prompt(caller: ApiCaller, PathParams(name): PathParams<String>) -> ApiResult<Json<PromptView>> {
    let services = &caller.services;
    Ok(Json(services.prompts.view(&caller.session(&name).await?, &services.memories).await?))
}

/// Read a session's audit log, newest first.
#[utoipa::path(get, path = "/_tersa/v1/sessions/{session}/versions", tag = "sessions",
    params(("session" = String, Path), VersionsQuery), responses((status = 200, body = schemas::SessionAudit)))]
async fn list_versions(
    caller: ApiCaller,
    PathParams(name): PathParams<String>,
    QueryParams(page): QueryParams<VersionsQuery>,
) -> ApiResult<Json<VersionPage>> {
    Ok(Json(caller.session(&name).await?.versions(page.before, page.limit.unwrap_or(DEFAULT_LIMIT)).await?))
}

/// Read a session's application state as it was at one version.
#[utoipa::path(get, path = "/_tersa/v1/sessions/{session}/versions/{version}", tag = "sessions",
    params(("session" = String, Path), ("version" = u64, Path)),
    responses((status = 200, body = schemas::SessionVersion), (status = 404, description = "No such version")))]
async fn show_version(caller: ApiCaller, path: PathParams<(String, u64)>) -> ApiResult<Json<VersionView>> {
    let (name, version) = path.0;
    Ok(Json(caller.session(&name).await?.version(version).await?))
}

fn with_etag(view: SessionView) -> Response {
    ([(ETAG, format!("\"{}\"", view.head.version))], Json(view)).into_response()
}

/// Reads `If-Match`. A foreign tag matches no version. A weak one counts, since proxies that compress weaken tags.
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
