//! The services whose paths are their own, so that a path alone says where a request belongs.

use http::header::{AUTHORIZATION, USER_AGENT};
use http::{HeaderMap, Uri};

use super::formats::endpoint;
use super::model_path::{ModelPath, is_arn};
use crate::domain::Format;

/// What can follow `/api/` on Ollama's server.
const OLLAMA_ROUTES: &str = "blobs chat copy create delete embed embeddings generate ps pull push show tags version";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Platform {
    Gemini,
    /// With the format of the model, since a gateway for that format may serve these paths too.
    Vertex(Format),
    Bedrock,
    Ollama,
}

impl Platform {
    /// `routed` is the format of the request's route, if it has one.
    pub(crate) fn of(path: &str, routed: Option<Format>, headers: &HeaderMap) -> Option<Self> {
        let model_path = ModelPath::of(path);
        if model_path.is_none() && matches!(routed, Some(Format::Chat | Format::Responses | Format::Messages)) {
            return None;
        }
        let segments: Vec<_> = path.split('/').skip(1).take(5).collect();
        match segments[..] {
            [_, "projects", _, "locations", ..] | ["projects", _, "locations", ..] | [_, "publishers", ..] => {
                (!path.contains("/openapi/")).then_some(Self::Vertex(routed.unwrap_or(Format::Gemini)))
            }
            ["model", id, action, ..] if action == "count-tokens" || is_arn(id) => Some(Self::Bedrock),
            _ if model_path.is_some_and(|path| path.verb.starts_with('/')) => Some(Self::Bedrock),
            ["v1beta", "openai", ..] => None,
            ["v1beta" | "v1alpha", ..] | ["upload", "v1beta", ..] => Some(Self::Gemini),
            ["v1", ..] if headers.contains_key("x-goog-api-client") => Some(Self::Gemini),
            ["api", route, ..] if OLLAMA_ROUTES.split(' ').any(|known| known == route) => Some(Self::Ollama),
            [""] if is_ollamas_client(headers) => Some(Self::Ollama),
            _ if routed == Some(Format::Gemini) => Some(Self::Gemini),
            _ => None,
        }
    }

    /// The platform of a request that a gateway for OpenAI's formats may serve, and OpenAI itself does not.
    pub(crate) fn of_side_route(path: &str, headers: &HeaderMap) -> Option<Self> {
        match path.split('/').skip(1).take(2).collect::<Vec<_>>()[..] {
            _ if path.contains("/endpoints/openapi/") => Some(Self::Vertex(Format::Gemini)),
            [version, ..] if version == "v1beta" || version.starts_with("v1internal") => Some(Self::Gemini),
            _ if headers.contains_key("x-goog-api-key") => Some(Self::Gemini),
            ["model" | "guardrail" | "async-invoke", ..] => Some(Self::Bedrock),
            ["api", ..] if is_ollamas_client(headers) => Some(Self::Ollama),
            _ => None,
        }
    }

    /// Whether a path is that of Ollama's own format, under any prefix.
    pub(crate) fn is_ollamas_chat(path: &str) -> bool {
        path.trim_end_matches('/').ends_with(endpoint(Format::Ollama).path)
    }

    /// Its key under `[upstreams]`.
    pub(crate) fn upstream(self) -> &'static str {
        match self {
            Self::Gemini => "gemini",
            Self::Vertex(_) => "vertex",
            Self::Bedrock => "bedrock",
            Self::Ollama => "ollama",
        }
    }

    /// For a cloud, whose host depends on a region and so has no default: the upstream of the model's maker.
    pub(crate) fn makers_upstream(self) -> Option<&'static str> {
        match self {
            Self::Vertex(Format::Gemini) => Some("gemini"),
            Self::Vertex(_) | Self::Bedrock => Some("anthropic"),
            Self::Gemini | Self::Ollama => None,
        }
    }
}

fn is_ollamas_client(headers: &HeaderMap) -> bool {
    headers.get(USER_AGENT).is_some_and(|agent| agent.as_bytes().starts_with(b"ollama"))
}

/// Whether a request carries an AWS signature, which covers the host that the client sent it to.
pub(crate) fn is_signed_for_aws(uri: &Uri, headers: &HeaderMap) -> bool {
    headers.get(AUTHORIZATION).is_some_and(|value| value.as_bytes().starts_with(b"AWS4-"))
        || uri.query().is_some_and(|query| query.contains("X-Amz-Signature="))
}
