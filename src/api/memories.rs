//! The routes under `/v1/memories`.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::rejection::PathRejection;
use axum::extract::{FromRequestParts, Path, Query, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use http::StatusCode;
use http::request::Parts;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Api;
use super::access::{Access, Within};
use super::body::{self, JsonBody};
use super::error::{ApiError, ApiResult};
use crate::concurrency::detached;
use crate::config::Rules;
use crate::domain::{MemoryKind, RecordId};
use crate::memory::rules::Reach;
use crate::memory::{
    self, Explanation, Imported, Include, Listing, MemoryError, MemoryPage, MemoryView, NewMemory, ScopeSet,
};
use crate::users::{Actor, MAX_IMPORT_BYTES, MemoryExport, ScopeSelector, read_memories};

const USUAL_PAGE: usize = 100;

pub(super) fn routes() -> Router<Api> {
    Router::new()
        .route("/_tersa/v1/memories", get(list).post(add))
        .route("/_tersa/v1/memories/export", get(export))
        .route("/_tersa/v1/memories/import", post(import))
        .route("/_tersa/v1/memories/explain", post(explain))
        .route("/_tersa/v1/memories/{id}", get(show).patch(correct).delete(delete))
}

/// The scope that the query names.
pub(super) struct Scope {
    audience: ScopeSet,
    rules: Arc<Rules>,
}

impl FromRequestParts<Api> for Scope {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, api: &Api) -> ApiResult<Self> {
        let access = Access::from_request_parts(request, api).await?;
        let whose = Query::<ScopeSelector>::try_from_uri(&request.uri)?.0;
        let Within { tenant, rules } = Within::of_user(api, &access, whose.user.as_deref()).await?;
        let audience = whose.audience(api.services.store.hasher(), tenant)?;
        Ok(Self { audience, rules })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Choice {
    /// Words to search for. The best matches in force come first, on one page.
    q: Option<String>,
    /// List superseded memories too.
    #[serde(default)]
    superseded: bool,
    /// 100 by default, and 1,000 at most.
    limit: Option<usize>,
    #[serde(default)]
    offset: usize,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Addition {
    text: String,
    /// `semantic`, the default, `episodic` or `procedural`.
    #[schema(value_type = Option<String>)]
    kind: Option<MemoryKind>,
    /// By default it is read from the text.
    reach: Option<Reach>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Wording {
    text: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Explained {
    clauses: Vec<Explanation>,
}

/// List or search the memories of a scope.
#[utoipa::path(get, path = "/_tersa/v1/memories", tag = "memories", operation_id = "list_memories",
    params(ScopeSelector, Choice), responses((status = 200, body = MemoryPage)))]
pub(super) async fn list(State(api): State<Api>, scope: Scope, uri: http::Uri) -> ApiResult<Json<MemoryPage>> {
    let Query(Choice { q, superseded, limit, offset }) = Query::try_from_uri(&uri)?;
    let (memories, limit) = (&api.services.memories, limit.unwrap_or(USUAL_PAGE).max(1));
    if let Some(query) = q.filter(|query| !query.trim().is_empty()) {
        let memories = memories.search(&scope.audience, &query, limit).await?;
        return Ok(Json(MemoryPage { total: memories.len(), memories, next_offset: None }));
    }
    let include = if superseded { Include::Superseded } else { Include::InForce };
    Ok(Json(memories.list(&scope.audience, Listing { include, offset, limit }).await?))
}

/// Add a memory, which may confirm or supersede one that is there.
#[utoipa::path(post, path = "/_tersa/v1/memories", tag = "memories", operation_id = "add_memory",
    params(ScopeSelector), request_body = Addition, responses((status = 201, body = MemoryView)))]
pub(super) async fn add(
    State(api): State<Api>,
    scope: Scope,
    JsonBody(Addition { text, kind, reach }): JsonBody<Addition>,
) -> ApiResult<(StatusCode, Json<MemoryView>)> {
    let new = NewMemory { text, kind, reach, ..NewMemory::default() };
    Ok((StatusCode::CREATED, Json(api.services.memories.add(&scope.audience, &scope.rules, &new).await?)))
}

/// Show a memory and where it came from.
#[utoipa::path(get, path = "/_tersa/v1/memories/{id}", tag = "memories", operation_id = "show_memory",
    params(("id" = String, Path)), responses((status = 200, body = MemoryView)))]
pub(super) async fn show(
    State(api): State<Api>,
    within: Within,
    id: Result<Path<String>, PathRejection>,
) -> ApiResult<Json<MemoryView>> {
    Ok(Json(api.services.memories.get(within.tenant, memory_id(&id?)?).await?))
}

/// Supersede a memory with a new text, in which its labels may stay. The new memory has a new id.
#[utoipa::path(patch, path = "/_tersa/v1/memories/{id}", tag = "memories", operation_id = "correct_memory",
    params(("id" = String, Path)), request_body = Wording, responses((status = 200, body = MemoryView)))]
pub(super) async fn correct(
    State(api): State<Api>,
    within: Within,
    id: Result<Path<String>, PathRejection>,
    JsonBody(Wording { text }): JsonBody<Wording>,
) -> ApiResult<Json<MemoryView>> {
    Ok(Json(api.services.memories.correct(within.tenant, &within.rules, memory_id(&id?)?, &text).await?))
}

/// Delete a memory and those that it superseded.
#[utoipa::path(delete, path = "/_tersa/v1/memories/{id}", tag = "memories", operation_id = "delete_memory",
    params(("id" = String, Path)), responses((status = 204)))]
pub(super) async fn delete(
    State(api): State<Api>,
    within: Within,
    id: Result<Path<String>, PathRejection>,
) -> ApiResult<StatusCode> {
    api.services.memories.delete(within.tenant, &within.rules, memory_id(&id?)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Export a scope's memories with real values. This is audited.
#[utoipa::path(get, path = "/_tersa/v1/memories/export", tag = "memories", operation_id = "export_memories",
    params(ScopeSelector), responses((status = 200, body = MemoryExport)))]
pub(super) async fn export(State(api): State<Api>, scope: Scope, by: Actor) -> ApiResult<Json<MemoryExport>> {
    Ok(Json(api.services.export_memories(&scope.audience, by).await?))
}

/// Import an export, a JSON array or JSON Lines, of up to 32 MiB.
#[utoipa::path(post, path = "/_tersa/v1/memories/import", tag = "memories", operation_id = "import_memories",
    params(ScopeSelector), request_body = Vec<NewMemory>, responses((status = 200, body = Imported)))]
pub(super) async fn import(State(api): State<Api>, scope: Scope, body: Body) -> ApiResult<Json<Imported>> {
    let file = body::read(&api, body, MAX_IMPORT_BYTES).await?;
    let import = async move {
        Ok(Json(api.services.memories.import(&scope.audience, &scope.rules, &read_memories(&file)?).await?))
    };
    // Reading and redacting a large file is long computation, so it gets a thread and holds up no call.
    detached(import).await.ok_or_else(|| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "the import failed"))?
}

/// Tell what the gate would keep of a text, and why it would refuse the rest. Nothing is stored.
#[utoipa::path(post, path = "/_tersa/v1/memories/explain", tag = "memories", operation_id = "explain_memory",
    request_body = Wording, responses((status = 200, body = Explained)))]
pub(super) async fn explain(
    State(api): State<Api>,
    access: Access,
    JsonBody(Wording { text }): JsonBody<Wording>,
) -> Json<Explained> {
    let policy = api.services.policy.current();
    let rules = policy.rules(access.only().and_then(|tenant| tenant.name.as_deref()));
    Json(Explained { clauses: memory::explain(&text, rules) })
}

fn memory_id(text: &str) -> Result<RecordId, MemoryError> {
    text.parse().map_err(|_| MemoryError::NotFound)
}
