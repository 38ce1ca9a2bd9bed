//! How large the history, the brief and a note may be. Each scales with the ceiling and with what it replaces.

use super::planner::Planner;
use crate::domain::{Message, Part, Role};
use crate::text::estimate_tokens;

/// Kept free for a reply that the client did not cap, unless that is over a quarter of the window.
const USUAL_REPLY: u32 = 4096;
/// The share of a window that is used; the rest absorbs the error of the estimate.
const WINDOW_USED: f32 = 0.94;
/// Below this ceiling a brief would say nothing.
const MIN_CEILING: u32 = 256;
/// With a cache, notes may cost this share of what folding saves on a call.
const NOTE_SHARE_OF_SAVING: f32 = 0.25;
const MAX_NOTE: u32 = 3000;
const MAX_CACHED_NOTE: u32 = 1800;
/// An agent carries each note through all the tool rounds that follow it.
const MAX_CACHED_NOTE_WITH_TOOLS: u32 = 1500;
/// A longer text of the user's is a file or a document.
pub(super) const DOCUMENT_BYTES: usize = 2000;
/// What the journal takes for an entry's number, for an answer's ends and for a call's line.
const ENTRY_TOKENS: u32 = 6;
const CHAT_ANSWER_TOKENS: u32 = 55;
const REPORT_TOKENS: u32 = 180;
const CALL_TOKENS: u32 = 80;
/// Up to this much tool traffic, its lines may be as long as it is, and one line longer.
const MIN_CALLS_TOKENS: u32 = 600;
/// Calls and remarks each gain this share of the room that the user's turns leave unused.
const UNUSED_SHARE: f32 = 0.25;

struct Shares {
    /// The room for calls' lines, the model's remarks and the working set, as shares of `context.journal_tokens`.
    calls: f32,
    remarks: f32,
    working_set: f32,
    /// The most of the folded tool traffic that the working set keeps.
    tool_traffic: f32,
}

const CACHED_SHARES: Shares = Shares { calls: 0.45, remarks: 0.1, working_set: 1.75, tool_traffic: 0.4 };
/// With no cache a fold is free and comes often, so the tail is always short and the brief must say more.
const UNCACHED_SHARES: Shares = Shares { calls: 1.0, remarks: 0.4, working_set: 2.4, tool_traffic: 0.8 };

pub(super) fn share(tokens: u32, share: f32) -> u32 {
    (tokens as f32 * share) as u32
}

impl Planner<'_> {
    /// The most history to forward: the policy's ceiling, the window and any overflow seen, whichever is least.
    pub(super) fn ceiling(&self) -> u32 {
        // What the provider's summary does not see is lost to the client for good.
        let whole = if self.history.asks_for_compaction { self.history.tokens() } else { 0 };
        let by_policy = self.estimated(self.policy.max_tokens).max(whole);
        self.providers_ceiling().map_or(by_policy, |most| most.min(by_policy))
    }

    /// The most history that the provider takes, if that is known.
    pub(super) fn providers_ceiling(&self) -> Option<u32> {
        let by_window = self.policy.window.or(self.model.window).map(|window| self.ceiling_in(window));
        by_window.into_iter().chain(self.learned_ceiling()).min()
    }

    /// The same, or less if the provider charges more for a long prompt.
    pub(super) fn ceiling_at_usual_price(&self) -> Option<u32> {
        let most = self.providers_ceiling()?;
        Some(self.model.long_context.map_or(most, |(dearer_above, _)| most.min(self.ceiling_in(dearer_above))))
    }

    /// The most history that leaves room in `window` for the system prompt, the tools and the reply.
    pub(super) fn ceiling_in(&self, window: u32) -> u32 {
        let reply = self.history.reply_tokens.map_or(USUAL_REPLY.min(window / 4), |cap| cap.min(window / 2));
        share(self.estimated(window - reply), WINDOW_USED).saturating_sub(self.history.head_tokens).max(MIN_CEILING)
    }

    pub(super) fn learned_ceiling(&self) -> Option<u32> {
        self.previous.filter(|previous| previous.model_digest == self.history.model_digest)?.ceiling
    }

    /// The room for recalled excerpts on a user's turn, when `folded` tokens are out of sight.
    pub(super) fn note_room(&self, folded: u32, ceiling: u32) -> u32 {
        let plain = share(folded, 0.15).min(MAX_NOTE);
        let has_tools = self.history.messages.iter().any(|message| message.role == Role::Tool);
        match self.cache() {
            // Where tools are at work the brief holds the state of a task, and needs the room more.
            None if has_tools => plain.min(share(ceiling, 0.15)),
            None => plain.min(share(ceiling, 0.45)),
            // Each note is written to the cache and carried until the next fold, which a large one brings nearer.
            Some(cache) => {
                let affordable = share(folded, NOTE_SHARE_OF_SAVING * cache.read / cache.write);
                let most = if has_tools { MAX_CACHED_NOTE_WITH_TOOLS } else { MAX_CACHED_NOTE };
                plain.min(affordable.clamp(300, most)).min(share(ceiling, 0.2))
            }
        }
    }
}

/// The tokens that each part of a brief should get, if the ceiling does not press. It is worked out from the sizes
/// of messages, since it is needed on every call.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct BriefSizes {
    /// The opening and the user's documents, which nothing can read again.
    pub(super) supplied: u32,
    pub(super) user_words: u32,
    pub(super) calls: u32,
    pub(super) answers: u32,
    /// What the model said between its latest calls.
    pub(super) remarks: u32,
    pub(super) working_set: u32,
}

impl BriefSizes {
    pub(super) fn wanted(planner: &Planner<'_>, folded: &[usize], ceiling: u32) -> Self {
        let (messages, journal) = (&planner.history.messages, planner.policy.journal_tokens);
        let opening = planner.history.opening_length();
        let mut sums = FoldedSums::default();
        folded.iter().for_each(|&number| sums.add(&messages[number], messages.get(number + 1), number < opening));
        let FoldedSums { all, supplied, typed, tools, listings, calls, chat_answers, reports, remarks } = sums;
        let answers = if tools + remarks > all / 2 {
            reports.min(journal)
        } else {
            chat_answers.min(share(journal, 0.15)).min(all / 8)
        };
        let shares = if planner.cache().is_some() { CACHED_SHARES } else { UNCACHED_SHARES };
        // Where the user has said little, the model's remarks and calls are all the account there is.
        let spare = share(journal.saturating_sub(typed.saturating_add(answers).saturating_mul(2)), UNUSED_SHARE);
        Self {
            // Each line gains a mark in the margin.
            supplied: share(supplied, 1.025).min(1 << 30),
            user_words: typed.min(journal),
            calls: calls
                .saturating_mul(CALL_TOKENS)
                .max(tools / 8)
                .min(tools.saturating_add(CALL_TOKENS).min(MIN_CALLS_TOKENS).max(tools / 3))
                .min(share(journal, shares.calls) + spare),
            answers,
            remarks: (remarks / 3).min(share(journal, shares.remarks) + spare),
            working_set: share(listings, shares.tool_traffic)
                .min(share(journal, shares.working_set))
                .min(share(ceiling, 0.2)),
        }
    }

    /// What gives way only after the tail has.
    pub(super) fn vital(&self) -> u32 {
        self.supplied + self.user_words + self.calls
    }

    pub(super) fn total(&self) -> u32 {
        self.vital() + self.answers + self.remarks + self.working_set
    }
}

/// The tokens of the folded messages, by what they are.
#[derive(Default)]
struct FoldedSums {
    all: u32,
    supplied: u32,
    typed: u32,
    tools: u32,
    /// The part of `tools` that comes in lines, as files and logs do and records do not.
    listings: u32,
    /// A count, not tokens.
    calls: u32,
    /// The closing answers, as a chat's journal and as an agent's would keep them.
    chat_answers: u32,
    reports: u32,
    remarks: u32,
}

impl FoldedSums {
    fn add(&mut self, message: &Message, next: Option<&Message>, is_opening: bool) {
        let tokens = message.tokens.saturating_sub(message.thinking_tokens);
        self.all = self.all.saturating_add(tokens);
        match message.role {
            Role::User if is_opening || is_document(message) => {
                self.supplied = self.supplied.saturating_add(tokens).saturating_add(ENTRY_TOKENS)
            }
            Role::User => self.typed = self.typed.saturating_add(tokens).saturating_add(ENTRY_TOKENS),
            Role::Assistant if next.is_some_and(|next| next.role == Role::User) => {
                self.chat_answers += tokens.min(CHAT_ANSWER_TOKENS);
                self.reports += tokens.min(REPORT_TOKENS);
            }
            Role::Assistant | Role::Tool => message.parts.iter().for_each(|part| self.add_part(part)),
            Role::System => {}
        }
    }

    fn add_part(&mut self, part: &Part) {
        match part {
            Part::Text(text) => self.remarks += estimate_tokens(text.raw_len()),
            Part::Call { arguments: text, .. } | Part::Result { text, .. } => {
                self.calls += u32::from(matches!(part, Part::Call { .. }));
                self.tools += estimate_tokens(text.raw_len());
                self.listings += if text.has_lines() { estimate_tokens(text.raw_len()) } else { 0 };
            }
            Part::Media => {}
        }
    }
}

fn is_document(message: &Message) -> bool {
    let is_output = || message.parts.first().is_some_and(|part| is_tool_output(&part.start(300)));
    message.tokens as usize * 4 > DOCUMENT_BYTES
        && !message.parts.iter().any(|part| matches!(part, Part::Media))
        && !is_output()
}

/// Whether a user's message is a tool's output, as clients with no native tools send it.
pub(super) fn is_tool_output(text: &str) -> bool {
    let first_line = text.lines().next().unwrap_or_default();
    (first_line.starts_with('[') && first_line.contains("] Result:"))
        || ["Observation:", "<tool_re", "<function_re", "<returncode>"].iter().any(|opening| text.starts_with(opening))
}
