//! Turns text into search terms: lower case, no accents, no function words, lightly stemmed.
//!
//! One stemmer serves English and Spanish, because a question and its answer must stem alike
//! without anyone knowing their language. Scripts without spaces are indexed as pairs of characters.

use std::collections::HashMap;
use std::sync::LazyLock;

use xxhash_rust::xxh3::xxh3_64;

use super::words::{is_unspaced, plain_lowercase, words};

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
    let mut previous_unspaced = 0..0;
    for at in words(text) {
        let word = &text[at.clone()];
        if word.starts_with(is_unspaced) {
            found.push(hash(word.as_bytes()));
            if !previous_unspaced.is_empty() && previous_unspaced.end == at.start {
                found.push(hash(&text.as_bytes()[previous_unspaced.start..at.end]));
            }
            previous_unspaced = at;
        } else if word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            found.extend(word_term(word));
        } else {
            found.extend(word_term(&plain_lowercase(word)));
        }
    }
    found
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
