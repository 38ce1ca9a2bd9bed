//! Vectors for memories and for the turns that look them up, from any server with `/embeddings`.

mod client;
mod embedder;

pub(crate) use embedder::Embedder;
