//! Finds by its layout where a message stops being the user's own words: a forwarded e-mail, a letter, retrieved
//! context or a client's template.

use super::cue::*;
use super::tagger::tokens;
use super::token::{QuoteState, content_words, cues_of};

/// A heading, a header's name or a greeting is no longer than this.
const MAX_HEADING_BYTES: usize = 40;
const MAX_LINES: usize = 200;
const RULERS: [&str; 5] = ["#", "--", "==", "__", "**"];

/// Where the pasted part of `text` starts, or else its length.
pub(super) fn pasted_from(text: &str) -> usize {
    let lines: Vec<_> = text.split_inclusive('\n').take(MAX_LINES).collect();
    // One such line may be "Important: …". Several are an e-mail's headers, a dialogue or a form.
    let has_headers = lines.iter().filter(|line| header_name(line).is_some()).count() > 1;
    let opens = |line: &&str| {
        let line = line.trim();
        let is_about_user = || cues(line).any(I | MY | ME | REMEMBER);
        let is_short = line.len() <= MAX_HEADING_BYTES;
        let greets_someone = is_short && line.ends_with(',') && cues(line).contains(NAME | FILLER);
        let is_heading = RULERS.iter().any(|ruler| line.starts_with(ruler)) || (is_short && line.ends_with(':'));
        greets_someone || (has_headers && header_name(line).is_some()) || (is_heading && !is_about_user())
    };
    // Nobody greets in the middle of their own message.
    let greets = |line: &&str| tokens(line, &mut QuoteState::Closed).first().is_some_and(|first| first.is(SALUTATION));
    let first = lines.iter().position(|line| content_words(&tokens(line, &mut QuoteState::Closed)) > 1);
    let greeting = first.and_then(|first| (first + 1..lines.len()).find(|&at| greets(&lines[at])));
    let own_lines = lines.iter().position(opens).filter(|&at| at + 1 < lines.len()).into_iter().chain(greeting).min();
    own_lines.map_or(text.len(), |count| lines[..count].iter().map(|line| line.len()).sum())
}

fn header_name(line: &str) -> Option<&str> {
    let (name, value) = line.split_once(':')?;
    let is_name = name.len() <= MAX_HEADING_BYTES / 2 && name.chars().all(|c| c.is_alphabetic() || " -".contains(c));
    (is_name && value.starts_with(char::is_whitespace) && !cues(name).any(I | MY | ME)).then_some(name)
}

fn cues(line: &str) -> Cues {
    cues_of(&tokens(line, &mut QuoteState::Closed))
}
