//! Sorts a call by what it is for.

use super::shell::Command;
use crate::context::arguments::Arguments;
use crate::text::{is_listed, words};

const READING_VERBS: &str = "get list read search find lookup view fetch show describe retrieve grep glob ls cat \
    buscar consultar leer listar obtener";
/// These may also end a name, as in `web_search`. A list or a view there is a thing, not a verb.
const CLOSING_READING_VERBS: &str = "get read search lookup fetch grep";
const WRITING_VERBS: &str = "add set put post create make update edit write replace insert delete remove mark send \
    book reserve cancel move save apply patch run exec pay and or";
const ASKING_WORDS: &str = "ask question questions human preguntar";
/// These also name actions, as in `confirm_order`.
const MAYBE_ASKING_WORDS: &str = "confirm approval followup completion";
const DELEGATING_WORDS: &str = "agent agents subagent task delegate";
const TODO_WORDS: &str = "todo todos task tasks";
const STEP_KEYS: &str = "content text title step task item todo subject description";
const STATUS_KEYS: &str = "status state done completed";
const INSTRUCTION_FILES: &str = "skill.md agents.md claude.md gemini.md conventions.md .cursorrules .clinerules";
/// A shorter string under such a key is an id or a title.
const MIN_PROSE_BYTES: usize = 80;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::context) enum Purpose {
    /// It prints files.
    ReadFile,
    /// It plainly only looks at something else: a search, a listing, a record.
    Lookup,
    ChangeFile,
    /// It loads a skill or a rules file.
    LoadInstructions,
    /// It gives the whole todo list.
    TodoList,
    /// It adds or updates one item of a todo list.
    TodoItem,
    /// It puts a plan before the user.
    Plan,
    /// The user answers it.
    Question,
    /// A subagent answers it.
    Delegation,
    /// A command, or anything else that may change something.
    Action,
}

impl Purpose {
    pub(super) fn of(
        name: &str,
        arguments: &Arguments<'_>,
        command: Option<&Command<'_>>,
        changes_files: bool,
    ) -> Self {
        let name = name_words(name);
        let named = |list: &str| name.iter().any(|word| is_listed(list, word));
        let has = |keys: &str| arguments.value(|key| is_listed(keys, key)).is_some();
        let has_prose =
            |keys: &str| arguments.named(|key| is_listed(keys, key)).any(|field| field.value.len() >= MIN_PROSE_BYTES);
        let reads = is_reading_name(&name) || arguments.command().is_some_and(|verb| &arguments.text()[verb] == "view");
        let prints_files = command
            .map_or(reads && arguments.path().is_some() && !has("pattern query regex"), |command| command.prints_files);
        if changes_files {
            Self::ChangeFile
        } else if (prints_files && names_instructions(arguments)) || named("skill") {
            Self::LoadInstructions
        } else if prints_files {
            Self::ReadFile
        } else if let Some(command) = command {
            if command.only_reads { Self::Lookup } else { Self::Action }
        } else if is_todo_list(arguments, named(TODO_WORDS) || named("plan checklist")) {
            Self::TodoList
        } else if has_prose("plan") {
            Self::Plan
        } else if reads {
            Self::Lookup
        } else if has("question") && has("options label choices")
            || named(ASKING_WORDS)
            || named(MAYBE_ASKING_WORDS) && (named("user request attempt") || has("question"))
        {
            Self::Question
        } else if has_prose("prompt instructions") && !has("url") || (named(DELEGATING_WORDS) && !named(WRITING_VERBS))
        {
            Self::Delegation
        } else if named(TODO_WORDS) {
            Self::TodoItem
        } else {
            Self::Action
        }
    }

    pub(in crate::context) fn only_reads(self) -> bool {
        matches!(self, Self::ReadFile | Self::Lookup | Self::LoadInstructions)
    }
}

/// Whether a call plainly only looks at something.
pub(crate) fn only_reads(name: &str, arguments: &str) -> bool {
    let arguments = Arguments::new(arguments.into());
    let line = shell_line(&arguments).map(|line| arguments.decode(&line));
    Purpose::of(name, &arguments, line.as_deref().map(Command::parse).as_ref(), false).only_reads()
}

/// Whether a tool's name alone says that the user answers it.
pub(crate) fn asks_the_user(name: &str) -> bool {
    Purpose::of(name, &Arguments::new("".into()), None, false) == Purpose::Question
}

/// The shell command, unless `command` only picks what an editor tool does to its path.
pub(super) fn shell_line(arguments: &Arguments<'_>) -> Option<std::ops::Range<usize>> {
    arguments.command().filter(|line| arguments.path().is_none() || arguments.text()[line.clone()].contains(' '))
}

/// The words of a tool's name in lower case, without the server that offers it.
fn name_words(name: &str) -> Vec<String> {
    let own = name.rsplit("__").next().and_then(|own| own.rsplit('.').next()).unwrap_or(name);
    let mut spaced = String::new();
    for (c, before) in own.chars().zip([' '].into_iter().chain(own.chars())) {
        spaced.extend((c.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
    }
    words(&spaced).map(|word| spaced[word].to_owned()).collect()
}

fn is_reading_name(name: &[String]) -> bool {
    let is = |word: Option<&String>, list| word.is_some_and(|word| is_listed(list, word));
    (is(name.first(), READING_VERBS) || is(name.last(), CLOSING_READING_VERBS))
        && !name.iter().any(|word| is_listed(WRITING_VERBS, word))
}

fn names_instructions(arguments: &Arguments<'_>) -> bool {
    let subject = arguments.path().or_else(|| arguments.command()).unwrap_or_default();
    let mut names = arguments.text()[subject].split(['/', ' ', '\'', '"', '\\']);
    names.any(|name| is_listed(INSTRUCTION_FILES, name) || name.ends_with(".mdc"))
}

/// A list of steps that each have a status, or a checklist in Markdown. Records such as orders have a status too.
fn is_todo_list(arguments: &Arguments<'_>, is_named_so: bool) -> bool {
    let is_progress =
        |status: &str| is_listed("pending in_progress in-progress completed done todo not-started true false", status);
    let mut statuses = arguments.named(|key| is_listed(STATUS_KEYS, key)).filter(|field| field.object > 0);
    let boxes = ["[ ] ", "[x] ", "[-] "].iter().map(|mark| arguments.text().matches(mark).count());
    let mut steps = arguments.named(|key| is_listed(STEP_KEYS, key)).filter(|field| field.object > 0);
    (statuses.any(|field| is_progress(&arguments.text()[field.value.clone()]))
        && (is_named_so || steps.any(|field| arguments.text()[field.value.clone()].contains(' '))))
        || (boxes.sum::<usize>() > 1
            && arguments.value(|key| key.contains("todo") || key.contains("progress")).is_some())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_is_a_read_only_when_its_name_plainly_says_so() {
        for name in ["getBooking", "mcp__crm__list_leads", "WebSearch", "read_file", "consultar_pedido"] {
            assert!(only_reads(name, "{}"), "{name}");
        }
        for name in [
            "append_to_list",
            "check_in",
            "get_or_create_cart",
            "mark_read",
            "find_and_replace",
            "query",
            "create_view",
        ] {
            assert!(!only_reads(name, "{}"), "{name}");
        }
    }
}
