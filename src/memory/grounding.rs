//! Of whom a sentence says each of its terms, and whether it denies them.
//!
//! A model words a memory in the third person, which the memory rules do not parse. This reads either person.

use super::rules::names_a_limit;
use crate::text::{Term, plain_lowercase, terms};

const THE_USER: &str = "i i'm i've i'd i'll we we're yo user usuario usuaria";
const SOMEONE_ELSE: &str = "he she he's she's ella";
const KIN: &str = "son daughter child kid baby mother mum mom father dad parent brother sister wife husband partner \
    niece nephew aunt uncle cousin grandmother grandfather friend colleague boss dog cat hijo hija bebe madre mama \
    padre papa hermano esposo marido mujer pareja novio sobrino tio tia primo abuelo amigo jefe perro gato";
/// What is said of one of these is said of whoever has it.
const OF_THE_OWNER: &str = "diet condition diagnosis dieta condicion diagnostico";
const POSSESSIVES: &str = "my our his her their user's mi mis nuestro nuestra su sus";
/// The word before one of these is what is being spoken of.
const AFTER_A_SUBJECT: &str = "is isn't has hasn't doesn't was who es tiene";
const DENIALS: &str = "no not never cannot dont neither without instead avoid avoids dislike dislikes hate hates \
    stopped quit nunca jamas ni sin tampoco evito evita odio odia";
/// With no comma, what holds now is set off from what no longer does by these alone.
const PRESENT: &str = "now ahora";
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

/// Whether `text` takes all its terms from `source`, and yet says them of someone else or says the opposite.
/// A text with words of its own may be a fair rewording, as "gave up meat" is of "no more meat".
pub(crate) fn twists(source: &str, text: &str) -> bool {
    let (said, taken, there) = (mentions(source), mentions(text), terms(text));
    let same_term = |taken: &Mention| said.iter().filter(|said| said.term == taken.term).collect::<Vec<_>>();
    let is_fair =
        |taken: &Mention| same_term(taken).iter().any(|said| said.fits(&there) && said.is_denied == taken.is_denied);
    taken.iter().all(|taken| !same_term(taken).is_empty()) && !taken.iter().all(is_fair)
}

/// Whether all of `words` is about someone or something that is not among the `named` terms.
pub(crate) fn speaks_of_another(words: &str, named: &[Term]) -> bool {
    let said = mentions(words);
    !said.is_empty() && said.iter().all(|said| !said.fits(named))
}

/// The same for a person alone: a relative, a friend, or whoever has an allergy or a diet. "My job is…" is not one.
pub(crate) fn speaks_of_another_person(words: &str, named: &[Term]) -> bool {
    let (kin, said) = (terms(KIN), terms(words));
    (said.iter().any(|term| kin.contains(term)) || names_a_limit(words)) && speaks_of_another(words, named)
}

fn mentions(text: &str) -> Vec<Mention> {
    let plain = plain_lowercase(text);
    let written: Vec<_> = plain.split_whitespace().collect();
    let word = |at: usize| written.get(at).map_or("", |word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let is = |at: usize, list: &str| list.split_whitespace().any(|listed| listed == word(at));
    let (mut found, mut last_named) = (Vec::new(), Vec::new());
    let (mut subject, mut is_denied, mut has_subject) = (None::<Vec<Term>>, false, false);
    for (at, as_written) in written.iter().enumerate() {
        if is(at, THE_USER) || (word(at) == "me" && is(at + 1, "to with")) {
            (subject, is_denied, has_subject) = (None, false, true);
        } else if is(at, SOMEONE_ELSE) && !has_subject {
            (subject, has_subject) = (Some(last_named.clone()), true);
        } else if is(at, DENIALS) || word(at).ends_with("n't") {
            is_denied = true;
        } else if is(at, PRESENT) {
            is_denied = false;
        } else if is(at, NEW_CLAUSE) || (word(at) == "and" && is(at + 1, POSSESSIVES)) {
            (is_denied, has_subject) = (false, false);
        } else if !is(at, POSSESSIVES) {
            let own = terms(word(at));
            let is_owned = at.checked_sub(1).is_some_and(|before| is(before, POSSESSIVES));
            if !own.is_empty() && !is(at, OF_THE_OWNER) && (is(at + 1, AFTER_A_SUBJECT) || (is_owned && !has_subject)) {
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
            ("ya no voy en bus ahora voy en bici", "En bici", true),
            ("No como cerdo.", "No come cerdo", true),
            ("ya no soy vegana", "Dejó de ser vegana", true),
        ] {
            assert_eq!(!twists(source, text), holds, "{source} / {text}");
        }
    }
}
