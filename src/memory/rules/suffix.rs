//! Tells a word's part of speech, person and tense from its ending.

/// What a word's ending suggests, should the lexicon not know the word.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Suffix {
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
    /// "Toques", "subas": a verb only after "nunca".
    SecondPerson,
    ThirdPast,
    Conditional,
    Gerund,
    Mente,
    /// An imperative with "me" attached.
    Clitic,
    /// "Compre", "sali": a first person past without its accent, or a present or an order.
    BareVowel,
}

/// The suffix of a word, given as it was written and in plain lower case.
pub(super) fn suffix(written: &str, plain: &str) -> Suffix {
    let ends = |suffixes: &[&str]| suffixes.iter().any(|suffix| plain.ends_with(suffix));
    match plain.as_bytes().last() {
        _ if plain.len() < 4 => Suffix::Other,
        Some(b'd') if ends(&["ed"]) && !ends(&["eed"]) => Suffix::Ed,
        Some(b'g') if plain.len() > 4 && ends(&["ing"]) => Suffix::Ing,
        Some(b'y') if ends(&["ly"]) => Suffix::Ly,
        Some(b'e') if written.ends_with('é') && plain.len() > 5 && ends(&["are", "ere", "ire", "dre"]) => {
            Suffix::FirstFuture
        }
        Some(b'e' | b'i') if written.ends_with(['é', 'í']) => Suffix::FirstPast,
        Some(b'e') if ends(&["mente"]) => Suffix::Mente,
        Some(b'e') if ends(&["ame", "eme"]) => Suffix::Clitic,
        Some(b'e' | b'i') if !ends(&["ste", "nte", "ble"]) => Suffix::BareVowel,
        Some(b'o') if written.ends_with('ó') => Suffix::ThirdPast,
        Some(b'o') if ends(&["ando", "iendo", "yendo"]) => Suffix::Gerund,
        Some(b'o') if !ends(&["ado", "ido"]) => Suffix::FirstPresent,
        Some(b'n') if ends(&["aron", "ieron"]) => Suffix::ThirdPast,
        Some(b'a') if ends(&["aria", "eria", "iria"]) && written.ends_with("ía") => Suffix::Conditional,
        Some(b's') if ends(&["amos", "emos", "imos"]) && written.is_ascii() => Suffix::FirstPlural,
        Some(b's') if ends(&["es", "as"]) => Suffix::SecondPerson,
        _ => Suffix::Other,
    }
}
