//! The headers that stop at Tersa, and those that it adds to an answer.

use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, EXPECT, HOST};
use http::{HeaderMap, HeaderValue};

use crate::domain::{Action, Reason};
use crate::identity;
use crate::upstream::drop_hop_by_hop;
use crate::wire::ApiRoute;

pub(super) fn for_provider(mut headers: HeaderMap, route: ApiRoute) -> HeaderMap {
    drop_hop_by_hop(&mut headers);
    identity::drop_dashboard_cookie(&mut headers);
    let own = headers.keys().filter(|name| name.as_str().starts_with(identity::HEADER_PREFIX)).cloned();
    for name in own.chain([HOST, CONTENT_LENGTH, EXPECT]).collect::<Vec<_>>() {
        headers.remove(name);
    }
    if route.is_model_call() {
        // The usage cannot be read from a compressed answer.
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    }
    headers
}

pub(super) fn add_action(headers: &mut HeaderMap, action: Action, reason: Reason) {
    if let Ok(value) = HeaderValue::try_from(format!("{}; reason={}", action.name(), reason.name())) {
        headers.insert("x-tersa-action", value);
    }
}

pub(super) fn add_token_counts(headers: &mut HeaderMap, (original, forwarded): (u32, u32)) {
    headers.insert("x-tersa-original-tokens", original.into());
    headers.insert("x-tersa-forwarded-tokens", forwarded.into());
}

pub(super) fn add_session(headers: &mut HeaderMap, name: &str) {
    if let Ok(value) = HeaderValue::from_bytes(name.as_bytes()) {
        headers.insert("x-tersa-session", value);
    }
}
