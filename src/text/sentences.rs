//! Splits text into sentences, and tells a person's prose from what a client wrapped around it.

use std::ops::Range;

use super::excerpt::clip;

/// A longer run with no full stop is cut, so that one piece never eats a whole budget.
const MAX_SENTENCE_BYTES: usize = 420;
const ABBREVIATIONS: &[&str] = &[
    "apt", "av", "ave", "avda", "blvd", "dr", "dra", "dept", "inc", "jr", "mr", "mrs", "ms", "mt", "núm", "prof",
    "pza", "rd", "sr", "sra", "srta", "st", "tel", "ud", "vs",
];

/// The first bytes of all that can end a sentence. One look-up costs less than comparing every byte with each.
static MAY_END: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = matches!(byte as u8, b'\n' | b'.' | b'!' | b'?' | 0xE0 | 0xE3 | 0xEF);
        byte += 1;
    }
    table
};

/// Tags in which agents put what the user typed, with or without `user_` in front.
const USER_TAGS: &[&str] =
    &["query", "message", "request", "input", "prompt", "question", "task", "feedback", "answer"];

/// Byte ranges of the sentences of `text`, trimmed and in order. A line break always ends one.
pub(crate) fn sentences(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        let rest = text[at..].trim_start();
        let start = text.len() - rest.len();
        let length = first_sentence_len(rest);
        at = start + length;
        (length > 0).then(|| start..start + rest[..length].trim_end().len())
    })
}

fn first_sentence_len(text: &str) -> usize {
    let window = clip(text, MAX_SENTENCE_BYTES);
    let bytes = window.as_bytes();
    for (at, &byte) in bytes.iter().enumerate().filter(|&(_, &byte)| MAY_END[usize::from(byte)]) {
        match byte {
            b'\n' => return at,
            b'.' | b'!' | b'?' => {
                let closers = bytes[at + 1..].iter().take(2).take_while(|b| matches!(b, b'"' | b'\'' | b')')).count();
                let end = at + 1 + closers;
                if bytes.get(end).is_some_and(u8::is_ascii_whitespace)
                    && (byte != b'.' || !ends_in_abbreviation(&window[..at]))
                {
                    return end;
                }
            }
            _ if window[at..].starts_with(['。', '！', '？', '।']) => return at + 3,
            _ => {}
        }
    }
    window.len()
}

/// Whether a full stop after `before` belongs to an abbreviation, an initial or a list number.
fn ends_in_abbreviation(before: &str) -> bool {
    let word = before.rsplit(|c: char| !c.is_alphanumeric()).next().unwrap_or_default();
    let list_number = word.len() == before.len() && word.len() <= 2 && word.bytes().all(|b| b.is_ascii_digit());
    let initial =
        word.len() == 1 && word.as_bytes()[0].is_ascii_alphabetic() && !before[..before.len() - 1].ends_with('\'');
    list_number || initial || (word.len() <= 4 && ABBREVIATIONS.iter().any(|short| short.eq_ignore_ascii_case(word)))
}

/// The ranges of `text` outside code fences and outside `<tag>…</tag>` blocks that open a line.
///
/// Agents put reminders, files and environment notes in such blocks, inside the user's message.
pub(crate) fn prose(text: &str) -> Vec<Range<usize>> {
    // Each unclosed tag costs a search of the rest of the text.
    let mut misses_left = 8;
    let (mut ranges, mut start, mut at, mut line_end) = (Vec::new(), 0, 0, 0);
    while at < text.len() {
        if at >= line_end {
            line_end = text[at..].find('\n').map_or(text.len(), |n| at + n + 1);
        }
        let line = text[at..line_end].trim_start();
        let body = line_end - line.len() + 3;
        let block_end = match closing_mark(line).filter(|closer| misses_left > 0 || closer == "```") {
            Some(closer) => match text.get(body..).and_then(|rest| rest.find(&closer)) {
                Some(found) => Some(body + found + closer.len()),
                None if closer == "```" => Some(text.len()),
                None => {
                    misses_left -= 1;
                    None
                }
            },
            None => None,
        };
        if let Some(end) = block_end {
            ranges.push(start..at);
            ranges.extend(wrapped_user_text(&text[..end], line_end - line.len()));
            start = end;
        }
        at = block_end.unwrap_or(line_end);
    }
    ranges.push(start..text.len());
    ranges.retain(|range| !text[range.clone()].trim().is_empty());
    ranges
}

/// The inside of the block that starts at `start` and ends `text`, if the agent wrapped the user's own words in it.
fn wrapped_user_text(text: &str, start: usize) -> Option<Range<usize>> {
    let tag = text[start..].strip_prefix('<')?;
    let name = &tag[..tag.find([' ', '>'])?];
    let inside = start + 2 + tag.find('>')?..text.len().checked_sub(name.len() + 3)?;
    let is_user_tag = USER_TAGS.contains(&name.trim_start_matches("user").trim_start_matches(['_', '-']));
    (text.get(inside.clone())?.trim_start().starts_with("The user sent") || is_user_tag).then_some(inside)
}

/// What ends the fence or the block that `line` opens, if it opens one.
fn closing_mark(line: &str) -> Option<String> {
    if line.starts_with("```") {
        return Some("```".into());
    }
    let tag = line.strip_prefix('<')?;
    let name = &tag[..tag.find(|c: char| !(c.is_ascii_alphanumeric() || matches!(c, '-' | '_')))?];
    (!name.is_empty() && tag[name.len()..].starts_with(['>', ' '])).then(|| format!("</{name}>"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn split(text: &str) -> Vec<&str> {
        sentences(text).map(|range| &text[range]).collect()
    }

    #[test]
    fn stops_inside_values_and_abbreviations_do_not_split() {
        assert_eq!(
            split("Pay $1.50 to Dr. Roe. Then av. Sol 3!\n1. Done"),
            ["Pay $1.50 to Dr. Roe.", "Then av. Sol 3!", "1. Done"]
        );
    }

    #[test]
    fn a_line_of_very_many_tags_is_read_in_one_pass() {
        let text = "<td>12</td>".repeat(100_000) + "Total?";
        assert_eq!(prose(&text).into_iter().map(|range| &text[range]).collect::<Vec<_>>(), ["Total?"]);
    }

    #[test]
    fn a_fence_is_left_out_after_any_number_of_unclosed_tags() {
        let text = "<br>\n".repeat(20) + "```\nI live in Bern\n```";
        assert!(prose(&text).into_iter().all(|range| !text[range].contains("Bern")));
    }

    #[test]
    fn chinese_splits_at_its_own_full_stop() {
        assert_eq!(split("我住在上海。你好！"), ["我住在上海。", "你好！"]);
    }

    #[test]
    fn an_endless_run_is_cut_and_nothing_is_lost() {
        let text = "é".repeat(1000);
        assert_eq!(split(&text).concat(), text);
        assert!(split(&text).iter().all(|piece| piece.len() <= MAX_SENTENCE_BYTES));
    }

    #[test]
    fn prose_leaves_out_fences_and_wrapped_blocks() {
        let text = "<reminder>\nI like tea.\n</reminder>\nHello.\n```\ncode\n```\n<b>Bye";
        let kept: Vec<_> = prose(text).into_iter().map(|range| text[range].trim()).collect();
        assert_eq!(kept, ["Hello.", "<b>Bye"]);
        let wrapped = "<user_info>Linux</user_info>\n<user_query>Use tabs.</user_query>";
        assert_eq!(prose(wrapped).into_iter().map(|range| &wrapped[range]).collect::<Vec<_>>(), ["Use tabs."]);
    }
}
