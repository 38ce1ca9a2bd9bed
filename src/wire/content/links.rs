//! Pairs tool calls with their results, and works out which messages must stay together.

use foldhash::{HashMap, HashMapExt, HashSet};
use smallvec::SmallVec;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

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
    /// A result that may have no id. It answers the first call of its round that has one of these keys, best first.
    ResultInRound {
        keys: [&'a str; 3],
        part: usize,
    },
    /// The call with this id stays open, and a result for it may come any number of messages later.
    StaysOpen(&'a str),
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
    /// An item that holds state, until a later one of the same type and name replaces it.
    State(&'a str, &'a str),
    /// A system message that is shown only until the user's next message.
    Expires,
}

/// What is known of a message, in a form that holds for any truncation of the history too.
#[derive(Default)]
pub(crate) struct MessageLink {
    /// The earliest message that this one cannot be parted from; itself if there is none.
    reaches: usize,
    tokens: u32,
    thinking_tokens: u32,
    compaction: bool,
    pinned: bool,
    expires: bool,
    /// A hash of the type and name of the state that it holds.
    state: Option<u64>,
    /// How many of its calls are still open at the end of the history, and the last message that closed one.
    open_calls: usize,
    closed_at: usize,
}

/// The latest use of one id. Some servers use the same ids in every round, or for all calls of a round.
#[derive(Default)]
struct IdUse {
    message: usize,
    /// The latest round with a call that has the id, and those calls. Results answer them in order.
    round: usize,
    calls: SmallVec<[Place; 1]>,
    answered: usize,
    is_async: bool,
    is_open: bool,
}

pub(crate) struct Linker<'a> {
    rules: &'static HistoryRules,
    links: Vec<MessageLink>,
    /// The message that opened the present round: one reply, and the results of its calls.
    round: usize,
    previous: Option<Role>,
    ids: HashMap<&'a str, IdUse>,
    /// The calls that a result with no sure id has answered.
    answered: HashSet<Place>,
    /// The server calls of this turn that have no result yet.
    running: HashSet<&'a str>,
    programmatic: bool,
    needed_by_previous: bool,
}

impl<'a> Linker<'a> {
    pub(crate) fn new(rules: &'static HistoryRules, messages: usize) -> Self {
        Self {
            rules,
            links: Vec::with_capacity(messages),
            round: 0,
            previous: None,
            ids: HashMap::with_capacity(messages / 2),
            answered: HashSet::default(),
            running: HashSet::default(),
            programmatic: false,
            needed_by_previous: false,
        }
    }

    /// Links the next message: points its results to their calls, and clears `takes_text` if a running call is
    /// waiting for it.
    pub(crate) fn link(&mut self, message: &mut Message, hints: impl Iterator<Item = LinkHint<'a>>) {
        let (role, position) = (message.role, self.links.len());
        if role == Role::User {
            self.running = HashSet::default();
            self.programmatic = false;
        }
        let suspended = self.programmatic || !self.running.is_empty();
        message.takes_text &= !suspended;
        let joined = std::mem::take(&mut self.needed_by_previous) || suspended || self.is_joined_by_role(role);
        if !joined && role != Role::System {
            self.round = position;
        }
        if role == Role::Assistant && self.previous != Some(Role::Assistant) {
            self.programmatic = false;
        }
        self.links.push(MessageLink {
            reaches: position.saturating_sub(usize::from(joined)),
            tokens: message.tokens,
            thinking_tokens: message.thinking_tokens,
            pinned: message.pinned,
            ..MessageLink::default()
        });
        for hint in hints {
            match hint {
                LinkHint::Call { id, part } => self.add_call(id, Place { message: position, part }),
                LinkHint::Result { id, part } => {
                    if let Some(Part::Result { call, .. }) = message.parts.get_mut(part) {
                        *call = self.answer(id, position);
                    }
                }
                LinkHint::ResultInRound { keys, part } => {
                    if let Some(Part::Result { call, .. }) = message.parts.get_mut(part) {
                        *call = self.answer_in_round(keys);
                    }
                }
                LinkHint::StaysOpen(id) => self.keep_open(id),
                LinkHint::Defines(id) => self.ids.entry(id).or_default().message = position,
                LinkHint::RefersTo(id) => self.reach_back(id, position),
                LinkHint::ServerCall(id) => drop(self.running.insert(id)),
                LinkHint::Programmatic => self.programmatic = true,
                LinkHint::ClientResult => {}
                LinkHint::NeedsNext => self.needed_by_previous = true,
                LinkHint::Compaction => self.links[position].compaction = true,
                LinkHint::State(kind, name) => {
                    self.links[position].state = Some(xxh3_64_with_seed(name.as_bytes(), xxh3_64(kind.as_bytes())));
                }
                LinkHint::Expires => self.links[position].expires = true,
            }
        }
        self.previous = Some(role);
    }

    pub(crate) fn finish(self) -> Vec<MessageLink> {
        self.links
    }

    fn add_call(&mut self, id: &'a str, place: Place) {
        let used = self.ids.entry(id).or_default();
        if used.round != self.round {
            *used = IdUse { round: self.round, ..IdUse::default() };
        }
        used.message = place.message;
        used.calls.push(place);
    }

    /// The call that a result in the message at `position` answers.
    fn answer(&mut self, id: &str, position: usize) -> Option<Place> {
        self.reach_back(id, position);
        // With no id, only the order within a round pairs a result with its call.
        let used = self.ids.get_mut(id).filter(|used| !id.is_empty() || used.round == self.round)?;
        let call = *used.calls.get(used.answered).or(used.calls.last().filter(|_| used.is_async))?;
        used.answered += 1;
        if std::mem::take(&mut used.is_open) {
            let caller = &mut self.links[used.message];
            (caller.open_calls, caller.closed_at) = (caller.open_calls.saturating_sub(1), position);
        }
        Some(call)
    }

    /// Each call is listed under several keys, so one that was answered under another is passed over.
    fn answer_in_round(&mut self, keys: [&str; 3]) -> Option<Place> {
        keys.into_iter().find_map(|key| {
            let used = self.ids.get_mut(key).filter(|used| used.round == self.round)?;
            let skipped = used.calls.get(used.answered..)?.iter().position(|&call| self.answered.insert(call));
            used.answered = skipped.map_or(used.calls.len(), |skipped| used.answered + skipped + 1);
            skipped.and(used.calls.get(used.answered.checked_sub(1)?).copied())
        })
    }

    fn keep_open(&mut self, id: &str) {
        if let Some(used) = self.ids.get_mut(id).filter(|used| !used.is_open) {
            (used.is_async, used.is_open) = (true, true);
            self.links[used.message].open_calls += 1;
        }
    }

    /// Joins the message at `position` to the latest use of `id`. An async call is exempt, since the work between
    /// it and its result could then never be folded.
    fn reach_back(&mut self, id: &str, position: usize) {
        self.running.remove(id);
        if let Some(used) = self.ids.get(id).filter(|used| !id.is_empty() && !used.is_async) {
            self.links[position].reaches = self.links[position].reaches.min(used.message);
        }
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
    let (length, mut reached, mut user_follows, mut states) = (messages.len(), usize::MAX, false, HashSet::default());
    for (position, (message, link)) in messages.iter_mut().zip(links).enumerate().rev() {
        reached = reached.min(link.reaches);
        message.joined = reached < position;
        let is_spent = link.expires && user_follows;
        user_follows |= matches!(message.role, Role::User | Role::Tool);
        let has_open_call = link.open_calls > 0 || link.closed_at >= length;
        let is_latest_state = link.state.is_some_and(|state| states.insert(state));
        message.pinned = (link.pinned && !is_spent) || has_open_call || is_latest_state;
        (message.tokens, message.thinking_tokens) =
            if position < first_read || is_spent { (0, 0) } else { (link.tokens, link.thinking_tokens) };
    }
    compaction.map_or(0, |position| position + 1)
}
