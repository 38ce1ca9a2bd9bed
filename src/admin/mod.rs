//! Everything under `/_tersa`: the API, the dashboard and the metrics.

mod access;
mod body;
mod error;
mod guard;
mod memories;
mod operations;
mod session_steps;
mod sessions;
mod token;
mod users;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};

pub use token::{AdminToken, TokenError};

use crate::services::Services;

/// What every handler is given.
#[derive(Clone)]
struct Api {
    services: Arc<Services>,
    token: AdminToken,
}

pub fn router(services: Arc<Services>, token: AdminToken) -> Router {
    let api = Api { services, token };
    Router::new()
        .route("/_tersa/ready", get(operations::ready))
        .route("/_tersa/v1/flush", post(operations::flush))
        .route("/_tersa/v1/report", get(operations::report))
        .route("/_tersa/metrics", get(operations::metrics))
        .merge(memories::routes())
        .merge(sessions::routes())
        .merge(users::routes())
        .fallback(error::no_such_route)
        .method_not_allowed_fallback(error::no_such_method)
        .layer(axum::middleware::from_fn_with_state(api.clone(), guard::guard))
        .with_state(api)
}
