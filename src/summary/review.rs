//! Keeps of the model's notes what the input bears out, and makes a summary and proposals of it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use super::answer::{Change, Claim, Notes, bare, loops};
use super::grounding::{agrees, denies, shares_subject};
use super::prompt::notes;
use super::view::View;
use crate::config::MemoryPolicy;
use crate::domain::{History, MemoryKind, RecordId, Summary, TextSpan, Time};
use crate::memory::rules::{Forget, Proposition, Reach, Refusal, Relation, Verdict, covers, judge, reach};
use crate::memory::{Proposal, Proposed};
use crate::privacy::{Redacted, Redactor, VaultEntry, labels, mend_labels, resolve};
use crate::text::{Term, clip, sentences, terms};

const SUMMARY_BYTES: usize = 1400;
const FACT_BYTES: usize = 240;
const MAX_FACTS: usize = 8;
const SHORTEST_QUOTE: usize = 4;
/// A quote may run over this many sentences.
const MAX_SENTENCES: usize = 3;
/// Requests to forget are looked for in this much of a message.
const SPOKEN_BYTES: usize = 4096;

/// All that the model is shown.
pub(super) struct Sources {
    pub(super) previous: Option<Arc<Summary>>,
    pub(super) view: View,
    pub(super) known: Vec<(RecordId, Redacted)>,
    pub(super) withdrawn: Withdrawn,
}

/// What the user has asked to have forgotten, in the messages that no summary covers yet.
#[derive(Default)]
pub(super) struct Withdrawn {
    topics: Vec<Vec<Term>>,
    /// Everything up to this message.
    pub(super) through: Option<usize>,
}

impl Withdrawn {
    pub(super) fn find(history: &History, from: usize, policy: &MemoryPolicy) -> Self {
        let (mut withdrawn, mut last_said) = (Self::default(), Vec::new());
        // The message that "forget what I just said" means may lie before `from`.
        for (number, message) in history.messages.iter().enumerate().skip(from.saturating_sub(1)) {
            for (_, text) in message.user_texts() {
                let mut said = Vec::new();
                for judgement in judge(clip(&text, SPOKEN_BYTES), policy) {
                    match judgement.verdict {
                        Verdict::Forget(Forget::About(gist)) => withdrawn.topics.push(gist.topic().to_vec()),
                        Verdict::Forget(Forget::Previous) if said.is_empty() => withdrawn.topics.append(&mut last_said),
                        Verdict::Forget(Forget::Previous) => withdrawn.topics.append(&mut said),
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

pub(super) struct Review<'a> {
    sources: &'a Sources,
    history: &'a History,
    /// The earlier notes and the conversation's lines, each with its bare form.
    lines: Vec<(String, String)>,
    /// The terms that no part of the summary may state.
    barred: Vec<Vec<Term>>,
}

impl<'a> Review<'a> {
    pub(super) fn new(sources: &'a Sources, history: &'a History) -> Self {
        let lines = notes(sources.previous.as_deref()).into_iter().chain(sources.view.lines.iter().cloned());
        let lines: Vec<_> = lines.map(|line| (bare(&line), line)).collect();
        // A memory that got into a summary would outlive being forgotten.
        let in_conversation: Vec<_> = lines.iter().flat_map(|(_, line)| terms(line)).collect();
        let remembered = sources.known.iter().map(|(_, text)| Proposition::of(text.as_str()).topic().to_vec());
        let barred = remembered.filter(|topic| !covers(&in_conversation, topic));
        Self { barred: barred.chain(sources.withdrawn.topics.iter().cloned()).collect(), sources, history, lines }
    }

    /// None if nothing is left of the summary's text.
    pub(super) fn summary(&self, notes: &Notes, redactor: &mut Redactor) -> Option<(Summary, Vec<VaultEntry>)> {
        let mut seen = HashSet::new();
        let mut is_fit = |text: &&str| self.may_state(text) && seen.insert(bare(text));
        let written = self.mended(&notes.summary);
        let kept: Vec<_> = sentences(&written).map(|range| &written[range]).filter(&mut is_fit).collect();
        let text = redactor.redact(&kept.join(" ")).clipped(SUMMARY_BYTES);
        let facts: Vec<_> =
            notes.facts.iter().filter(|fact| self.has_source(fact)).map(|fact| self.mended(&fact.text)).collect();
        let facts = facts.iter().map(|fact| fact.trim()).filter(is_fit).take(MAX_FACTS);
        let facts: Vec<_> = facts.map(|fact| redactor.redact(fact).clipped(FACT_BYTES)).collect();

        let (mut values, mut vault) = (BTreeMap::new(), BTreeMap::new());
        let texts = [&text].into_iter().chain(&facts).map(Redacted::as_str);
        for label in texts.flat_map(|text| labels(text).map(|range| &text[range])) {
            // The model's own wording can show a value for what it is, where the conversation's did not.
            let found_late = || self.sources.view.place_of(self.history, redactor.value_of(label)?);
            let Some(place) = self.place_of(label).or_else(found_late) else { continue };
            values.insert(label.to_owned(), place);
            vault.extend(self.text_at(place).map(|value| (label.to_owned(), value)));
        }
        let vault = vault.into_iter().map(|(label, value)| VaultEntry { label, value }).collect();
        (!kept.is_empty()).then_some((Summary { covers: self.history.messages.len(), text, facts, values }, vault))
    }

    /// The proposals that rest on the user's new words, by when those were said.
    pub(super) fn proposals(&self, notes: &Notes, policy: &MemoryPolicy) -> BTreeMap<Time, Vec<Proposal>> {
        let mut proposals = BTreeMap::<_, Vec<_>>::new();
        for (at, proposal) in notes.memories.iter().filter_map(|claim| self.proposal(claim, policy)) {
            let of_that_time = proposals.entry(at).or_default();
            if !of_that_time.contains(&proposal) {
                of_that_time.push(proposal);
            }
        }
        proposals
    }

    fn proposal(&self, claim: &Claim, policy: &MemoryPolicy) -> Option<(Time, Proposal)> {
        let quote = quoted(&self.resolved(&claim.quote))?;
        let mut new_words = self.sources.view.new_words.iter();
        let (at, words) = new_words.find_map(|(at, text)| Some((*at, sentences_around(text, &quote)?)))?;
        if !may_teach(words, policy) {
            return None;
        }
        let text = self.resolved(claim.text.trim());
        let proposed = (rests_on(&text, words) && agrees(words, &text) && !loops(&text)).then(|| Proposed {
            text: text.clone(),
            kind: MemoryKind::Semantic,
            words: words.to_owned(),
        });
        let known = claim.number.and_then(|number| self.sources.known.get(number.checked_sub(1)?));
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
            Change::Add => Proposal::Add(proposed?),
            Change::Replace => match about(&format!("{words} {text}")).filter(|(_, old)| gives_way(old)) {
                Some(&(id, _)) => Proposal::Supersede { id, with: proposed? },
                None => Proposal::Add(proposed?),
            },
            Change::Confirm => {
                Proposal::Confirm(about(words).filter(|(_, old)| agrees(words, old.as_str()) && !is_withdrawn(old))?.0)
            }
            Change::Delete => Proposal::Delete(about(words).filter(|(_, old)| is_withdrawn(old))?.0),
        };
        Some((at, proposal))
    }

    fn has_source(&self, fact: &Claim) -> bool {
        let Some(quote) = quoted(&fact.quote) else { return false };
        !loops(&fact.text) && self.lines.iter().any(|(bare, line)| bare.contains(&quote) && rests_on(&fact.text, line))
    }

    fn may_state(&self, text: &str) -> bool {
        let said = terms(&self.resolved(text));
        labels(text).all(|label| self.place_of(&text[label]).is_some())
            && !self.barred.iter().any(|topic| covers(&said, topic))
    }

    fn place_of(&self, label: &str) -> Option<TextSpan> {
        let earlier = || self.sources.previous.as_ref()?.values.get(label);
        self.sources.view.values.get(label).or_else(earlier).copied()
    }

    fn text_at(&self, quote: TextSpan) -> Option<String> {
        Some(self.history.part(quote.place())?.passages()?.get(quote.range())?.into_owned())
    }

    fn resolved(&self, text: &str) -> String {
        resolve(&self.mended(text), |label| self.text_at(self.place_of(label)?))
    }

    /// `text` with the labels that the model was shown spelled as they were.
    fn mended(&self, text: &str) -> String {
        mend_labels(text, |label| self.place_of(label).is_some())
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

fn quoted(quote: &str) -> Option<String> {
    // Models tend to copy the speaker's mark along with the words.
    let words = quote.trim_start().strip_prefix('[').and_then(|rest| Some(rest.split_once("] ")?.1)).unwrap_or(quote);
    Some(bare(words)).filter(|quote| quote.len() >= SHORTEST_QUOTE)
}

/// The fewest whole sentences of `text` that hold the quote. A part of one could leave out its "if" or its "not".
fn sentences_around<'t>(text: &'t str, quote: &str) -> Option<&'t str> {
    let ranges: Vec<_> = sentences(text).collect();
    let runs = (1..=MAX_SENTENCES).flat_map(|length| ranges.windows(length));
    runs.filter_map(|run| text.get(run.first()?.start..run.last()?.end)).find(|words| bare(words).contains(quote))
}

/// A true quote does not make any text true: a third of its terms, and all of its numbers, must be in the source.
fn rests_on(text: &str, source: &str) -> bool {
    let (said, there) = (terms(text), terms(source));
    let shared = said.iter().filter(|term| there.contains(term)).count();
    let numbers = |text: &str| -> HashSet<String> {
        text.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).map(str::to_owned).collect()
    };
    shared > 0 && shared * 3 >= said.len() && numbers(text).is_subset(&numbers(source))
}
