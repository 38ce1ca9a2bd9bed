//! What all pages share: a visitor who is signed in, the choice of a tenant, and what is shown when a page fails.

use askama::Template;
use axum::body::Body;
use axum::extract::FromRequestParts;
use axum::response::{Html, IntoResponse, Response};
use http::StatusCode;
use http::header::WWW_AUTHENTICATE;
use http::request::Parts;

use super::cookie::{FormToken, SignInCookies};
use super::display;
use super::fields::{FormFields, link};
use crate::api::caller::ApiState;
use crate::api::error::ApiError;
use crate::identity::Tenant;

pub(super) const HOME: &str = "/_tersa/";
const MAX_TENANTS_OFFERED: usize = 200;

pub(super) type PageResult = Result<Response, PageError>;

/// A request from a signed-in visitor. A handler that takes one is closed to everyone else.
pub(super) struct Visit {
    pub(super) query: FormFields,
    /// The chosen tenant, or None for all.
    pub(super) tenant: Option<Tenant>,
    pub(super) tenants: Vec<Tenant>,
    pub(super) form_token: FormToken,
}

/// One of several links to choose from.
pub(super) struct NavLink {
    pub(super) label: String,
    pub(super) href: String,
    pub(super) is_current: bool,
}

pub(super) enum PageError {
    /// The visitor must sign in, and then returns to this address.
    SignedOut(String),
    Failed(ApiError),
}

#[derive(Template)]
#[template(path = "problem.html", config = "src/api/dashboard/askama.toml")]
struct ErrorPage<'a> {
    heading: &'a str,
    message: &'a str,
}

impl FromRequestParts<ApiState> for Visit {
    type Rejection = PageError;

    async fn from_request_parts(request: &mut Parts, api: &ApiState) -> Result<Self, PageError> {
        let here = || request.uri.path_and_query().map_or(HOME, |here| here.as_str()).to_owned();
        let form_token = SignInCookies::of(api).admit(&request.headers).ok_or_else(|| PageError::SignedOut(here()))?;
        let (services, query) = (&api.services, FormFields::of_query(&request.uri));
        let tenant = services.tenants.find(query.get("tenant")).await?;
        Ok(Self { tenant, tenants: services.tenants.list(None).await?, query, form_token })
    }
}

impl Visit {
    /// A link that stays within the chosen tenant.
    pub(super) fn link(&self, path: &str, fields: &[(&str, &str)]) -> String {
        link(path, &[fields, &[("tenant", self.tenant_field())]].concat())
    }

    pub(super) fn tenant_field(&self) -> &str {
        self.query.text("tenant")
    }

    pub(super) fn sections(&self, current: &str) -> [NavLink; 3] {
        [("Overview", HOME), ("Sessions", "/_tersa/sessions"), ("Memories", "/_tersa/memories")].map(|(label, path)| {
            NavLink { label: label.to_owned(), href: self.link(path, &[]), is_current: path == current }
        })
    }

    pub(super) fn tenant_label(&self) -> String {
        self.tenant.as_ref().map_or("All tenants".to_owned(), display::tenant_name)
    }

    /// The links of the tenant picker, which is empty unless there are several.
    pub(super) fn tenant_choices(&self, path: &str) -> Vec<NavLink> {
        if self.tenants.len() < 2 {
            return Vec::new();
        }
        let all = NavLink { label: "All tenants".to_owned(), href: path.to_owned(), is_current: self.tenant.is_none() };
        let mut tenants: Vec<_> = self.tenants.iter().collect();
        tenants.sort_by_key(|tenant| (tenant.name.is_none(), tenant.name.clone()));
        let each = tenants.into_iter().take(MAX_TENANTS_OFFERED).map(|tenant| NavLink {
            label: display::tenant_name(tenant),
            href: link(path, &[("tenant", &tenant.id.to_string())]),
            is_current: self.tenant.as_ref() == Some(tenant),
        });
        [all].into_iter().chain(each).collect()
    }

    /// The chosen tenant, or all.
    pub(super) fn in_view(&self) -> &[Tenant] {
        if self.tenant.is_some() { self.tenant.as_slice() } else { &self.tenants }
    }
}

/// The fields of a form that one of the visitor's own pages sent.
pub(super) async fn checked_form(api: &ApiState, token: &FormToken, form: Body) -> Result<FormFields, PageError> {
    let form = FormFields::of_form(api, form).await?;
    if !token.matches(form.text("form_token")) {
        let message = "the form is not from this sign-in, so nothing was changed; reload its page and try again";
        return Err(ApiError::new(StatusCode::FORBIDDEN, message).into());
    }
    Ok(form)
}

pub(super) fn render(page: &impl Template) -> Response {
    match page.render() {
        Ok(html) => Html(html).into_response(),
        Err(_) => ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, "the page could not be rendered").into_response(),
    }
}

#[derive(Template)]
#[template(path = "sign_in.html", config = "src/api/dashboard/askama.toml")]
struct SignInPage<'a> {
    next: &'a str,
    error: Option<&'a str>,
}

/// The sign-in form, which leads on to `next`.
pub(super) fn sign_in_form(next: &str, error: Option<&str>) -> Response {
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], render(&SignInPage { next, error })).into_response()
}

impl<E: Into<ApiError>> From<E> for PageError {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let ApiError { status, message } = match self {
            Self::SignedOut(next) => return sign_in_form(&next, None),
            Self::Failed(error) => error,
        };
        let heading = match status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::SERVICE_UNAVAILABLE => "The store does not answer",
            _ => "That did not work",
        };
        (status, render(&ErrorPage { heading, message: &display::sentence(&message) })).into_response()
    }
}
