//! Signing in, with the admin token or a one-time link, and signing out.

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use http::header::SET_COOKIE;
use http::{HeaderMap, Uri};

use super::cookie::SignInCookies;
use super::fields::FormFields;
use super::page::{HOME, PageError, PageResult, check_form, sign_in_form};
use crate::api::caller::ApiState;

pub(super) async fn by_link(State(api): State<ApiState>, uri: Uri, headers: HeaderMap) -> Response {
    match FormFields::of_query(&uri).get("code") {
        Some(code) if api.token.redeem(code) => sign_in(&api, &headers, HOME),
        Some(_) if SignInCookies::of(&api).admit(&headers).is_none() => sign_in_form(
            HOME,
            Some("That link was used already, or is over an hour old. Sign in with the admin token."),
        ),
        _ => Redirect::to(HOME).into_response(),
    }
}

pub(super) async fn by_form(State(api): State<ApiState>, headers: HeaderMap, form: Body) -> PageResult {
    let form = FormFields::of_form(&api, form).await?;
    let is_own = |next: &&str| next.starts_with(HOME) && next.bytes().all(|byte| byte.is_ascii_graphic());
    let next = form.get("next").filter(is_own).unwrap_or(HOME);
    if api.token.matches(form.text("token").trim().as_bytes()) {
        return Ok(sign_in(&api, &headers, next));
    }
    tracing::debug!("a sign-in to the dashboard was refused");
    Ok(sign_in_form(next, Some("That is not the admin token.")))
}

pub(super) async fn sign_out(State(api): State<ApiState>, headers: HeaderMap, form: Body) -> PageResult {
    let cookies = SignInCookies::of(&api);
    // It asks nothing of the store, so that it works while that is away.
    let token = cookies.admit(&headers).ok_or_else(|| PageError::SignedOut(HOME.into()))?;
    check_form(&token, &FormFields::of_form(&api, form).await?)?;
    Ok(([(SET_COOKIE, cookies.clear())], Redirect::to(HOME)).into_response())
}

fn sign_in(api: &ApiState, request: &HeaderMap, next: &str) -> Response {
    ([(SET_COOKIE, SignInCookies::of(api).issue(request))], Redirect::to(next)).into_response()
}
