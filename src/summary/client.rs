//! Makes one background call, and remembers what each server accepts.

use std::time::Duration;

use bytes::Bytes;
use http::header::RETRY_AFTER;
use http::{HeaderMap, Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use xxhash_rust::xxh3::xxh3_64;

use super::prompt::ViewPrompt;
use super::quirks::ServerQuirks;
use super::route::SummaryRoute;
use crate::cache::Cache;
use crate::call::CallContext;
use crate::domain::{Answer, Period, Refusal, TenantId, Time, Usage};
use crate::text::estimate_tokens;
use crate::upstream::{Clients, Target, UpstreamError};
use crate::wire::{self, AnswerReader, BackgroundPrompt, Framing};

const TIMEOUT: Duration = Duration::from_secs(300);
const MAX_ANSWER_BYTES: usize = 1 << 20;
const MAX_SERVERS: usize = 4096;
/// Servers are upgraded, so what was learned of one is tried afresh after this.
const QUIRKS_LIFE: Period = Period::days(1);

/// It never holds a provider's words, which may echo the request.
#[derive(Debug, thiserror::Error)]
pub(super) enum ModelCallError {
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

/// A provider's error, with its words.
struct Rejection {
    status: StatusCode,
    retry_after: Duration,
    body: Bytes,
}

impl From<Rejection> for ModelCallError {
    fn from(Rejection { status, retry_after, .. }: Rejection) -> Self {
        Self::Refused { status, retry_after }
    }
}

/// Whether a status blames the request's form or size, so that another request might do.
pub(super) fn blames_the_request(status: StatusCode) -> bool {
    matches!(status.as_u16(), 400 | 413 | 422 | 501)
}

/// The tenant, the upstream, a digest of the model's name, which a client may make any length, and the format.
type QuirksKey = (TenantId, String, u64, u8);

pub(super) struct ModelClient {
    clients: Clients,
    quirks: Cache<QuirksKey, (ServerQuirks, Time)>,
}

/// The calls of one job.
///
/// Whenever one ends or is dropped, its `billed` is what the provider may charge if it gives no usage.
pub(super) struct ModelCaller<'a> {
    client: &'a ModelClient,
    context: &'a CallContext,
    pub(super) route: &'a SummaryRoute,
    pub(super) quirks: ServerQuirks,
    /// The output cap.
    pub(super) cap: u32,
}

impl ModelClient {
    pub(super) fn new(clients: Clients) -> Self {
        Self { clients, quirks: Cache::new(MAX_SERVERS) }
    }

    /// A caller for a summary of `length` tokens.
    pub(super) fn caller<'a>(
        &'a self,
        context: &'a CallContext,
        route: &'a SummaryRoute,
        length: u32,
    ) -> ModelCaller<'a> {
        let learned = self.quirks.get(&key(context, route)).filter(|&(_, until)| context.began < until);
        let quirks = learned.map_or_else(|| ServerQuirks::usual(route), |(quirks, _)| quirks);
        ModelCaller { client: self, context, route, quirks, cap: quirks.cap(route, length) }
    }
}

impl ModelCaller<'_> {
    /// Sends an extended prompt to where the client's call went. `expected` is its usage.
    pub(super) async fn resend(
        &self,
        body: Bytes,
        expected: Usage,
        billed: &mut Option<Usage>,
    ) -> Result<Answer, ModelCallError> {
        let answer = self.post(&self.context.target.unstreamed(None), body, expected, billed).await??;
        self.remember(self.quirks.after(&answer, self.cap));
        Ok(answer)
    }

    /// Asks with the redacted view, and more plainly each time that the server rejects a field.
    pub(super) async fn ask(&self, prompt: &ViewPrompt, billed: &mut Option<Usage>) -> Result<Answer, ModelCallError> {
        let (route, mut quirks) = (self.route, self.quirks);
        loop {
            let question = BackgroundPrompt {
                model: route.model_in_body(),
                instructions: &prompt.instructions,
                input: &prompt.input,
                max_output_tokens: self.cap,
                schema: quirks.takes_schema.then_some(&prompt.schema),
                cap_field: quirks.cap_field,
                scope: &route.scope_fields,
            };
            let body = wire::background_request(route.format, &question);
            let expected = Usage { input: estimate_tokens(body.len()), ..Usage::default() };
            let rejection = match self.post(&route.target, body.into(), expected, billed).await? {
                Ok(answer) => {
                    self.remember(quirks.after(&answer, self.cap));
                    return Ok(answer);
                }
                Err(rejection) => rejection,
            };
            let is_too_large = rejection.status == StatusCode::PAYLOAD_TOO_LARGE;
            if is_too_large
                || blames_the_request(rejection.status) && wire::refusal(&rejection.body) == Refusal::Overflow
            {
                self.remember(self.quirks.after_overflow(prompt.tokens()));
                return Err(ModelCallError::Overflow);
            }
            let plainer = quirks.fall_back(self.quirks, route.format, &rejection.body);
            quirks = plainer.filter(|_| blames_the_request(rejection.status)).ok_or(rejection)?;
        }
    }

    async fn post(
        &self,
        target: &Target,
        body: Bytes,
        expected: Usage,
        billed: &mut Option<Usage>,
    ) -> Result<Result<Answer, Rejection>, ModelCallError> {
        let exchange = async {
            *billed = Some(expected);
            let headers = self.route.headers.clone();
            let sent = self.client.clients.send(&self.context.policy, target, Method::POST, headers, body).await;
            let accepted = sent.as_ref().map_or_else(
                |error| matches!(error, UpstreamError::Silent { .. }),
                |answer| answer.status().is_success(),
            );
            billed.take_if(|_| !accepted);
            let (head, body) = sent?.into_parts();
            let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await;
            let body = body.map_err(|_| ModelCallError::Broken)?.to_bytes();
            if !accepted {
                return Ok(Err(Rejection { status: head.status, retry_after: retry_after(&head.headers), body }));
            }
            let mut reader = AnswerReader::new(self.route.format, Framing::Whole);
            reader.feed(&body);
            let answer = reader.finish();
            *billed = Some(Usage { output: estimate_tokens(answer.output_bytes), ..expected });
            Ok(Ok(answer))
        };
        tokio::time::timeout(TIMEOUT, exchange).await.unwrap_or(Err(ModelCallError::TimedOut))
    }

    fn remember(&self, quirks: ServerQuirks) {
        if quirks != self.quirks {
            self.client.quirks.insert(key(self.context, self.route), (quirks, self.context.began + QUIRKS_LIFE));
        }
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
