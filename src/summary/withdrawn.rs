//! What the user has asked to have forgotten within one conversation, whether or not it ever was a memory.

use crate::config::MemoryPolicy;
use crate::domain::History;
use crate::memory::rules::{Forget, Proposition, Verdict, judge};
use crate::text::{Term, clip};

/// Requests to forget are looked for in this much of a message.
const SPOKEN_BYTES: usize = 4096;

/// The requests to forget in the messages from some point on.
#[derive(Default)]
pub(super) struct WithdrawnTopics {
    /// Each with the message that asks.
    pub(super) topics: Vec<(usize, Vec<Term>)>,
    /// Everything up to this message.
    pub(super) through: Option<usize>,
}

impl WithdrawnTopics {
    pub(super) fn find(history: &History, from: usize, policy: &MemoryPolicy) -> Self {
        let (mut withdrawn, mut last_said) = (Self::default(), Vec::new());
        // The message that "forget what I just said" means may lie before `from`.
        for (number, message) in history.messages.iter().enumerate().skip(from.saturating_sub(1)) {
            for (_, text) in message.user_texts() {
                let mut said = Vec::new();
                for judgement in judge(clip(&text, SPOKEN_BYTES), policy) {
                    match judgement.verdict {
                        Verdict::Forget(Forget::About(gist)) => withdrawn.topics.push((number, gist.topic().to_vec())),
                        Verdict::Forget(Forget::Previous) => {
                            let meant = if said.is_empty() { &mut last_said } else { &mut said };
                            withdrawn.topics.extend(meant.drain(..).map(|topic| (number, topic)));
                        }
                        Verdict::Forget(Forget::Everything) if number >= from => withdrawn.through = Some(number),
                        Verdict::Keep(_) => said.push(Proposition::of(judgement.words).topic().to_vec()),
                        Verdict::Forget(Forget::Everything) | Verdict::Refuse(_) => {}
                    }
                }
                last_said = said;
            }
        }
        withdrawn
    }
}
