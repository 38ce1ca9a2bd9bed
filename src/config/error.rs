//! What a wrong policy is told.

/// A policy's fault, with its place, its key and the fix. It quotes no value, since any may be a misplaced secret.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{place}: {problem}")]
pub struct ConfigError {
    pub(super) place: String,
    pub(super) problem: String,
}

pub(super) const NOT_A_TABLE: &str = "must be a table: set the keys inside it";

/// Rewords serde's complaint about a value, which quotes the value, as the end of a sentence about its key.
pub(super) fn reword(message: &str) -> String {
    if let Some((written, known)) = unknown_name(message, "variant") {
        let guess = nearest(written, &known).map(|word| format!(r#"; did you mean "{word}"?"#)).unwrap_or_default();
        return format!(r#"must be one of "{}"{guess}"#, known.join(r#"", ""#));
    }
    match message.strip_prefix("invalid ").and_then(|rest| rest.rsplit_once(", expected ")) {
        Some((_, expected)) if expected == "a map" || expected.starts_with("struct") => NOT_A_TABLE.to_owned(),
        Some((_, expected)) => format!("must be {expected}"),
        None if message.starts_with("wanted") => "must be a word in quotes; see `tersa config show default`".to_owned(),
        None => message.to_owned(),
    }
}

/// The written name and the known ones, from serde's "unknown field `x`, expected one of `a`, `b`".
pub(super) fn unknown_name<'a>(message: &'a str, sort: &str) -> Option<(&'a str, Vec<&'a str>)> {
    let (written, known) = message.strip_prefix(&format!("unknown {sort} `"))?.rsplit_once("`, expected ")?;
    Some((written, known.split('`').skip(1).step_by(2).collect()))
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

/// Describes a line that is not TOML. The parser's own report quotes the line, which may hold a secret.
pub(super) fn syntax_problem(line: &str, cause: &str) -> String {
    let (key, value) = line.split_once('=').map_or(("", ""), |(key, value)| (key.trim(), value.trim()));
    let is_key = !key.is_empty() && key.chars().all(|c| c.is_ascii_lowercase() || c == '_' || c == '.');
    let place = if is_key { format!(" at `{key}`") } else { String::new() };
    let fix = if cause.contains("duplicate") {
        "; write each key and each [section] once"
    } else if line.contains(['“', '”', '‘', '’']) {
        "; use straight quotes"
    } else if line.starts_with("```") {
        "; remove the Markdown fence"
    } else if line.contains('\u{a0}') {
        "; replace the no-break space with a plain one"
    } else if value.contains('"') && value.contains('\\') {
        r"; a backslash is an escape in double quotes, so put paths and patterns in single ones: 'C:\data'"
    } else if !value.is_empty() && !value.starts_with(['"', '\'', '[', '{']) {
        r#"; write text and times in quotes ("auto", "24h"), numbers as 64000 or 0.05, and true or false"#
    } else {
        ""
    };
    format!("not valid TOML{place} ({}){fix}", cause.trim().replace('\n', "; "))
}
