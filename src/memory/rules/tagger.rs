//! Gives each token of a sentence its cues: from the lexicon, or else from its suffix and its neighbours.

use std::collections::HashMap;
use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64;

use super::cue::*;
use super::lexicon::{CHOICES, GRAMMAR, MEANING, SLOTS, TOPICS};
use super::suffix::Suffix;
use super::token::{Pause, QuoteState, Token, cues_of, word_tokens};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Language {
    English,
    Spanish,
}

#[derive(Debug, Default)]
struct LexiconEntry {
    /// By language.
    cues: [Cues; 2],
    facet: [Option<Facet>; 2],
    /// Whether a longer phrase starts with it.
    continues: bool,
}

/// Every word and phrase, and every start of a phrase, by its key.
static LEXICON: LazyLock<HashMap<u64, LexiconEntry, foldhash::fast::FixedState>> = LazyLock::new(|| {
    let mut entries: HashMap<u64, LexiconEntry, _> = HashMap::default();
    let mut add = |language: Language, phrases: &str, cues: Cues, facet: Option<Facet>| {
        for phrase in phrases.split_whitespace() {
            let words = phrase.split('_').map(|word| xxh3_64(word.as_bytes()));
            let key = words.reduce(|start, word| {
                entries.entry(start).or_default().continues = true;
                phrase_key(start, word)
            });
            let entry = entries.entry(key.unwrap_or_default()).or_default();
            entry.cues[language as usize] |= cues;
            entry.facet[language as usize] = facet.or(entry.facet[language as usize]);
        }
    };
    for &(cues, english, spanish) in [GRAMMAR, MEANING, TOPICS].into_iter().flatten() {
        add(Language::English, english, cues, None);
        add(Language::Spanish, spanish, cues, None);
    }
    for (row, &(english, spanish)) in (0..).zip(SLOTS) {
        add(Language::English, english, LASTING, Some(Facet::Slot(row)));
        add(Language::Spanish, spanish, LASTING | I, Some(Facet::Slot(row)));
    }
    for (row, &(english, spanish)) in (0..).zip(CHOICES) {
        add(Language::English, english, PLAIN, Some(Facet::Choice(row)));
        add(Language::Spanish, spanish, PLAIN, Some(Facet::Choice(row)));
    }
    entries
});

fn phrase_key(start: u64, word: u64) -> u64 {
    start.rotate_left(23).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ word
}

/// The words and known phrases of `sentence`, each with its cues.
pub(super) fn tokens(sentence: &str, quote: &mut QuoteState) -> Vec<Token> {
    let words = word_tokens(sentence, quote);
    let language = language(sentence, &words);
    let mut tokens: Vec<Token> = Vec::with_capacity(words.len());
    let mut at = 0;
    while let Some(word) = words.get(at) {
        let mut token = word.clone();
        let known = if word.is(QUOTED) { None } else { longest_phrase(&words[at..], language) };
        if let Some((length, entry)) = known {
            token.at.end = words[at + length - 1].at.end;
            token.cues |= entry.cues[language as usize];
            token.facet = entry.facet[language as usize];
            at += length;
        } else {
            at += 1;
            if !word.is(QUOTED | NAME | CODE | NUMBER) {
                token.cues |= guess_cues(word, tokens.last(), words.get(at), language);
            }
        }
        let beside_number = tokens.last().into_iter().chain(words.get(at)).any(|near| near.is(NUMBER));
        if sentence[token.at.clone()].eq_ignore_ascii_case("may") && (word.is(NAME) || beside_number) {
            token.cues = DATE;
        }
        // Without its accent the Spanish "yes" would read as "if".
        let stands_alone = words.get(at).is_none_or(|next| next.pause > Pause::None);
        if matches!(&sentence[token.at.clone()], "sí" | "Sí") || (token.cues == IF && stands_alone) {
            token.cues = FILLER | ADVERB;
        }
        if token.is(COMMAND) && token.pause == Pause::None && awaits_noun(&tokens) {
            token.cues = token.cues.difference(COMMAND) | PLAIN;
        }
        if token.cues.is_empty() && is_standing_order(&tokens, &token, &words[at..], language) {
            token.cues = COMMAND;
        }
        tokens.push(token);
    }
    if cues_of(&tokens).any(PAST_DATE) {
        mark_unaccented_past(&mut tokens);
    }
    tokens
}

/// Whether `word` is the verb of "never touch…" or "nunca toques…": it is beside an "always" that has no subject.
fn is_standing_order(before: &[Token], word: &Token, after: &[Token], language: Language) -> bool {
    let mut opening = before.rsplit(|token| token.is(FILLER | AND | BUT)).next().unwrap_or_default().iter();
    let never_follows =
        || longest_phrase(after, language).is_some_and(|(_, next)| next.cues[language as usize].any(ALWAYS));
    let opens_order = opening.clone().any(|token| token.is(ALWAYS) || (token.is(NOT) && never_follows()))
        && opening.all(|token| token.is(ALWAYS | NOT | ME) || (token.cues == AUXILIARY));
    opens_order && (language == Language::English || word.suffix == Suffix::SecondPerson)
}

/// Whether `before` ends in an article and its modifiers, as it does for the last word of "my new book".
fn awaits_noun(before: &[Token]) -> bool {
    let modifies = |token: &&Token| token.pause == Pause::None && token.cues.difference(NUMBER | NAME | NEW).is_empty();
    let modifiers = before.iter().rev().take(2).take_while(modifies).count();
    before.iter().rev().nth(modifiers).is_some_and(|token| token.is(DETERMINER | MY))
}

/// Next to a past date, "compre" in a verb's place is "compré".
fn mark_unaccented_past(tokens: &mut [Token]) {
    for at in 0..tokens.len() {
        let opens = at == 0 || tokens[at - 1].is(DATE | ME | WH | FILLER | BUT | BECAUSE) || tokens[at - 1].cues == I;
        if opens && tokens[at].suffix == Suffix::BareVowel && tokens[at].cues.difference(COMMAND).is_empty() {
            tokens[at].cues = I | PAST;
        }
    }
}

fn longest_phrase(words: &[Token], language: Language) -> Option<(usize, &'static LexiconEntry)> {
    let first = words.first()?;
    let (mut key, mut found, mut longest) = (first.key, LEXICON.get(&first.key), None);
    for length in 1.. {
        let Some(entry) = found else { break };
        if !entry.cues[language as usize].is_empty() {
            longest = Some((length, entry));
        }
        match words.get(length) {
            Some(next) if entry.continues && next.pause == Pause::None => key = phrase_key(key, next.key),
            _ => break,
        }
        found = LEXICON.get(&key);
    }
    longest
}

fn language(sentence: &str, words: &[Token]) -> Language {
    let known = |language| -> usize {
        (0..words.len()).filter_map(|at| longest_phrase(&words[at..], language)).map(|(length, _)| length).sum()
    };
    let marked = usize::from(!sentence.is_ascii() && sentence.contains(['¿', '¡', 'ñ', 'á', 'é', 'í', 'ó', 'ú']));
    if known(Language::Spanish) + marked > known(Language::English) { Language::Spanish } else { Language::English }
}

/// The cues of a word that the lexicon does not know.
fn guess_cues(word: &Token, before: Option<&Token>, after: Option<&Token>, language: Language) -> Cues {
    let after_article = before.is_some_and(|token| token.is(DETERMINER | MY | PREPOSITION));
    let opens = word.pause > Pause::None || before.is_none_or(|token| token.is(I | ME | NOT | ADVERB | FILLER | BUT));
    let next = after.filter(|next| next.pause == Pause::None).and_then(|next| LEXICON.get(&next.key));
    let next = next.map(|entry| entry.cues[language as usize]).unwrap_or_default();
    let starts_clause = before.is_none_or(|token| token.is(FILLER));
    let after_subject = before.is_some_and(|token| token.is(ME | NOT | ALWAYS | ONLY) || token.cues == I);
    match (language, word.suffix) {
        (Language::English, Suffix::Ed) if !after_article => PAST,
        (Language::English, Suffix::Ing) | (Language::Spanish, Suffix::Gerund) => GERUND,
        (Language::English, Suffix::Ly) | (Language::Spanish, Suffix::Mente) => ADVERB,
        // A bare word that opens a clause and takes an object is an imperative.
        (_, Suffix::Other | Suffix::BareVowel) if starts_clause && next.any(DETERMINER | MY | ME) => COMMAND,
        (Language::English, _) => Cues::default(),
        _ if after_article => Cues::default(),
        (_, Suffix::FirstPast) => I | PAST,
        (_, Suffix::FirstFuture) => I | FUTURE,
        (_, Suffix::FirstPlural) => I,
        (_, Suffix::FirstPresent)
            if opens && (after_subject || (next.any(DETERMINER | PREPOSITION | MY | HABIT) && !next.any(OF))) =>
        {
            I
        }
        (_, Suffix::ThirdPast) => PAST,
        (_, Suffix::Conditional) if opens => UNREAL,
        (_, Suffix::Clitic) => COMMAND,
        _ => Cues::default(),
    }
}
