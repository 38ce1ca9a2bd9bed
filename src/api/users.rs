//! Export and erasure of a user, the reveal, and the audit log of all three.

use axum::Json;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::caller::{ApiCaller, ApiState};
use super::error::ApiResult;
use super::extract::{JsonBody, PathParams, QueryParams};
use super::schemas;
use crate::users::{AuditPage, Erased, Revealed, UserExport};

const DEFAULT_LIMIT: u64 = 100;

pub(super) fn routes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::new()
        .routes(routes!(export_user, erase_user))
        .routes(routes!(reveal))
        .routes(routes!(list_disclosures))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Reveal {
    /// The user whose memories hold the labels
    user: Option<String>,
    /// Or the session whose state holds them
    session: Option<String>,
    /// Labels such as <EMAIL_7f3a9c01>, or texts with labels in them
    labels: Vec<String>,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct AuditQuery {
    /// 100 by default, and 1,000 at most.
    limit: Option<u64>,
    #[serde(default)]
    offset: u64,
}

/// Export all that is stored of a user, with real values. This is audited.
#[utoipa::path(get, path = "/_tersa/v1/users/{user}", tag = "users",
    params(("user" = String, Path)), responses((status = 200, body = schemas::UserExport)))]
async fn export_user(caller: ApiCaller, PathParams(user): PathParams<String>) -> ApiResult<Json<UserExport>> {
    let tenant = caller.target(Some(&user)).await?;
    Ok(Json(caller.services.users.export(tenant.id, &user, caller.actor).await?))
}

/// Erase a user. With the admin token and no `tenant`, in every tenant.
#[utoipa::path(delete, path = "/_tersa/v1/users/{user}", tag = "users",
    params(("user" = String, Path)), responses((status = 200, body = schemas::Erased)))]
async fn erase_user(caller: ApiCaller, PathParams(user): PathParams<String>) -> ApiResult<Json<Erased>> {
    let ApiCaller { services, tenant, actor } = caller;
    Ok(Json(services.users.erase(tenant.as_ref(), &user, actor, services.worker.drain()).await?))
}

/// Resolve labels of a user or a session. This is audited.
#[utoipa::path(post, path = "/_tersa/v1/reveal", tag = "users",
    request_body = Reveal, responses((status = 200, body = schemas::Revealed)))]
async fn reveal(caller: ApiCaller, JsonBody(asked): JsonBody<Reveal>) -> ApiResult<Json<Revealed>> {
    let (user, session) = (asked.user.as_deref(), asked.session.as_deref());
    let tenant = caller.target(user).await?;
    Ok(Json(caller.services.users.reveal(tenant.id, user, session, &asked.labels, caller.actor).await?))
}

/// List the tenant's reveals, exports and erasures.
#[utoipa::path(get, path = "/_tersa/v1/audit", tag = "users",
    params(AuditQuery), responses((status = 200, body = schemas::DisclosurePage)))]
async fn list_disclosures(caller: ApiCaller, QueryParams(page): QueryParams<AuditQuery>) -> ApiResult<Json<AuditPage>> {
    let (tenant, limit) = (caller.target(None).await?, page.limit.unwrap_or(DEFAULT_LIMIT));
    Ok(Json(caller.services.users.audit_log(tenant.id, page.offset, limit).await?))
}
