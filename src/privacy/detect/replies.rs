//! Values that only the question before them gives away, as "It is 4821" does after "What is your PIN?".

use super::known::KnownValue;
use super::lexicon::Roles;
use super::normalised::Normalised;
use super::questions;
use super::search::detect;
use super::span::Span;
use super::word::{TaggedText, Word};
use crate::privacy::{DataKind, PrivacyPolicy, Treatment};
use crate::text::{clip, sentences};

/// An answer comes early in a reply.
const MAX_REPLY_BYTES: usize = 300;
const MAX_STARTS: usize = 24;
const MAX_CUES: usize = 6;
/// "And the PIN?" asks without any of the words below.
const MAX_TERSE_WORDS: usize = 4;
const MAX_PASSPHRASE_WORDS: usize = 4;
const CUES: Roles = Roles::PASSWORD
    .union(Roles::SECRET)
    .union(Roles::CARD_CUE)
    .union(Roles::IBAN_CUE)
    .union(Roles::ID_CUE)
    .union(Roles::PHONE_CUE)
    .union(Roles::BIRTH_CUE)
    .union(Roles::CUE_PHRASE);
const ASKS: &str = "what when which enter type paste provide give tell send share confirm choose need have cual cuando
    introduce introduzca ingresa ingrese escribe escriba dime digame dame indica indique facilita facilite proporciona
    proporcione confirma confirme elige necesito qual digite informe quel wie";
/// A reply that opens with one of these is talk, not a passphrase.
const TALK: &str = "i it my the no not never yes ok okay sure thanks sorry why what which how wait skip cancel done
    forgot don si vale claro gracias por que cual la lo mi me espera";

/// The secrets in `reply`, and whatever in it answers `question` with a value.
pub(in crate::privacy) fn confided_values<'p>(
    question: &str,
    reply: &str,
    policy: &'p PrivacyPolicy,
) -> Vec<KnownValue<'p>> {
    let plain = Normalised::new(reply, &policy.patterns);
    let answered =
        answers(question, plain.text(), policy).into_iter().filter_map(|span| KnownValue::new(plain.text(), span));
    let secrets = detect(reply, policy).into_iter().filter(|span| span.treatment == Treatment::Drop);
    secrets.filter_map(|span| KnownValue::new(reply, span)).chain(answered).collect()
}

/// The values in `reply` that `question` asks for. They may overlap.
fn answers<'p>(question: &str, reply: &str, policy: &'p PrivacyPolicy) -> Vec<Span<'p>> {
    let (reply, mut found) = (clip(reply, MAX_REPLY_BYTES), Vec::new());
    let asked: Vec<_> = sentences(question).map(|range| TaggedText::new(&question[range])).collect();
    // Few sentences have a cue, and that is the cheaper thing to rule out.
    let requests = asked.iter().rev().filter(|sentence| cues(sentence).next().is_some() && may_ask(sentence));
    for cue in requests.flat_map(cues).take(MAX_CUES) {
        let lead = format!("{}: ", with_qualifiers(cue));
        for start in starts(reply).take(MAX_STARTS) {
            let rest = reply[start..].split(['”', '»']).next().unwrap_or_default();
            let here = detect_after(&lead, rest, policy).into_iter().filter(|span| span.range.start == 0);
            let here = here.map(|span| Span { range: start..start + span.range.end, ..span });
            // After a colon any word would pass for a password.
            found.extend(here.filter(|span| !is_plain_words(&reply[span.range.clone()])));
        }
    }
    // A request is read as a question, since "Tell me your name." asks as much as one.
    for request in asked.iter().rev().filter(|sentence| may_ask(sentence) || sentence.text.ends_with('?')).take(2) {
        let lead = format!("{}?\n", request.text.trim_end_matches(|c: char| !c.is_alphanumeric()));
        found.extend(named_in_answer(&lead, reply, policy));
    }
    // A name, a street or a passphrase shows only as the whole answer to the whole question.
    if !reply.contains(['"', '?', '\n'])
        && let Some(request) = asked.iter().rfind(|sentence| asks(sentence))
    {
        let lead = format!("{}: \"", request.text.trim_end_matches(['?', '.', ':']));
        let answer = reply.trim_end_matches(['.', ' ']);
        let tagged = TaggedText::new(answer);
        let is_talk = tagged.words().next().is_some_and(|word| word.is(TALK));
        let is_phrase = tagged.words().count() <= MAX_PASSPHRASE_WORDS && !is_talk;
        let has_password = found.iter().any(|span| span.kind == DataKind::Password);
        let whole = detect_after(&lead, &format!("{answer}\""), policy).into_iter();
        let whole = whole.filter(|span| span.range.end <= answer.len());
        found.extend(whole.filter(|span| span.treatment != Treatment::Drop || (is_phrase && !has_password)));
    }
    found
}

/// The name or the street with which `reply` answers the question in `lead`.
fn named_in_answer<'p>(lead: &str, reply: &str, policy: &'p PrivacyPolicy) -> Option<Span<'p>> {
    let joined = format!("{lead}{reply}");
    let normalised = Normalised::new(&joined, &policy.patterns);
    let tagged = TaggedText::new(normalised.text());
    let last = tagged.words().find(|word| word.after().starts_with("?\n"))?;
    let (kind, range) = questions::answer_after(last)?;
    let range = normalised.original(&range);
    Some(Span::built_in(kind, range.start.checked_sub(lead.len())?..range.end - lead.len(), policy))
}

/// What is found in `text` when it follows `lead`.
fn detect_after<'p>(lead: &str, text: &str, policy: &'p PrivacyPolicy) -> Vec<Span<'p>> {
    let shifted = |span: Span<'p>| {
        Some(Span { range: span.range.start.checked_sub(lead.len())?..span.range.end - lead.len(), ..span })
    };
    detect(&format!("{lead}{text}"), policy).into_iter().filter_map(shifted).collect()
}

fn cues<'t>(sentence: &'t TaggedText<'_>) -> impl Iterator<Item = Word<'t>> {
    sentence.words().filter(|word| word.has(CUES) && !word.is("pass"))
}

fn asks(sentence: &TaggedText<'_>) -> bool {
    let is_terse = sentence.text.ends_with(['?', ':']) && sentence.words().nth(MAX_TERSE_WORDS).is_none();
    is_terse || sentence.words().any(|word| word.is(ASKS))
}

fn may_ask(sentence: &TaggedText<'_>) -> bool {
    asks(sentence) || sentence.words().any(|word| word.is("your tu su sua seu votre ton dein ihr tua"))
}

/// The cue with its neighbours, since "API key" and "social security" are cues only as pairs.
fn with_qualifiers(cue: Word<'_>) -> &str {
    let last = cue.next().filter(|_| cue.has(Roles::CUE_PHRASE)).unwrap_or(cue);
    let first = cue.previous().unwrap_or(cue);
    let first = first.previous().filter(|joined| joined.gap_to(first) == "-").unwrap_or(first);
    &cue.text[first.start..last.end]
}

/// Where a value could start: after a space or an opening quote.
fn starts(reply: &str) -> impl Iterator<Item = usize> {
    let parts = |c: char| c.is_whitespace() || "\"'`“«".contains(c);
    let opens = move |&(at, c): &(usize, char)| !parts(c) && reply[..at].chars().next_back().is_none_or(parts);
    reply.char_indices().filter(opens).map(|(at, _)| at)
}

fn is_plain_words(value: &str) -> bool {
    let letters = value.trim_end_matches(['!', '?']);
    // A long run of letters is a token, not a word.
    letters.len() < 20 && letters.chars().all(|c| c.is_alphabetic() || " '’-".contains(c))
}
