//! Paths that name the model and choose a stream, as Google's and Bedrock's do.

use std::borrow::Cow;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// How such a path ends: for a whole answer, and for a stream.
const VERBS: [(&str, &str); 5] = [
    (":generateContent", ":streamGenerateContent"),
    (":countTokens", ":countTokens"),
    (":rawPredict", ":streamRawPredict"),
    ("/invoke", "/invoke-with-response-stream"),
    ("/converse", "/converse-stream"),
];
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':').remove(b'@');

pub(crate) struct ModelPath<'a> {
    /// All before the model, without the last slash.
    pub(super) folder: &'a str,
    model: &'a str,
    /// The ending for a whole answer.
    pub(super) verb: &'static str,
    pub(super) streams: bool,
}

impl<'a> ModelPath<'a> {
    pub(crate) fn of(path: &'a str) -> Option<Self> {
        let path = path.trim_end_matches('/');
        VERBS.into_iter().find_map(|(verb, streamed)| {
            let whole = path.strip_suffix(verb);
            let (folder, model) = whole.or_else(|| path.strip_suffix(streamed))?.rsplit_once('/')?;
            let is_models = verb.starts_with(':') || folder.ends_with("/model");
            is_models.then_some(Self { folder, model, verb, streams: whole.is_none() })
        })
    }

    pub(super) fn model(&self) -> Cow<'a, str> {
        percent_decode_str(self.model).decode_utf8_lossy()
    }

    /// The path for a whole answer, from `model` or else from the same one.
    pub(crate) fn unstreamed(&self, model: Option<&str>) -> String {
        let named = model.map(|name| utf8_percent_encode(name.trim_start_matches("models/"), ESCAPED).to_string());
        format!("{}/{}{}", self.folder, named.as_deref().unwrap_or(self.model), self.verb)
    }
}

/// Whether a model is named by one of Bedrock's ARNs, which can stand for any maker's.
pub(crate) fn is_arn(model: &str) -> bool {
    model.starts_with("arn:") || model.starts_with("arn%3A")
}
