//! Extractors that fail with the API's own error. Bodies are bounded in size and in time.

use axum::body::Body;
use axum::extract::{FromRequest, FromRequestParts, Path, Query, Request};
use bytes::Bytes;
use http::StatusCode;
use http::request::Parts;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;

use super::caller::ApiState;
use super::error::{ApiError, ApiResult};
use crate::services::Services;

const MAX_JSON_BYTES: usize = 1 << 20;

pub(super) struct PathParams<T>(pub(super) T);

impl<T: DeserializeOwned + Send> FromRequestParts<ApiState> for PathParams<T> {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, api: &ApiState) -> ApiResult<Self> {
        Ok(Self(Path::from_request_parts(request, api).await?.0))
    }
}

pub(super) struct QueryParams<T>(pub(super) T);

impl<T: DeserializeOwned> FromRequestParts<ApiState> for QueryParams<T> {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, _: &ApiState) -> ApiResult<Self> {
        Ok(Self(Query::try_from_uri(&request.uri)?.0))
    }
}

/// A body that is read as JSON whatever its content type says, since `curl -d` says another.
pub(super) struct JsonBody<T>(pub(super) T);

impl<T: DeserializeOwned> FromRequest<ApiState> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, api: &ApiState) -> ApiResult<Self> {
        parse(&read_body(&api.services, request.into_body(), MAX_JSON_BYTES).await?).map(Self)
    }
}

/// A JSON body that may be left out, since all its fields are optional.
pub(super) struct OptionalBody<T>(pub(super) T);

impl<T: DeserializeOwned + Default> FromRequest<ApiState> for OptionalBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, api: &ApiState) -> ApiResult<Self> {
        let bytes = read_body(&api.services, request.into_body(), MAX_JSON_BYTES).await?;
        Ok(Self(if bytes.is_empty() { T::default() } else { parse(&bytes)? }))
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> ApiResult<T> {
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
        .map_err(|cause| ApiError::new(StatusCode::BAD_REQUEST, format!("the body cannot be read: {cause}")))
}

pub(super) async fn read_body(services: &Services, body: Body, limit: usize) -> ApiResult<Bytes> {
    let timeout = services.policy.current().server.read_timeout.0;
    match tokio::time::timeout(timeout, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {} MiB", limit >> 20)))
        }
        Ok(Err(_)) => Err(ApiError::new(StatusCode::BAD_REQUEST, "the body ended early")),
        Err(_) => Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body took longer than server.read_timeout")),
    }
}
