//! People's names: a run of capitalised words, with a cue, a listed name or the form of a name as evidence.

use std::ops::Range;

use super::lexicon::Role;
use super::word::{Shape, Word, is_word_char, run_len};
use super::{Finding, fields};
use crate::config::DataKind;

const MAX_WORDS: usize = 7;
/// Endings that make surnames in the languages of Europe, and few English or Spanish words.
const SURNAME_ENDINGS: &str = "son sen dóttir ez ski ska cki cka wicz czyk vich vić ić ov ova ová ev eva enko escu nen
    berg ström qvist gaard stein mann meyer ini elli etti ucci otti poulos akis oglu oğlu yan moto mura gawa";
const OWNERS: &str = "first last full given family middle maiden legal customer client passenger patient guest contact
    holder cardholder recipient sender employee author owner person billing shipping primer segundo";

/// How strongly the words before a run say that it is a name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cue {
    None,
    Likely,
    Certain,
}

/// Gathers the names of one text.
#[derive(Default)]
pub(super) struct Names {
    found: Vec<Range<usize>>,
    /// The end of the last run that was judged, name or not.
    read_to: usize,
}

impl Names {
    #[inline]
    pub(super) fn read(&mut self, word: Word<'_>, key: Word<'_>) {
        if word.start < self.read_to {
            return;
        }
        if (key.has(Role::NameField) || word.has(Role::PersonCue))
            && let Some(range) = in_field(key).or_else(|| in_lower_case(word))
        {
            self.read_to = range.end;
            self.found.push(range);
        } else if is_name_word(word) && !word.has(Role::Title) {
            let run = Run::starting_at(word);
            self.read_to = run.last.end;
            if run.is_name() {
                self.found.push(word.start..run.last.end);
            }
        }
    }

    pub(super) fn into_findings(self) -> impl Iterator<Item = Finding> {
        self.found.into_iter().map(|range| (DataKind::Person, range))
    }
}

fn is_listed(word: Word<'_>) -> bool {
    word.has(Role::GivenName) || word.has(Role::AmbiguousName) || word.has(Role::Surname)
}

fn is_initial(word: Word<'_>) -> bool {
    word.shape == Shape::Title && word.as_str().chars().nth(1).is_none()
}

#[inline]
fn is_name_word(word: Word<'_>) -> bool {
    match word.shape {
        Shape::Title if is_initial(word) => word.after().starts_with(['.', '\'', '’', 'ª']) && !word.is("i"),
        Shape::Title => !word.has(Role::Ordinary) || is_listed(word),
        Shape::Camel => {
            ["Mc", "Mac", "De", "Di", "Le", "La"].iter().any(|prefix| {
                word.as_str()
                    .strip_prefix(prefix)
                    .is_some_and(|rest| rest.starts_with(char::is_uppercase) && word.len() < 14)
            }) && !word.has(Role::ProperNoun)
        }
        Shape::Upper => word.len() > 3 && (word.has(Role::GivenName) || word.has(Role::Surname)),
        _ => false,
    }
}

fn is_surname(word: Word<'_>) -> bool {
    let ends_like_one = || {
        SURNAME_ENDINGS.split_ascii_whitespace().any(|end| word.len() > end.len() + 2 && word.as_str().ends_with(end))
    };
    word.has(Role::Surname)
        || word.shape == Shape::Camel
        || ends_like_one() && !word.is("season reason lesson comparison poison prison chosen")
}

/// Capitalised words with the initials and particles between them.
struct Run<'t> {
    first: Word<'t>,
    last: Word<'t>,
    /// Not counting initials and particles.
    words: usize,
    initials: usize,
}

impl<'t> Run<'t> {
    fn starting_at(first: Word<'t>) -> Self {
        let mut run = Self { first, last: first, words: 0, initials: 0 };
        let (mut previous, mut pending_initials) = (first, 0);
        for word in [first].into_iter().chain(first.following()).take(MAX_WORDS + 2) {
            let is_first = word.start == first.start;
            let joined = match previous.gap_to(word) {
                " " | "\u{a0}" | "-" => true,
                "'" | "’" => is_initial(previous) && word.shape == Shape::Title,
                ". " | "." | "ª " | ".ª " => is_initial(previous),
                _ => is_first,
            };
            // In a form, the next field may follow on the same line.
            let is_next_field = run.words >= 2 && word.after().starts_with(':') && !is_listed(word);
            if !joined
                || is_next_field
                || previous.is("y i") && !is_initial(previous) && (run.words < 2 || word.has(Role::GivenName))
            {
                break;
            }
            if is_initial(word) && (!word.is("i a") || word.after().starts_with('.') || run.words == 1) {
                pending_initials += 1;
            } else if is_name_word(word) && (is_first || !word.has(Role::Title))
                || word.shape == Shape::Upper && first.shape == Shape::Upper && !word.has(Role::Ordinary)
            {
                run = Self { last: word, words: run.words + 1, initials: pending_initials, ..run };
            } else if !word.has(Role::Particle) || word.is("do i") && !first.has(Role::GivenName) {
                break;
            }
            previous = word;
        }
        run
    }

    fn all(&self) -> impl Iterator<Item = Word<'t>> {
        let (first, last) = (self.first, self.last);
        let words =
            std::iter::successors(Some(first), move |word| if word.end < last.end { word.next() } else { None });
        words.filter(|word| word.shape != Shape::Lower && !is_initial(*word))
    }

    fn is_name(&self) -> bool {
        if self.words == 0 || self.is_code() {
            return false;
        }
        let cue = cue_before(self.first);
        if cue == Cue::Certain {
            return true;
        }
        if self.is_institution() {
            return false;
        }
        let is_known_otherwise = self.all().any(|word| word.has(Role::ProperNoun));
        let acts = || {
            self.last
                .next()
                .is_some_and(|verb| verb.has(Role::PersonVerb) && matches!(self.last.gap_to(verb), " " | ", "))
        };
        if self.words == 1 && self.initials == 0 {
            let word = self.first;
            let opens_sentence =
                !word.before().trim_end_matches(' ').ends_with(|c: char| c.is_alphabetic() || c == ',');
            return word.shape != Shape::Upper && word.has(Role::GivenName)
                || !is_known_otherwise && (cue == Cue::Likely || acts() && (is_listed(word) || !opens_sentence));
        }
        let mut words = self.all();
        let Some(head) = words.next() else { return false };
        if head.has(Role::GivenName) {
            return true;
        }
        let has_middle_initial = self.initials > 0 && self.words >= 2 && !is_initial(self.first);
        let has_surname =
            words.any(|word| is_surname(word) || word.has(Role::GivenName)) || self.initials > 0 && is_surname(head);
        !is_known_otherwise
            && (cue == Cue::Likely
                || has_middle_initial
                || has_surname
                || acts()
                || head.has(Role::AmbiguousName) && self.words == 2)
    }

    /// Part of an identifier, a path, a call or an address on the web.
    fn is_code(&self) -> bool {
        let (before, after) = (self.first.before(), self.last.after());
        before.ends_with(['_', '/', '\\', '@', '$'])
            || before.strip_suffix('.').is_some_and(|before| before.ends_with(is_word_char))
                && cue_before(self.first) != Cue::Certain
            || after.starts_with(['_', '(', '@', '=', '['])
            || after.strip_prefix('.').is_some_and(|after| after.starts_with(char::is_lowercase))
            || before.ends_with("class ")
            || before.ends_with("import ")
    }

    /// "San Diego", "Hospital de la Princesa", "John Lewis Ltd".
    fn is_institution(&self) -> bool {
        let is_marker = |word: Word<'_>| word.has(Role::Institution) && word.shape != Shape::Lower;
        let before = self.first.previous().filter(|word| matches!(word.gap_to(self.first), " " | ". "));
        let after = self.last.next().filter(|&word| self.last.gap_to(word) == " ");
        let is_eponym = before.is_some_and(|word| word.is("de"))
            && before.and_then(Word::previous).is_some_and(|word| word.has(Role::Institution));
        is_eponym
            || self.all().any(is_marker)
            || before.is_some_and(|word| is_marker(word) && (word.is("st") || word.gap_to(self.first) == " "))
            || after.is_some_and(is_marker)
    }
}

fn cue_before(first: Word<'_>) -> Cue {
    let Some(word) = first.previous() else { return Cue::None };
    let gap = word.gap_to(first);
    if gap.len() > 4 {
        return Cue::None;
    }
    let earlier = |words| word.previous().is_some_and(|earlier| earlier.is(words));
    let is_title = word.has(Role::Title)
        && (gap == " " || word.len() <= 4 && matches!(gap, ". " | "." | ".: " | ": "))
        && (word.shape != Shape::Lower || !word.is("miss ms ing"))
        && !(word.is("dna ms") && word.shape == Shape::Upper);
    if is_title || gap == " " && introduces(word) {
        return Cue::Certain;
    }
    let greets = word.has(Role::PersonCue) && matches!(gap, " " | ", " | ",\n" | ",\n\n" | ": " | ".: ");
    let presents = gap == " "
        && (word.is("am m") && earlier("i")
            || word.is("by") && earlier("written signed directed sent reviewed approved")
            || word.is("with to") && earlier("speak spoke speaking talk talked talking married")
            || word.is("named called")
                && word
                    .previous()
                    .is_some_and(|noun| noun.has(Role::PersonCue) || noun.is("man woman boy girl guy person someone"))
            || word.is("ask tell told met meet") && is_listed(first));
    if greets || presents { Cue::Likely } else { Cue::None }
}

/// Whether `word` ends "my name is", "me llamo" or "a nombre de".
fn introduces(word: Word<'_>) -> bool {
    if !word.is("is s was es llamo llama de me") {
        return false;
    }
    let Some(noun) = word.previous() else { return false };
    let is_owned = || noun.previous().is_some_and(|owner| owner.is("my his her mi su s whose") || owner.is(OWNERS));
    word.is("is s was es") && noun.is("name surname nombre apellido") && is_owned()
        || word.is("llamo") && noun.is("me")
        || word.is("llama") && noun.is("se") && noun.previous().is_some_and(|who| who.has(Role::PersonCue))
        || word.is("de") && noun.is("nombre") && noun.previous().is_some_and(|word| word.is("a"))
        || word.is("me") && noun.is("call calls") && word.next().is_some_and(|name| !name.has(Role::Month))
}

/// "my name is ana lopez", "soy ana".
fn in_lower_case(cue: Word<'_>) -> Option<Range<usize>> {
    let verb = cue.next().filter(|&verb| cue.has(Role::NameField) && introduces(verb));
    let mut last = verb.unwrap_or(cue);
    let start = last.end + 1;
    for (index, word) in last.following().take(4).enumerate() {
        let is_unlisted_name =
            verb.is_some() && index < 2 && !word.has(Role::Ordinary) && !word.after().starts_with(' ');
        let is_name = word.has(Role::GivenName) || (verb.is_some() || index > 0) && is_listed(word) || is_unlisted_name;
        if word.shape != Shape::Lower || last.gap_to(word) != " " || !is_name {
            break;
        }
        last = word;
    }
    (last.end > start && (verb.is_some() || cue.has(Role::PersonCue))).then_some(start..last.end)
}

/// The value of a key such as `first_name` or a form field such as "Apellidos:".
fn in_field(key: Word<'_>) -> Option<Range<usize>> {
    let start = fields::value_start(key).filter(|_| key.has(Role::NameField))?;
    let qualifier = fields::qualifier(key);
    let is_owned = qualifier.is_some_and(|word| word.is(OWNERS));
    let holds_only_names = is_owned && key.is("name nombre")
        || key.is("surname firstname lastname fullname forename apellido apellidos cardholder");
    if let Some(range) = fields::quoted(key.text, start) {
        let value = &key.text[range.clone()];
        let is_name = value.len() <= 80
            && value.starts_with(char::is_alphabetic)
            && value.chars().all(|c| c.is_alphabetic() || " .,'’-".contains(c));
        return (holds_only_names && is_name).then_some(range);
    }
    // A bare `name:` may be a product's or a build step's; a form's label has a capital and opens its line.
    let is_form_label = key.shape != Shape::Lower && (qualifier.is_none() || !key.is("name names nombre"));
    let first =
        Word::first(key.text, start).filter(|word| word.start == start && (holds_only_names || is_form_label))?;
    if first.shape == Shape::Upper && first.len() > 2 && holds_only_names {
        return Some(start..Run::starting_at(first).last.end);
    }
    let run = Run::starting_at(first);
    let rest = run.last.after();
    let fills_field = !rest[run_len(rest, 4, |c| c == ' ')..].starts_with(char::is_lowercase) || is_listed(first);
    (is_name_word(first) && run.words > 0 && fills_field && !run.is_code()).then_some(start..run.last.end)
}
