//! The API's errors: a status, and `{"error": {"message": …}}` that names the cause.

use axum::Json;
use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::response::{IntoResponse, Response};
use http::StatusCode;
use http::header::WWW_AUTHENTICATE;
use serde_json::json;

use crate::memory::MemoryError;
use crate::prompts::PromptError;
use crate::state::{SessionError, UnknownStatus};
use crate::store::StoreError;
use crate::users::{DisclosureError, ImportError, NoSingleScope, TenantChoiceError};

#[derive(Debug)]
pub(super) struct ApiError {
    pub(super) status: StatusCode,
    pub(super) message: String,
}

pub(super) type ApiResult<T> = Result<T, ApiError>;

impl ApiError {
    pub(super) fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED).then_some([(WWW_AUTHENTICATE, "Bearer")]);
        (self.status, challenge, Json(json!({"error": {"message": self.message}}))).into_response()
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, error.to_string())
    }
}

impl From<TenantChoiceError> for ApiError {
    fn from(error: TenantChoiceError) -> Self {
        match error {
            TenantChoiceError::Store(error) => error.into(),
            TenantChoiceError::Unknown => Self::new(StatusCode::NOT_FOUND, error.to_string()),
            other => Self::new(StatusCode::BAD_REQUEST, other.to_string()),
        }
    }
}

impl From<MemoryError> for ApiError {
    fn from(error: MemoryError) -> Self {
        let status = match error {
            MemoryError::Store(error) => return error.into(),
            MemoryError::NotFound => StatusCode::NOT_FOUND,
            MemoryError::Superseded | MemoryError::Contended => StatusCode::CONFLICT,
            MemoryError::Empty | MemoryError::TooLong { .. } | MemoryError::UnknownLabel | MemoryError::Refused(_) => {
                StatusCode::UNPROCESSABLE_ENTITY
            }
        };
        Self::new(status, error.to_string())
    }
}

impl From<PromptError> for ApiError {
    fn from(error: PromptError) -> Self {
        match error {
            PromptError::Session(error) => error.into(),
            PromptError::Memory(error) => error.into(),
        }
    }
}

impl From<SessionError> for ApiError {
    fn from(error: SessionError) -> Self {
        use SessionError as E;
        let status = match error {
            E::Store(error) => return error.into(),
            E::NoSession | E::NoEvent | E::NoVersion => StatusCode::NOT_FOUND,
            E::SeveralTenants(_) | E::Invalid(_) => StatusCode::BAD_REQUEST,
            E::TooLarge { .. } => StatusCode::PAYLOAD_TOO_LARGE,
            E::Stale { .. } => StatusCode::PRECONDITION_FAILED,
            E::Transition { .. }
            | E::Ended(_)
            | E::Claimed(_)
            | E::NotApproved(_)
            | E::OtherTry { .. }
            | E::WhichTry { .. }
            | E::OtherResult
            | E::OtherUser => StatusCode::CONFLICT,
            E::KeyReused => StatusCode::UNPROCESSABLE_ENTITY,
            E::Contended => StatusCode::SERVICE_UNAVAILABLE,
        };
        Self::new(status, error.to_string())
    }
}

impl From<DisclosureError> for ApiError {
    fn from(error: DisclosureError) -> Self {
        let status = match error {
            DisclosureError::Store(error) => return error.into(),
            DisclosureError::Memory(error) => return error.into(),
            DisclosureError::NoSuchUser => StatusCode::NOT_FOUND,
            DisclosureError::NoSingleSubject | DisclosureError::TooManyLabels => StatusCode::BAD_REQUEST,
        };
        Self::new(status, error.to_string())
    }
}

impl From<NoSingleScope> for ApiError {
    fn from(error: NoSingleScope) -> Self {
        Self::new(StatusCode::BAD_REQUEST, format!("{error}, as in ?user=ana or ?organisation=true"))
    }
}

impl From<UnknownStatus> for ApiError {
    fn from(error: UnknownStatus) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error.to_string())
    }
}

impl From<ImportError> for ApiError {
    fn from(error: ImportError) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error.to_string())
    }
}

impl From<PathRejection> for ApiError {
    fn from(rejection: PathRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}

impl From<QueryRejection> for ApiError {
    fn from(rejection: QueryRejection) -> Self {
        Self::new(rejection.status(), rejection.body_text())
    }
}

pub(super) async fn no_such_route() -> ApiError {
    ApiError::new(StatusCode::NOT_FOUND, "there is no such route")
}

pub(super) async fn no_such_method() -> ApiError {
    ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method")
}
