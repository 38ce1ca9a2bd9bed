//! The dashboard: pages rendered here, with no script and no outside asset.

mod chart;
mod fields;
mod memories;
mod overview;
mod page;
mod pass;
mod scale;
mod sessions;
mod show;
mod sign_in;
mod timeline;

use axum::Router;
use axum::response::{Redirect, Response};
use axum::routing::{get, post};
use http::HeaderValue;
use http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};

use super::Api;

const HOME: &str = "/_tersa/";
const POLICY: &str =
    "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

pub(super) fn routes() -> Router<Api> {
    let asset = |kind: &'static str, text: &'static str| get(move || async move { ([(CONTENT_TYPE, kind)], text) });
    Router::new()
        .route("/_tersa", get(|| async { Redirect::to(HOME) }))
        .route(HOME, get(overview::show))
        .route("/_tersa/sessions", get(sessions::list))
        .route("/_tersa/session", get(sessions::show))
        .route("/_tersa/memories", get(memories::list).post(memories::change))
        .route("/_tersa/sign-in", get(sign_in::by_link).post(sign_in::by_form))
        .route("/_tersa/sign-out", post(sign_in::sign_out))
        .route("/_tersa/style.css", asset("text/css; charset=utf-8", include_str!("assets/style.css")))
        .route("/_tersa/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .route_layer(axum::middleware::map_response(confine))
}

async fn confine(mut response: Response) -> Response {
    response.headers_mut().insert(CONTENT_SECURITY_POLICY, HeaderValue::from_static(POLICY));
    // Addresses name users and sessions.
    response.headers_mut().insert(REFERRER_POLICY, HeaderValue::from_static("same-origin"));
    response
}
