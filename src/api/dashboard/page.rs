//! What all pages share: a visitor who is signed in, the choice of a tenant, and what is shown when a page fails.

use askama::Template;
use axum::extract::FromRequestParts;
use axum::response::{Html, IntoResponse, Response};
use http::header::WWW_AUTHENTICATE;
use http::request::Parts;
use http::{HeaderMap, StatusCode};

use super::cookie::{FormToken, SignInCookies};
use super::display;
use super::fields::{FormFields, link};
use crate::api::caller::ApiState;
use crate::api::error::ApiError;
use crate::config::{Mode, Policy};
use crate::identity::Tenant;

pub(super) const HOME: &str = "/_tersa/";
pub(super) const SESSIONS: &str = "/_tersa/sessions";
pub(super) const SESSION: &str = "/_tersa/session";
pub(super) const MEMORIES: &str = "/_tersa/memories";
const MAX_TENANTS_OFFERED: usize = 200;
const KEPT_FIELDS: [&str; 8] = ["from", "to", "user", "status", "sort", "scope", "name", "q"];

pub(super) type PageResult = Result<Response, PageError>;

/// A request from a signed-in visitor. A handler that takes one is closed to everyone else.
pub(super) struct Visit {
    pub(super) query: FormFields,
    /// The chosen tenant, or None for all.
    pub(super) tenant: Option<Tenant>,
    pub(super) tenants: Vec<Tenant>,
    pub(super) form_token: FormToken,
    /// Tersa's address, as the browser reached it.
    pub(super) origin: String,
    /// Set if a tenant in view is in shadow mode: empty if all are, and else words such as ` for acme`.
    pub(super) in_shadow: Option<String>,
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
    back: &'a str,
    /// What the visitor wrote in the form that failed.
    typed: Option<&'a str>,
}

impl FromRequestParts<ApiState> for Visit {
    type Rejection = PageError;

    async fn from_request_parts(request: &mut Parts, api: &ApiState) -> Result<Self, PageError> {
        let here = || request.uri.path_and_query().map_or(HOME, |here| here.as_str()).to_owned();
        let form_token = SignInCookies::of(api).admit(&request.headers).ok_or_else(|| PageError::SignedOut(here()))?;
        let (services, query) = (&api.services, FormFields::of_query(&request.uri));
        let tenant = services.tenants.find(query.name("tenant")).await?;
        let (tenants, origin) = (services.tenants.list(None).await?, origin(&request.headers));
        let mut visit = Self { tenant, tenants, query, form_token, origin, in_shadow: None };
        visit.in_shadow = in_shadow(&services.policy.current(), visit.in_view());
        Ok(visit)
    }
}

fn origin(headers: &HeaderMap) -> String {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let scheme = if header("x-forwarded-proto") == Some("https") { "https" } else { "http" };
    format!("{scheme}://{}", header("host").unwrap_or("127.0.0.1:8484"))
}

fn in_shadow(policy: &Policy, tenants: &[Tenant]) -> Option<String> {
    let measures = |name: Option<&str>| policy.context(name, "").mode == Mode::Shadow;
    let measured: Vec<_> = tenants.iter().filter(|tenant| measures(tenant.name.as_deref())).collect();
    match measured.len() {
        0 => (tenants.is_empty() && measures(None)).then(String::new),
        all if all == tenants.len() => Some(String::new()),
        1 => Some(format!(" for {}", display::tenant_name(measured[0]))),
        some => Some(format!(" for {some} tenants")),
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
        [("Overview", HOME), ("Sessions", SESSIONS), ("Memories", MEMORIES)].map(|(label, path)| NavLink {
            label: label.to_owned(),
            href: self.link(path, &[]),
            is_current: path == current,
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
        let all = NavLink {
            label: "All tenants".to_owned(),
            href: self.in_tenant(path, ""),
            is_current: self.tenant.is_none(),
        };
        let mut tenants: Vec<_> = self.tenants.iter().collect();
        tenants.sort_by_key(|tenant| (tenant.name.is_none(), tenant.name.clone()));
        let each = tenants.into_iter().take(MAX_TENANTS_OFFERED).map(|tenant| NavLink {
            label: display::tenant_name(tenant),
            href: self.in_tenant(path, &tenant.id.to_string()),
            is_current: self.tenant.as_ref() == Some(tenant),
        });
        [all].into_iter().chain(each).collect()
    }

    /// A link to `path` in another tenant, with the dates and filters that are chosen here.
    pub(super) fn in_tenant(&self, path: &str, tenant: &str) -> String {
        let kept = KEPT_FIELDS.map(|field| (field, self.query.name(field).unwrap_or_default()));
        link(path, &[&kept[..], &[("tenant", tenant)]].concat())
    }

    /// The name of the tenant with this name or id, where rows of several are shown together.
    pub(super) fn tenant_of_row(&self, tenant: &str) -> Option<String> {
        let is_it = |one: &&Tenant| one.name.as_deref() == Some(tenant) || one.id.to_string() == tenant;
        self.in_view().iter().filter(|_| self.in_view().len() > 1).find(is_it).map(display::tenant_name)
    }

    /// The chosen tenant, or all.
    pub(super) fn in_view(&self) -> &[Tenant] {
        if self.tenant.is_some() { self.tenant.as_slice() } else { &self.tenants }
    }
}

/// Refuses a form that none of the visitor's own pages sent.
pub(super) fn check_form(token: &FormToken, form: &FormFields) -> Result<(), PageError> {
    let message = "the form is not from this sign-in, so nothing was changed; reload its page and try again";
    if token.matches(form.text("form_token")) {
        Ok(())
    } else {
        Err(ApiError::new(StatusCode::FORBIDDEN, message).into())
    }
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

impl PageError {
    /// The page for a form that failed, with what was `typed` in it and a way `back`.
    pub(super) fn after_form(self, back: &str, typed: Option<&str>) -> Response {
        let ApiError { status, message } = match self {
            Self::SignedOut(next) if typed.is_none() => return sign_in_form(&next, None),
            Self::SignedOut(_) => {
                ApiError::new(StatusCode::UNAUTHORIZED, "your sign-in has ended, so nothing was changed")
            }
            Self::Failed(error) => error,
        };
        let heading = match status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::SERVICE_UNAVAILABLE => "The store does not answer",
            _ => "That did not work",
        };
        (status, render(&ErrorPage { heading, message: &display::sentence(&message), back, typed })).into_response()
    }
}

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        self.after_form(HOME, None)
    }
}
