//! The providers' wire formats: requests to and from one `History`, and what is read from answers.
//!
//! Each format is a `Dialect` in a folder of its own, and `formats` is the only place that tells them apart.
//! `request` and `answer` drive a dialect; `json` and `content` are what the dialects read with.

mod answer;
mod background;
mod caller;
mod chat;
mod content;
mod dialect;
mod encoding;
mod endpoint;
mod follow_up;
mod formats;
mod gemini;
mod json;
mod messages;
mod model_path;
mod ollama;
mod openai;
mod platform;
mod refusal;
mod request;
mod responses;
mod route;
#[cfg(test)]
mod tests;

pub use answer::{AnswerReader, Framing};
pub(crate) use background::{BackgroundPrompt, CapField};
pub(crate) use encoding::decompress;
pub(crate) use follow_up::FollowUp;
pub(crate) use formats::{background_request, client_format, default_upstream, endpoint, error_body, guess_format};
pub(crate) use json::{JsonField, json_fields};
pub(crate) use model_path::{ModelPath, is_arn};
pub(crate) use platform::{Platform, is_signed_for_aws};
pub use refusal::refusal;
pub(crate) use refusal::stated_window;
pub(crate) use request::parse_at;
pub use request::{Request, RequestError, parse};
pub(crate) use route::{ApiRoute, named_model, route};

/// The format whose base URLs and keys an `/embeddings` route shares.
pub(crate) const EMBEDDINGS_FORMAT: crate::domain::Format = crate::domain::Format::Chat;
