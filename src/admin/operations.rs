//! Readiness, flushing and the report.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use http::StatusCode;

use super::Api;
use super::access::Access;
use super::error::ApiResult;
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
