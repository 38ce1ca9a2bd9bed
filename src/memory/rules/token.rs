//! Reads a sentence into tokens: words and known phrases, each with its cues.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64;

use super::cue::*;
use super::lexicon::{CHOICES, GRAMMAR, MEANING, SLOTS, TOPICS};
use crate::text::plain_lowercase;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Language {
    English,
    Spanish,
}

/// The punctuation before a token.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pause {
    None,
    Comma,
    /// A semicolon or a dash.
    Break,
    Colon,
    /// The Spanish opening question mark.
    Asks,
}

#[derive(Debug, Clone)]
pub(super) struct Token {
    pub at: Range<usize>,
    pub cues: Cues,
    pub facet: Option<Facet>,
    pub pause: Pause,
    key: u64,
    /// What the lexicon has for its first word.
    entry: Option<&'static Entry>,
    ending: Ending,
}

/// What a word's ending suggests, should the lexicon not know the word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Ending {
    Other,
    Ed,
    Ing,
    Ly,
    /// Spanish from here on: "compré", "viajamos".
    FirstPast,
    FirstFuture,
    FirstPlural,
    /// An unstressed "-o", which is a verb only in a verb's place.
    FirstPresent,
    ThirdPast,
    Conditional,
    Gerund,
    Mente,
    /// An imperative with "me" attached.
    Clitic,
    /// "Compre", "sali": a first person past without its accent, or a present or an order.
    BareVowel,
}

#[derive(Debug, Default)]
struct Entry {
    /// By language.
    cues: [Cues; 2],
    facet: [Option<Facet>; 2],
    /// Whether a longer phrase starts with it.
    continues: bool,
}

static ENTRIES: LazyLock<HashMap<u64, Entry, foldhash::fast::FixedState>> = LazyLock::new(|| {
    let mut entries: HashMap<u64, Entry, _> = HashMap::default();
    let mut add = |language: Language, phrases: &str, cues: Cues, facet: Option<Facet>| {
        for phrase in phrases.split_whitespace() {
            let words = phrase.split('_').map(|word| xxh3_64(word.as_bytes()));
            let key = words.reduce(|start, word| {
                entries.entry(start).or_default().continues = true;
                chain(start, word)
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

fn chain(start: u64, word: u64) -> u64 {
    start.rotate_left(23).wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ word
}

impl Token {
    pub(super) fn is(&self, cues: Cues) -> bool {
        self.cues.any(cues)
    }
}

/// All the cues of `tokens`.
pub(super) fn cues_of(tokens: &[Token]) -> Cues {
    tokens.iter().fold(Cues::default(), |all, token| all | token.cues)
}

/// Whether a double quote is open. It carries over from one sentence to the next.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum TextSpan {
    #[default]
    Closed,
    Open,
}

pub(super) fn tokens(sentence: &str, quote: &mut TextSpan) -> Vec<Token> {
    let words = words(sentence, quote);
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
                token.cues |= by_ending(word, tokens.last(), words.get(at), language);
            }
        }
        let beside_number = tokens.last().into_iter().chain(words.get(at)).any(|near| near.is(NUMBER));
        if sentence[token.at.clone()].eq_ignore_ascii_case("may") && (word.is(NAME) || beside_number) {
            token.cues = DATE;
        }
        // Without its accent the Spanish "yes" would read as "if".
        if matches!(&sentence[token.at.clone()], "sí" | "Sí") {
            token.cues = FILLER | ADVERB;
        }
        if token.is(COMMAND) && token.pause == Pause::None && awaits_noun(&tokens) {
            token.cues = token.cues.without(COMMAND | TASK) | PLAIN;
        }
        tokens.push(token);
    }
    if cues_of(&tokens).any(BYGONE) {
        mark_unaccented_past(&mut tokens);
    }
    tokens
}

/// Whether `before` ends in an article and its modifiers, as it does for the last word of "a 5K run".
fn awaits_noun(before: &[Token]) -> bool {
    let modifies = |token: &&Token| token.pause == Pause::None && token.cues.without(NUMBER | NAME | NEW).is_empty();
    let modifiers = before.iter().rev().take(2).take_while(modifies).count();
    before.iter().rev().nth(modifiers).is_some_and(|token| token.is(DETERMINER | MY))
}

/// Next to a past date, "compre" in a verb's place is "compré".
fn mark_unaccented_past(tokens: &mut [Token]) {
    for at in 0..tokens.len() {
        let opens = at == 0 || tokens[at - 1].is(DATE | ME | WH | FILLER | BUT | BECAUSE) || tokens[at - 1].cues == I;
        if opens && tokens[at].ending == Ending::BareVowel && tokens[at].cues.without(COMMAND).is_empty() {
            tokens[at].cues = I | PAST;
        }
    }
}

fn longest_phrase(words: &[Token], language: Language) -> Option<(usize, &'static Entry)> {
    let first = words.first()?;
    let (mut key, mut found, mut longest) = (first.key, first.entry, None);
    for length in 1.. {
        let Some(entry) = found else { break };
        if !entry.cues[language as usize].is_empty() {
            longest = Some((length, entry));
        }
        match words.get(length) {
            Some(next) if entry.continues && next.pause == Pause::None => key = chain(key, next.key),
            _ => break,
        }
        found = ENTRIES.get(&key);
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

fn by_ending(word: &Token, before: Option<&Token>, after: Option<&Token>, language: Language) -> Cues {
    let after_article = before.is_some_and(|token| token.is(DETERMINER | MY | PREPOSITION));
    let opens = word.pause > Pause::None || before.is_none_or(|token| token.is(I | ME | NOT | ADVERB | FILLER | BUT));
    let next = after.filter(|next| next.pause == Pause::None).and_then(|next| next.entry);
    let next = next.map(|entry| entry.cues[language as usize]).unwrap_or_default();
    let starts_clause = before.is_none_or(|token| token.is(FILLER));
    let after_subject = before.is_some_and(|token| token.is(ME | NOT | ALWAYS | ONLY) || token.cues == I);
    match (language, word.ending) {
        (Language::English, Ending::Ed) if !after_article => PAST,
        (Language::English, Ending::Ing) | (Language::Spanish, Ending::Gerund) => GERUND,
        (Language::English, Ending::Ly) | (Language::Spanish, Ending::Mente) => ADVERB,
        // A bare word that opens a clause and takes an object is an imperative.
        (_, Ending::Other | Ending::BareVowel) if starts_clause && next.any(DETERMINER | MY | ME) => COMMAND,
        (Language::English, _) => Cues::default(),
        _ if after_article => Cues::default(),
        (_, Ending::FirstPast) => I | PAST,
        (_, Ending::FirstFuture) => I | FUTURE,
        (_, Ending::FirstPlural) => I,
        (_, Ending::FirstPresent)
            if opens && (after_subject || (next.any(DETERMINER | PREPOSITION | MY | HABIT) && !next.any(OF))) =>
        {
            I
        }
        (_, Ending::ThirdPast) => PAST,
        (_, Ending::Conditional) if opens => UNREAL,
        (_, Ending::Clitic) => COMMAND,
        _ => Cues::default(),
    }
}

fn ending(written: &str, plain: &str) -> Ending {
    let ends = |suffixes: &[&str]| suffixes.iter().any(|suffix| plain.ends_with(suffix));
    match plain.as_bytes().last() {
        _ if plain.len() < 4 => Ending::Other,
        Some(b'd') if ends(&["ed"]) && !ends(&["eed"]) => Ending::Ed,
        Some(b'g') if plain.len() > 4 && ends(&["ing"]) => Ending::Ing,
        Some(b'y') if ends(&["ly"]) => Ending::Ly,
        Some(b'e') if written.ends_with('é') && plain.len() > 5 && ends(&["are", "ere", "ire", "dre"]) => {
            Ending::FirstFuture
        }
        Some(b'e' | b'i') if written.ends_with(['é', 'í']) => Ending::FirstPast,
        Some(b'e') if ends(&["mente"]) => Ending::Mente,
        Some(b'e') if ends(&["ame", "eme"]) => Ending::Clitic,
        Some(b'e' | b'i') if !ends(&["ste", "nte", "ble"]) => Ending::BareVowel,
        Some(b'o') if written.ends_with('ó') => Ending::ThirdPast,
        Some(b'o') if ends(&["ando", "iendo", "yendo"]) => Ending::Gerund,
        Some(b'o') if !ends(&["ado", "ido"]) => Ending::FirstPresent,
        Some(b'n') if ends(&["aron", "ieron"]) => Ending::ThirdPast,
        Some(b'a') if ends(&["aria", "eria", "iria"]) && written.ends_with("ía") => Ending::Conditional,
        Some(b's') if ends(&["amos", "emos", "imos"]) && written.is_ascii() => Ending::FirstPlural,
        _ => Ending::Other,
    }
}

/// The words of `sentence`, with contractions spelt out.
fn words(sentence: &str, quote: &mut TextSpan) -> Vec<Token> {
    let mut words: Vec<Token> = Vec::with_capacity(sentence.len() / 4);
    let (mut at, mut pause, mut plain) = (0, Pause::None, String::new());
    let mut single_quote = TextSpan::Closed;
    while let Some(c) = sentence[at..].chars().next() {
        if !c.is_alphanumeric() {
            let (before, after) = (&sentence[..at], &sentence[at + c.len_utf8()..]);
            match c {
                ',' | '(' | ')' => pause = pause.max(Pause::Comma),
                ';' | '—' | '–' => pause = pause.max(Pause::Break),
                '-' if before.ends_with([' ', '-']) && after.starts_with(' ') => pause = pause.max(Pause::Break),
                ':' => pause = pause.max(Pause::Colon),
                '¿' => pause = Pause::Asks,
                '“' | '«' => *quote = TextSpan::Open,
                '”' | '»' => *quote = TextSpan::Closed,
                // After a digit, a lone mark means inches.
                '"' if *quote == TextSpan::Open || before.ends_with(|c: char| c.is_ascii_digit()) => {
                    *quote = TextSpan::Closed
                }
                '"' => *quote = TextSpan::Open,
                '\'' | '‘' | '`' if (at == 0 || before.ends_with(' ')) && after.starts_with(char::is_alphabetic) => {
                    single_quote = TextSpan::Open;
                }
                '\'' | '’' | '`' => single_quote = TextSpan::Closed,
                _ => {}
            }
            at += c.len_utf8();
            continue;
        }
        let written = word_at(&sentence[at..]);
        if written.is_ascii() {
            plain.replace_range(.., written);
            plain.make_ascii_lowercase();
        } else {
            plain = plain_lowercase(written);
        }
        let (first, second) = spelt_out(&plain);
        let mut cues = shape(written);
        if c.is_uppercase() && first != "i" && !words.is_empty() && pause < Pause::Colon {
            cues |= NAME;
        }
        let currency = ['$', '€', '£', '¥'];
        let (before, after) = (&sentence[..at], &sentence[at + written.len()..]);
        if cues.any(NUMBER) && (before.trim_end().ends_with(currency) || after.trim_start().starts_with(currency)) {
            cues |= MONEY;
        }
        if *quote == TextSpan::Open || single_quote == TextSpan::Open {
            cues |= QUOTED;
        }
        for word in [first].into_iter().chain(second) {
            let (key, ending) = (xxh3_64(word.as_bytes()), ending(written, word));
            let entry = ENTRIES.get(&key);
            words.push(Token { at: at..at + written.len(), cues, facet: None, pause, key, entry, ending });
            pause = Pause::None;
        }
        at += written.len();
    }
    words
}

/// The word that `text` starts with. Addresses, paths and amounts stay whole.
fn word_at(text: &str) -> &str {
    let joins = |at: usize, c: char| {
        let after = &text[at + c.len_utf8()..];
        match c {
            '.' | '@' | '/' | '_' | '\'' | '’' => after.starts_with(char::is_alphanumeric),
            ',' | ':' => after.starts_with(|next: char| next.is_ascii_digit()),
            _ => ('\u{300}'..='\u{36f}').contains(&c),
        }
    };
    text.char_indices().find(|&(at, c)| !c.is_alphanumeric() && !joins(at, c)).map_or(text, |(end, _)| &text[..end])
}

fn shape(word: &str) -> Cues {
    if word.bytes().all(|b| b.is_ascii_lowercase()) {
        Cues::default()
    } else if word.contains('@') {
        NAME
    } else if word.bytes().any(|b| b.is_ascii_digit()) {
        NUMBER
    } else if word.contains('_') || (word.contains('/') && word.contains('.')) || is_file(word) || is_camel(word) {
        CODE
    } else {
        Cues::default()
    }
}

/// "main.rs", but not "Node.js".
fn is_file(word: &str) -> bool {
    const KINDS: [&str; 14] =
        ["py", "rs", "js", "ts", "tsx", "go", "rb", "sh", "md", "json", "toml", "yaml", "yml", "txt"];
    word.starts_with(char::is_lowercase) && word.rsplit_once('.').is_some_and(|(_, kind)| KINDS.contains(&kind))
}

/// "getUser", but not "iPhone" or "macOS".
fn is_camel(word: &str) -> bool {
    let lower = word.bytes().take_while(u8::is_ascii_lowercase).count();
    lower > 1 && matches!(&word.as_bytes()[lower..], [b'A'..=b'Z', b'a'..=b'z', ..])
}

fn spelt_out(word: &str) -> (&str, Option<&str>) {
    match word {
        "im" => return ("i", Some("am")),
        "ive" => return ("i", Some("have")),
        "can't" | "cant" | "cannot" => return ("can", Some("not")),
        "won't" => return ("will", Some("not")),
        "let's" => return ("let", Some("us")),
        "dont" | "doesnt" | "didnt" | "isnt" => return (&word[..word.len() - 2], Some("not")),
        _ => {}
    }
    match word.split_once('\'') {
        Some((start, "t")) => (start.strip_suffix('n').unwrap_or(start), Some("not")),
        Some((start, "m")) => (start, Some("am")),
        Some((start, "ve")) => (start, Some("have")),
        Some((start, "ll")) => (start, Some("will")),
        Some((start, "d")) => (start, Some("would")),
        Some((start, "re")) => (start, Some("are")),
        Some((start @ ("it" | "that" | "he" | "she" | "there" | "here" | "what" | "name"), "s")) => (start, Some("is")),
        _ => (word, None),
    }
}
