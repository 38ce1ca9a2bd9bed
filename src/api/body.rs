//! Request bodies, bounded in size and in time.

use axum::body::Body;
use axum::extract::{FromRequest, Request};
use bytes::Bytes;
use http::StatusCode;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use serde::de::DeserializeOwned;

use super::Api;
use super::error::{ApiError, ApiResult};

const MAX_JSON_BYTES: usize = 1 << 20;

/// It is read as JSON whatever its content type says, since `curl -d` says another.
pub(super) struct JsonBody<T>(pub(super) T);

impl<T: DeserializeOwned> FromRequest<Api> for JsonBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, api: &Api) -> ApiResult<Self> {
        parse(&read(api, request.into_body(), MAX_JSON_BYTES).await?).map(Self)
    }
}

/// A body whose fields are all optional may be left out.
pub(super) struct OptionalBody<T>(pub(super) T);

impl<T: DeserializeOwned + Default> FromRequest<Api> for OptionalBody<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, api: &Api) -> ApiResult<Self> {
        let bytes = read(api, request.into_body(), MAX_JSON_BYTES).await?;
        Ok(Self(if bytes.is_empty() { T::default() } else { parse(&bytes)? }))
    }
}

fn parse<T: DeserializeOwned>(bytes: &[u8]) -> ApiResult<T> {
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes))
        .map_err(|cause| ApiError::new(StatusCode::BAD_REQUEST, format!("the body cannot be read: {cause}")))
}

pub(super) async fn read(api: &Api, body: Body, limit: usize) -> ApiResult<Bytes> {
    let patience = api.services.policy.current().server.read_timeout.0;
    match tokio::time::timeout(patience, Limited::new(body, limit).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => {
            Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, format!("the body is over {} MiB", limit >> 20)))
        }
        Ok(Err(_)) => Err(ApiError::new(StatusCode::BAD_REQUEST, "the body ended early")),
        Err(_) => Err(ApiError::new(StatusCode::REQUEST_TIMEOUT, "the body took longer than server.read_timeout")),
    }
}
