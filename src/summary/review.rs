//! Keeps of the model's notes what the conversation bears out, redacts it, and makes a summary, facts and proposals.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashSet};

use serde_json::Value;

use super::answer::{FactClaim, MemoryClaim, ModelNotes, bare};
use super::facts::{FactGrounds, MAX_NAMED_FACTS, SettledFact};
use super::proposals::{self, MemoryGrounds, NewWords};
use super::sources::{Quote, SourceTexts, TextAuthor};
use super::unread::{UnreadMessage, spoken_words};
use super::vocabulary::{Vocabulary, points_back};
use crate::config::Rules;
use crate::context::{bound_facts, fact_text, is_question};
use crate::domain::{DerivedFact, History, Summary, TextSpan, Time};
use crate::memory::rules::{Footing, Proposition, covers, is_private};
use crate::memory::{KnownMemory, Proposal};
use crate::privacy::{DataKind, Redacted, Redactor, VaultEntry, labels_in, mend_labels, resolve};
use crate::state::FactRecord;
use crate::telemetry::Metrics;
use crate::text::{Term, numbers, sentences, terms};

const MAX_SUMMARY_BYTES: usize = 5000;
/// A figure in an episode may be worked out from this many of the user's last texts.
const RECENT_TURNS: usize = 8;
const AUTHORS: [TextAuthor; 3] = [TextAuthor::User, TextAuthor::Assistant, TextAuthor::Tool];

/// What a job knew when it asked the model.
pub(super) struct ReviewInputs<'a> {
    pub(super) rules: &'a Rules,
    pub(super) history: &'a History,
    /// The system prompt, which may hold a catalogue.
    pub(super) instructions: &'a str,
    /// The answer to the history's last call.
    pub(super) answer: &'a str,
    pub(super) previous: Option<&'a Summary>,
    pub(super) unread: &'a [UnreadMessage],
    pub(super) known: &'a [KnownMemory],
    /// The topics that the user has asked in this conversation to have forgotten, each with the message that asks.
    pub(super) withdrawn: &'a [(usize, Vec<Term>)],
}

/// What a job stores in its session.
pub(super) struct SessionNotes {
    /// None if nothing is left of its text.
    pub(super) summary: Option<Summary>,
    /// The facts that this answer settled or withdrew.
    pub(super) facts: Vec<FactRecord>,
    pub(super) vault: Vec<VaultEntry>,
}

pub(super) struct NotesReview<'a> {
    inputs: &'a ReviewInputs<'a>,
    notes: &'a ModelNotes,
    sources: SourceTexts<'a>,
    /// What "the same as last time" can draw on: the known memories, less their labels, which are not this session's.
    remembered: String,
    vocabulary: OnceCell<Vocabulary>,
    /// It made the labels that the model saw, if any, and knows the values that the notes repeat.
    redactor: Redactor<'a>,
    personal_values: Vec<(DataKind, String)>,
}

impl<'a> NotesReview<'a> {
    pub(super) fn new(inputs: &'a ReviewInputs<'a>, notes: &'a ModelNotes, mut redactor: Redactor<'a>) -> Self {
        let sources = SourceTexts::of(inputs.history);
        let memories =
            notes.memories.iter().chain(&notes.episode).flat_map(|claim| [&claim.text, &claim.quote]).cloned();
        let facts: Vec<_> = notes.facts.iter().map(|claim| fact_text(&claim.value)).collect();
        let settled = Vocabulary::of(facts.iter().map(String::as_str));
        let written = memories.chain(facts).chain([notes.summary.clone()]).collect::<Vec<_>>().join("\n");
        for source in AUTHORS.into_iter().flat_map(|author| sources.starts(author)) {
            redactor.learn_repeated(source, &written);
        }
        // A secret may come from the system prompt, and needs no place since nothing brings it back.
        let listed = notes.personal_values.iter().map(|listed| (listed.kind, listed.value.trim().to_owned()));
        let personal_values: Vec<_> =
            listed.filter(|(kind, value)| kind.is_never_stored() || sources.place_of(value).is_some()).collect();
        personal_values.iter().for_each(|(kind, value)| redactor.learn_value(*kind, value));
        // A weak model offers the user's home as the destination of any order.
        let mut quotes =
            notes.facts.iter().map(|fact| &fact.quote).chain(notes.episode.iter().map(|claim| &claim.quote));
        let meant = if quotes.any(|quote| points_back(quote, &settled)) { inputs.known } else { &[] };
        let remembered = meant.iter().map(|memory| resolve(memory.text.as_str(), |_| Some("")) + "\n").collect();
        Self { inputs, notes, sources, remembered, vocabulary: OnceCell::new(), redactor, personal_values }
    }

    /// The proposals that rest on the user's new words, by when those were said. The episode is dated `episode_at`,
    /// and with no date there is none.
    pub(super) fn proposals(&mut self, episode_at: Option<Time>) -> BTreeMap<Time, Vec<Proposal>> {
        let (notes, &ReviewInputs { known, rules, .. }) = (self.notes, self.inputs);
        let claims: Vec<_> = notes.memories.iter().map(|claim| self.real_claim(claim)).collect();
        let (new_words, mut proposals) = (self.new_words(), BTreeMap::<_, Vec<_>>::new());
        let spoken =
            [TextAuthor::User, TextAuthor::Assistant].into_iter().flat_map(|author| self.sources.starts(author));
        let spoken = spoken.chain(known.iter().map(|memory| memory.text.as_str())).filter(|_| !claims.is_empty());
        let grounds =
            MemoryGrounds { new_words: &new_words, known, spoken: &Vocabulary::of(spoken), policy: &rules.memory };
        let is_real = new_words.last().is_some_and(|said| said.footing != Footing::RolePlay);
        // An episode that does not hold still shows that the session's earlier one is out of date.
        let episode_at = episode_at.filter(|_| is_real && notes.episode.is_some());
        let episode = episode_at.map(|at| (at, self.episode().unwrap_or(Proposal::RetireEpisode)));
        for (at, proposal) in claims.iter().filter_map(|claim| grounds.proposal(claim)).chain(episode) {
            let hidden = self.personal_values.iter().map(|(kind, value)| Proposal::Hide(*kind, value.clone()));
            let of_that_time = proposals.entry(at).or_insert_with(|| hidden.collect());
            if !of_that_time.contains(&proposal) {
                of_that_time.push(proposal);
            }
        }
        proposals
    }

    /// The summary and the facts, without what `is_forgotten_since` the time that it was said.
    pub(super) fn session_notes(
        mut self,
        is_forgotten_since: impl Fn(&str, Time) -> bool,
        metrics: &Metrics,
    ) -> SessionNotes {
        let &ReviewInputs { withdrawn, unread, rules, .. } = self.inputs;
        // What the user says again after asking to forget it counts again, as a product that they come back to does.
        let is_withdrawn = |real: &str, message: Option<usize>| {
            let said_at = unread.iter().find(|said| Some(said.message) == message).map(|said| said.at);
            let mut later = withdrawn.iter().filter(|(asked_in, _)| Some(*asked_in) >= message);
            is_forgotten_since(real, said_at.unwrap_or_default()) || later.any(|(_, topic)| covers(&terms(real), topic))
        };
        let is_declared = !rules.facts.fields.is_empty();
        let is_barred = |real: &str, message: usize| {
            is_withdrawn(real, message.checked_sub(1)) || (!is_declared && is_private(real, &rules.memory))
        };
        let (facts, mut derived) = self.facts(is_barred, metrics);
        // A summary that mentions what was forgotten reaches no brief, so such a fact is only stored.
        derived.retain(|fact| !is_forgotten_since(&self.real(&fact.to_string()), Time::default()));
        let text = self.summary_text(|real| is_withdrawn(real, None) || is_private(real, &rules.memory));

        let covers = self.inputs.history.messages.len();
        let mut summary = Summary { covers, text, derived, ..Summary::default() };
        let in_facts: Vec<_> = facts.iter().map(FactRecord::text).collect();
        let used = summary.texts().chain(in_facts.iter().map(String::as_str));
        let used: HashSet<_> = used.flat_map(labels_in).map(str::to_owned).collect();
        summary.values = used.iter().filter_map(|label| Some((label.clone(), self.source_of(label)?))).collect();
        let vault =
            used.into_iter().filter_map(|label| Some(VaultEntry { value: self.value_of(&label)?, label })).collect();
        SessionNotes { summary: Some(summary).filter(|summary| !summary.text.as_str().is_empty()), facts, vault }
    }

    fn summary_text(&mut self, is_barred: impl Fn(&str) -> bool) -> Redacted {
        let (only_shown, mut seen) = (self.memories_only_shown(), HashSet::new());
        let written = self.redacted(&self.notes.summary);
        let mut is_fit = |text: &str| {
            let real = self.real(text);
            let said = terms(&real);
            self.has_sources(text)
                && !only_shown.iter().any(|topic| covers(&said, topic))
                && !is_barred(&real)
                && seen.insert(bare(text))
        };
        let lines = written.as_str().lines().map(|line| {
            sentences(line).map(|range| &line[range]).filter(|sentence| is_fit(sentence)).collect::<Vec<_>>().join(" ")
        });
        let text = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        self.redactor.redact(&text).clipped(MAX_SUMMARY_BYTES)
    }

    /// The records of the facts that this answer changes, and all the facts as a brief is to show them.
    fn facts(
        &mut self,
        is_barred: impl Fn(&str, usize) -> bool,
        metrics: &Metrics,
    ) -> (Vec<FactRecord>, Vec<DerivedFact>) {
        let (policy, before) =
            (&self.inputs.rules.facts, self.inputs.previous.map_or(&[][..], |summary| &summary.derived));
        let real = |fact: &DerivedFact| SettledFact {
            name: fact.name.to_string(),
            value: self.real(fact.value.as_str()).into(),
            message: fact.message,
        };
        let earlier: Vec<_> = before.iter().map(real).collect();
        let mut settled = self.settled(&earlier, metrics);
        settled.retain(|fact| !is_barred(&format!("{}: {}", fact.name, fact_text(&fact.value)), fact.message));
        if policy.fields.is_empty() {
            settled.truncate(MAX_NAMED_FACTS);
            // The model names these anew each time, so one that it no longer mentions is over.
            let is_named = |name: &str| self.notes.facts.iter().any(|claim| bare(&claim.name) == bare(name));
            let over = earlier.into_iter().filter(|fact| !is_named(&fact.name));
            settled.extend(over.map(|fact| SettledFact { value: Value::Null, ..fact }));
        }
        let record = |fact: &SettledFact| FactRecord::new(&fact.name, &fact.value, fact.message, &mut self.redactor);
        let records: Vec<_> = settled.iter().map(record).collect();
        let is_unchanged = |fact: &&DerivedFact| records.iter().all(|record| *record.name() != fact.name);
        let mut derived: Vec<_> = before.iter().filter(is_unchanged).cloned().collect();
        derived.extend(records.iter().filter_map(|record| record.for_prompt(&mut self.redactor)));
        derived.retain(|fact| self.has_sources(fact.value.as_str()));
        derived.sort_by_key(|fact| fact.message);
        (records, derived)
    }

    /// The latest good value that the model gives for each name.
    fn settled(&self, earlier: &[SettledFact], metrics: &Metrics) -> Vec<SettledFact> {
        let (policy, mut settled) = (&self.inputs.rules.facts, Vec::<SettledFact>::new());
        let from_tools = &bound_facts(self.inputs.history, &policy.fields, 0);
        for claim in &self.notes.facts {
            let value = claim.value.as_str().map_or_else(|| claim.value.clone(), |text| self.real(text).into());
            let claim = FactClaim { name: claim.name.clone(), value, quote: self.real(&claim.quote) };
            let grounds =
                FactGrounds { policy, sources: &self.sources, conversation: self.vocabulary(), earlier, from_tools };
            match grounds.settle(&claim) {
                Ok(Some(fact))
                    if settled.iter().all(|other| other.name != fact.name || other.message <= fact.message) =>
                {
                    settled.retain(|other| other.name != fact.name);
                    settled.push(fact);
                }
                Ok(_) => {}
                Err(cause) => metrics.facts_dropped(cause, 1),
            }
        }
        settled
    }

    fn episode(&mut self) -> Option<Proposal> {
        let claim = self.real_claim(self.notes.episode.as_ref()?);
        let (_, author) = self.sources.message_of(&Quote::new(&claim.quote)?)?;
        // A quantity that the model worked out may stand nowhere in the conversation.
        let quotes: Vec<_> = self.notes.facts.iter().map(|fact| fact.quote.as_str()).collect();
        let steps = || quotes.iter().copied().chain(self.sources.starts(TextAuthor::User).take(RECENT_TURNS));
        let mut figures = numbers(&claim.text);
        figures.retain(|&figure| steps().any(|words| self.vocabulary().leads_to(figure, words)));
        let figures: Vec<_> = figures.iter().map(f64::to_string).collect();
        let conversation = Vocabulary::of(self.conversation().chain(figures.iter().map(String::as_str)));
        proposals::episode(&claim, &conversation).filter(|_| author == TextAuthor::User)
    }

    fn new_words(&mut self) -> Vec<NewWords> {
        let (&ReviewInputs { history, unread, .. }, mut new_words) = (self.inputs, Vec::new());
        for said in unread {
            let (reply, footing) = (history.reply_before(said.message), Footing::of(history, said.message));
            let asked = sentences(&reply).map(|range| &reply[range]).filter(|sentence| is_question(sentence)).last();
            for text in spoken_words(history, said.message) {
                let asked = asked.unwrap_or_default().to_owned();
                new_words.push(NewWords { text: self.without_secrets(&text), at: said.at, asked, footing });
            }
        }
        new_words
    }

    /// The claim with real values but no secret. Each personal value in it is noted, since a memory is redacted anew.
    fn real_claim(&mut self, claim: &MemoryClaim) -> MemoryClaim {
        let [quote, text, cues] = [&claim.quote, &claim.text, &claim.cues].map(|text| self.without_secrets(text));
        for span in self.redactor.redact_with_spans(&text).1 {
            self.personal_values.push((span.kind, text[span.range].to_owned()));
        }
        MemoryClaim { quote, text, cues, ..*claim }
    }

    fn conversation(&self) -> impl Iterator<Item = &str> {
        let ReviewInputs { instructions, answer, previous, .. } = *self.inputs;
        let settled = previous.into_iter().flat_map(|summary| &summary.derived).map(|fact| fact.value.as_str());
        let said = AUTHORS.into_iter().flat_map(|author| self.sources.starts(author));
        said.chain([instructions, answer, &self.remembered]).chain(settled)
    }

    fn vocabulary(&self) -> &Vocabulary {
        self.vocabulary.get_or_init(|| Vocabulary::of(self.conversation()))
    }

    /// The topics of the memories that the model was shown and the user has not mentioned.
    fn memories_only_shown(&self) -> Vec<Vec<Term>> {
        let known = self.inputs.known;
        let said: Vec<_> =
            self.sources.starts(TextAuthor::User).filter(|_| !known.is_empty()).flat_map(terms).collect();
        let remembered = known.iter().map(|memory| Proposition::of(memory.text.as_str()).topic().to_vec());
        remembered.filter(|topic| !covers(&said, topic)).collect()
    }

    /// False if `text` has a value that the conversation lacks, which was invented or is from elsewhere in the prompt.
    fn has_sources(&self, text: &str) -> bool {
        labels_in(text).all(|label| self.source_of(label).is_some())
    }

    /// Where the value behind a label stands in the history.
    fn source_of(&self, label: &str) -> Option<TextSpan> {
        let earlier = self.inputs.previous.and_then(|previous| previous.values.get(label)).copied();
        earlier.or_else(|| self.sources.place_of(&self.value_of(label)?))
    }

    fn value_of(&self, label: &str) -> Option<String> {
        let earlier = || Some(self.inputs.previous?.value_of(label, self.inputs.history)?.into_owned());
        self.redactor.value_of(label).map(str::to_owned).or_else(earlier)
    }

    /// `text` with the labels that the model was shown spelled as they were.
    fn mended(&self, text: &str) -> String {
        mend_labels(text, |label| self.value_of(label).is_some())
    }

    fn real(&self, text: &str) -> String {
        resolve(&self.mended(text), |label| self.value_of(label))
    }

    fn redacted(&mut self, text: &str) -> Redacted {
        let mended = self.mended(text);
        self.redactor.redact(&mended)
    }

    fn without_secrets(&mut self, text: &str) -> String {
        let redacted = self.redacted(text);
        self.real(redacted.as_str())
    }
}
