//! The few words, in English and Spanish, that say what a sentence is for.
//!
//! Text in another language has no cues, and is ranked by its values and its place alone.

use std::ops::Range;
use std::sync::LazyLock;

use bitflags::bitflags;
use foldhash::HashMap;

use crate::domain::Part;
use crate::text::{clip, identifiers, is_listed, plain_lowercase, sentences, words};

bitflags! {
    /// What the words of a text signal.
    #[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
    pub(super) struct Cues: u16 {
        const RULE = 1;
        const CHOICE = 1 << 1;
        const CORRECTION = 1 << 2;
        const FIRST_PERSON = 1 << 3;
        const SECOND_PERSON = 1 << 4;
        const RECAP = 1 << 5;
        const THIS_CONVERSATION = 1 << 6;
        /// A time that is counted from the day on which it was said.
        const RELATIVE_TIME = 1 << 7;
        /// It has a word that is no courtesy or acknowledgement.
        const SUBSTANCE = 1 << 8;
    }
}

/// Phrases of one or two words. A hyphen joins the two.
const PHRASES: [(Cues, &str); 9] = [
    (
        Cues::RULE,
        "never always must do-not don-t avoid make-sure now-on remember only no-longer nunca siempre jamas evita evite \
         asegurate de-ahora recuerda recuerde solo no-me no-quiero no-uses no-toques tiene-que debe debes ya-no",
    ),
    (
        Cues::CHOICE,
        "i-want i-need i-prefer d-like would-like ll-take we-need we-want let-s instead actually make-it change deadline \
         budget quiero queremos necesito necesitamos prefiero me-quedo mejor en-vez en-lugar cambia plazo presupuesto",
    ),
    (
        Cues::CORRECTION,
        "instead actually rather no-longer anymore change changed cancel scratch make-it make-that never-mind forget \
         remove drop switch undo revert wrong mistake i-meant sorry wait second-thought skip leave-that \
         leave-it leave-them leave-out leave-off t-need no-need dejalo elimina borra no-necesito mejor en-vez en-lugar cambia \
         cambiar cambio cancela anula ya-no al-final perdon espera quita olvida olvidalo sean sino equivoque",
    ),
    (Cues::FIRST_PERSON, "i my we our yo mi mis nuestro nuestra soy tengo estoy"),
    (Cues::SECOND_PERSON, "you your tu tus usted dijiste recomendaste sugeriste"),
    (Cues::RECAP, "summary summarize summarise recap resume resumen resumeme"),
    (
        Cues::THIS_CONVERSATION,
        "our-conversation this-conversation conversation-so our-chat compaction nuestra-conversacion esta-conversacion",
    ),
    (
        Cues::RELATIVE_TIME,
        "today tomorrow yesterday tonight ago recently last-night last-week last-weekend last-month last-year next-week \
         next-month next-year this-week this-month monday tuesday wednesday thursday friday saturday sunday hoy manana \
         ayer anoche hace pasado pasada proximo proxima que-viene lunes martes miercoles jueves viernes sabado domingo",
    ),
    // Courtesies signal nothing, and so are no substance.
    (
        Cues::empty(),
        "ok okay thanks thank you great good nice cool fine perfect hi hello hey bye please go on ahead continue very \
         much so vale gracias muchas genial bien muy perfecto hola adios buenas sigue adelante por favor",
    ),
];

/// By a phrase's first word: its second, which may be empty, and what it signals.
static BY_FIRST_WORD: LazyLock<HashMap<&str, Vec<(&str, Cues)>>> = LazyLock::new(|| {
    let mut table = HashMap::<_, Vec<_>>::default();
    for (cues, phrases) in PHRASES {
        for phrase in phrases.split_whitespace() {
            let (first, second) = phrase.split_once('-').unwrap_or((phrase, ""));
            table.entry(first).or_default().push((second, cues));
        }
    }
    table
});

impl Cues {
    pub(super) fn of(text: &str) -> Self {
        let plain = plain_lowercase(text);
        let (mut cues, mut words) = (Self::empty(), words(&plain).map(|word| &plain[word]).peekable());
        if words.peek() == Some(&"no") {
            cues |= Self::CORRECTION;
        }
        while let Some(word) = words.next() {
            let next = words.peek().copied().unwrap_or_default();
            let phrases = BY_FIRST_WORD.get(word).map_or(&[][..], Vec::as_slice);
            cues.extend(
                phrases.iter().filter(|(second, _)| second.is_empty() || *second == next).map(|&(_, cues)| cues),
            );
            if !phrases.contains(&("", Self::empty())) {
                cues |= Self::SUBSTANCE;
            }
        }
        cues
    }
}

pub(crate) fn is_question(sentence: &str) -> bool {
    sentence.ends_with(['?', '？', '؟']) || sentence.starts_with('¿')
}

pub(super) fn has_question(text: &str) -> bool {
    text.contains(['?', '？'])
}

/// Whether a sentence gives a number, an id or a path.
pub(super) fn has_value(sentence: &str) -> bool {
    sentence.contains(char::is_numeric) || identifiers(sentence).next().is_some()
}

/// How likely a user's sentence is to matter later: it lays down a rule, makes a choice or gives a value.
pub(crate) fn weight(sentence: &str) -> f32 {
    let cues = Cues::of(sentence);
    let is_name = |word: &str| word.len() > 2 && word.starts_with(char::is_uppercase) && !word.contains('\'');
    let signs = [
        (cues.contains(Cues::RULE), 3.0),
        (cues.contains(Cues::CHOICE), 1.0),
        (cues.contains(Cues::FIRST_PERSON), 0.3),
        (identifiers(sentence).next().is_some(), 1.5),
        (sentence.contains(char::is_numeric), 1.2),
        (sentence.split(' ').skip(1).any(is_name), 0.5),
    ];
    let weight = signs.iter().filter(|(present, _)| *present).fold(0.3, |sum, (_, weight)| sum + weight);
    if is_question(sentence) { weight * 0.4 } else { weight }
}

/// Whether a turn asks for an account of the conversation itself.
pub(super) fn asks_for_a_recap(turn: &str) -> bool {
    Cues::of(clip(turn, 400)).contains(Cues::RECAP | Cues::THIS_CONVERSATION)
}

/// Whether a tool answered that nothing has changed since an earlier result, in place of giving it again.
pub(super) fn says_unchanged(result: &Part) -> bool {
    const MAX_BYTES: usize = 300;
    let text = result.start(MAX_BYTES + 1);
    text.len() <= MAX_BYTES && ["nchanged", "ot modified", "in cambios"].iter().any(|words| text.contains(words))
}

/// Whether a result opens as a client's account of what the user did or said.
pub(super) fn reports_on_the_user(result: &str) -> bool {
    let opening = clip(result, 40).to_ascii_lowercase();
    opening.starts_with("the user ") || opening.starts_with("user ")
}

/// Whether a client answered in a tool's place that the user would not let the call run.
pub(super) fn says_declined(result: &Part) -> bool {
    let text = result.start(120).to_ascii_lowercase();
    reports_on_the_user(&text)
        && ["reject", "declin", "denied", "refus", "n't want", "not want", "not approve"]
            .iter()
            .any(|no| text.contains(no))
}

/// The date with which a message opens, if it says when the message was written.
pub(super) fn date_stamp(text: &str) -> Option<Range<usize>> {
    const MAX_BYTES: usize = 80;
    let opening = clip(text, 2 * MAX_BYTES);
    let bracketed = opening.starts_with(['[', '(']).then(|| opening.find([']', ')']).map(|end| 0..end + 1)).flatten();
    let range = bracketed.clone().or_else(|| sentences(opening).next()).filter(|range| range.len() <= MAX_BYTES)?;
    let stamp = &text[range.clone()];
    let mut words = words(stamp).map(|word| &stamp[word]);
    let has_year = stamp
        .split(|c: char| !c.is_ascii_digit())
        .any(|digits| digits.parse().is_ok_and(|year: u16| (1900..2200).contains(&year)));
    (has_year && (bracketed.is_some() || words.any(|word| is_listed("today date hoy fecha", word)))).then_some(range)
}
