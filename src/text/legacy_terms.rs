//! The terms of version 0.1.0, which had its own stemmer. Only the tombstones that it stored still need them.
//!
//! Any change here makes those tombstones miss.

use super::stem::{Term, hash};
use super::terms::base_form;
use super::words::is_unspaced;

const SUFFIXES: &str = "iendo ando ing ies ied ed es os as ly s e o a y";
const ACCENTED: &str = "áàéèíïóòúüñ";
const UNACCENTED: &str = "aaeeiioouun";

/// The terms that version 0.1.0 found in `text`, in no particular order.
pub(crate) fn legacy_terms(text: &str) -> Vec<Term> {
    let unaccented = |c| ACCENTED.chars().zip(UNACCENTED.chars()).find(|pair| pair.0 == c).map_or(c, |pair| pair.1);
    let letters = text.chars().filter(|c| !matches!(c, '\u{300}'..='\u{36f}'));
    let words: String = letters.map(|c| if c.is_alphanumeric() && !is_unspaced(c) { c } else { ' ' }).collect();
    let words: String = words.chars().flat_map(char::to_lowercase).map(unaccented).collect();
    let stems = words.split_whitespace().filter_map(base_form).map(|word| hash(stem(word).as_bytes()));

    let singles = text.chars().filter(|&c| is_unspaced(c)).map(|c| hash(&u32::from(c).to_le_bytes()));
    let pairs = text.chars().zip(text.chars().skip(1)).filter(|&(a, b)| is_unspaced(a) && is_unspaced(b));
    let pairs = pairs.map(|(a, b)| hash(&(u64::from(a) << 32 | u64::from(b)).to_le_bytes()));
    stems.chain(singles).chain(pairs).collect()
}

fn stem(word: &str) -> &str {
    if word.bytes().any(|byte| byte.is_ascii_digit()) {
        return word;
    }
    let without = |suffix| word.strip_suffix(suffix).filter(|stem: &&str| stem.len() >= 3);
    let mut stem = SUFFIXES.split(' ').find_map(without).unwrap_or(word);
    if matches!(stem.as_bytes(), [.., _, _, a, b] if a == b && b.is_ascii()) {
        stem = &stem[..stem.len() - 1];
    }
    stem.char_indices().nth(6).map_or(stem, |(end, _)| &stem[..end])
}
