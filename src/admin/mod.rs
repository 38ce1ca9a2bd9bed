//! Everything under `/_tersa`: the API, the dashboard and the metrics.

mod access;
mod error;
mod operations;
mod token;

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
    Router::new()
        .route("/_tersa/ready", get(operations::ready))
        .route("/_tersa/v1/flush", post(operations::flush))
        .route("/_tersa/v1/report", get(operations::report))
        .fallback(error::no_such_route)
        .with_state(Api { services, token })
}
