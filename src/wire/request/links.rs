//! Works out which messages must stay together, and where the provider's last compaction ends.

use foldhash::{HashMap, HashMapExt, HashSet};

use crate::domain::{Format, Message, Role};

/// Something in a message that bears on others.
pub(super) enum Tie<'a> {
    Calls(&'a str),
    Answers(&'a str),
    /// The call is run by the provider, which resumes it on the next request if it has no result yet.
    ServerCall(&'a str),
    /// A call came from the model's code, which is waiting for the result.
    Programmatic,
    /// It holds the result of a tool that the client ran.
    ClientResult,
    /// It is only valid with the next message.
    Leads,
    Compaction,
}

/// What is known of a message without those after it, so that it holds for any truncation too.
pub(super) struct Link {
    /// The earliest message that it cannot be parted from; itself if there is none.
    reaches: usize,
    tokens: u32,
    thinking_tokens: u32,
    compaction: bool,
}

pub(super) struct Linker<'a> {
    format: Format,
    position: usize,
    previous: Option<Role>,
    /// The latest message to make a call with each id. Some servers use the same ids in every round.
    calls: HashMap<&'a str, usize>,
    /// The server calls of this turn that have no result yet.
    running: HashSet<&'a str>,
    programmatic: bool,
    led: bool,
}

impl<'a> Linker<'a> {
    pub(super) fn new(format: Format, messages: usize) -> Self {
        let (calls, running) = (HashMap::with_capacity(messages / 2), HashSet::default());
        Self { format, position: 0, previous: None, calls, running, programmatic: false, led: false }
    }

    /// Takes the messages in order. It withdraws `takes_text` from those that a running call is waiting for.
    pub(super) fn link(&mut self, message: &mut Message, ties: impl Iterator<Item = Tie<'a>>) -> Link {
        let role = message.role;
        if role == Role::User {
            self.running = HashSet::default();
            self.programmatic = false;
        }
        let suspended = self.programmatic || !self.running.is_empty();
        message.takes_text &= !suspended;
        let joined = std::mem::take(&mut self.led) || suspended || self.follows_by_role(role);
        if role == Role::Assistant && self.previous != Some(Role::Assistant) {
            self.programmatic = false;
        }
        let mut link = Link {
            reaches: self.position.saturating_sub(usize::from(joined)),
            tokens: message.tokens,
            thinking_tokens: message.thinking_tokens,
            compaction: false,
        };
        for tie in ties {
            match tie {
                Tie::Calls("") | Tie::ClientResult => {}
                Tie::Calls(id) => drop(self.calls.insert(id, self.position)),
                Tie::Answers(id) => {
                    self.running.remove(id);
                    link.reaches = self.calls.get(id).map_or(link.reaches, |&call| call.min(link.reaches));
                }
                Tie::ServerCall(id) => drop(self.running.insert(id)),
                Tie::Programmatic => self.programmatic = true,
                Tie::Leads => self.led = true,
                Tie::Compaction => link.compaction = true,
            }
        }
        self.previous = Some(role);
        self.position += 1;
        link
    }

    fn follows_by_role(&self, role: Role) -> bool {
        match role {
            Role::User => false,
            Role::Tool => true,
            // Outside Chat, the assistant's entries in a row are one reply.
            Role::Assistant => self.format != Format::Chat && self.previous == Some(Role::Assistant),
            Role::System => self.format == Format::Messages,
        }
    }
}

/// Sets what depends on later messages, and returns the floor. `links` may go on past `messages`.
pub(super) fn settle(format: Format, messages: &mut [Message], links: &[Link]) -> usize {
    let compaction = links[..messages.len().min(links.len())].iter().rposition(|link| link.compaction);
    // Claude ignores what precedes a compaction block.
    let first_read = compaction.filter(|_| format == Format::Messages).unwrap_or(0);
    let mut reached = usize::MAX;
    for (position, (message, link)) in messages.iter_mut().zip(links).enumerate().rev() {
        reached = reached.min(link.reaches);
        message.joined = reached < position;
        (message.tokens, message.thinking_tokens) =
            if position < first_read { (0, 0) } else { (link.tokens, link.thinking_tokens) };
    }
    compaction.map_or(0, |position| position + 1)
}
