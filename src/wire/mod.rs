//! The three wire formats: requests to and from one `History`, and what is read from answers.

mod answer;
mod background;
mod encoding;
mod errors;
mod json;
mod request;
mod route;

pub use answer::{AnswerReader, Framing};
pub use background::{CapField, Question, background_request};
pub use encoding::{DecodeError, decompress};
pub use errors::{error_body, refusal};
pub use request::{Request, Unreadable, guess_format, parse};
pub use route::{Route, route};
