//! Readiness, health, metrics, flushing and the report.

use std::time::Duration;

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::response::IntoResponse;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Api;
use super::access::Access;
use super::error::{ApiError, ApiResult};
use crate::billing::report::{self, Range, Report};
use crate::store::StoreError;
use crate::telemetry::Fault;

/// Under the second that an orchestrator gives a probe by default.
const STORE_PATIENCE: Duration = Duration::from_millis(800);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Health {
    /// While it is false, calls still flow, and the log has the cause.
    pub store_answers: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub(super) struct Days {
    /// The first day, as YYYY-MM-DD in UTC.
    from: Option<String>,
    /// The last day, which is included.
    to: Option<String>,
}

/// Answers once the proxy serves, whatever the state of the store.
#[utoipa::path(get, path = "/_tersa/ready", tag = "operations", responses((status = 200, body = String)))]
pub(super) async fn ready() -> &'static str {
    "ready\n"
}

/// Tell whether the store answers. The status is 200 either way, since a restart would only cut calls that still flow.
#[utoipa::path(get, path = "/_tersa/health", tag = "operations", responses((status = 200, body = Health)))]
pub(super) async fn health(State(api): State<Api>) -> Json<Health> {
    let ping = tokio::time::timeout(STORE_PATIENCE, api.services.store.ping()).await;
    let ping = ping.unwrap_or(Err(StoreError::Stalled));
    let ping = ping.inspect_err(|cause| api.services.metrics.fault(Fault::StoreRead, cause));
    Json(Health { store_answers: ping.is_ok() })
}

/// Wait until the background work, deferred work included, is done and stored.
#[utoipa::path(post, path = "/_tersa/v1/flush", tag = "operations", responses((status = 204)))]
pub(super) async fn flush(State(api): State<Api>, access: Access) -> ApiResult<StatusCode> {
    api.services.worker.flush(access.only().map(|tenant| tenant.id)).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Report what calls cost with Tersa and without.
#[utoipa::path(get, path = "/_tersa/v1/report", tag = "operations", params(Days),
    responses((status = 200, body = Report), (status = 400, description = "A day is no date, or `from` is after `to`")))]
pub(super) async fn report(
    State(api): State<Api>,
    access: Access,
    days: Result<Query<Days>, QueryRejection>,
) -> ApiResult<Json<Report>> {
    let Query(Days { from, to }) = days?;
    let range = range(from.as_deref(), to.as_deref())?;
    Ok(Json(report::build(&api.services.store, access.only().map(|tenant| tenant.id), &range).await?))
}

pub(super) fn range(from: Option<&str>, to: Option<&str>) -> ApiResult<Range> {
    let refused = |message: String| ApiError::new(StatusCode::BAD_REQUEST, message);
    let day = |name: &str, text: Option<&str>| {
        let day = text.filter(|text| !text.is_empty()).map(|text| Date::strptime("%Y-%m-%d", text));
        day.transpose().map_err(|_| refused(format!("\"{name}\" must be a day of the calendar, as YYYY-MM-DD")))
    };
    match (day("from", from)?, day("to", to)?) {
        (Some(from), Some(to)) if from > to => Err(refused(format!("\"from\" ({from}) is after \"to\" ({to})"))),
        (from, to) => Ok(Range { from, to }),
    }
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
