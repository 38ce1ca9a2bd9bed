//! Turns text into search terms: lower case, no accents, no function words, stemmed.
//!
//! Scripts without spaces are indexed as single characters and as pairs of them.

use std::collections::HashMap;
use std::sync::LazyLock;

use super::stem::{Term, hash, term_of};
use super::words::{is_unspaced, plain_lowercase, words};

const FUNCTION_WORDS: &str = "a about after again all also am an and any are as at be because been before being both but \
    by can could d did didn do does doesn doing don each few for from had has have having he her here hers him his how i \
    if in into is isn it its just ll m me more most my myself no nor not of off on once only or other our ours out over \
    own re s same she should so some such t than that the their theirs them then there these they this those through to \
    too until up us ve very was wasn we were what when where which while who whom why will with would you your yours \
    al algo ante como con cual cuales cuando de del desde donde e el ella ellas ellos en entre era eres es esa ese eso \
    esta estan estas este esto estos estoy fue ha han hasta hay la las le les lo los mas mi mis muy ni nos o para pero \
    por porque que quien se ser si sin sobre soy su sus tambien te tu tus u un una unas uno unos y ya yo";
const IRREGULAR_FORMS: &str = "ate:eat began:begin bought:buy brought:bring built:build came:come caught:catch children:child \
    chose:choose chosen:choose drank:drink drew:draw driven:drive drove:drive felt:feel flew:fly flown:fly found:find \
    gave:give given:give gone:go got:get gotten:get grew:grow heard:hear held:hold kept:keep knew:know lost:lose \
    made:make men:man met:meet paid:pay ran:run rode:ride said:say sang:sing saw:see seen:see sent:send sold:sell \
    spent:spend spoke:speak swam:swim taken:take taught:teach thought:think told:tell took:take went:go women:woman \
    won:win wore:wear written:write wrote:write";

/// Function words map to `None`, irregular forms to their base.
static BASE_FORMS: LazyLock<HashMap<&str, Option<&str>, foldhash::fast::FixedState>> = LazyLock::new(|| {
    let irregular = IRREGULAR_FORMS.split_whitespace().filter_map(|pair| pair.split_once(':'));
    let function_words = FUNCTION_WORDS.split_whitespace().map(|word| (word, None));
    function_words.chain(irregular.map(|(form, base)| (form, Some(base)))).collect()
});

/// The search terms of `text`, in order, repeats included.
pub(crate) fn terms(text: &str) -> Vec<Term> {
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
            found.extend(base_form(word).map(term_of));
        } else {
            found.extend(base_form(&plain_lowercase(word)).map(term_of));
        }
    }
    found
}

/// The words of `text` with no more than a plural or an English tense taken off. Stems serve a search, but they
/// also join words that are not the same, such as "Mario" and "María" or "organ" and "organic".
pub(crate) fn word_forms(text: &str) -> Vec<Term> {
    let plain = plain_lowercase(text);
    words(&plain).filter_map(|at| base_form(&plain[at])).map(|word| hash(uninflected(word).as_bytes())).collect()
}

fn uninflected(word: &str) -> &str {
    const MIN_BYTES: usize = 3;
    let without = |word: &str, ending: &str| Some(word.strip_suffix(ending)?.len()).filter(|&left| left >= MIN_BYTES);
    let word = ["ies", "ied", "ing", "ed", "es", "s"]
        .iter()
        .find_map(|ending| without(word, ending))
        .map_or(word, |left| &word[..left]);
    ["e", "y"].iter().find_map(|ending| without(word, ending)).map_or(word, |left| &word[..left])
}

/// The form of `word` to stem, or none for a function word.
pub(super) fn base_form(word: &str) -> Option<&str> {
    BASE_FORMS.get(word).copied().unwrap_or(Some(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn forms_of_one_word_give_one_term() {
        let english = "reports report, running ran, cities city, agreed agree, used using, allergy allergic";
        let spanish = "Cafeteras cafetera, alérgico alergia, canción canciones, comprar compré, vivo viviendo";
        for pair in [english, spanish].iter().flat_map(|pairs| pairs.split(", ")) {
            assert!(matches!(terms(pair)[..], [a, b] if a == b), "{pair}");
        }
    }

    #[test]
    fn words_that_only_start_alike_give_different_terms() {
        for pair in ["career car", "salad sale", "database date", "internet internship"] {
            assert!(matches!(terms(pair)[..], [a, b] if a != b), "{pair}");
        }
    }

    #[test]
    fn a_word_form_joins_only_inflections() {
        for (pair, is_same) in [
            ("nuts nut", true),
            ("smoking smoke", true),
            ("cities city", true),
            ("Limones limón", true),
            ("Mario María", false),
            ("organ organic", false),
            ("university universe", false),
            ("гидрокодон гидрокортизон", false),
        ] {
            assert!(matches!(word_forms(pair)[..], [a, b] if (a == b) == is_same), "{pair}");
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
