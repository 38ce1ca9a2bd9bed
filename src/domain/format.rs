//! The names of the wire formats. What each one looks like is known only to `wire`.

use serde::{Deserialize, Serialize};

/// A provider API that carries a history. Its number is part of stored hashes, so it must never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::VariantArray)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    /// OpenAI Chat Completions.
    Chat = 0,
    /// OpenAI Responses.
    Responses = 1,
    /// Anthropic Messages, also as Vertex and Bedrock serve it.
    Messages = 2,
    /// Google's `generateContent`.
    Gemini = 3,
    /// Ollama's `/api/chat`.
    Ollama = 4,
}
