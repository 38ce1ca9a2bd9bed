//! Pairs tool calls with their results, and works out which messages must stay together.

use foldhash::{HashMap, HashMapExt, HashSet};
use smallvec::SmallVec;

use super::rules::HistoryRules;
use crate::domain::{Message, Part, Place, Role};

/// Something in a message that bears on other messages.
pub(crate) enum LinkHint<'a> {
    Call {
        id: &'a str,
        part: usize,
    },
    Result {
        id: &'a str,
        part: usize,
    },
    /// An item that is no call, but that a later one may refer to.
    Defines(&'a str),
    /// An item that is no result, but is only valid with the one that has this id.
    RefersTo(&'a str),
    /// A call that the provider runs, and resumes on the next request if it has no result yet.
    ServerCall(&'a str),
    /// A call from the model's code, which is waiting for the result.
    Programmatic,
    /// The result of a tool that the client ran.
    ClientResult,
    /// An item that is only valid with the next message.
    NeedsNext,
    Compaction,
}

/// What is known of a message without those after it, so that it holds for any truncation too.
pub(crate) struct MessageLink {
    /// The earliest message that this one cannot be parted from; itself if there is none.
    reaches: usize,
    tokens: u32,
    thinking_tokens: u32,
    compaction: bool,
}

/// The latest use of one id. Some servers use the same ids in every round, or for all calls of a round.
#[derive(Default)]
struct IdUse {
    message: usize,
    /// The latest round with a call that has the id, and those calls. Results answer them in order.
    round: usize,
    calls: SmallVec<[Place; 1]>,
    answered: usize,
}

pub(crate) struct Linker<'a> {
    rules: &'static HistoryRules,
    position: usize,
    /// The message that opened the present round: one reply, and the results of its calls.
    round: usize,
    previous: Option<Role>,
    ids: HashMap<&'a str, IdUse>,
    /// The server calls of this turn that have no result yet.
    running: HashSet<&'a str>,
    programmatic: bool,
    needed_by_previous: bool,
}

impl<'a> Linker<'a> {
    pub(crate) fn new(rules: &'static HistoryRules, messages: usize) -> Self {
        Self {
            rules,
            position: 0,
            round: 0,
            previous: None,
            ids: HashMap::with_capacity(messages / 2),
            running: HashSet::default(),
            programmatic: false,
            needed_by_previous: false,
        }
    }

    /// Links the next message: points its results to their calls, and clears `takes_text` if a running call is
    /// waiting for it.
    pub(crate) fn link(&mut self, message: &mut Message, hints: impl Iterator<Item = LinkHint<'a>>) -> MessageLink {
        let role = message.role;
        if role == Role::User {
            self.running = HashSet::default();
            self.programmatic = false;
        }
        let suspended = self.programmatic || !self.running.is_empty();
        message.takes_text &= !suspended;
        let joined = std::mem::take(&mut self.needed_by_previous) || suspended || self.is_joined_by_role(role);
        if !joined && role != Role::System {
            self.round = self.position;
        }
        if role == Role::Assistant && self.previous != Some(Role::Assistant) {
            self.programmatic = false;
        }
        let mut link = MessageLink {
            reaches: self.position.saturating_sub(usize::from(joined)),
            tokens: message.tokens,
            thinking_tokens: message.thinking_tokens,
            compaction: false,
        };
        for hint in hints {
            match hint {
                LinkHint::Call { id, part } => self.open_call(id, part),
                LinkHint::Result { id, part } => {
                    if let Some(used) = self.refer_to(id, &mut link)
                        && let Some(Part::Result { call, .. }) = message.parts.get_mut(part)
                    {
                        *call = used.calls.get(used.answered).copied();
                        used.answered += usize::from(call.is_some());
                    }
                }
                LinkHint::Defines(id) => self.ids.entry(id).or_default().message = self.position,
                LinkHint::RefersTo(id) => drop(self.refer_to(id, &mut link)),
                LinkHint::ServerCall(id) => drop(self.running.insert(id)),
                LinkHint::Programmatic => self.programmatic = true,
                LinkHint::ClientResult => {}
                LinkHint::NeedsNext => self.needed_by_previous = true,
                LinkHint::Compaction => link.compaction = true,
            }
        }
        self.previous = Some(role);
        self.position += 1;
        link
    }

    fn open_call(&mut self, id: &'a str, part: usize) {
        let used = self.ids.entry(id).or_default();
        if used.round != self.round {
            *used = IdUse { round: self.round, ..IdUse::default() };
        }
        used.message = self.position;
        used.calls.push(Place { message: self.position, part });
    }

    /// Extends `link` back to the latest use of `id`, and returns that use.
    fn refer_to(&mut self, id: &str, link: &mut MessageLink) -> Option<&mut IdUse> {
        self.running.remove(id);
        let used = self.ids.get_mut(id)?;
        if id.is_empty() {
            // With no id, only the order within a round pairs a result with its call.
            return (used.round == self.round).then_some(used);
        }
        link.reaches = link.reaches.min(used.message);
        Some(used)
    }

    fn is_joined_by_role(&self, role: Role) -> bool {
        match role {
            Role::User => false,
            Role::Tool => true,
            Role::Assistant => self.rules.joins_assistant_entries && self.previous == Some(Role::Assistant),
            Role::System => self.rules.system_follows_user,
        }
    }
}

/// Sets what depends on later messages, and returns the history's floor. `links` may go on past `messages`.
pub(crate) fn apply_links(rules: &HistoryRules, messages: &mut [Message], links: &[MessageLink]) -> usize {
    let compaction = links[..messages.len().min(links.len())].iter().rposition(|link| link.compaction);
    let first_read = compaction.filter(|_| rules.ignores_compacted).unwrap_or(0);
    let mut reached = usize::MAX;
    for (position, (message, link)) in messages.iter_mut().zip(links).enumerate().rev() {
        reached = reached.min(link.reaches);
        message.joined = reached < position;
        (message.tokens, message.thinking_tokens) =
            if position < first_read { (0, 0) } else { (link.tokens, link.thinking_tokens) };
    }
    compaction.map_or(0, |position| position + 1)
}
