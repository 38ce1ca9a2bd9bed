//! Reads why a provider refused a request. Wordings differ and keep changing, so it goes by what they speak of.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use crate::domain::{Refusal, Text};

/// Servers state the cause first. Some go on to echo the request, which may hold any words.
const MAX_READ_BYTES: usize = 2048;
/// A number outside these is no model's window.
const WINDOWS: std::ops::RangeInclusive<u32> = 512..=20_000_000;

type Pattern = LazyLock<Option<Regex>>;

/// Names that hold a word of `PROMPT` and mean something else: the output cap, one field, a kind of error.
static OTHER_THINGS: Pattern = LazyLock::new(|| {
    compile(
        r"(max\ ?(new|completion|output)?\ ?|budget\ |output\ |completion\ |access\ |api\ )tokens?
          (\ of\ [\d,]+\ tokens)?
        | tokens\ (of|in|for|per)\ (the\ )?(output|completion|answer|response)
        | \b(messages|input|contents)(\[\d+\]|\.\d+)\S* | input\ (should|validation|schema) | prompt\ cache
        | (invalid|bad|malformed)\ ?request | request\ (id|contains\ an\ invalid)",
    )
});
static PROMPT: Pattern = LazyLock::new(|| {
    compile(
        r"\b(contexto?|prompts?|inputs?|conversation|history|messages?|text|seq(uence)?|tokens?|request|payload)\b
        | \b(entrada|mensajes?|solicitud|eingabe|kontext|contexte|content\ too)\b | (petici|conversaci)(o|ó)n\b | 上下文 | 输入",
    )
});
static EXCESS: Pattern = LazyLock::new(|| {
    compile(
        r"too\ (long|large|big|many) | excee?d | overflow | (longer|larger|greater|more|less|fewer|shorter)\ than
        | \bmax(imum)?\b | \blimit | at\ most | <= | tokens\W+\d+\ > | range\ of | \b(reduce|shorten|fit|full|above|over|capacity)\b
        | (out\ of|no)\ (room|space|context) | demasiad | supera | 超
        | (support|accept|handle|allow)s?\ (up\ to\ |only\ )?\d[\d,]*k?\ tokens
        | (trop|zu|muito|troppo)\ (l[aou]ng|gr[ao])",
    )
});
/// A server that fits the output cap to the window is left with less than nothing.
static NO_ROOM_TO_ANSWER: Pattern = LazyLock::new(|| compile(r"max\ ?(new\ )?tokens[^\x22]{0,60}(got|is|was):?\ -\d"));
static MONEY: Pattern = LazyLock::new(|| compile(r"quota|credit|balance|billing|spend|usage\ limit"));
/// An error that names this is about the prompt's size, even if it goes on to offer a dearer plan.
static CONTEXT: Pattern = LazyLock::new(|| compile(r"context\ (length|window|size) | (prompt|input)\ is\ too\ long"));
/// What a limit must be about to be a window, and what it must not.
static TOKENS: Pattern =
    LazyLock::new(|| compile(r"token|context|(input|prompt|seq|sequence|model)\ len|length\ of\ the"));
static NOT_TOKENS: Pattern = LazyLock::new(|| compile(r"\b(array|string|pixels|items|images?)\b"));
/// The places in which a message states the window, the surest first.
static WINDOW: [Pattern; 4] = [
    LazyLock::new(|| compile(r"\bn\ ctx\W+(\d[\d,]*)")),
    LazyLock::new(|| compile(r"(?:>|<=?|\[\d,)\ ?(\d[\d,]*k?)")),
    LazyLock::new(|| {
        compile(
            r"(?:max|limit|at\ most|support|accept|handle|allow|context\ (?:length|window|size))[a-z'\ (:=]{0,40}(\d[\d,]*k?)",
        )
    }),
    LazyLock::new(|| compile(r"(\d[\d,]*k?)[\ -](?:tokens?\ )?(?:max|limit|context)")),
];
/// Sizes in other units, the prompt's own, and amounts by which a limit was passed.
static OTHER_NUMBERS: Pattern = LazyLock::new(|| {
    compile(r"\b(by|requested|sent|got|received)\ \d[\d,]* | \d[\d,]*\ ?(bytes|[kmg]i?b\b|char) | .*per\ (min|day).*")
});

/// The cause of an error. The shape of the body differs from server to server, and most have no code.
pub fn refusal(body: &[u8]) -> Refusal {
    let text = plain_words(body);
    let bad_signature = text.contains("invalid signature") && text.contains("thinking");
    if bad_signature
        || text.contains("bound to a different conversation")
        || text.contains("invalid data in redacted thinking")
    {
        return Refusal::ThinkingMismatch;
    }
    let says_overflow =
        |string: &[u8]| has(&PROMPT, string) && has(&EXCESS, string) && (!has(&MONEY, string) || has(&CONTEXT, string));
    let strings = without(&OTHER_THINGS, text.as_bytes());
    if strings.split(|&byte| byte == b'"').any(says_overflow) || has(&NO_ROOM_TO_ANSWER, text.as_bytes()) {
        Refusal::Overflow
    } else {
        Refusal::Other
    }
}

/// The model's window in tokens, if the message of an overflow gives it.
pub(crate) fn stated_window(body: &[u8]) -> Option<u32> {
    let text = plain_words(body);
    if !has(&TOKENS, text.as_bytes()) || has(&NOT_TOKENS, text.as_bytes()) && !has(&CONTEXT, text.as_bytes()) {
        return None;
    }
    let text = without(&OTHER_NUMBERS, &without(&OTHER_THINGS, text.as_bytes()));
    let found = WINDOW.iter().filter_map(|pattern| pattern.as_ref()).flat_map(|regex| regex.captures_iter(&text));
    let mut numbers = found.filter_map(|found| {
        let digits = String::from_utf8_lossy(found.get(1)?.as_bytes()).replace(',', "").replace('k', "000");
        digits.parse().ok()
    });
    numbers.find(|window| WINDOWS.contains(window))
}

/// The start of a body in lower case, with codes written as words and without the quotes inside a string.
fn plain_words(body: &[u8]) -> String {
    let text = String::from_utf8_lossy(&body[..body.len().min(MAX_READ_BYTES)]).to_ascii_lowercase();
    Text::decode_escaped(&text.replace("\\\"", "")).replace('`', "").replace(['_', '\n'], " ")
}

fn has(pattern: &Pattern, text: &[u8]) -> bool {
    pattern.as_ref().is_some_and(|regex| regex.is_match(text))
}

fn without(pattern: &Pattern, text: &[u8]) -> Vec<u8> {
    pattern.as_ref().map_or_else(|| text.to_vec(), |regex| regex.replace_all(text, &b";"[..]).into_owned())
}

fn compile(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(pattern).ignore_whitespace(true).unicode(false).build().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn body(message: &str) -> Vec<u8> {
        serde_json::json!({"error": {"type": "invalid_request_error", "message": message}}).to_string().into()
    }

    #[test]
    fn an_overflow_is_known_by_its_meaning_and_gives_its_window() {
        for (message, window) in [
            ("context_length_exceeded", None),
            ("prompt is too long: 210000 tokens > 200000 maximum", Some(200_000)),
            ("The maximum context length is 8,192 tokens. You asked for 9000 (8000 in the messages).", Some(8192)),
            (
                "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
                Some(1_048_576),
            ),
            ("The input (5000 tokens) is longer than the model's context length (4096 tokens).", Some(4096)),
            ("Prompt has 40000 tokens, too large for a model with 32768 maximum context length", Some(32_768)),
            ("Please reduce the length of the messages. Now 9100, while the limit is 8k", Some(8000)),
            ("prompt too long; it passes the max context length by 700 tokens", None),
            ("The conversation does not fit in the model's 16384-token context", Some(16_384)),
            ("This model supports up to 8192 tokens, but you sent 20000.", Some(8192)),
            ("Maximum context length passed: requested 20114 tokens, limit is 8192", Some(8192)),
            ("The prompt is too long for your plan. See billing.", None),
            ("Total tokens 9100 > 4096", Some(4096)),
            ("This deployment can only handle 4096 tokens of input", Some(4096)),
            ("La petición es demasiado grande", None),
            ("Die Eingabe ist zu lang", None),
            ("Too many input tokens.", None),
            ("Request body is larger than the limit of 1048576 bytes", None),
            ("The context is full.", None),
            ("sequence length 9000 is above the max of 8192", Some(8192)),
            ("max_tokens must be at least 1, got -412.", None),
            ("El mensaje es demasiado largo", None),
            ("Context window exceeded; see billing for larger models", None),
            ("Invalid 'messages': array too long. Expected an array with maximum length 2048", None),
            ("输入超过了模型的上限", None),
        ] {
            assert_eq!(
                (refusal(&body(message)), stated_window(&body(message))),
                (Refusal::Overflow, window),
                "{message}"
            );
        }
        assert_eq!(refusal(br#"{"error": "\u8f93\u5165\u8d85\u8fc7\u4e86"}"#), Refusal::Overflow);
        let coded = br#"{"error":{"type":"exceed_context_size_error","n_prompt_tokens":5000,"n_ctx":2048}}"#;
        assert_eq!((refusal(coded), stated_window(coded)), (Refusal::Overflow, Some(2048)));
    }

    #[test]
    fn other_limits_are_no_overflow() {
        for message in [
            "max_tokens: 90000 > 64000, which is the maximum allowed number of output tokens",
            "messages.3.content.0.image: the image exceeds 5 MB",
            "temperature: Input should be less than or equal to 1",
            "Invalid 'tools': array too long",
            "Token id 200019 is not among the 128256 of this vocabulary",
            "The request took too long; see your quota",
            "A max_tokens of 9000 tokens is above the limit of 8192",
            "This model allows up to 4096 tokens of output; max_tokens was 5000",
            "Request refused: top_k 90 > 40",
            "Demasiadas peticiones",
            "This request would exceed your credit balance",
            "Invalid signature on the access token",
        ] {
            assert_eq!(refusal(&body(message)), Refusal::Other, "{message}");
        }
        assert_eq!(refusal(b"<html>Bad gateway"), Refusal::Other);
    }

    #[test]
    fn a_broken_signature_is_a_thinking_mismatch() {
        for message in ["The block is bound to a different conversation.", "Invalid `signature` in `thinking` block"] {
            assert_eq!(refusal(&body(message)), Refusal::ThinkingMismatch);
        }
    }
}
