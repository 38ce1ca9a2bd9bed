//! The policy, as an operator writes it.

mod loading;
mod mistakes;
mod shipped;

use std::path::Path;

use super::{ConfigError, Policy};

fn load(file: Option<&Path>, variables: &[(&str, &str)]) -> Result<Policy, ConfigError> {
    Policy::load(file, variables.iter().map(|(name, value)| (name.to_string(), value.to_string())))
}

fn load_bytes(bytes: impl AsRef<[u8]>, variables: &[(&str, &str)]) -> Result<Policy, ConfigError> {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("policy.toml");
    std::fs::write(&file, bytes).unwrap();
    load(Some(&file), variables)
}

/// Secrets and patterns cannot be compared, so two policies are compared as they print.
fn assert_same(left: &Policy, right: &Policy) {
    assert_eq!(format!("{left:?}"), format!("{right:?}"));
}
