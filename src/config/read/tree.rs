//! The policy before it has types: values that remember where they were written.

use std::collections::BTreeMap;

use super::error::Origin;

pub(in crate::config) struct Node {
    pub(super) origin: Origin,
    pub(super) value: Value,
}

pub(super) enum Value {
    Table(BTreeMap<String, Node>),
    List(Vec<Node>),
    Text(String),
    Integer(i64),
    Float(f64),
    Flag(bool),
    /// A variable's text, which takes the type that its key wants.
    Untyped(String),
    /// What TOML can say and no key takes, such as a date.
    Other,
}

impl Node {
    /// A policy that sets nothing.
    pub(in crate::config) fn empty() -> Self {
        Self::table(Origin::File { path: None, line: None })
    }

    pub(super) fn table(origin: Origin) -> Self {
        Self { origin, value: Value::Table(BTreeMap::new()) }
    }
}
