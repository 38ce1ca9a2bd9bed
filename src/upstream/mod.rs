//! Calls to providers: which one, at which URL, with which headers.

mod builder;
mod clients;
mod headers;
mod ollama;
mod pool;
mod target;

pub use builder::client_builder;
pub(crate) use clients::{Clients, SetupError, UpstreamError};
pub(crate) use headers::drop_hop_by_hop;
pub(crate) use ollama::{OllamaWindow, SMALLEST_OLLAMA_WINDOW};
pub(crate) use target::{CHATGPT_UPSTREAM, Target, UnknownUpstream};
