//! Readiness, health, metrics, flushing and the report.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::response::IntoResponse;
use http::StatusCode;
use http::header::CONTENT_TYPE;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::caller::{ApiCaller, ApiState};
use super::error::{ApiError, ApiResult};
use super::extract::QueryParams;
use super::schemas;
use crate::billing::report::{self, DateRange, Report};
use crate::store::StoreError;
use crate::telemetry::Fault;

/// How long the store has to answer: under the second that an orchestrator gives a probe by default.
const PING_TIMEOUT: Duration = Duration::from_millis(800);

pub(super) fn probes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::new().routes(routes!(ready)).routes(routes!(health)).routes(routes!(metrics))
}

pub(super) fn routes() -> OpenApiRouter<ApiState> {
    probes().routes(routes!(flush)).routes(routes!(report))
}

#[derive(Serialize, Deserialize, ToSchema)]
pub(crate) struct Health {
    /// Whether the store can be read and written. While it is false, calls still flow, and the log has the cause.
    pub store_answers: bool,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct ReportQuery {
    /// The first day, as YYYY-MM-DD in UTC.
    from: Option<String>,
    /// The last day, which is included.
    to: Option<String>,
}

/// Answers once the proxy serves, whatever the state of the store.
#[utoipa::path(get, path = "/_tersa/ready", tag = "operations", responses((status = 200, body = String)))]
async fn ready() -> &'static str {
    "ready\n"
}

/// Tell whether the store works. The status is 200 either way, since a restart would only cut calls that still flow.
#[utoipa::path(get, path = "/_tersa/health", tag = "operations", responses((status = 200, body = Health)))]
async fn health(State(api): State<ApiState>) -> Json<Health> {
    let ping = tokio::time::timeout(PING_TIMEOUT, api.services.store.check_health()).await;
    let ping = ping.unwrap_or(Err(StoreError::Stalled));
    let ping = ping.inspect_err(|cause| api.services.metrics.fault(Fault::StoreRead, cause));
    Json(Health { store_answers: ping.is_ok() })
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct FlushQuery {
    /// Have the model read only this session now. The others keep their time.
    session: Option<String>,
}

/// Wait until the background work, deferred work included, is done and stored.
#[utoipa::path(post, path = "/_tersa/v1/flush", tag = "operations", params(FlushQuery), responses((status = 204)))]
async fn flush(caller: ApiCaller, QueryParams(only): QueryParams<FlushQuery>) -> ApiResult<StatusCode> {
    caller.services.worker.flush(caller.tenant_id(), only.session.as_deref()).await?;
    caller.services.embedder.flush().await;
    caller.services.store.flush().await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Report what calls cost with Tersa and without.
#[utoipa::path(get, path = "/_tersa/v1/report", tag = "operations", params(ReportQuery),
    responses(
        (status = 200, body = schemas::Report),
        (status = 400, description = "A day is no date, or `from` is after `to`")))]
async fn report(caller: ApiCaller, QueryParams(days): QueryParams<ReportQuery>) -> ApiResult<Json<Report>> {
    let range = parse_days(days.from.as_deref(), days.to.as_deref())?;
    Ok(Json(report::build(&caller.services.store, caller.tenant_id(), &range).await?))
}

pub(super) fn parse_days(from: Option<&str>, to: Option<&str>) -> ApiResult<DateRange> {
    let refused = |message: String| ApiError::new(StatusCode::BAD_REQUEST, message);
    let day = |name: &str, text: Option<&str>| {
        let day = text.filter(|text| !text.is_empty()).map(|text| Date::strptime("%Y-%m-%d", text));
        day.transpose().map_err(|_| refused(format!("\"{name}\" must be a day of the calendar, as YYYY-MM-DD")))
    };
    match (day("from", from)?, day("to", to)?) {
        (Some(from), Some(to)) if from > to => Err(refused(format!("\"from\" ({from}) is after \"to\" ({to})"))),
        (from, to) => Ok(DateRange { from, to }),
    }
}

/// This process's counters, in the OpenMetrics text format. They cover all tenants, so they take the admin token.
#[utoipa::path(get, path = "/_tersa/metrics", tag = "operations", responses((status = 200, body = String)))]
async fn metrics(ApiCaller { services, tenant, .. }: ApiCaller) -> ApiResult<impl IntoResponse> {
    if tenant.is_some() {
        return Err(ApiError::new(StatusCode::FORBIDDEN, "the metrics take the admin token, and no tenant"));
    }
    let kind = [(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")];
    let writes = services.store.stats();
    Ok((kind, services.metrics.render(writes.queued, writes.dropped, writes.overflowed, writes.failed_writes)))
}
