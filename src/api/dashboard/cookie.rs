//! The cookie that opens the dashboard, and the token that its forms carry.
//!
//! A cookie is an expiry and a signature under the store's key and the admin token. So it needs no table, holds on
//! every replica, and ends when the admin token changes.

use http::HeaderMap;
use http::header::ORIGIN;
use subtle::ConstantTimeEq;

use crate::api::AdminToken;
use crate::api::caller::ApiState;
use crate::domain::{Period, Time};
use crate::identity;
use crate::privacy::Hasher;

const LIFETIME: Period = Period::hours(12);

/// Issues and checks the cookies.
pub(super) struct SignInCookies<'a> {
    hasher: &'a Hasher,
    token: &'a AdminToken,
    now: Time,
}

/// Proof that a form came from a page that this visitor was shown.
pub(super) struct FormToken(String);

impl<'a> SignInCookies<'a> {
    pub(super) fn of(api: &'a ApiState) -> Self {
        Self { hasher: api.services.store.hasher(), token: &api.token, now: api.services.clock.now() }
    }

    /// The `Set-Cookie` value that signs in the sender of `request`.
    pub(super) fn issue(&self, request: &HeaderMap) -> String {
        let expires = (self.now + LIFETIME).0.to_string();
        let is_https = request.get(ORIGIN).is_some_and(|origin| origin.as_bytes().starts_with(b"https:"));
        let cookie = self.cookie(&format!("{expires}.{}", self.sign("dashboard pass", &expires)), LIFETIME);
        if is_https { cookie + "; Secure" } else { cookie }
    }

    pub(super) fn clear(&self) -> String {
        self.cookie("", Period::seconds(0))
    }

    /// Gives the visitor's form token, or None if the request has neither a valid cookie nor the admin token.
    pub(super) fn admit(&self, request: &HeaderMap) -> Option<FormToken> {
        let name = self.name();
        let mut values = identity::cookies(request).filter_map(|cookie| cookie.strip_prefix(&name)?.strip_prefix('='));
        let has_token = || identity::credentials(request).iter().any(|given| self.token.matches(given));
        let value = values.find(|value| self.is_valid(value)).or_else(|| has_token().then_some(""))?;
        Some(FormToken(self.sign("dashboard form", value)))
    }

    fn is_valid(&self, value: &str) -> bool {
        value.split_once('.').is_some_and(|(expires, signature)| {
            constant_time_eq(signature, &self.sign("dashboard pass", expires))
                && expires.parse().is_ok_and(|expires| self.now < Time(expires))
        })
    }

    fn cookie(&self, value: &str, life: Period) -> String {
        format!("{}={value}; Max-Age={}; Path=/_tersa; HttpOnly; SameSite=Strict", self.name(), life.0.as_secs())
    }

    /// The cookie's name. Cookies ignore the port, so two stores on one host need two names.
    fn name(&self) -> String {
        format!("{}{}", identity::COOKIE_PREFIX, hex::encode(&self.hasher.hash("dashboard cookie", &[])[..4]))
    }

    fn sign(&self, purpose: &str, text: &str) -> String {
        hex::encode(self.hasher.hash(purpose, &[self.token.digest().as_bytes(), text.as_bytes()]))
    }
}

impl FormToken {
    pub(super) fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn matches(&self, given: &str) -> bool {
        constant_time_eq(&self.0, given)
    }
}

fn constant_time_eq(one: &str, other: &str) -> bool {
    one.as_bytes().ct_eq(other.as_bytes()).into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::privacy::Key;

    #[test]
    fn a_cookie_ends_with_its_time_and_with_the_admin_token() {
        let hasher = &Hasher::new(Key::from_secret("key"));
        let [token, other] = &["the first admin token", "the second admin token"]
            .map(|secret| AdminToken::load(Some(secret.into()), "unused".as_ref()).unwrap());
        let granted = SignInCookies { hasher, token, now: Time(0) }.issue(&HeaderMap::new());
        let cookie = granted.split(';').next().unwrap().parse().unwrap();
        let request = HeaderMap::from_iter([(http::header::COOKIE, cookie)]);
        let admits = |token, now| SignInCookies { hasher, token, now }.admit(&request).is_some();

        assert!(admits(token, Time(0) + Period::hours(11)));
        assert!(!admits(token, Time(0) + LIFETIME));
        assert!(!admits(other, Time(0)));
    }
}
