//! The headings of a brief, and the size of what stands under each.

use std::collections::BTreeMap;

use crate::domain::BriefPart;
use crate::text::estimate_tokens;

pub(super) const APPLICATION_FACTS: &str = "Facts from the application:\n";
pub(super) const OPERATIONAL_FACTS: &str = "Operational facts, unless a later message changes them:\n";
pub(super) const MEMORIES: &str = "Remembered from other conversations:\n";
pub(super) const STEERING: &str = "## What steers the work\n";
/// A message's number follows it.
pub(super) const SUMMARY: &str = "## Summary up to message";
pub(super) const JOURNAL: &str = "## Journal\n";
pub(super) const WORKING_SET: &str = "## Working set: tool output, with your later edits applied\n";

const PARTS: [(&str, BriefPart); 7] = [
    (APPLICATION_FACTS, BriefPart::Facts),
    (OPERATIONAL_FACTS, BriefPart::Facts),
    (MEMORIES, BriefPart::Memories),
    (STEERING, BriefPart::Steering),
    (SUMMARY, BriefPart::Summary),
    (JOURNAL, BriefPart::Journal),
    (WORKING_SET, BriefPart::WorkingSet),
];

/// The tokens of each part of a brief as it was sent. No quote starts a line, so none passes for a heading.
pub(in crate::context) fn part_tokens(brief: &str) -> Vec<(BriefPart, u32)> {
    let (mut bytes, mut part) = (BTreeMap::new(), BriefPart::Preamble);
    for line in brief.split_inclusive('\n') {
        part = PARTS.iter().find(|(heading, _)| line.starts_with(heading)).map_or(part, |&(_, next)| next);
        *bytes.entry(part).or_default() += line.len();
    }
    bytes.into_iter().map(|(part, bytes)| (part, estimate_tokens(bytes))).collect()
}
