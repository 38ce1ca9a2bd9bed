//! Reads a shell command just far enough to tell whether it plainly only looks, and which files it writes.

use crate::text::is_listed;

/// Programs that print a file.
const PRINTERS: &str = "cat head tail nl sed bat less type get-content";
/// Programs that look and change nothing, unless an option below says otherwise.
const LOOKERS: &str = "grep egrep rg ag ls find fd tree wc stat file diff du which jq cut uniq tr pwd";
/// Programs that say nothing about what the rest of a command is for.
const NEUTRAL: &str = "cd echo true printf";
const GIT_LOOKERS: &str = "status diff log show grep blame ls-files rev-parse";
/// Programs and git commands that replace or remove the files that they name.
const WRITERS: &str = "rm mv cp tee patch truncate install checkout restore apply";
const WRITING_OPTIONS: &str = "--in-place -delete -exec -execdir --write --fix --output";

#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Command<'a> {
    pub(super) only_reads: bool,
    /// It only reads, and prints files as they are.
    pub(super) prints_files: bool,
    /// The words that may be the files that it overwrites, edits or removes.
    pub(super) written: Vec<&'a str>,
    /// It puts the working tree back to another state, whatever files that touches.
    pub(super) resets_tree: bool,
}

impl<'a> Command<'a> {
    pub(super) fn parse(line: &'a str) -> Self {
        let mut command = Self { only_reads: !line.contains("$(") && !line.contains("<<"), ..Self::default() };
        let (mut looks, mut prints, mut stashes) = (false, false, false);
        // The lines of a here-document are data.
        let script = line.find("<<").and_then(|at| Some(at + line[at..].find('\n')?)).map_or(line, |end| &line[..end]);
        for words in words(script).split(|word| matches!(*word, ";" | "|" | "&" | "\n")) {
            let redirects = words.windows(2).filter(|pair| pair[0] == ">" && pair[1] != "/dev/null");
            command.written.extend(redirects.map(|pair| pair[1]));
            let mut rest = words.iter().copied().skip_while(|word| word.contains('='));
            let Some(program) = rest.next().and_then(|path| path.rsplit('/').next()) else { continue };
            let verb = if program == "git" { rest.next().unwrap_or_default() } else { program };
            let edits_in_place = |word: &str| match verb {
                "sed" | "perl" => word.starts_with("-i") || word.starts_with("-pi") || word == "--in-place",
                _ => is_listed(WRITING_OPTIONS, word),
            };
            if is_listed(WRITERS, verb) || rest.clone().any(edits_in_place) {
                // A copy leaves its source alone.
                let targets = rest.clone().skip(if verb == "cp" { rest.clone().count().saturating_sub(1) } else { 0 });
                command.written.extend(targets.filter(|word| !word.starts_with('-')));
                command.only_reads = false;
            }
            if program == "git" {
                let rest: Vec<_> = rest.collect();
                command.resets_tree |= moves_tree(verb, &rest);
                // What is stashed and then restored in one command is as it was.
                stashes ^= verb == "stash" && !rest.first().is_some_and(|word| is_listed("list show drop clear", word));
            }
            let (is_printer, is_looker) = match program {
                "git" => (false, is_listed(GIT_LOOKERS, verb)),
                _ => (is_listed(PRINTERS, verb), is_listed(LOOKERS, verb) || (verb == "sort" && words.len() < 3)),
            };
            (looks, prints) = (looks || is_looker, prints || is_printer);
            command.only_reads &= is_printer || is_looker || is_listed(NEUTRAL, verb);
        }
        command.only_reads &= (looks || prints) && command.written.is_empty() && !script.contains(">>");
        command.resets_tree |= stashes;
        command.prints_files = command.only_reads && !looks;
        command
    }
}

/// Whether a git command with these `arguments` may change files that it does not name.
fn moves_tree(verb: &str, arguments: &[&str]) -> bool {
    let has = |list: &str| arguments.iter().any(|word| is_listed(list, word));
    let names_files = has("--") || arguments.iter().any(|word| word.len() > 1 && word.contains('.'));
    match verb {
        "rebase" | "merge" | "pull" | "cherry-pick" | "revert" => true,
        _ if has("--hard") || (has(".") && is_listed(WRITERS, verb)) => true,
        "checkout" | "switch" => !names_files && !has("-b -c"),
        _ => false,
    }
}

/// The words of a command without their quotes, and its operators. Of redirections only `>` is a word.
fn words(script: &str) -> Vec<&str> {
    let (mut words, mut rest) = (Vec::new(), script);
    while let Some(first) = rest.chars().next() {
        let length = match first {
            '\'' | '"' => {
                let mut escaped = false;
                let closes = |c: char| {
                    let was_escaped = escaped;
                    escaped = !was_escaped && first == '"' && c == '\\';
                    !was_escaped && c == first
                };
                let end = rest[1..].find(closes).map_or(rest.len(), |at| at + 1);
                words.push(&rest[1..end]);
                rest.len().min(end + 1)
            }
            '>' if rest.starts_with(">&") || rest.starts_with(">>") => 2,
            ';' | '|' | '&' | '\n' | '>' => {
                words.push(&rest[..1]);
                1
            }
            '\\' => 1 + rest[1..].chars().next().map_or(0, char::len_utf8),
            _ if first.is_whitespace() => first.len_utf8(),
            _ => {
                let end = rest.find(|c: char| c.is_whitespace() || ";|&>'\"".contains(c)).unwrap_or(rest.len());
                words.push(&rest[..end]);
                end
            }
        };
        rest = &rest[length..];
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_only_reads_when_every_part_of_it_does() {
        for line in
            ["cd app && sed -n '1,9p' a.rs", r#"grep -rn "a > b; \"c\"" src 2>/dev/null | head"#, "git diff 2>&1"]
        {
            assert!(Command::parse(line).only_reads, "{line}");
        }
        let others =
            ["ls && make", "cat a > b", "cat a >> b", "sed -i s/a/b/ c", "find . -delete", "git commit", "echo hi"];
        for line in others.into_iter().chain(["cat $(deploy)", "", "'", "\\"]) {
            assert!(!Command::parse(line).only_reads, "{line}");
        }
    }

    #[test]
    fn the_files_that_a_command_overwrites_are_found() {
        assert_eq!(Command::parse("cat <<'END' > fees.py\nrm other.py\nEND").written, ["fees.py"]);
        assert_eq!(Command::parse("cp a.c b.c; git restore c.c").written, ["b.c", "c.c"]);
        for line in ["git reset --hard", "git checkout release", "git pull", "git stash", "git stash pop"] {
            assert!(Command::parse(line).resets_tree, "{line}");
        }
        for line in ["git add .", "git checkout -b fix", "git stash list", "git stash && make test; git stash pop"] {
            assert!(!Command::parse(line).resets_tree, "{line}");
        }
    }
}
