//! Everything under `/_tersa`: the API, the dashboard and the metrics.

mod access;
mod body;
mod dashboard;
mod error;
mod guard;
mod memories;
mod openapi;
mod operations;
mod session_steps;
mod sessions;
mod token;
mod users;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};

pub use operations::Health;
pub use token::{AdminToken, TokenError, reachable};

use crate::services::Services;

/// What every handler is given.
#[derive(Clone)]
struct Api {
    services: Arc<Services>,
    token: AdminToken,
}

pub fn router(services: Arc<Services>, token: AdminToken) -> Router {
    let routes = probes()
        .route("/_tersa/openapi.json", get(openapi::document))
        .route("/_tersa/v1/flush", post(operations::flush))
        .route("/_tersa/v1/report", get(operations::report))
        .merge(memories::routes())
        .merge(sessions::routes())
        .merge(users::routes())
        .merge(dashboard::routes());
    guarded(routes, Api { services, token })
}

/// What `server.probe_listen` serves.
pub fn probe_router(services: Arc<Services>, token: AdminToken) -> Router {
    guarded(probes(), Api { services, token })
}

fn probes() -> Router<Api> {
    Router::new()
        .route("/_tersa/ready", get(operations::ready))
        .route("/_tersa/health", get(operations::health))
        .route("/_tersa/metrics", get(operations::metrics))
}

fn guarded(routes: Router<Api>, api: Api) -> Router {
    routes
        .fallback(error::no_such_route)
        .method_not_allowed_fallback(error::no_such_method)
        .layer(axum::middleware::from_fn_with_state(api.clone(), guard::guard))
        .with_state(api)
}
