//! The meaning of a text as a vector, at one byte a dimension.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

/// The longest vector that any common model gives. It also keeps a dot product within an `i32`.
const MAX_DIMENSIONS: usize = 8192;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(into = "StoredEmbedding", try_from = "StoredEmbedding")]
pub struct Embedding {
    /// A digest of the model's name, since the vectors of two models cannot be compared.
    model: u64,
    values: Arc<[i8]>,
    length: f32,
}

#[derive(Serialize, Deserialize)]
struct StoredEmbedding {
    model: u64,
    base64: String,
}

impl Embedding {
    /// None if `vector` is empty, too long, all zeros or not finite.
    pub fn new(model: &str, vector: &[f32]) -> Option<Self> {
        let largest = vector.iter().fold(0.0_f32, |largest, value| largest.max(value.abs()));
        let is_usable = largest > 0.0 && vector.len() <= MAX_DIMENSIONS && vector.iter().all(|value| value.is_finite());
        let values = vector.iter().map(|value| (value / largest * f32::from(i8::MAX)).round() as i8);
        is_usable.then(|| Self::of_bytes(xxh3_64(model.as_bytes()), values.collect()))
    }

    fn of_bytes(model: u64, values: Arc<[i8]>) -> Self {
        Self { model, length: (dot_product(&values, &values) as f32).sqrt(), values }
    }

    pub(super) fn dimensions(&self) -> usize {
        self.values.len()
    }

    /// The cosine of the angle between the two. None if different models made them.
    pub(super) fn similarity(&self, other: &Self) -> Option<f32> {
        let is_comparable = (self.model, self.dimensions()) == (other.model, other.dimensions());
        is_comparable.then(|| dot_product(&self.values, &other.values) as f32 / (self.length * other.length))
    }
}

/// The model whose vectors are wanted, and their length once that is known: a server may put another model behind
/// the same name.
#[derive(Clone, Copy)]
pub(crate) struct EmbeddingSpace {
    model: u64,
    dimensions: Option<usize>,
}

impl EmbeddingSpace {
    pub(crate) fn new(model: &str) -> Self {
        Self { model: xxh3_64(model.as_bytes()), dimensions: None }
    }

    pub(crate) fn of(embedding: &Embedding) -> Self {
        Self { model: embedding.model, dimensions: Some(embedding.dimensions()) }
    }

    pub(super) fn holds(self, embedding: Option<&Embedding>) -> bool {
        embedding.is_some_and(|made| made.model == self.model && self.dimensions.is_none_or(|n| n == made.dimensions()))
    }
}

fn dot_product(a: &[i8], b: &[i8]) -> i32 {
    a.iter().zip(b).map(|(&a, &b)| i32::from(i16::from(a) * i16::from(b))).sum()
}

impl From<Embedding> for StoredEmbedding {
    fn from(Embedding { model, values, .. }: Embedding) -> Self {
        Self { model, base64: STANDARD.encode(values.iter().map(|value| value.cast_unsigned()).collect::<Vec<_>>()) }
    }
}

impl TryFrom<StoredEmbedding> for Embedding {
    type Error = base64::DecodeError;

    fn try_from(StoredEmbedding { model, base64 }: StoredEmbedding) -> Result<Self, Self::Error> {
        Ok(Self::of_bytes(model, STANDARD.decode(base64)?.into_iter().map(u8::cast_signed).collect()))
    }
}
