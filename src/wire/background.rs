//! What Tersa asks in a call of its own. Each dialect words it as a body.

use serde_json::Value;

#[derive(Clone, Copy)]
pub(crate) struct BackgroundPrompt<'a> {
    /// Empty where the path names it.
    pub model: &'a str,
    pub instructions: &'a str,
    pub input: &'a str,
    pub max_output_tokens: u32,
    pub schema: Option<&'a Value>,
    pub cap_field: CapField,
    /// The members that scope the client's call, for a call to the same upstream.
    pub scope: &'a [(&'static str, Value)],
}

/// What a Chat server calls the output cap. OpenAI's reasoning models refuse the older name; some servers know no other.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum CapField {
    MaxCompletionTokens,
    MaxTokens,
}

impl CapField {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::MaxCompletionTokens => "max_completion_tokens",
            Self::MaxTokens => "max_tokens",
        }
    }
}
