//! The cookies of a request. The dashboard's own never reach a provider.

use http::header::COOKIE;
use http::{HeaderMap, HeaderValue};

/// The name of the dashboard's cookie starts with this.
pub(crate) const COOKIE_PREFIX: &str = "tersa_dashboard_";

/// The request's cookies, each as `name=value`.
pub(crate) fn cookies(headers: &HeaderMap) -> impl Iterator<Item = &str> {
    pairs(headers).filter_map(|pair| str::from_utf8(pair).ok())
}

/// Removes the dashboard's cookie. A browser sends it only to `/_tersa`, but other clients may not.
pub(crate) fn drop_dashboard_cookie(headers: &mut HeaderMap) {
    let (own, others): (Vec<_>, Vec<_>) = pairs(headers).partition(|pair| pair.starts_with(COOKIE_PREFIX.as_bytes()));
    if !own.is_empty() {
        let rest = HeaderValue::from_bytes(&others.join(&b"; "[..])).ok().filter(|rest| !rest.is_empty());
        headers.remove(COOKIE);
        headers.extend(rest.map(|rest| (COOKIE, rest)));
    }
}

fn pairs(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let lines = headers.get_all(COOKIE).into_iter();
    lines.flat_map(|line| line.as_bytes().split(|&byte| byte == b';')).map(<[u8]>::trim_ascii)
}
