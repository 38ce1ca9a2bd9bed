//! The dashboard: pages rendered here, with no script and no outside asset.

mod chart;
mod cookie;
mod display;
mod fields;
mod memories;
mod memory_changes;
mod outline;
mod overview;
mod page;
mod scale;
mod session;
mod sessions;
mod sign_in;
mod timeline;

use axum::Router;
use axum::response::{Redirect, Response};
use axum::routing::{get, post};
use http::HeaderValue;
use http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};

use super::caller::ApiState;
use page::{HOME, MEMORIES, SESSION, SESSIONS};

const CONTENT_POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub(super) fn routes() -> Router<ApiState> {
    let asset = |kind: &'static str, text: &'static str| get(move || async move { ([(CONTENT_TYPE, kind)], text) });
    Router::new()
        .route("/_tersa", get(|| async { Redirect::to(HOME) }))
        .route(HOME, get(overview::overview_page))
        .route(SESSIONS, get(sessions::sessions_page))
        .route(SESSION, get(session::session_page))
        .route(MEMORIES, get(memories::memories_page).post(memory_changes::change))
        .route("/_tersa/sign-in", get(sign_in::by_link).post(sign_in::by_form))
        .route("/_tersa/sign-out", post(sign_in::sign_out))
        .route("/_tersa/style.css", asset("text/css; charset=utf-8", include_str!("assets/style.css")))
        .route("/_tersa/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .route_layer(axum::middleware::map_response(add_security_headers))
}

async fn add_security_headers(mut response: Response) -> Response {
    response.headers_mut().insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_POLICY));
    // Addresses name users and sessions.
    response.headers_mut().insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    response
}
