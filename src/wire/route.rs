//! Tells the routes that carry a history from the rest.

use http::Method;

use crate::domain::Format;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Call(Format),
    /// It asks only how many tokens a request has.
    Count(Format),
    Other,
}

/// Goes by the end of the path, since each provider has its own prefix.
pub fn route(method: &Method, path: &str) -> Route {
    if method != Method::POST {
        return Route::Other;
    }
    let mut backwards = path.trim_end_matches('/').rsplit('/');
    match [(); 3].map(|()| backwards.next().unwrap_or_default()) {
        ["completions", "chat", _] => Route::Call(Format::Chat),
        ["responses", ..] => Route::Call(Format::Responses),
        // OpenAI's Assistants API, which adds one message to a thread that it holds.
        ["messages", _, "threads"] => Route::Other,
        ["messages", ..] => Route::Call(Format::Messages),
        ["count_tokens", "messages", _] => Route::Count(Format::Messages),
        ["input_tokens", "responses", _] => Route::Count(Format::Responses),
        _ => Route::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_prefix_will_do_and_side_routes_pass() {
        for (path, expected) in [
            ("/v1/chat/completions", Route::Call(Format::Chat)),
            ("/openai/deployments/x/chat/completions", Route::Call(Format::Chat)),
            ("/backend-api/codex/responses", Route::Call(Format::Responses)),
            ("/messages/", Route::Call(Format::Messages)),
            ("/v1/messages/count_tokens", Route::Count(Format::Messages)),
            ("/v1/responses/input_tokens", Route::Count(Format::Responses)),
            ("/v1/responses/compact", Route::Other),
            ("/v1/messages/batches", Route::Other),
            ("/v1/threads/thread_1/messages", Route::Other),
            ("/v1/completions", Route::Other),
            ("", Route::Other),
        ] {
            assert_eq!(route(&Method::POST, path), expected, "{path}");
            assert_eq!(route(&Method::GET, path), Route::Other);
        }
    }
}
