//! Tells the routes that carry a history from the rest.

use http::Method;

use super::dialect::RouteKind;
use super::formats::{self, dialect};
use crate::domain::Format;

/// What a request to a provider's API asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ApiRoute {
    /// A model's answer.
    Call(Format),
    /// The number of tokens in a prompt.
    Count(Format),
    Other,
}

impl ApiRoute {
    pub(crate) fn format(self) -> Option<Format> {
        match self {
            Self::Call(format) | Self::Count(format) => Some(format),
            Self::Other => None,
        }
    }
}

/// The route of a request, going by the end of its path, since each provider has its own prefix.
pub(crate) fn route(method: &Method, path: &str) -> ApiRoute {
    if method != Method::POST {
        return ApiRoute::Other;
    }
    let mut backwards = path.trim_end_matches('/').rsplit('/');
    let mut segments = [(); 3].map(|()| backwards.next().unwrap_or_default());
    segments.reverse();
    for format in formats::all() {
        match dialect(format).route(segments) {
            Some(RouteKind::Call) => return ApiRoute::Call(format),
            Some(RouteKind::Count) => return ApiRoute::Count(format),
            None => {}
        }
    }
    ApiRoute::Other
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_prefix_will_do_and_side_routes_pass() {
        for (path, expected) in [
            ("/v1/chat/completions", ApiRoute::Call(Format::Chat)),
            ("/openai/deployments/x/chat/completions", ApiRoute::Call(Format::Chat)),
            ("/backend-api/codex/responses", ApiRoute::Call(Format::Responses)),
            ("/messages/", ApiRoute::Call(Format::Messages)),
            ("/v1/messages/count_tokens", ApiRoute::Count(Format::Messages)),
            ("/v1/responses/input_tokens", ApiRoute::Count(Format::Responses)),
            ("/v1/responses/compact", ApiRoute::Other),
            ("/v1/messages/batches", ApiRoute::Other),
            ("/v1/threads/thread_1/messages", ApiRoute::Other),
            ("/v1/completions", ApiRoute::Other),
            ("", ApiRoute::Other),
        ] {
            assert_eq!(route(&Method::POST, path), expected, "{path}");
            assert_eq!(route(&Method::GET, path), ApiRoute::Other);
        }
    }
}
