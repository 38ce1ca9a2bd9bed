//! What `tersa run` reads of the place where it was started.

use std::path::PathBuf;

/// The project's root folder, as a whole path, since two projects can have one name.
pub(super) fn project_root() -> Option<PathBuf> {
    let here = std::env::current_dir().ok()?;
    let root = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
    Some(root.to_owned())
}

pub(super) fn first_of(names: &[&str]) -> Option<String> {
    names.iter().find_map(|name| variable(name))
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
