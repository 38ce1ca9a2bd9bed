//! The numbers that tools put before the lines of a file.

/// The number that `line` starts with, and the line without it.
pub(super) fn without_number(line: &str) -> (Option<u32>, &str) {
    let digits = line.trim_start_matches(' ');
    let rest = digits.trim_start_matches(|c: char| c.is_ascii_digit());
    let content = ["\t", "→", " | ", "| ", ":", "-"].iter().find_map(|separator| rest.strip_prefix(separator));
    // A client may have trimmed the separator from an empty line.
    match (digits[..digits.len() - rest.len()].parse().ok(), content.or(rest.is_empty().then_some(""))) {
        (Some(number), Some(content)) if number < u32::MAX => (Some(number), content),
        _ => (None, line),
    }
}
