//! The few things that stop a call, and what the client is told. Tersa's own faults are not among them.

use axum::body::Body;
use http::header::{CONTENT_TYPE, HeaderValue, RETRY_AFTER};
use http::{Response, StatusCode};

use crate::domain::Format;
use crate::identity::{ForeignSite, UnknownTenant};
use crate::telemetry::Fault;
use crate::upstream::{UnknownUpstream, UpstreamError};
use crate::wire;

#[derive(Debug, thiserror::Error)]
pub(super) enum ProxyError {
    #[error("the request body is over server.max_body_mib ({0} MiB)")]
    BodyTooLarge(u32),
    #[error("the request body came too slowly for server.read_timeout")]
    SlowSender,
    #[error("the request body ended early")]
    BrokenBody,
    #[error("Tersa is at server.{0}; try again shortly")]
    Busy(&'static str),
    #[error("Tersa does not relay WebSockets or tunnels; use plain HTTP")]
    Upgrade,
    #[error(
        "this request is signed with AWS SigV4, and that signature cannot survive a proxy; \
         use a Bedrock API key instead, such as in AWS_BEARER_TOKEN_BEDROCK"
    )]
    Signed,
    #[error(transparent)]
    Site(#[from] ForeignSite),
    #[error(transparent)]
    Tenant(#[from] UnknownTenant),
    #[error(transparent)]
    UnknownUpstream(#[from] UnknownUpstream),
    #[error(transparent)]
    Upstream(#[from] UpstreamError),
}

impl ProxyError {
    fn status(&self) -> StatusCode {
        match self {
            Self::BodyTooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::SlowSender => StatusCode::REQUEST_TIMEOUT,
            Self::BrokenBody | Self::Signed => StatusCode::BAD_REQUEST,
            Self::Busy(_) => StatusCode::SERVICE_UNAVAILABLE,
            Self::Upgrade => StatusCode::UPGRADE_REQUIRED,
            Self::Site(_) => StatusCode::FORBIDDEN,
            Self::Tenant(_) => StatusCode::UNAUTHORIZED,
            Self::UnknownUpstream(_) => StatusCode::NOT_FOUND,
            Self::Upstream(UpstreamError::Silent { .. }) => StatusCode::GATEWAY_TIMEOUT,
            Self::Upstream(_) => StatusCode::BAD_GATEWAY,
        }
    }

    /// What it counts as, if the operator should know of it.
    pub(super) fn fault(&self) -> Option<Fault> {
        match self {
            Self::BodyTooLarge(_) | Self::SlowSender | Self::Busy(_) | Self::Site(_) | Self::Tenant(_) => {
                Some(Fault::Limit)
            }
            Self::Upstream(_) => Some(Fault::Unreachable),
            Self::BrokenBody | Self::Upgrade | Self::Signed | Self::UnknownUpstream(_) => None,
        }
    }

    /// In the caller's own error format, so that its SDK shows the message.
    pub(super) fn response(&self, format: Format) -> Response<Body> {
        let message = format!("Tersa: {self}");
        let mut body = wire::error_body(format, self.status(), &message);
        if matches!(self, Self::Signed | Self::UnknownUpstream(UnknownUpstream::Cloud(_))) {
            // AWS's own SDKs look for it here.
            body["message"] = message.into();
        }
        let mut response = Response::new(Body::from(body.to_string()));
        *response.status_mut() = self.status();
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        if matches!(self, Self::Busy(_)) {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("1"));
        }
        response
    }
}
