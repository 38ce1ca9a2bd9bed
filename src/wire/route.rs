//! Tells the routes that carry a history from the rest.

use http::Method;

use super::dialect::RouteKind;
use super::formats::{self, dialect};
use super::model_path::ModelPath;
use crate::domain::Format;

/// What a request to a provider's API asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum ApiRoute {
    /// A model's answer.
    Call(Format),
    /// The number of tokens in a prompt.
    Count(Format),
    /// A model's answer, in a format that Tersa does not read.
    ForeignCall,
    Other,
}

impl ApiRoute {
    pub(crate) fn format(self) -> Option<Format> {
        match self {
            Self::Call(format) | Self::Count(format) => Some(format),
            Self::ForeignCall | Self::Other => None,
        }
    }

    /// Whether it belongs in the ledger.
    pub(crate) fn is_model_call(self) -> bool {
        matches!(self, Self::Call(_) | Self::ForeignCall)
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
    if asks_for_text(path, segments) { ApiRoute::ForeignCall } else { ApiRoute::Other }
}

/// Whether a route of no known format has a model write text. Embeddings, pictures and speech are not counted.
fn asks_for_text(path: &str, [_, folder, last]: [&str; 3]) -> bool {
    if let Some(path) = ModelPath::of(path) {
        return path.verb != ":countTokens"
            && !["embed", "rerank", "image"].iter().any(|kind| path.model().contains(kind));
    }
    let endings = "completions completion complete generate generate_stream infill chat interactions";
    (folder, last) == ("responses", "compact") || endings.split(' ').any(|ending| ending == last)
}

/// The model that a call names, where its history could not be read. Empty if it names none.
pub(crate) fn named_model(path: &str, body: &[u8]) -> String {
    #[derive(serde::Deserialize)]
    struct Named {
        model: String,
    }
    let in_body = serde_json::from_slice(body).ok().map(|named: Named| named.model);
    in_body.or_else(|| Some(ModelPath::of(path)?.model().into_owned())).unwrap_or_default()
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
            ("/v1beta/models/g:streamGenerateContent", ApiRoute::Call(Format::Gemini)),
            ("/v1/projects/p/locations/l/publishers/google/models/g:countTokens", ApiRoute::Count(Format::Gemini)),
            ("/v1/projects/p/locations/l/publishers/anthropic/models/c:rawPredict", ApiRoute::Call(Format::Messages)),
            ("/model/us.anthropic.claude-opus-5-5/invoke", ApiRoute::Call(Format::Messages)),
            ("/api/chat", ApiRoute::Call(Format::Ollama)),
            ("/model/amazon.nova-pro-v1:0/invoke", ApiRoute::ForeignCall),
            ("/model/amazon.titan-embed-text-v2:0/invoke", ApiRoute::Other),
            ("/v1internal:generateContent", ApiRoute::ForeignCall),
            ("/v1beta/models/g:embedContent", ApiRoute::Other),
            ("/v1/responses/compact", ApiRoute::ForeignCall),
            ("/v1/messages/batches", ApiRoute::Other),
            ("/v1/threads/thread_1/messages", ApiRoute::Other),
            ("/v1/completions", ApiRoute::ForeignCall),
            ("", ApiRoute::Other),
        ] {
            assert_eq!(route(&Method::POST, path), expected, "{path}");
            assert_eq!(route(&Method::GET, path), ApiRoute::Other);
        }
    }
}
