//! Turns the model's claims about the user into proposals, where the user's own new words bear them out.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::answer::{Claim, MemoryAction, bare, loops};
use super::grounding::{agrees, denies, shares_subject};
use super::sources::{MIN_QUOTE_BYTES, rests_on, without_speaker};
use crate::config::MemoryPolicy;
use crate::domain::{History, MemoryKind, Part, RecordId, Time};
use crate::memory::rules::{Forget, Proposition, Reach, Refusal, Relation, Verdict, covers, judge, reach};
use crate::memory::{Proposal, Proposed};
use crate::privacy::Redacted;
use crate::text::{sentences, terms};

/// This much of each text of the user's can teach a memory.
const SPOKEN_BYTES: usize = 4096;
/// A quote may run over this many sentences.
const MAX_SENTENCES: usize = 3;

/// A message of the user's that was new in some call, and that no model has yet read for memories.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct UnreadMessage {
    pub(super) message: usize,
    pub(super) digest: u128,
    pub(super) at: Time,
}

impl UnreadMessage {
    pub(super) fn words<'h>(&self, history: &'h History) -> impl Iterator<Item = Cow<'h, str>> + use<'h> {
        let message = history.messages.get(self.message).filter(|message| message.has_user_text());
        let texts = message.into_iter().flat_map(|message| &message.parts).filter(|part| matches!(part, Part::Text(_)));
        texts.map(|part| part.start(SPOKEN_BYTES))
    }
}

/// What the model's claims about the user are checked against.
pub(super) struct MemoryGrounds<'a> {
    /// The user's own new words, with real values but no secret, and when they were said.
    pub(super) new_words: Vec<(Time, String)>,
    /// The memories that the model was shown, in the order of their numbers.
    pub(super) known: &'a [(RecordId, Redacted)],
    pub(super) policy: &'a MemoryPolicy,
}

impl MemoryGrounds<'_> {
    /// The proposals that rest on the user's new words, by when those were said. `claims` have real values.
    pub(super) fn proposals(&self, claims: &[Claim]) -> BTreeMap<Time, Vec<Proposal>> {
        let mut proposals = BTreeMap::<_, Vec<_>>::new();
        for (at, proposal) in claims.iter().filter_map(|claim| self.proposal(claim)) {
            let of_that_time = proposals.entry(at).or_default();
            if !of_that_time.contains(&proposal) {
                of_that_time.push(proposal);
            }
        }
        proposals
    }

    fn proposal(&self, claim: &Claim) -> Option<(Time, Proposal)> {
        let quote = Some(bare(without_speaker(&claim.quote))).filter(|quote| quote.len() >= MIN_QUOTE_BYTES)?;
        let (mut new_words, policy) = (self.new_words.iter(), self.policy);
        let (at, words) = new_words.find_map(|(at, text)| Some((*at, sentences_around(text, &quote)?)))?;
        if !may_teach(words, policy) {
            return None;
        }
        let text = claim.text.trim().to_owned();
        let proposed = (rests_on(&text, words) && agrees(words, &text) && !loops(&text)).then(|| Proposed {
            text: text.clone(),
            kind: MemoryKind::Semantic,
            words: words.to_owned(),
        });
        let known = claim.number.and_then(|number| self.known.get(number.checked_sub(1)?));
        let about = |said: &str| {
            let said = terms(said);
            known.filter(|(_, old)| Proposition::of(old.as_str()).topic().iter().any(|term| said.contains(term)))
        };
        let is_withdrawn = |old: &Redacted| withdraws(words, old.as_str(), policy);
        // A hard limit, such as an allergy, gives way only to its opposite.
        let gives_way = |old: &Redacted| {
            let is_about_it = shares_subject(words, old.as_str()) && shares_subject(&text, old.as_str());
            is_withdrawn(old) || (is_about_it && reach(old.as_str()) != Reach::Constraint)
        };
        let proposal = match claim.action {
            MemoryAction::Add => Proposal::Add(proposed?),
            MemoryAction::Replace => match about(&format!("{words} {text}")).filter(|(_, old)| gives_way(old)) {
                Some(&(id, _)) => Proposal::Supersede { id, with: proposed? },
                None => Proposal::Add(proposed?),
            },
            MemoryAction::Confirm => {
                Proposal::Confirm(about(words).filter(|(_, old)| agrees(words, old.as_str()) && !is_withdrawn(old))?.0)
            }
            MemoryAction::Delete => Proposal::Delete(about(words).filter(|(_, old)| is_withdrawn(old))?.0),
        };
        Some((at, proposal))
    }
}

/// False if the rules see nothing in the words that could bear on a memory.
pub(super) fn may_teach(words: &str, policy: &MemoryPolicy) -> bool {
    use Refusal::{Guess, Hypothetical, Passing, Question, Quoted, Secret, SmallTalk};
    judge(words, policy).iter().any(|judgement| {
        !matches!(
            judgement.verdict,
            Verdict::Refuse(SmallTalk | Question | Guess | Hypothetical | Quoted | Passing | Secret)
        )
    })
}

/// Whether the words ask for the memory `old` to be forgotten, or contradict it.
fn withdraws(words: &str, old: &str, policy: &MemoryPolicy) -> bool {
    let held = Proposition::of(old);
    let mut clauses = judge(words, policy).into_iter();
    denies(words, old)
        || clauses.any(|clause| match clause.verdict {
            Verdict::Forget(Forget::About(gist)) => covers(held.topic(), gist.topic()),
            Verdict::Forget(Forget::Previous | Forget::Everything) => true,
            Verdict::Keep(_) => Proposition::of(clause.words).relation(&held) == Relation::Replaces,
            Verdict::Refuse(_) => false,
        })
}

/// The fewest whole sentences of `text` that hold the quote. A part of one could leave out its "if" or its "not".
fn sentences_around<'t>(text: &'t str, quote: &str) -> Option<&'t str> {
    let ranges: Vec<_> = sentences(text).collect();
    let runs = (1..=MAX_SENTENCES).flat_map(|length| ranges.windows(length));
    runs.filter_map(|run| text.get(run.first()?.start..run.last()?.end)).find(|words| bare(words).contains(quote))
}
