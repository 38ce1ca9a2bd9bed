//! JSON as a flat tape of spans. Splicing needs to know where each value stands, which serde_json does not tell.

mod fields;
mod node;
mod scan;
mod strings;
#[cfg(test)]
mod tests;
mod value;

pub(crate) use fields::{JsonField, json_fields};
pub(super) use node::JsonKind;
pub(super) use scan::{MAX_DEPTH, MAX_NODES, ScanError, Tape};
pub(super) use value::JsonRef;
