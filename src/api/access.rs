//! Which tenants a request to the API may see.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Query};
use http::StatusCode;
use http::request::Parts;
use serde::Deserialize;

use super::Api;
use super::error::{ApiError, ApiResult};
use crate::config::{Rules, TenancyMode};
use crate::domain::TenantId;
use crate::identity::{self, Tenant};
use crate::users::Actor;

/// A handler that takes one is closed to callers with no valid token.
pub(super) enum Access {
    /// The admin token, with no `?tenant=`.
    Everyone,
    /// A tenant's own credential, or the admin token with `?tenant=`.
    Only(Tenant),
}

#[derive(Deserialize)]
struct Choice {
    tenant: Option<String>,
}

impl FromRequestParts<Api> for Access {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, api: &Api) -> ApiResult<Self> {
        let (policy, hasher) = (api.services.policy.current(), api.services.store.hasher());
        let credentials = identity::credentials(&request.headers);
        let choice = Query::<Choice>::try_from_uri(&request.uri)?.0.tenant;
        if is_admin(request, api) {
            return Ok(api.services.chosen_tenant(choice.as_deref()).await?.map_or(Self::Everyone, Self::Only));
        }
        let refused = |message| ApiError::new(StatusCode::UNAUTHORIZED, message);
        if credentials.is_empty() {
            return Err(refused("send `Authorization: Bearer` with the admin token or a tenant's own credential"));
        }
        if policy.tenancy.mode == TenancyMode::Single {
            return Err(refused("with tenancy.mode = \"single\" only the admin token opens the API"));
        }
        let own =
            Tenant::of(&policy, hasher, &credentials).map_err(|_| refused("this credential belongs to no tenant"))?;
        if choice.is_some_and(|choice| !own.answers_to(&choice)) {
            return Err(ApiError::new(StatusCode::FORBIDDEN, "only the admin token can choose a tenant"));
        }
        Ok(Self::Only(own))
    }
}

/// For the audit log. It grants nothing, so a handler takes it beside an [`Access`].
impl FromRequestParts<Api> for Actor {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, api: &Api) -> ApiResult<Self> {
        Ok(if is_admin(request, api) { Self::Admin } else { Self::Tenant })
    }
}

fn is_admin(request: &Parts, api: &Api) -> bool {
    identity::credentials(&request.headers).iter().any(|credential| api.token.matches(credential))
}

impl Access {
    pub(super) fn only(&self) -> Option<&Tenant> {
        match self {
            Self::Everyone => None,
            Self::Only(tenant) => Some(tenant),
        }
    }
}

/// The one tenant that a request is about, with its policy.
pub(super) struct Within {
    pub(super) tenant: TenantId,
    pub(super) rules: Arc<Rules>,
}

impl FromRequestParts<Api> for Within {
    type Rejection = ApiError;

    async fn from_request_parts(request: &mut Parts, api: &Api) -> ApiResult<Self> {
        Self::of_user(api, &Access::from_request_parts(request, api).await?, None).await
    }
}

impl Within {
    /// Where the caller may see several tenants, a `user` whom only one of them has settles which.
    pub(super) async fn of_user(api: &Api, access: &Access, user: Option<&str>) -> ApiResult<Self> {
        let tenant = api.services.tenant_of(access.only(), user).await?;
        Ok(Self { tenant: tenant.id, rules: api.services.policy.current().rules(tenant.name.as_deref()).clone() })
    }
}
