//! Who sent a request to the API, and which tenants they may see.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Query};
use http::StatusCode;
use http::request::Parts;
use serde::Deserialize;

use super::error::{ApiError, ApiResult};
use super::token::AdminToken;
use crate::config::{Rules, TenancyMode};
use crate::domain::TenantId;
use crate::identity::{self, Credentials, Tenant};
use crate::services::Services;
use crate::state::{Session, SessionDirectory, SessionError};
use crate::users::Actor;

/// The state of the router.
#[derive(Clone)]
pub(super) struct ApiState {
    pub(super) services: Arc<Services>,
    pub(super) token: AdminToken,
}

/// An authenticated caller. A handler that takes one is closed to requests with no valid token.
pub(super) struct ApiCaller {
    pub(super) services: Arc<Services>,
    /// The only tenant that it may see. None for the admin token with no `?tenant=`, which sees all.
    pub(super) tenant: Option<Tenant>,
    pub(super) actor: Actor,
}

/// The one tenant that a request is about, with its rules.
pub(super) struct TargetTenant {
    pub(super) id: TenantId,
    pub(super) rules: Arc<Rules>,
}

#[derive(Deserialize)]
struct TenantQuery {
    tenant: Option<String>,
}

impl FromRequestParts<ApiState> for ApiCaller {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, api: &ApiState) -> ApiResult<Self> {
        let (services, policy) = (api.services.clone(), api.services.policy.current());
        let choice = Query::<TenantQuery>::try_from_uri(&request.uri)?.0.tenant;
        if identity::credentials(&request.headers).iter().any(|credential| api.token.matches(credential)) {
            return Ok(Self { tenant: services.tenants.find(choice.as_deref()).await?, actor: Actor::Admin, services });
        }
        let refused = |message| ApiError::new(StatusCode::UNAUTHORIZED, message);
        let credentials = Credentials::of(&policy.tenancy, &request.headers, request.uri.query());
        if credentials.is_empty() {
            return Err(refused("send `Authorization: Bearer` with the admin token or a tenant's own credential"));
        }
        if policy.tenancy.mode == TenancyMode::Single {
            return Err(refused("with tenancy.mode = \"single\" only the admin token opens the API"));
        }
        let own = Tenant::of(&policy, services.store.hasher(), &credentials)
            .map_err(|cause| ApiError::new(StatusCode::UNAUTHORIZED, cause.to_string()))?;
        if choice.is_some_and(|choice| !own.answers_to(&choice)) {
            return Err(ApiError::new(StatusCode::FORBIDDEN, "only the admin token can choose a tenant"));
        }
        Ok(Self { services, tenant: Some(own), actor: Actor::Tenant })
    }
}

impl ApiCaller {
    pub(super) fn tenant_id(&self) -> Option<TenantId> {
        self.tenant.as_ref().map(|tenant| tenant.id)
    }

    /// Finds the tenant that the request is about. Of several, it is the only one that has the `user`.
    pub(super) async fn target(&self, user: Option<&str>) -> ApiResult<TargetTenant> {
        let Tenant { id, name, .. } = self.services.tenants.resolve(self.tenant.as_ref(), user).await?;
        Ok(TargetTenant { id, rules: self.services.policy.current().rules(name.as_deref()).clone() })
    }

    pub(super) async fn sessions(&self) -> ApiResult<SessionDirectory> {
        Ok(self.services.sessions(self.tenant.as_ref()).await?)
    }

    pub(super) async fn session(&self, name: &str) -> ApiResult<Session> {
        Ok(self.sessions().await?.find(name).await?)
    }

    pub(super) async fn session_or_new(&self, name: &str) -> ApiResult<Session> {
        let sessions = self.sessions().await?;
        match sessions.find(name).await {
            Err(SessionError::NoSession) => {
                Ok(sessions.in_tenant(self.services.tenants.resolve(self.tenant.as_ref(), None).await?, name)?)
            }
            found => Ok(found?),
        }
    }
}
