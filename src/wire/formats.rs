//! Maps each format to its dialect, and answers what other modules ask about a format.

use http::{HeaderMap, StatusCode};
use serde_json::Value;
use strum::VariantArray;

use super::background::BackgroundPrompt;
use super::chat::ChatDialect;
use super::dialect::Dialect;
use super::endpoint::Endpoint;
use super::gemini::GeminiDialect;
use super::json::Tape;
use super::messages::MessagesDialect;
use super::ollama::OllamaDialect;
use super::responses::ResponsesDialect;
use crate::domain::Format;

/// The format that a client is taken to speak when nothing shows which it does.
const FALLBACK: Format = Format::Chat;

pub(super) fn dialect(format: Format) -> &'static dyn Dialect {
    match format {
        Format::Chat => &ChatDialect,
        Format::Responses => &ResponsesDialect,
        Format::Messages => &MessagesDialect,
        Format::Gemini => &GeminiDialect,
        Format::Ollama => &OllamaDialect,
    }
}

pub(super) fn all() -> impl Iterator<Item = Format> {
    Format::VARIANTS.iter().copied()
}

pub(crate) fn endpoint(format: Format) -> &'static Endpoint {
    dialect(format).endpoint()
}

/// The format that a client speaks: that of its route, or else the one that its headers show.
pub(crate) fn client_format(routed: Option<Format>, headers: &HeaderMap) -> Format {
    routed.or_else(|| shown_by(headers)).unwrap_or(FALLBACK)
}

/// The upstream for a call whose path names none. Headers outrank the route, since a provider may serve another's
/// format too.
pub(crate) fn default_upstream(routed: Option<Format>, headers: &HeaderMap) -> &'static str {
    endpoint(shown_by(headers).or(routed).unwrap_or(FALLBACK)).default_upstream
}

fn shown_by(headers: &HeaderMap) -> Option<Format> {
    all().find(|&format| endpoint(format).client_header.is_some_and(|name| headers.contains_key(name)))
}

/// The body of one of Tersa's own errors, as the client's SDK expects it.
pub(crate) fn error_body(format: Format, status: StatusCode, message: &str) -> Value {
    dialect(format).error_body(status, message)
}

/// The body of a call that Tersa makes itself.
pub(crate) fn background_request(format: Format, prompt: &BackgroundPrompt) -> Vec<u8> {
    let mut body = dialect(format).background_body(prompt);
    for (name, value) in prompt.scope {
        match (&mut body[name], value) {
            (Value::Object(own), Value::Object(more)) => own.extend(more.clone()),
            (own, _) => *own = value.clone(),
        }
    }
    if let Some(members) = body.as_object_mut().filter(|_| prompt.model.is_empty()) {
        members.remove("model");
    }
    body.to_string().into_bytes()
}

/// The format of a recorded request, which has no path to go by. None if the body has no history.
pub(crate) fn guess_format(body: &[u8]) -> Option<Format> {
    let mut tape = Tape::default();
    let body = tape.scan(str::from_utf8(body).ok()?).ok()?;
    let candidates = all().filter_map(|format| Some((dialect(format).resemblance(body)?, format)));
    candidates.max().map(|(_, format)| format)
}
