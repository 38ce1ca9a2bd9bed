//! The one message that a wrong policy gives.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// Where a key was written.
#[derive(Debug, Clone)]
pub(super) enum Origin {
    File { path: Option<Arc<Path>>, line: Option<usize> },
    Variable(Arc<str>),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File { path: Some(path), line: Some(line) } => write!(f, "{}, line {line}", path.display()),
            Self::File { path: Some(path), line: None } => write!(f, "{}", path.display()),
            Self::File { path: None, line: Some(line) } => write!(f, "line {line}"),
            Self::File { path: None, line: None } => f.write_str("the policy"),
            Self::Variable(name) => write!(f, "environment variable {name}"),
        }
    }
}

/// Names the place, the key and the fix. It never quotes a value, since any of them may be a misplaced secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{origin}: {problem}")]
pub struct ConfigError {
    origin: Origin,
    problem: String,
}

impl Origin {
    pub(super) fn error(&self, problem: impl Into<String>) -> ConfigError {
        ConfigError { origin: self.clone(), problem: problem.into() }
    }
}

/// The known word that `written` is most likely a slip for.
pub(super) fn nearest<'a>(written: &str, known: &[&'a str]) -> Option<&'a str> {
    let written = written.to_lowercase();
    known
        .iter()
        .map(|word| (strsim::normalized_damerau_levenshtein(&written, word), *word))
        .filter(|(likeness, _)| *likeness >= 0.6)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, word)| word)
}
