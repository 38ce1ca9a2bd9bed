//! Correcting and forgetting a memory, from a page that may be out of date or be sent twice.

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use http::{StatusCode, Uri};

use super::display;
use super::fields::FormFields;
use super::memories::{RefusedChange, address, render_page};
use super::page::{PageError, PageResult, Visit, check_form};
use crate::api::caller::ApiState;
use crate::api::error::ApiError;
use crate::memory::MemoryError;

/// The form is posted to the address of the page that it is on.
pub(super) async fn change(
    State(api): State<ApiState>,
    visit: Result<Visit, PageError>,
    uri: Uri,
    form: Body,
) -> Response {
    let form = match FormFields::of_form(&api, form).await {
        Ok(form) => form,
        Err(error) => return PageError::from(error).into_response(),
    };
    let outcome = async { apply(&api, &visit?, &form).await }.await;
    let here = uri.path_and_query().map_or(uri.path(), |here| here.as_str());
    outcome.unwrap_or_else(|error| error.after_form(here, form.get("text")))
}

async fn apply(api: &ApiState, visit: &Visit, form: &FormFields) -> PageResult {
    check_form(&visit.form_token, form)?;
    let (memories, tenant) = (&api.services.memories, api.services.tenants.resolve(visit.tenant.as_ref(), None).await?);
    let rules = api.services.policy.current().rules(tenant.name.as_deref()).clone();
    let id = form.text("id").parse().map_err(|_| MemoryError::NotFound)?;
    let text = form.text("text");
    let done = |done, new: &str| {
        let fields = [("offset", visit.query.text("offset")), ("done", done), ("id", new)];
        Ok(Redirect::to(&address(visit, &tenant, &fields)).into_response())
    };
    let error = match form.text("action") {
        "correct" => match memories.correct(tenant.id, &rules, id, text).await {
            Ok(new) => return done("corrected", &new.id.to_string()),
            Err(error) => error,
        },
        "forget" => match memories.delete_in_force(tenant.id, &rules, id).await {
            Ok(()) => return done("forgotten", ""),
            Err(MemoryError::NotFound) => return done("gone", ""),
            Err(error) => error,
        },
        _ => return Err(ApiError::new(StatusCode::BAD_REQUEST, "the action must be correct or forget").into()),
    };
    let (why, current) = match error {
        MemoryError::Store(_) => return Err(error.into()),
        MemoryError::Superseded => match memories.successor(tenant.id, id, text).await? {
            Some((new, true)) => return done("corrected", &new.id.to_string()),
            other => ("This memory has been changed since the page was loaded.".to_owned(), other.map(|(new, _)| new)),
        },
        MemoryError::NotFound => ("This memory has been forgotten since the page was loaded.".to_owned(), None),
        _ => (display::sentence(&error.to_string()), memories.get(tenant.id, id).await.ok()),
    };
    let refused = RefusedChange { why, current, typed: form.get("text").map(str::to_owned) };
    Ok((ApiError::from(error).status, render_page(api, visit, Some(refused)).await?).into_response())
}
