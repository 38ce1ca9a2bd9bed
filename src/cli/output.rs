//! What commands print on standard output and standard error.

use std::fmt::{Debug, Display};
use std::io::{self, Write};

use serde::Serialize;

pub(super) fn text(text: &str) -> anyhow::Result<()> {
    Ok(io::stdout().write_all(text.as_bytes())?)
}

pub(super) fn json(value: &impl Serialize) -> anyhow::Result<()> {
    text(&(serde_json::to_string_pretty(value)? + "\n"))
}

/// A line on standard error. `eprintln!` would panic once the reader has left, and the exit code still counts.
pub(super) fn notice(line: impl Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

/// A one-word variant, as the policy and the API spell it.
pub(super) fn name(variant: impl Debug) -> String {
    format!("{variant:?}").to_lowercase()
}
