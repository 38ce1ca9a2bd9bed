//! From a file and the environment to typed values, with errors that say where and how to mend.

mod environment;
mod error;
mod file;
mod section;
mod tree;
pub(super) mod value;

pub(super) use environment::Environment;
pub use error::ConfigError;
pub use file::decode_text;
pub(super) use file::{parse, read_file};
pub(super) use section::Section;
pub(super) use tree::Node;
