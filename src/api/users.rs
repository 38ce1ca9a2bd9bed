//! Export and erasure of a user, the reveal, and the audit log of all three.

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use utoipa::IntoParams;

use super::Api;
use super::access::{Access, Within};
use super::body::JsonBody;
use super::error::ApiResult;
use crate::users::{Actor, AuditPage, Erased, Reveal, Revealed, UserExport};

const USUAL_PAGE: u64 = 100;

pub(super) fn routes() -> Router<Api> {
    Router::new()
        .route("/_tersa/v1/users/{user}", get(export).delete(erase))
        .route("/_tersa/v1/reveal", post(reveal))
        .route("/_tersa/v1/audit", get(audit))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Stretch {
    /// 100 by default, and 1,000 at most.
    limit: Option<u64>,
    #[serde(default)]
    offset: u64,
}

/// Export all that is stored of a user, with real values. This is audited.
#[utoipa::path(get, path = "/_tersa/v1/users/{user}", tag = "users", operation_id = "export_user",
    params(("user" = String, Path)), responses((status = 200, body = UserExport)))]
pub(super) async fn export(
    State(api): State<Api>,
    access: Access,
    by: Actor,
    user: Result<Path<String>, PathRejection>,
) -> ApiResult<Json<UserExport>> {
    let Path(user) = user?;
    let within = Within::of_user(&api, &access, Some(&user)).await?;
    Ok(Json(api.services.export_user(within.tenant, &user, by).await?))
}

/// Erase a user. With the admin token and no `tenant`, in every tenant.
#[utoipa::path(delete, path = "/_tersa/v1/users/{user}", tag = "users", operation_id = "erase_user",
    params(("user" = String, Path)), responses((status = 200, body = Erased)))]
pub(super) async fn erase(
    State(api): State<Api>,
    access: Access,
    by: Actor,
    user: Result<Path<String>, PathRejection>,
) -> ApiResult<Json<Erased>> {
    Ok(Json(api.services.erase_user(access.only(), &user?, by).await?))
}

/// Resolve labels of a user or a session. This is audited.
#[utoipa::path(post, path = "/_tersa/v1/reveal", tag = "users", operation_id = "reveal",
    request_body = Reveal, responses((status = 200, body = Revealed)))]
pub(super) async fn reveal(
    State(api): State<Api>,
    access: Access,
    by: Actor,
    JsonBody(asked): JsonBody<Reveal>,
) -> ApiResult<Json<Revealed>> {
    let within = Within::of_user(&api, &access, asked.user.as_deref()).await?;
    Ok(Json(api.services.reveal(within.tenant, &asked, by).await?))
}

/// List the tenant's reveals, exports and erasures.
#[utoipa::path(get, path = "/_tersa/v1/audit", tag = "users", operation_id = "list_disclosures",
    params(Stretch), responses((status = 200, body = AuditPage)))]
pub(super) async fn audit(
    State(api): State<Api>,
    within: Within,
    stretch: Result<Query<Stretch>, QueryRejection>,
) -> ApiResult<Json<AuditPage>> {
    let Query(Stretch { limit, offset }) = stretch?;
    Ok(Json(api.services.audit_log(within.tenant, offset, limit.unwrap_or(USUAL_PAGE)).await?))
}
