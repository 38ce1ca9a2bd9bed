//! The routes of the API, and the OpenAPI document that their annotations give.

use axum::Json;
use http::StatusCode;
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::caller::ApiState;
use super::guard::PROBES;
use super::{memories, operations, session_steps, sessions, users};

#[derive(OpenApi)]
#[openapi(info(title = "Tersa", description = "The report, memories, sessions and users of a running Tersa."))]
struct ApiInfo;

pub(super) fn routes() -> OpenApiRouter<ApiState> {
    OpenApiRouter::with_openapi(ApiInfo::openapi())
        .routes(routes!(openapi))
        .merge(operations::routes())
        .merge(memories::routes())
        .merge(sessions::routes())
        .merge(session_steps::routes())
        .merge(users::routes())
}

/// This document.
#[utoipa::path(get, path = "/_tersa/openapi.json", tag = "operations", responses((status = 200, body = Object)))]
async fn openapi() -> Json<Value> {
    let mut document = json!(routes().into_openapi());
    document["components"]["securitySchemes"] = json!({"bearer": {"type": "http", "scheme": "bearer",
        "description": "The admin token, or a tenant's own provider credential"}});
    document["components"]["schemas"]["Error"] = json!({"type": "object", "required": ["error"], "properties": {
        "error": {"type": "object", "required": ["message"], "properties": {"message": {"type": "string"}}}}});
    for (path, methods) in document["paths"].as_object_mut().into_iter().flatten() {
        for operation in methods.as_object_mut().into_iter().flat_map(|methods| methods.values_mut()) {
            add_shared_parts(path, operation);
        }
    }
    Json(document)
}

fn add_shared_parts(path: &str, operation: &mut Value) {
    // OpenAPI demands a description of every response.
    for (status, response) in operation["responses"].as_object_mut().into_iter().flatten() {
        if response.get("description").is_none() {
            response["description"] = json!(status.parse::<StatusCode>().ok().and_then(|code| code.canonical_reason()));
        }
    }
    operation["responses"]["default"] = json!({"description": "An error, with its cause",
        "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}});
    if !PROBES.contains(&path) && path != "/_tersa/openapi.json" {
        operation["security"] = json!([{"bearer": []}]);
    }
    if path.starts_with("/_tersa/v1/") {
        let tenant = json!({"name": "tenant", "in": "query", "schema": {"type": "string"},
            "description": "With the admin token: only this tenant, by its name, its id or the start of its id"});
        let own = operation["parameters"].as_array().into_iter().flatten().cloned();
        operation["parameters"] = own.chain([tenant]).collect();
    }
}
