//! Sends a forwarded prompt again, with its answer and a question after it.

use bytes::Bytes;
use serde_json::{Map, Value};

use super::Request;
use crate::domain::{Role, Splice};
use crate::wire::follow_up::{BodyExtension, FollowUp};
use crate::wire::formats::dialect;
use crate::wire::json::{JsonRef, Tape};

/// The members that say where and how a call is served: Anthropic's region, OpenRouter's choice of providers, the
/// version that the clouds demand for Claude, and how long Ollama keeps its model loaded.
const SCOPE_FIELDS: [&str; 4] = ["inference_geo", "provider", "anthropic_version", "keep_alive"];
/// Ollama loads its model anew for a call in which one of these differs.
const LOADING_OPTIONS: [&str; 6] = ["num_ctx", "num_batch", "num_gpu", "main_gpu", "num_thread", "use_mmap"];

impl Request {
    /// Whether [`Request::resend`] would be valid, harmless and answered in text.
    pub(crate) fn can_be_resent(&self) -> bool {
        let last_spoken = self.history.messages.iter().rfind(|message| message.role != Role::System);
        let has_prefill = last_spoken.is_none_or(|message| message.role == Role::Assistant);
        !has_prefill && dialect(self.history.format).takes_follow_up(self.root())
    }

    /// The body that went out under `splice`, extended by `follow_up`. The prompt's bytes stay as they were.
    pub(crate) fn resend(&self, splice: Option<&Splice>, follow_up: &FollowUp) -> Option<Bytes> {
        let forwarded = splice.map_or_else(|| self.body.source.as_bytes().clone(), |splice| self.splice(splice));
        let (dialect, mut tape) = (dialect(self.history.format), Tape::default());
        let body = tape.scan(str::from_utf8(&forwarded).ok()?).ok()?;
        let BodyExtension { entries: [answer, instruction], set, removed } = dialect.extend_body(body, follow_up);

        let mut members = Vec::new();
        for (key, value) in body.members() {
            let (name, raw) = (key.raw(), value.raw());
            if key.is(dialect.history_rules().key) {
                members.push(match raw.strip_suffix(']') {
                    Some(entries) => format!("{name}:{entries},{answer},{instruction}]"),
                    None => format!(r#"{name}:[{{"role":"user","content":{raw}}},{answer},{instruction}]"#),
                });
            } else if !removed.iter().chain(set.iter().map(|(name, _)| name)).any(|name| key.is(name)) {
                members.push(format!("{name}:{raw}"));
            }
        }
        members.extend(set.iter().map(|(name, value)| format!("\"{name}\":{value}")));
        Some(format!("{{{}}}", members.join(",")).into())
    }

    /// The members that any call on this client's behalf must carry too.
    pub(crate) fn scope_fields(&self) -> Vec<(&'static str, Value)> {
        let options = Map::from_iter(
            members(self.root().get("options"), LOADING_OPTIONS).map(|(name, value)| (name.into(), value)),
        );
        let options = (!options.is_empty()).then(|| ("options", options.into()));
        members(self.root(), SCOPE_FIELDS).chain(options).collect()
    }
}

fn members<const N: usize>(
    object: JsonRef<'_>,
    names: [&'static str; N],
) -> impl Iterator<Item = (&'static str, Value)> {
    let given = names.into_iter().map(move |name| (name, object.get(name))).filter(|(_, value)| !value.is_null());
    given.filter_map(|(name, value)| Some((name, serde_json::from_str(value.raw()).ok()?)))
}
