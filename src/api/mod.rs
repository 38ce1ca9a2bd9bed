//! Everything under `/_tersa`: the API, the dashboard and the metrics.

mod caller;
mod dashboard;
mod error;
mod extract;
mod guard;
mod memories;
mod openapi;
mod operations;
mod schemas;
mod session_steps;
mod sessions;
mod token;
mod users;

use std::sync::Arc;

use axum::Router;

pub(crate) use operations::Health;
pub use token::AdminToken;
pub(crate) use token::{TokenError, reachable};

use crate::services::Services;
use caller::ApiState;

pub fn router(services: Arc<Services>, token: AdminToken) -> Router {
    guarded(Router::from(openapi::routes()).merge(dashboard::routes()), ApiState { services, token })
}

/// The routes that `server.probe_listen` serves.
pub(crate) fn probe_router(services: Arc<Services>, token: AdminToken) -> Router {
    guarded(operations::probes().into(), ApiState { services, token })
}

fn guarded(routes: Router<ApiState>, api: ApiState) -> Router {
    routes
        .fallback(error::no_such_route)
        .method_not_allowed_fallback(error::no_such_method)
        .layer(axum::middleware::from_fn_with_state(api.clone(), guard::guard))
        .with_state(api)
}
