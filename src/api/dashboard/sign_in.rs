//! Signing in, with the admin token or a one-time link, and signing out.

use askama::Template;
use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use http::header::{SET_COOKIE, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode, Uri};

use super::HOME;
use super::fields::Fields;
use super::page::{Page, Problem, checked_form, render};
use super::pass::Passes;
use crate::api::Api;

#[derive(Template)]
#[template(path = "sign_in.html", config = "src/api/dashboard/askama.toml")]
struct SignIn<'a> {
    next: &'a str,
    error: Option<&'a str>,
}

/// The form, which leads on to `next`.
pub(super) fn ask(next: &str, error: Option<&str>) -> Response {
    (StatusCode::UNAUTHORIZED, [(WWW_AUTHENTICATE, "Bearer")], render(&SignIn { next, error })).into_response()
}

pub(super) async fn by_link(State(api): State<Api>, uri: Uri, headers: HeaderMap) -> Response {
    match Fields::of_query(&uri).get("code") {
        Some(code) if api.token.redeem(code) => enter(&api, &headers, HOME),
        Some(_) if Passes::of(&api).admit(&headers).is_none() => {
            ask(HOME, Some("That link was used already, or is over an hour old. Sign in with the admin token."))
        }
        _ => Redirect::to(HOME).into_response(),
    }
}

pub(super) async fn by_form(State(api): State<Api>, headers: HeaderMap, form: Body) -> Page {
    let form = Fields::of_form(&api, form).await?;
    let is_own = |next: &&str| next.starts_with(HOME) && next.bytes().all(|byte| byte.is_ascii_graphic());
    let next = form.get("next").filter(is_own).unwrap_or(HOME);
    if api.token.matches(form.text("token").trim().as_bytes()) {
        return Ok(enter(&api, &headers, next));
    }
    tracing::debug!("a sign-in to the dashboard was refused");
    Ok(ask(next, Some("That is not the admin token.")))
}

pub(super) async fn sign_out(State(api): State<Api>, headers: HeaderMap, form: Body) -> Page {
    let passes = Passes::of(&api);
    // It asks nothing of the store, so that it works while that is away.
    checked_form(&api, &passes.admit(&headers).ok_or_else(|| Problem::SignedOut(HOME.into()))?, form).await?;
    Ok(([(SET_COOKIE, passes.withdraw())], Redirect::to(HOME)).into_response())
}

fn enter(api: &Api, request: &HeaderMap, next: &str) -> Response {
    ([(SET_COOKIE, Passes::of(api).grant(request))], Redirect::to(next)).into_response()
}
