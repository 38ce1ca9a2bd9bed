//! One call to an `/embeddings` route.

use http::header::{ACCEPT_ENCODING, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use http_body_util::{BodyExt, Limited};
use serde::Deserialize;
use serde_json::json;

use crate::billing::BilledCall;
use crate::config::{EmbeddingsPolicy, Policy};
use crate::domain::{Cost, PriceSignals, Usage};
use crate::memory::Embedding;
use crate::privacy::Redacted;
use crate::text::estimate_tokens;
use crate::upstream::{Clients, Target, UnknownUpstream, UpstreamError};
use crate::wire;

/// Enough for a full batch of the longest vectors, written out as text.
const MAX_ANSWER_BYTES: usize = 16 << 20;
/// Small models take a few hundred tokens, and some servers refuse what is longer.
const MAX_TEXT_BYTES: usize = 800;

/// It never holds a server's words, which may echo the request.
#[derive(Debug, thiserror::Error)]
pub(super) enum EmbeddingError {
    #[error("the variable {0}, which memory.embeddings.api_key_env names, is not set or holds no usable key")]
    Key(String),
    #[error(transparent)]
    UnknownUpstream(#[from] UnknownUpstream),
    #[error(transparent)]
    Upstream(#[from] UpstreamError),
    #[error("the embeddings server answered {0}")]
    Refused(StatusCode),
    #[error("the embeddings server did not answer with one vector for each text")]
    Shapeless,
    #[error("the embeddings server did not answer in time")]
    TimedOut,
}

pub(super) struct Embedded {
    /// In the order of the texts.
    pub(super) vectors: Vec<Embedding>,
    pub(super) usage: Usage,
    /// The server gave no usage.
    pub(super) is_estimated: bool,
    /// None if the model has no price.
    pub(super) cost: Option<Cost>,
}

#[derive(Deserialize)]
struct EmbeddingsAnswer {
    data: Vec<ListedVector>,
    usage: Option<EmbeddingsUsage>,
}

#[derive(Deserialize)]
struct ListedVector {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

#[derive(Deserialize)]
struct EmbeddingsUsage {
    prompt_tokens: Option<u32>,
}

pub(super) async fn embed(
    clients: &Clients,
    policy: &Policy,
    embeddings: &EmbeddingsPolicy,
    texts: &[Redacted],
) -> Result<Embedded, EmbeddingError> {
    let texts: Vec<_> = texts.iter().map(|text| text.clipped(MAX_TEXT_BYTES)).collect();
    let body = json!({"model": embeddings.model, "input": texts}).to_string();
    let target = Target::for_embeddings(policy, &embeddings.upstream)?;
    let (head, body) =
        clients.send(policy, &target, Method::POST, headers(embeddings)?, body.into()).await?.into_parts();
    if !head.status.is_success() {
        return Err(EmbeddingError::Refused(head.status));
    }
    let body = Limited::new(body, MAX_ANSWER_BYTES).collect().await.map_err(|_| EmbeddingError::Shapeless)?.to_bytes();
    let EmbeddingsAnswer { mut data, usage } = serde_json::from_slice(&body).map_err(|_| EmbeddingError::Shapeless)?;
    data.sort_by_key(|listed| listed.index);
    let vectors: Option<Vec<_>> =
        data.iter().map(|listed| Embedding::new(&embeddings.model, &listed.embedding)).collect();
    let is_of_one_length = data.windows(2).all(|pair| pair[0].embedding.len() == pair[1].embedding.len());
    let counted = usage.and_then(|usage| usage.prompt_tokens);
    let input = counted.unwrap_or_else(|| estimate_tokens(texts.iter().map(|text| text.as_str().len()).sum()));
    let (usage, model) = (Usage { input, ..Usage::default() }, &policy.model(&embeddings.model));
    Ok(Embedded {
        vectors: vectors
            .filter(|vectors| vectors.len() == texts.len() && is_of_one_length)
            .ok_or(EmbeddingError::Shapeless)?,
        usage,
        is_estimated: counted.is_none(),
        cost: BilledCall { policy, target: &target, model, usage, signals: &PriceSignals::default() }.background_cost(),
    })
}

/// Vectors are made with no call at hand, so only the operator's key is ever used.
fn headers(embeddings: &EmbeddingsPolicy) -> Result<HeaderMap, EmbeddingError> {
    let mut headers = HeaderMap::new();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("identity"));
    if let Some(variable) = &embeddings.api_key_env {
        let credential = wire::endpoint(wire::EMBEDDINGS_FORMAT).credential_from(variable);
        headers.extend([credential.ok_or_else(|| EmbeddingError::Key(variable.clone()))?]);
    }
    Ok(headers)
}
