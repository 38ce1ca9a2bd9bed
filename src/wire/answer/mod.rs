//! Reads a copy of a provider's answer as it passes, in bounded memory.

mod aws;
mod builder;
mod foreign;
mod framing;
mod reader;
mod sse;
#[cfg(test)]
mod tests;

pub(super) use builder::AnswerBuilder;
pub use framing::Framing;
pub use reader::AnswerReader;
