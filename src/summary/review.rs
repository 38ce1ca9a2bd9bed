//! Keeps of the model's notes what the conversation bears out, redacts it, and makes a summary and proposals of it.

use std::collections::{BTreeMap, HashSet};

use super::answer::{Claim, ModelNotes, bare, loops};
use super::proposals::{MemoryGrounds, UnreadMessage};
use super::sources::{SourceTexts, without_speaker};
use crate::config::MemoryPolicy;
use crate::domain::{History, RecordId, Summary, TextSpan, Time};
use crate::memory::Proposal;
use crate::memory::rules::{Proposition, covers};
use crate::privacy::{DataKind, Redacted, Redactor, VaultEntry, labels, mend_labels, resolve};
use crate::text::{Term, prose, sentences, terms};

const MAX_SUMMARY_BYTES: usize = 5000;
const MAX_FACT_BYTES: usize = 240;
const MAX_FACTS: usize = 8;
/// The rules search this much of the user's texts, and as much of the others, for values that the notes repeat.
const SEARCHED_BYTES: usize = 256 << 10;
const SEARCHED_BYTES_EACH: usize = 8 << 10;
/// What follows a fact, ahead of the number of its source.
const SOURCE_MARK: &str = " (message ";

/// What a job knew when it asked the model.
pub(super) struct ReviewInputs<'a> {
    pub(super) history: &'a History,
    pub(super) previous: Option<&'a Summary>,
    pub(super) unread: &'a [UnreadMessage],
    pub(super) known: &'a [(RecordId, Redacted)],
    /// The topics that the user has asked in this conversation to have forgotten.
    pub(super) withdrawn: &'a [Vec<Term>],
}

pub(super) struct NotesReview<'a> {
    inputs: &'a ReviewInputs<'a>,
    notes: &'a ModelNotes,
    sources: SourceTexts<'a>,
    /// It made the labels that the model saw, if any, and knows the values that the notes repeat.
    redactor: Redactor<'a>,
    personal_values: Vec<(DataKind, String)>,
}

impl<'a> NotesReview<'a> {
    pub(super) fn new(inputs: &'a ReviewInputs<'a>, notes: &'a ModelNotes, mut redactor: Redactor<'a>) -> Self {
        let sources = SourceTexts::of(inputs.history);
        let claims = notes.facts.iter().chain(&notes.memories).map(|claim| claim.text.as_str());
        let written = claims.chain([notes.summary.as_str()]).collect::<Vec<_>>().join("\n");
        for source in [true, false].map(|of_user| sources.starts(of_user, SEARCHED_BYTES_EACH, SEARCHED_BYTES)) {
            source.for_each(|source| redactor.learn_repeated(source, &written));
        }
        // A secret may come from the system prompt, and needs no place since nothing brings it back.
        let listed = notes.personal_values.iter().map(|listed| (listed.kind, listed.value.trim().to_owned()));
        let personal_values: Vec<_> =
            listed.filter(|(kind, value)| kind.is_never_stored() || sources.place_of(value).is_some()).collect();
        personal_values.iter().for_each(|(kind, value)| redactor.learn_value(*kind, value));
        Self { inputs, notes, sources, redactor, personal_values }
    }

    /// The summary without the sentences for which `is_forgotten` holds. None if nothing is left of its text.
    pub(super) fn summary(&mut self, is_forgotten: impl Fn(&str) -> bool) -> Option<(Summary, Vec<VaultEntry>)> {
        let (barred, mut seen) = (self.barred_topics(), HashSet::new());
        let written = self.redacted(&self.notes.summary);
        let facts: Vec<_> = self.notes.facts.iter().filter_map(|fact| self.with_source(fact)).collect();
        let facts: Vec<_> = facts.iter().map(|fact| self.redacted(fact)).collect();
        let mut is_fit = |text: &str| {
            let real = self.real(text);
            let said = terms(&real);
            // A value that the conversation lacks was invented, or was taken from elsewhere in the prompt.
            labels(text).all(|label| self.source_of(&text[label]).is_some())
                && !barred.iter().any(|topic| covers(&said, topic))
                && !is_forgotten(&real)
                && seen.insert(bare(text))
        };
        let lines = written.as_str().lines().map(|line| {
            sentences(line).map(|range| &line[range]).filter(|sentence| is_fit(sentence)).collect::<Vec<_>>().join(" ")
        });
        let text = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        let facts: Vec<_> = facts.into_iter().filter(|fact| is_fit(fact.as_str())).take(MAX_FACTS).collect();
        let text = self.redactor.redact(&text).clipped(MAX_SUMMARY_BYTES);

        let mut summary = Summary { covers: self.inputs.history.messages.len(), text, facts, values: BTreeMap::new() };
        let used = summary.texts().flat_map(|text| labels(text).map(|range| &text[range]));
        let placed: BTreeMap<_, _> =
            used.filter_map(|label| Some((label.to_owned(), self.source_of(label)?))).collect();
        summary.values = placed.iter().map(|(label, (place, _))| (label.clone(), *place)).collect();
        let vault = placed.into_iter().map(|(label, (_, value))| VaultEntry { label, value }).collect();
        (!summary.is_blank()).then_some((summary, vault))
    }

    /// The proposals that rest on the user's new words, by when those were said.
    pub(super) fn proposals(&mut self, policy: &MemoryPolicy) -> BTreeMap<Time, Vec<Proposal>> {
        let (&ReviewInputs { history, unread, known, .. }, mut new_words) = (self.inputs, Vec::new());
        for (at, text) in unread.iter().flat_map(|said| said.words(history).map(|text| (said.at, text))) {
            new_words.extend(prose(&text).into_iter().map(|range| (at, self.without_secrets(&text[range]))));
        }
        let claims = self.notes.memories.iter().map(|claim| {
            let (quote, text) = (self.without_secrets(&claim.quote), self.without_secrets(&claim.text));
            Claim { quote, text, ..*claim }
        });
        let claims: Vec<_> = claims.collect();
        let mut proposals = MemoryGrounds { new_words, known, policy }.proposals(&claims);
        for of_one_time in proposals.values_mut() {
            of_one_time
                .splice(..0, self.personal_values.iter().map(|(kind, value)| Proposal::Hide(*kind, value.clone())));
        }
        proposals
    }

    /// What was withdrawn, and the memories that the model was shown and the user has not mentioned.
    fn barred_topics(&self) -> Vec<Vec<Term>> {
        let ReviewInputs { known, withdrawn, .. } = self.inputs;
        let said = self.sources.starts(true, SEARCHED_BYTES_EACH, if known.is_empty() { 0 } else { SEARCHED_BYTES });
        let said: Vec<_> = said.flat_map(terms).collect();
        let remembered = known.iter().map(|(_, text)| Proposition::of(text.as_str()).topic().to_vec());
        remembered.filter(|topic| !covers(&said, topic)).chain(withdrawn.iter().cloned()).collect()
    }

    /// A fact with the number of the message that it rests on. One of the previous summary's may be carried over.
    fn with_source(&self, fact: &Claim) -> Option<String> {
        let unmarked = |text: &str| text.split(SOURCE_MARK).next().unwrap_or_default().trim().to_owned();
        let text = Some(unmarked(&fact.text)).filter(|text| text.len() <= MAX_FACT_BYTES && !loops(text))?;
        let real = self.real(&text);
        if let Some(message) = self.sources.message_behind(&real, &self.real(without_speaker(&fact.quote))) {
            return Some(format!("{text}{SOURCE_MARK}{})", message + 1));
        }
        let mut earlier = self.inputs.previous?.facts.iter().map(Redacted::as_str);
        earlier.find(|earlier| bare(&unmarked(&self.real(earlier))) == bare(&real)).map(str::to_owned)
    }

    /// The place and the text of the value behind a label.
    fn source_of(&self, label: &str) -> Option<(TextSpan, String)> {
        let value = self.value_of(label)?;
        let earlier = self.inputs.previous.and_then(|previous| previous.values.get(label)).copied();
        Some((earlier.or_else(|| self.sources.place_of(&value))?, value))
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
