//! What holds for every request under `/_tersa`: no foreign web page makes one, and no answer is cached.

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use http::{HeaderValue, StatusCode};

use super::caller::ApiState;
use super::error::ApiError;
use crate::identity::check_api_site;

/// The routes that any host name may reach: they tell nothing, and orchestrators use names of their own.
pub(super) const PROBES: [&str; 2] = ["/_tersa/ready", "/_tersa/health"];

pub(super) async fn guard(State(api): State<ApiState>, request: Request, next: Next) -> Response {
    let site = check_api_site(request.headers(), &api.services.policy.current().server.allowed_hosts);
    let mut response = match site {
        Err(foreign) if !PROBES.contains(&request.uri().path()) => {
            ApiError::new(StatusCode::FORBIDDEN, foreign.to_string()).into_response()
        }
        _ => next.run(request).await,
    };
    let headers = response.headers_mut();
    headers.entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
