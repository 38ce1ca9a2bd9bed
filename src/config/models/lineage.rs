//! A model's name as a family and a version, by which an unlisted model finds its nearest relative.

/// Words that tell how far a model's release has come, and not which model it is.
const RELEASE_STAGES: [&str; 4] = ["preview", "exp", "beta", "latest"];
/// A longer number is a date.
const MAX_VERSION_DIGITS: usize = 2;

/// `claude-opus-5-5` is version 5.5 of `claude opus`, and `kimi-k3-pro` version 3 of `kimi k pro`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Lineage {
    family: String,
    version: Vec<u8>,
}

impl Lineage {
    /// `name` is folded, and has no vendor.
    pub(super) fn of(name: &str) -> Self {
        let (mut words, mut version, mut is_dated) = (Vec::new(), Vec::new(), false);
        for token in name.split('-') {
            let word = token.trim_end_matches(|c: char| c.is_ascii_digit());
            let digits = &token[word.len()..];
            if is_dated && word.is_empty() {
                // The month and the day.
                continue;
            }
            is_dated = RELEASE_STAGES.contains(&word) || digits.len() > MAX_VERSION_DIGITS;
            if !is_dated {
                version.extend(digits.parse::<u8>());
            } else if version.is_empty() {
                // A name with a date or a stage in place of a version stands for the newest of its family.
                version.push(u8::MAX);
            }
            words.extend(Some(word).filter(|word| !word.is_empty() && !RELEASE_STAGES.contains(word)));
        }
        Self { family: words.join(" "), version }
    }

    /// Whether this is the version of `other` or an earlier one, in the same family.
    pub(super) fn precedes(&self, other: &Self) -> bool {
        self.family == other.family && self.version <= other.version
    }

    pub(super) fn is_at_least(&self, version: &[u8]) -> bool {
        *self.version >= *version
    }
}
