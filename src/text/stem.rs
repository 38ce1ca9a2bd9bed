//! Stems a word without knowing its language, so that a question and its answer always stem alike.

use std::hash::BuildHasher;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use foldhash::fast::RandomState;
use rust_stemmers::{Algorithm, Stemmer};
use xxhash_rust::xxh3::xxh3_64;

/// The hash of a stem. Tombstones store keyed hashes of these, so a change of stems needs a new version there.
pub(crate) type Term = u32;

/// A word in another alphabet is cut to this length, since neither stemmer knows its endings.
const MAX_FOREIGN_STEM_CHARS: usize = 6;
const MIN_SPANISH_STEM_BYTES: usize = 5;
const CACHE_SLOTS: usize = 1 << 15;

/// Snowball is slow and words repeat. A slot holds the high half of a word's hash, and below it the word's term.
static CACHE: [AtomicU64; CACHE_SLOTS] = [const { AtomicU64::new(0) }; CACHE_SLOTS];
/// Seeded at random, so that nobody can choose a word that poses as another.
static CACHE_HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);

pub(super) fn hash(bytes: &[u8]) -> Term {
    xxh3_64(bytes) as Term
}

/// The term of a word that is in plain lower case. A word with a digit is a code, and stays whole.
pub(super) fn term_of(word: &str) -> Term {
    if word.bytes().any(|byte| byte.is_ascii_digit()) {
        return hash(word.as_bytes());
    }
    let key = CACHE_HASHER.hash_one(word);
    let slot = &CACHE[key as usize % CACHE_SLOTS];
    let cached = slot.load(Ordering::Relaxed);
    if cached >> 32 == key >> 32 {
        return cached as Term;
    }
    let term = hash(stem(word).as_bytes());
    slot.store(key >> 32 << 32 | u64::from(term), Ordering::Relaxed);
    term
}

/// Runs the English stemmer, and the Spanish one on what it leaves.
fn stem(word: &str) -> String {
    if !word.is_ascii() {
        return word.chars().take(MAX_FOREIGN_STEM_CHARS).collect();
    }
    let english = Stemmer::create(Algorithm::English).stem(word);
    let spanish = Stemmer::create(Algorithm::Spanish).stem(&english);
    // Spanish drops a last "i" only if it has its accent, which is gone by now.
    let spanish = spanish.strip_suffix('i').filter(|rest| rest.len() >= MIN_SPANISH_STEM_BYTES).unwrap_or(&spanish);
    // Short English words often end like Spanish verbs, and "career" must not become "car".
    let is_spanish = spanish.len() >= MIN_SPANISH_STEM_BYTES || english.ends_with(['a', 'e', 'o']);
    if is_spanish { spanish.to_owned() } else { english.to_string() }
}
