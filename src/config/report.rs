//! `[report]`: what the report assumes.

use serde::Deserialize;

use super::value::{MAX_TOKENS, whole};

#[derive(Debug, Clone, Copy, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReportPolicy {
    /// The window within which a coding agent would keep itself without Tersa, in place of its default.
    #[serde(deserialize_with = "whole::<1000, MAX_TOKENS, _, _>")]
    pub compact_window: Option<u32>,
}
