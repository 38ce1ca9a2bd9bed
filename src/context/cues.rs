//! The few words, in English and Spanish, that say what a sentence or a tool call is for.
//!
//! Text in another language has no cues, and is ranked by its values, length and place alone.

use crate::domain::Part;
use crate::text::{identifiers, plain_lowercase};

const RULES: &[&str] = &[
    "never",
    "always",
    "must",
    "do not",
    "don t",
    "avoid",
    "make sure",
    "from now on",
    "remember",
    "only",
    "no longer",
    "nunca",
    "siempre",
    "jamas",
    "evita",
    "evite",
    "asegurate",
    "a partir de ahora",
    "recuerda",
    "recuerde",
    "solo",
    "no me",
    "no quiero",
    "no uses",
    "no toques",
    "tiene que",
    "debe",
    "debes",
    "ya no",
];
const CHOICES: &[&str] = &[
    "i want",
    "i need",
    "i prefer",
    "i d like",
    "i would like",
    "i ll take",
    "we need",
    "we want",
    "let s",
    "instead",
    "actually",
    "make it",
    "change",
    "deadline",
    "budget",
    "quiero",
    "queremos",
    "necesito",
    "necesitamos",
    "prefiero",
    "me quedo",
    "mejor",
    "en vez",
    "en lugar",
    "cambia",
    "plazo",
    "presupuesto",
];
const FIRST_PERSON: &[&str] =
    &["i", "my", "we", "our", "yo", "mi", "mis", "nuestro", "nuestra", "soy", "tengo", "estoy"];
const SECOND_PERSON: &[&str] = &["you", "your", "tu", "tus", "usted", "dijiste", "recomendaste", "sugeriste"];
const RECAPS: &[&str] = &["summary", "summarize", "summarise", "recap", "resume", "resumen", "resumeme"];
const THIS_CONVERSATION: &[&str] = &[
    "our conversation",
    "this conversation",
    "conversation so far",
    "our chat",
    "compaction",
    "nuestra conversacion",
    "esta conversacion",
];
const READING_VERBS: &[&str] = &[
    "get",
    "list",
    "read",
    "search",
    "find",
    "lookup",
    "view",
    "fetch",
    "show",
    "check",
    "query",
    "describe",
    "think",
    "grep",
    "glob",
    "ls",
    "cat",
    "head",
    "tail",
    "rg",
    "nl",
    "sed",
    "pwd",
    "buscar",
    "consultar",
    "leer",
    "listar",
    "obtener",
];

/// A text's words in lower case, each between spaces.
struct Words(String);

impl Words {
    fn of(text: &str) -> Self {
        let mut words = String::with_capacity(text.len() + 2);
        let plain = plain_lowercase(text);
        for word in crate::text::words(&plain).map(|word| &plain[word]) {
            words.push(' ');
            words.push_str(word);
        }
        Self(words + " ")
    }

    fn has(&self, phrases: &[&str]) -> bool {
        memchr::memchr_iter(b' ', self.0.as_bytes()).any(|at| {
            let rest = &self.0.as_bytes()[at + 1..];
            let mut alike =
                phrases.iter().map(|phrase| phrase.as_bytes()).filter(|phrase| phrase.first() == rest.first());
            alike.any(|phrase| rest.get(phrase.len()) == Some(&b' ') && rest.starts_with(phrase))
        })
    }
}

pub(crate) fn is_question(sentence: &str) -> bool {
    sentence.ends_with(['?', '？', '؟']) || sentence.starts_with('¿')
}

/// How likely a user's sentence is to matter later: it lays down a rule, makes a choice or gives a value.
pub(crate) fn weight(sentence: &str) -> f32 {
    let words = Words::of(sentence);
    let has_name = sentence
        .split(' ')
        .skip(1)
        .any(|word| word.len() > 2 && word.starts_with(char::is_uppercase) && !word.contains('\''));
    let signs = [
        (words.has(RULES), 3.0),
        (words.has(CHOICES), 1.0),
        (words.has(FIRST_PERSON), 0.3),
        (identifiers(sentence).next().is_some(), 1.5),
        (sentence.contains(char::is_numeric), 1.2),
        (has_name, 0.5),
    ];
    let weight = signs.iter().filter(|(present, _)| *present).fold(0.3, |sum, (_, weight)| sum + weight);
    if is_question(sentence) { weight * 0.4 } else { weight }
}

/// Whether a turn speaks of the user, and not of something that the model said.
pub(super) fn is_about_the_user(turn: &str) -> bool {
    let words = Words::of(turn);
    words.has(FIRST_PERSON) && !words.has(SECOND_PERSON)
}

/// Whether a tool call only looks at something, going by its name or by the command that it runs.
pub(crate) fn only_reads(name: &str, arguments: &str) -> bool {
    let is_verb = |word: &str| READING_VERBS.iter().any(|verb| verb.eq_ignore_ascii_case(word));
    let first_hump =
        |word: &str| word.char_indices().skip(1).find(|(_, c)| c.is_uppercase()).map_or(word.len(), |(at, _)| at);
    let command = arguments.split('"').nth(3).and_then(|line| line.rsplit("&& ").next()?.split(' ').next());
    name.split(['_', '-', '.']).any(|word| is_verb(&word[..first_hump(word)]))
        || (command.is_some_and(is_verb) && !arguments.contains('>') && !arguments.contains(" -i "))
}

/// Whether a turn asks for an account of the conversation itself.
pub(super) fn asks_for_a_recap(turn: &str) -> bool {
    let words = Words::of(crate::text::clip(turn, 400));
    words.has(RECAPS) && words.has(THIS_CONVERSATION)
}

/// Whether a tool answered that nothing has changed since an earlier result, in place of giving it again.
pub(super) fn says_unchanged(result: &Part) -> bool {
    const LONGEST: usize = 300;
    let text = result.start(LONGEST + 1);
    text.len() <= LONGEST && ["nchanged", "ot modified", "in cambios"].iter().any(|words| text.contains(words))
}
