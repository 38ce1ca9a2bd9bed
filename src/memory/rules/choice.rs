//! Tells a pick among what is on offer, which holds for one order, from a preference that lasts.

use super::clause::ClauseParts;
use super::cue::*;
use super::token::{Token, cues_of};
use super::verdict::Reach;
use crate::text::{clip, terms};

/// The options are looked for in this much of the assistant's message.
const OFFERED_BYTES: usize = 2000;

/// Whether a clause that would be kept with this `reach` only picks: "the blue one", or what `offered` just named.
pub(super) fn is_choice(clause: &[Token], reach: Reach, sentence: &str, offered: &str) -> bool {
    let Some(parts) = ClauseParts::of(clause).filter(|parts| parts.owned.is_empty()) else { return false };
    let verb = cues_of(parts.lead) | cues_of(parts.verb);
    if reach > Reach::Preference || cues_of(clause).any(HABIT | ALWAYS) || verb.any(BE | HAVE | PAST | CHANGE) {
        return false;
    }
    let written = |token: &Token| &sentence[token.at.clone()];
    let points_at_one = parts.rest.first().is_some_and(|first| first.is(DEFINITE | ANAPHOR))
        && parts.rest.iter().take(4).any(|token| matches!(written(token), "one" | "ones"));
    // "3" and "Friday" name no kind of thing, as "the aisle" does.
    let is_bare = match parts.rest {
        [only] => only.is(NUMBER | DATE),
        [.., last] => last.is(DATE) && !last.is(PAST_DATE),
        [] => false,
    };
    let answers = offered.trim_end().ends_with('?') && matches!(parts.rest, [the, _] if the.is(DEFINITE));
    let picks = points_at_one || ((is_bare || answers) && verb.any(PREFER));
    if picks || offered.is_empty() {
        return picks;
    }
    let is_slot = parts.verb.iter().any(|token| matches!(token.facet, Some(Facet::Slot(_))));
    let named = parts.rest.iter().filter(|token| !token.is(FUNCTION_WORD | NUMBER | RATHER_THAN));
    let options = terms(clip(offered, OFFERED_BYTES));
    let is_offered = named.flat_map(|token| terms(written(token))).all(|term| options.contains(&term));
    is_offered && !is_slot && !parts.rest.is_empty()
}
