//! Makes one background call, and learns what each server accepts.

use std::time::Duration;

use http::header::RETRY_AFTER;
use http::{HeaderMap, Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use xxhash_rust::xxh3::xxh3_64;

use super::prompt::Prompt;
use super::route::SummaryRoute;
use crate::cache::Cache;
use crate::call::CallContext;
use crate::domain::{Answer, Ending, Format, Period, Refusal, TenantId, Time, Usage};
use crate::text::estimate_tokens;
use crate::upstream::{Clients, UpstreamError};
use crate::wire::{self, AnswerReader, BackgroundPrompt, CapField, Framing};

const TIMEOUT: Duration = Duration::from_secs(300);
const MAX_ANSWER_BYTES: usize = 1 << 20;
const FIRST_CAP: u32 = 900;
/// For models whose reasoning uses up the first.
const MAX_CAP: u32 = 4 * FIRST_CAP;
const MAX_SERVERS: usize = 4096;
/// Servers are upgraded, so what was learned of one is tried afresh after this.
const QUIRKS_LIFE: Period = Period::days(1);

/// It never holds a provider's words, which may echo the request.
#[derive(Debug, thiserror::Error)]
pub(super) enum AskError {
    #[error(transparent)]
    Upstream(#[from] UpstreamError),
    #[error("the provider answered {status}")]
    Refused { status: StatusCode, retry_after: Duration },
    #[error("the prompt was too long for the model, so the next will be shorter; set context.window")]
    Overflow,
    #[error("the answer broke off or was too long")]
    Broken,
    #[error("the model did not answer within {} seconds", TIMEOUT.as_secs())]
    TimedOut,
}

/// How one model on one server wants to be asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct ServerQuirks {
    takes_schema: bool,
    cap_field: CapField,
    pub(super) cap: u32,
    pub(super) max_input: u32,
}

/// The tenant, the upstream, a digest of the model's name, which a client may make any length, and the format.
type QuirksKey = (TenantId, String, u64, u8);

pub(super) struct ModelClient {
    clients: Clients,
    quirks: Cache<QuirksKey, (ServerQuirks, Time)>,
}

impl ModelClient {
    pub(super) fn new(clients: Clients) -> Self {
        Self { clients, quirks: Cache::new(MAX_SERVERS) }
    }

    pub(super) fn quirks(&self, context: &CallContext, route: &SummaryRoute) -> ServerQuirks {
        let is_ollama = route.target.default_window().is_some();
        let learned = self.quirks.get(&key(context, route)).filter(|&(_, until)| context.began < until);
        let mut quirks = learned.map(|(quirks, _)| quirks).unwrap_or(ServerQuirks {
            takes_schema: true,
            cap_field: if is_ollama { CapField::MaxTokens } else { CapField::MaxCompletionTokens },
            cap: FIRST_CAP,
            max_input: u32::MAX,
        });
        if let Some(window) = route.window {
            quirks.cap = quirks.cap.min(window / 4);
            // Code and labels take more tokens than the estimate says.
            quirks.max_input = quirks.max_input.min((window - quirks.cap) / 3 * 2);
        }
        quirks
    }

    /// Whenever the future ends or is dropped, `billed` is what the provider may charge if it gives no usage.
    pub(super) async fn ask(
        &self,
        context: &CallContext,
        route: &SummaryRoute,
        prompt: &Prompt,
        billed: &mut Option<Usage>,
    ) -> Result<Answer, AskError> {
        let asking = self.ask_until_accepted(context, route, prompt, billed);
        tokio::time::timeout(TIMEOUT, asking).await.unwrap_or(Err(AskError::TimedOut))
    }

    async fn ask_until_accepted(
        &self,
        context: &CallContext,
        route: &SummaryRoute,
        prompt: &Prompt,
        billed: &mut Option<Usage>,
    ) -> Result<Answer, AskError> {
        let first = self.quirks(context, route);
        let remember = |quirks| {
            if quirks != first {
                self.quirks.insert(key(context, route), (quirks, context.began + QUIRKS_LIFE));
            }
        };
        let mut quirks = first;
        loop {
            let body = wire::background_request(route.format, &quirks.question(route, prompt));
            let input = estimate_tokens(body.len());
            *billed = Some(Usage { input, ..Usage::default() });
            let sent =
                self.clients.send(&context.policy, &route.target, Method::POST, route.headers.clone(), body.into());
            let sent = sent.await;
            let accepted = sent.as_ref().map_or_else(
                |error| matches!(error, UpstreamError::Silent { .. }),
                |answer| answer.status().is_success(),
            );
            billed.take_if(|_| !accepted);
            let (head, body) = sent?.into_parts();
            let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await.map_err(|_| AskError::Broken)?.to_bytes();
            if accepted {
                let mut reader = AnswerReader::new(route.format, Framing::Whole);
                reader.feed(&body);
                let answer = reader.finish();
                *billed = Some(Usage { input, output: estimate_tokens(answer.output_bytes), ..Usage::default() });
                remember(quirks.after(&answer));
                return Ok(answer);
            }
            if wire::refusal(&body) == Refusal::Overflow {
                remember(ServerQuirks { max_input: prompt.tokens() / 3 * 2, ..first });
                return Err(AskError::Overflow);
            }
            let is_about_the_request = matches!(head.status.as_u16(), 400 | 422 | 501);
            match quirks.fall_back(first, route.format, &body).filter(|_| is_about_the_request) {
                Some(plainer) => quirks = plainer,
                None => return Err(AskError::Refused { status: head.status, retry_after: retry_after(&head.headers) }),
            }
        }
    }
}

impl ServerQuirks {
    fn question<'a>(self, route: &'a SummaryRoute, prompt: &'a Prompt) -> BackgroundPrompt<'a> {
        BackgroundPrompt {
            model: &route.model_name,
            instructions: &prompt.instructions,
            input: &prompt.input,
            max_output_tokens: self.cap,
            schema: self.takes_schema.then_some(&prompt.schema),
            cap_field: self.cap_field,
        }
    }

    /// Gives up the field that the error names, or else the schema first. Each changes once at most.
    fn fall_back(self, first: Self, format: Format, error: &[u8]) -> Option<Self> {
        let other = match self.cap_field {
            CapField::MaxCompletionTokens => CapField::MaxTokens,
            CapField::MaxTokens => CapField::MaxCompletionTokens,
        };
        let renamed = (wire::endpoint(format).has_two_cap_fields && self.cap_field == first.cap_field)
            .then_some(Self { cap_field: other, ..self });
        let unstructured = self.takes_schema.then_some(Self { takes_schema: false, ..self });
        let names_the_cap = String::from_utf8_lossy(error).contains(self.cap_field.name());
        if names_the_cap { renamed.or(unstructured) } else { unstructured.or(renamed) }
    }

    fn after(mut self, answer: &Answer) -> Self {
        let written = estimate_tokens(answer.text.len());
        if answer.ending == Ending::CutOff && written < self.cap / 2 {
            // Reasoning took the room. A model that filled it with text would only ramble for longer.
            self.cap = (2 * self.cap).min(MAX_CAP);
        } else if written > 2 * self.cap {
            // The server ignored the cap, so it knows only the older name.
            self.cap_field = CapField::MaxTokens;
        }
        self
    }
}

fn key(context: &CallContext, route: &SummaryRoute) -> QuirksKey {
    let model = xxh3_64(route.model_name.as_bytes());
    (context.tenant.id, route.target.name.clone(), model, route.format as u8)
}

fn retry_after(headers: &HeaderMap) -> Duration {
    let number = |name: &str| headers.get(name)?.to_str().ok()?.trim().parse::<f64>().ok();
    let seconds = number("retry-after-ms").map(|millis| millis / 1e3).or_else(|| number(RETRY_AFTER.as_str()));
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_in_milliseconds_outranks_one_in_seconds_and_an_odd_one_is_none() {
        for (millis, seconds, wait) in [("1500", "9", 1500), ("", "9", 9000), ("", "-1", 0), ("", "inf", 0)] {
            let headers = [("retry-after-ms", millis), ("retry-after", seconds)];
            let headers = headers.into_iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
            assert_eq!(retry_after(&headers.collect()), Duration::from_millis(wait));
        }
    }
}
