//! Turns text into search terms: lower case, no accents, no function words, lightly stemmed.
//!
//! One stemmer serves English and Spanish, because a question and its answer must stem alike
//! without anyone knowing their language. Scripts without spaces are indexed as pairs of characters.

use std::collections::HashMap;
use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64;

/// The hash of a stem.
pub type Term = u32;

const STEM_LENGTH: usize = 6;
const FUNCTION_WORDS: &str = "a about after again all also am an and any are as at be because been before being both but \
    by can could d did didn do does doesn doing don each few for from had has have having he her here hers him his how i \
    if in into is isn it its just ll m me more most my myself no nor not of off on once only or other our ours out over \
    own re s same she should so some such t than that the their theirs them then there these they this those through to \
    too until up us ve very was wasn we were what when where which while who whom why will with would you your yours \
    al algo ante como con cual cuales cuando de del desde donde e el ella ellas ellos en entre era eres es esa ese eso \
    esta estan estas este esto estos estoy fue ha han hasta hay la las le les lo los mas mi mis muy ni nos o para pero \
    por porque que quien se ser si sin sobre soy su sus tambien te tu tus u un una unas uno unos y ya yo";
const IRREGULAR: &str = "ate:eat began:begin bought:buy brought:bring built:build came:come caught:catch children:child \
    chose:choose chosen:choose drank:drink drew:draw driven:drive drove:drive felt:feel flew:fly flown:fly found:find \
    gave:give given:give gone:go got:get gotten:get grew:grow heard:hear held:hold kept:keep knew:know lost:lose \
    made:make men:man met:meet paid:pay ran:run rode:ride said:say sang:sing saw:see seen:see sent:send sold:sell \
    spent:spend spoke:speak swam:swim taken:take taught:teach thought:think told:tell took:take went:go women:woman \
    won:win wore:wear written:write wrote:write";
const SUFFIXES: &[&str] =
    &["iendo", "ando", "ing", "ies", "ied", "ed", "es", "os", "as", "ly", "s", "e", "o", "a", "y"];

/// Function words map to `None`, irregular forms to their base.
static SPECIAL: LazyLock<HashMap<&str, Option<&str>, foldhash::fast::FixedState>> = LazyLock::new(|| {
    let irregular = IRREGULAR.split_whitespace().filter_map(|pair| pair.split_once(':'));
    let function_words = FUNCTION_WORDS.split_whitespace().map(|word| (word, None));
    function_words.chain(irregular.map(|(form, base)| (form, Some(base)))).collect()
});

/// The search terms of `text`, in order, repeats included.
pub fn terms(text: &str) -> Vec<Term> {
    let mut found = Vec::with_capacity(text.len() / 8);
    let mut word = String::new();
    let mut rest = text;
    // Most words are in ASCII lower case already, and need no decoding or copying.
    while let Some(start) = rest.bytes().position(|byte| !parts_words(byte)) {
        rest = &rest[start..];
        let plain = rest.bytes().position(|byte| !byte.is_ascii_lowercase()).unwrap_or(rest.len());
        let length = rest.bytes().skip(plain).position(parts_words).map_or(rest.len(), |more| plain + more);
        if length == plain {
            found.extend(word_term(&rest[..length]));
        } else {
            add_decoded(&rest[..length], &mut word, &mut found);
        }
        rest = &rest[length..];
    }
    found
}

fn parts_words(byte: u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric()
}

/// Adds the terms of a stretch with no ASCII space or punctuation. `word` is an empty buffer, and is left so.
fn add_decoded(stretch: &str, word: &mut String, found: &mut Vec<Term>) {
    let mut previous_unspaced = None;
    for c in stretch.chars().chain([' ']) {
        if c.is_ascii_alphanumeric() {
            word.push(c.to_ascii_lowercase());
        } else if c.is_ascii() || is_unspaced(c) || !(c.is_alphanumeric() || is_combining(c)) {
            if !word.is_empty() {
                found.extend(word_term(word));
                word.clear();
            }
        } else if !is_combining(c) {
            word.extend(c.to_lowercase().map(without_accent));
        }
        let unspaced = (!c.is_ascii() && is_unspaced(c)).then_some(c);
        if let Some(c) = unspaced {
            found.push(hash(&u32::from(c).to_le_bytes()));
            found.extend(previous_unspaced.map(|p| hash(&(u64::from(p) << 32 | u64::from(c)).to_le_bytes())));
        }
        previous_unspaced = unspaced;
    }
}

/// `text` in lower case and without Spanish accents, for matching against word lists.
pub fn plain_lowercase(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    text.chars().flat_map(char::to_lowercase).filter(|&c| !is_combining(c)).map(without_accent).collect()
}

/// Whether `c` belongs to a script that puts no spaces between words, or, like Korean, glues particles on.
fn is_unspaced(c: char) -> bool {
    matches!(u32::from(c), 0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1780..=0x17FF | 0x3040..=0x30FF | 0x3400..=0x9FFF
        | 0xAC00..=0xD7AF | 0xF900..=0xFAFF | 0x20000..=0x323AF)
}

fn word_term(word: &str) -> Option<Term> {
    let base = SPECIAL.get(word).copied().unwrap_or(Some(word))?;
    Some(hash(stem(base).as_bytes()))
}

fn stem(word: &str) -> &str {
    if word.bytes().any(|b| b.is_ascii_digit()) {
        return word;
    }
    // Comparing the last byte first rules out most suffixes without a call.
    let mut suffixes = SUFFIXES.iter().filter(|suffix| suffix.as_bytes().last() == word.as_bytes().last());
    let mut stem = suffixes.find_map(|suffix| word.strip_suffix(suffix).filter(|s| s.len() >= 3)).unwrap_or(word);
    if let [.., _, _, a, b] = stem.as_bytes()
        && a == b
        && b.is_ascii()
    {
        stem = &stem[..stem.len() - 1];
    }
    if stem.len() <= STEM_LENGTH {
        return stem;
    }
    stem.char_indices().nth(STEM_LENGTH).map_or(stem, |(end, _)| &stem[..end])
}

fn hash(bytes: &[u8]) -> Term {
    xxh3_64(bytes) as Term
}

fn is_combining(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}')
}

fn without_accent(c: char) -> char {
    match c {
        'á' | 'à' => 'a',
        'é' | 'è' => 'e',
        'í' | 'ï' => 'i',
        'ó' | 'ò' => 'o',
        'ú' | 'ü' => 'u',
        'ñ' => 'n',
        '’' => '\'',
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_one_word_give_one_term() {
        for (a, b) in [
            ("reports", "report"),
            ("running", "ran"),
            ("Cafeteras", "cafetera"),
            ("alérgico", "alergica"),
            ("cities", "city"),
        ] {
            assert_eq!(terms(a), terms(b), "{a} and {b}");
        }
    }

    #[test]
    fn function_words_give_none_and_codes_stay_whole() {
        assert!(terms("what is the de la").is_empty());
        assert_ne!(terms("kx482131"), terms("kx482132"));
    }

    #[test]
    fn a_chinese_word_is_found_inside_a_sentence() {
        let sentence = terms("我的订单号是多少");
        assert!(terms("订单").iter().all(|term| sentence.contains(term)));
    }
}
