//! Readiness, flushing and the report.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::response::IntoResponse;
use http::StatusCode;
use http::header::CONTENT_TYPE;

use super::Api;
use super::access::Access;
use super::error::{ApiError, ApiResult};
use crate::ledger::report::{self, Range, Report};

pub(super) async fn ready() -> &'static str {
    "ready\n"
}

pub(super) async fn flush(State(api): State<Api>, access: Access) -> ApiResult<StatusCode> {
    api.services.background.flush(access.only().map(|tenant| tenant.id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn report(
    State(api): State<Api>,
    access: Access,
    range: Result<Query<Range>, QueryRejection>,
) -> ApiResult<Json<Report>> {
    Ok(Json(report::build(&api.services.store, access.only().map(|tenant| tenant.id), &range?.0).await?))
}

/// This process's counters, in the OpenMetrics text format. They cover all tenants, so they take the admin token.
#[utoipa::path(get, path = "/_tersa/metrics", tag = "operations", responses((status = 200, body = String)))]
pub(super) async fn metrics(State(api): State<Api>, access: Access) -> ApiResult<impl IntoResponse> {
    if access.only().is_some() {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "the metrics take the admin token, and no tenant"));
    }
    let kind = [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    Ok((kind, api.services.metrics.render(api.services.store.stats())))
}
