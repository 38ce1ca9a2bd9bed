//! Reads why a provider refused a request.

use crate::domain::Refusal;

/// Servers state the cause first. Some go on to echo the request, which may hold any words.
const MAX_READ_BYTES: usize = 2048;
const OVERFLOW_WORDINGS: &[&str] = &[
    "context_length_exceeded",
    "prompt is too long",
    "maximum context length",
    "exceed_context_size_error",
    "exceeds the maximum number of tokens",
    "exceeds the context window",
    "exceed context limit",
    "input is too long",
];

/// The cause of an error, going by its wording: the shape differs from server to server, and most have no code.
pub fn refusal(body: &[u8]) -> Refusal {
    let text = String::from_utf8_lossy(&body[..body.len().min(MAX_READ_BYTES)]).to_ascii_lowercase().replace('`', "");
    let bad_signature = text.contains("invalid signature") && text.contains("thinking");
    if bad_signature
        || text.contains("bound to a different conversation")
        || text.contains("invalid data in redacted_thinking")
    {
        Refusal::ThinkingMismatch
    } else if OVERFLOW_WORDINGS.iter().any(|wording| text.contains(wording)) {
        Refusal::Overflow
    } else {
        Refusal::Other
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_server_s_wording_is_known() {
        use Refusal::{Other, Overflow, ThinkingMismatch};
        for (body, expected) in [
            (r#"{"error":{"code":"context_length_exceeded"}}"#, Overflow),
            (r#"{"type":"error","error":{"message":"prompt is too long: 9 > 8"}}"#, Overflow),
            (r#"{"object":"error","message":"This model's maximum context length is 8","code":400}"#, Overflow),
            (r#"{"error":{"code":400,"type":"exceed_context_size_error"}}"#, Overflow),
            (r#"[{"error":{"message":"The count exceeds the maximum number of tokens allowed"}}]"#, Overflow),
            (r#"{"error":{"message":"The block is bound to a different conversation."}}"#, ThinkingMismatch),
            (r#"{"error":{"message":"Invalid `signature` in `thinking` block"}}"#, ThinkingMismatch),
            (r#"{"error":{"message":"Invalid signature on the access token"}}"#, Other),
            ("<html>Bad gateway", Other),
        ] {
            assert_eq!(refusal(body.as_bytes()), expected, "{body}");
        }
    }
}
