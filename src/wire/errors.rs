//! Reads a provider's errors, and words Tersa's own as the caller's SDK expects.

use http::StatusCode;
use serde_json::json;

use crate::domain::{Format, Refusal};

/// Servers state the cause first. Some go on to echo the request, which may hold any words.
const MAX_READ: usize = 2048;
const OVERFLOW: &[&str] = &[
    "context_length_exceeded",
    "prompt is too long",
    "maximum context length",
    "exceed_context_size_error",
    "exceeds the maximum number of tokens",
    "exceeds the context window",
    "exceed context limit",
    "input is too long",
];

/// Goes by wording, since the shape of an error differs from server to server and most have no code.
pub fn refusal(body: &[u8]) -> Refusal {
    let text = String::from_utf8_lossy(&body[..body.len().min(MAX_READ)]).to_ascii_lowercase().replace('`', "");
    let bad_signature = text.contains("invalid signature") && text.contains("thinking");
    if bad_signature
        || text.contains("bound to a different conversation")
        || text.contains("invalid data in redacted_thinking")
    {
        Refusal::ThinkingMismatch
    } else if OVERFLOW.iter().any(|wording| text.contains(wording)) {
        Refusal::Overflow
    } else {
        Refusal::Other
    }
}

pub fn error_body(format: Format, status: StatusCode, message: &str) -> Vec<u8> {
    let kind = match (status.as_u16(), format) {
        (401, _) => "authentication_error",
        (403, _) => "permission_error",
        (404, _) => "not_found_error",
        (413, Format::Messages) => "request_too_large",
        (429, _) => "rate_limit_error",
        (..500, _) => "invalid_request_error",
        (503 | 529, Format::Messages) => "overloaded_error",
        (504, Format::Messages) => "timeout_error",
        (_, Format::Messages) => "api_error",
        _ => "server_error",
    };
    let body = match format {
        Format::Messages => json!({"type": "error", "error": {"type": kind, "message": message}}),
        _ => json!({"error": {"message": message, "type": kind, "param": null, "code": null}}),
    };
    body.to_string().into_bytes()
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

    #[test]
    fn own_errors_take_the_caller_s_shape() {
        let body = |format| -> serde_json::Value {
            serde_json::from_slice(&error_body(format, StatusCode::PAYLOAD_TOO_LARGE, "too \"big\"")).unwrap()
        };
        assert_eq!(
            body(Format::Messages),
            json!({"type": "error", "error": {"type": "request_too_large", "message": "too \"big\""}})
        );
        assert_eq!(body(Format::Chat)["error"]["type"], "invalid_request_error");
    }
}
