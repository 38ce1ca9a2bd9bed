//! The routes under `/v1/memories`.

use axum::Json;
use axum::body::Body;
use axum::extract::{FromRequestParts, Query};
use http::StatusCode;
use http::request::Parts;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::caller::{ApiCaller, ApiState, TargetTenant};
use super::error::{ApiError, ApiResult};
use super::extract::{JsonBody, PathParams, QueryParams, read_body};
use super::schemas::{self, ScopeQuery};
use crate::concurrency::detached;
use crate::domain::{MemoryKind, RecordId};
use crate::memory::rules::Reach;
use crate::memory::{
    self, Explanation, Imported, Include, Listing, MemoryError, MemoryPage, MemoryView, NewMemory, ScopeSet,
};
use crate::users::{MAX_IMPORT_BYTES, MemoryExport, ScopeSelector, read_memories};

const DEFAULT_LIMIT: usize = 100;

pub(super) fn routes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::new()
        .routes(routes!(list_memories, add_memory))
        .routes(routes!(show_memory, correct_memory, delete_memory))
        .routes(routes!(export_memories))
        .routes(routes!(import_memories))
        .routes(routes!(explain_memory))
}

/// An authenticated caller, with the scope that its query names.
struct ScopedCaller {
    caller: ApiCaller,
    tenant: TargetTenant,
    scopes: ScopeSet,
}

impl FromRequestParts<ApiState> for ScopedCaller {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, api: &ApiState) -> ApiResult<Self> {
        let caller = ApiCaller::from_request_parts(request, api).await?;
        let selector = Query::<ScopeSelector>::try_from_uri(&request.uri)?.0;
        let tenant = caller.target(selector.user.as_deref()).await?;
        Ok(Self { scopes: selector.scope_set(api.services.store.hasher(), tenant.id)?, caller, tenant })
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct MemoriesQuery {
    /// Words, starts of words or labels to search for. The best matches in force come first.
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
#[schema(as = Addition)]
struct AddRequest {
    text: String,
    /// `semantic`, the default, `episodic` or `procedural`.
    #[schema(value_type = Option<String>)]
    kind: Option<MemoryKind>,
    /// By default it is read from the text.
    #[schema(value_type = Option<schemas::Reach>)]
    reach: Option<Reach>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Wording {
    text: String,
}

#[derive(Serialize, ToSchema)]
struct Explained {
    #[schema(value_type = Vec<schemas::Explanation>)]
    clauses: Vec<Explanation>,
}

/// List or search the memories of a scope.
#[utoipa::path(get, path = "/_tersa/v1/memories", tag = "memories",
    params(ScopeQuery, MemoriesQuery), responses((status = 200, body = schemas::MemoryPage)))]
async fn list_memories(
    ScopedCaller { caller, scopes, .. }: ScopedCaller,
    QueryParams(MemoriesQuery { q, superseded, limit, offset }): QueryParams<MemoriesQuery>,
) -> ApiResult<Json<MemoryPage>> {
    let (memories, limit) = (&caller.services.memories, limit.unwrap_or(DEFAULT_LIMIT).max(1));
    if let Some(query) = q.filter(|query| !query.trim().is_empty()) {
        return Ok(Json(memories.search(&scopes, &query, offset, limit).await?));
    }
    let include = if superseded { Include::Superseded } else { Include::InForce };
    Ok(Json(memories.list(&scopes, Listing { include, offset, limit }).await?))
}

/// Add a memory, which may confirm or supersede one that is there.
#[utoipa::path(post, path = "/_tersa/v1/memories", tag = "memories",
    params(ScopeQuery), request_body = AddRequest, responses((status = 201, body = schemas::MemoryView)))]
async fn add_memory(
    ScopedCaller { caller, tenant, scopes }: ScopedCaller,
    JsonBody(AddRequest { text, kind, reach }): JsonBody<AddRequest>,
) -> ApiResult<(StatusCode, Json<MemoryView>)> {
    let new = NewMemory { text, kind, reach, ..NewMemory::default() };
    Ok((StatusCode::CREATED, Json(caller.services.memories.add(&scopes, &tenant.rules, &new).await?)))
}

/// Show a memory and where it came from.
#[utoipa::path(get, path = "/_tersa/v1/memories/{id}", tag = "memories",
    params(("id" = String, Path)), responses((status = 200, body = schemas::MemoryView)))]
async fn show_memory(caller: ApiCaller, PathParams(id): PathParams<String>) -> ApiResult<Json<MemoryView>> {
    let tenant = caller.target(None).await?;
    Ok(Json(caller.services.memories.get(tenant.id, memory_id(&id)?).await?))
}

/// Supersede a memory with a new text, in which its labels may stay. The new memory has a new id.
#[utoipa::path(patch, path = "/_tersa/v1/memories/{id}", tag = "memories",
    params(("id" = String, Path)), request_body = Wording, responses((status = 200, body = schemas::MemoryView)))]
async fn correct_memory(
    caller: ApiCaller,
    PathParams(id): PathParams<String>,
    JsonBody(Wording { text }): JsonBody<Wording>,
) -> ApiResult<Json<MemoryView>> {
    let tenant = caller.target(None).await?;
    Ok(Json(caller.services.memories.correct(tenant.id, &tenant.rules, memory_id(&id)?, &text).await?))
}

/// Delete a memory and those that it superseded.
#[utoipa::path(delete, path = "/_tersa/v1/memories/{id}", tag = "memories",
    params(("id" = String, Path)), responses((status = 204)))]
async fn delete_memory(caller: ApiCaller, PathParams(id): PathParams<String>) -> ApiResult<StatusCode> {
    let tenant = caller.target(None).await?;
    caller.services.memories.delete(tenant.id, &tenant.rules, memory_id(&id)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Export a scope's memories with real values. This is audited.
#[utoipa::path(get, path = "/_tersa/v1/memories/export", tag = "memories",
    params(ScopeQuery), responses((status = 200, body = schemas::MemoryExport)))]
async fn export_memories(ScopedCaller { caller, scopes, .. }: ScopedCaller) -> ApiResult<Json<MemoryExport>> {
    Ok(Json(caller.services.users.export_memories(&scopes, caller.actor).await?))
}

/// Import an export, a JSON array or JSON Lines, of up to 32 MiB.
#[utoipa::path(post, path = "/_tersa/v1/memories/import", tag = "memories",
    params(ScopeQuery), request_body = Vec<schemas::NewMemory>, responses((status = 200, body = schemas::Imported)))]
async fn import_memories(
    ScopedCaller { caller, tenant, scopes }: ScopedCaller,
    body: Body,
) -> ApiResult<Json<Imported>> {
    let file = read_body(&caller.services, body, MAX_IMPORT_BYTES).await?;
    let import =
        async move { Ok(Json(caller.services.memories.import(&scopes, &tenant.rules, &read_memories(&file)?).await?)) };
    // Reading and redacting a large file is long computation, so it gets a thread and holds up no call.
    detached(import).await.ok_or_else(|| ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "the import failed"))?
}

/// Tell what the gate would keep of a text, and why it would refuse the rest. Nothing is stored.
#[utoipa::path(post, path = "/_tersa/v1/memories/explain", tag = "memories",
    request_body = Wording, responses((status = 200, body = Explained)))]
async fn explain_memory(caller: ApiCaller, JsonBody(Wording { text }): JsonBody<Wording>) -> Json<Explained> {
    let policy = caller.services.policy.current();
    let rules = policy.rules(caller.tenant.as_ref().and_then(|tenant| tenant.name.as_deref()));
    Json(Explained { clauses: memory::explain(&text, rules) })
}

fn memory_id(text: &str) -> Result<RecordId, MemoryError> {
    text.parse().map_err(|_| MemoryError::NotFound)
}
