//! Of whom a sentence says each of its terms, and whether it denies them.
//!
//! A model words a memory in the third person, which the memory rules do not parse. This reads either person.

use crate::memory::rules::covers;
use crate::text::{Term, plain_lowercase, terms};

const THE_USER: &str = "i i'm i've i'd i'll we we're yo user usuario usuaria";
const SOMEONE_ELSE: &str = "he she he's she's ella";
const POSSESSIVES: &str = "my our his her their user's mi mis nuestro nuestra su sus";
/// The word before one of these is what is being spoken of.
const AFTER_A_SUBJECT: &str = "is isn't has hasn't doesn't was who es tiene";
const DENIALS: &str = "no not never cannot dont neither without instead avoid avoids dislike dislikes hate hates \
    stopped quit nunca jamas ni sin tampoco evito evita odio odia";
const NEW_CLAUSE: &str = "but because although pero porque aunque sino";

struct Mention {
    term: Term,
    is_denied: bool,
    /// The terms that name whom it is said of. None for the user.
    subject: Option<Vec<Term>>,
}

impl Mention {
    /// Whether a text with these terms could be about the same person or thing.
    fn fits(&self, there: &[Term]) -> bool {
        self.subject.as_ref().is_none_or(|names| names.iter().any(|name| there.contains(name)))
    }
}

/// Whether what `text` takes from `source` is said there of the same subject, and denied in both or in neither.
pub(super) fn agrees(source: &str, text: &str) -> bool {
    all_shared(source, text, |said, taken| said.is_denied == taken.is_denied)
}

/// Whether the terms that `source` shares with `text` are said there of `text`'s subject.
pub(super) fn shares_subject(source: &str, text: &str) -> bool {
    all_shared(source, text, |_, _| true)
}

/// Whether `source` says the opposite of most of `text`, of the same subject.
pub(super) fn denies(source: &str, text: &str) -> bool {
    let (said, held, there) = (mentions(source), mentions(text), terms(text));
    let opposes = |said: &&Mention| {
        said.fits(&there) && held.iter().any(|held| held.term == said.term && held.is_denied != said.is_denied)
    };
    let opposed: Vec<_> = said.iter().filter(opposes).map(|said| said.term).collect();
    covers(&opposed, &held.iter().map(|held| held.term).collect::<Vec<_>>())
}

fn all_shared(source: &str, text: &str, alike: impl Fn(&Mention, &Mention) -> bool) -> bool {
    let (said, there) = (mentions(source), terms(text));
    mentions(text).iter().all(|taken| {
        let mut same = said.iter().filter(|said| said.term == taken.term).peekable();
        same.peek().is_none() || same.any(|said| said.fits(&there) && alike(said, taken))
    })
}

fn mentions(text: &str) -> Vec<Mention> {
    let plain = plain_lowercase(text).replace('’', "'");
    let written: Vec<_> = plain.split_whitespace().collect();
    let word = |at: usize| written.get(at).map_or("", |word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let is = |at: usize, list: &str| list.split_whitespace().any(|listed| listed == word(at));
    let (mut found, mut last_named) = (Vec::new(), Vec::new());
    let (mut subject, mut is_denied, mut has_subject) = (None::<Vec<Term>>, false, false);
    for (at, as_written) in written.iter().enumerate() {
        if is(at, THE_USER) {
            (subject, is_denied, has_subject) = (None, false, true);
        } else if is(at, SOMEONE_ELSE) && !has_subject {
            (subject, has_subject) = (Some(last_named.clone()), true);
        } else if is(at, DENIALS) || word(at).ends_with("n't") {
            is_denied = true;
        } else if is(at, NEW_CLAUSE) || (word(at) == "and" && is(at + 1, POSSESSIVES)) {
            (is_denied, has_subject) = (false, false);
        } else if !is(at, POSSESSIVES) {
            let own = terms(word(at));
            let is_owned = at.checked_sub(1).is_some_and(|before| is(before, POSSESSIVES));
            if !own.is_empty() && (is(at + 1, AFTER_A_SUBJECT) || (is_owned && !has_subject)) {
                let names = subject.get_or_insert_default();
                names.retain(|_| has_subject);
                names.extend(&own);
                (last_named, has_subject) = (names.clone(), true);
            }
            found.extend(own.into_iter().map(|term| Mention { term, is_denied, subject: subject.clone() }));
        }
        if as_written.ends_with(['.', '!', '?', ';']) {
            (subject, is_denied, has_subject) = (None, false, false);
        } else if as_written.ends_with([',', ':']) {
            is_denied = false;
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rewording_keeps_its_subject_and_its_denial() {
        for (source, text, holds) in [
            ("My sister is vegan.", "The user's sister is vegan", true),
            ("My sister is vegan.", "The user is vegan", false),
            ("I cook for a friend who is coeliac.", "Is coeliac", false),
            ("Nuria is a pilot.", "The user is a pilot", false),
            ("My son visits. He plays chess.", "Plays chess", false),
            ("Mi hermano toca el piano.", "Toca el piano", false),
            ("For my job I use Fortran.", "Uses Fortran", true),
            ("I am not allergic to shellfish.", "The user is allergic to shellfish", false),
            ("I drink coffee.", "Does not drink coffee", false),
            ("I don't eat pork, but I love lamb.", "Avoids pork", true),
            ("I don't eat pork, but I love lamb.", "Loves lamb", true),
            ("No como cerdo.", "No come cerdo", true),
        ] {
            assert_eq!(agrees(source, text), holds, "{source} / {text}");
        }
    }

    #[test]
    fn only_the_opposite_about_the_same_subject_denies() {
        for (source, is_denial) in [
            ("I am no longer allergic to walnuts.", true),
            ("My uncle is not allergic to walnuts.", false),
            ("I do not like walnuts.", false),
            ("I am allergic to walnuts.", false),
        ] {
            assert_eq!(denies(source, "The user is allergic to walnuts"), is_denial, "{source}");
        }
    }
}
