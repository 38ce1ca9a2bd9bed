//! Passwords in command lines, whether a shell or a JSON array holds the arguments.

use std::ops::Range;

use super::fields::{self, argument, is_flag};
use super::passwords::{is_placeholder, is_unlike_a_word};
use super::span::Finding;
use super::word::{Word, count_digits, run_len};
use crate::privacy::DataKind;

/// How far from a flag its program is looked for.
const MAX_COMMAND_WORDS: usize = 40;
const MAX_READER_BYTES: usize = 256;

/// How a flag gives its password.
#[derive(Clone, Copy, PartialEq, Eq)]
enum FlagForm {
    /// `-pSECRET`. With a space, the program asks for it, and the next argument is something else.
    Attached,
    /// `-p SECRET` as well.
    Either,
    /// `-u name:SECRET`
    AfterUser,
}

/// The flags that take a password whatever it looks like, each with its programs.
const FLAGS: [(&str, FlagForm, &str); 10] = [
    ("p", FlagForm::Attached, "mysql mysqldump mysqladmin mysqlimport mysqlcheck mariadb 7z 7za rar unrar"),
    ("p", FlagForm::Either, "sshpass login mongo mongosh mongodump mongorestore mongoexport mongoimport cqlsh"),
    ("P", FlagForm::Either, "sqlcmd bcp isql zip unzip ipmitool mosquitto"),
    ("a", FlagForm::Either, "redis valkey"),
    ("w", FlagForm::Either, "ldapsearch ldapadd ldapmodify ldapwhoami"),
    ("u", FlagForm::AfterUser, "curl lftp"),
    ("user", FlagForm::AfterUser, "curl smbclient"),
    ("U", FlagForm::AfterUser, "curl smbclient rpcclient"),
    ("a", FlagForm::AfterUser, "http https xh"),
    ("auth", FlagForm::AfterUser, "http https xh"),
];
/// What reads a password from a pipe.
const READERS: [&str; 5] = ["sudo -S", "chpasswd", "-stdin", "kinit", "cryptsetup"];

/// The password that the flag at `word` gives.
pub(super) fn after_flag(word: Word<'_>) -> Option<Finding> {
    let is_long = word.before().ends_with("--");
    // In `-sSu name:password` the last of several flags takes the argument.
    let is_last_of_several = word.len() <= 5 && word.as_str().ends_with('u') && word.after().starts_with(' ');
    let flag_start =
        if !is_long && is_last_of_several && !word.as_str().starts_with('p') { word.end - 1 } else { word.start };
    let flag = if is_long { word.as_str() } else { word.text.get(flag_start..flag_start + 1)? };
    if !FLAGS.iter().any(|(known, ..)| *known == flag) {
        return None;
    }
    let flag_end = flag_start + flag.len();
    let range = argument(word.text, flag_end)?;
    let command = || command_words(word, word.preceding());
    let form = command().filter(|&earlier| may_be_a_program(earlier)).find_map(|earlier| {
        FLAGS.iter().find(|(known, _, programs)| *known == flag && earlier.is(programs)).map(|&(_, form, _)| form)
    });
    let (value, is_attached) =
        (&word.text[range.clone()], range.start <= flag_end + 1 && !word.text[flag_end..].starts_with(' '));
    let is_port = |port: &str| port.len() <= 5 && count_digits(port) == port.len();
    // `sshpass -p 90417 ssh -p 2222`
    let has_ports = value.split(':').all(is_port) && !word.previous().is_some_and(|word| word.is("sshpass mysql"));
    // With any other program, only the look of the value and a user's name beside it tell.
    let is_likely = |value: &str| {
        is_unlike_a_word(value) && value.contains(char::is_alphabetic) && !value.contains(['/', ':', '.', ',', '='])
    };
    let has_user = || {
        let names_user = |other: Word<'_>| is_flag(other) && other.is("u user username login");
        command().chain(command_words(word, word.following())).any(names_user)
    };
    let after_user = || Some(range.start + value.find([':', '%', ','])? + 1..range.end);
    let range = match (form, flag) {
        (Some(FlagForm::Attached), _) if is_attached && !(has_ports && value.contains(':')) => range,
        (Some(FlagForm::Either), _) if !has_ports => range,
        (Some(FlagForm::AfterUser), _) => after_user()?,
        (None, "p" | "P") if value.len() >= 6 && is_likely(value) && has_user() => range,
        (None, "u" | "U" | "user" | "auth") => after_user().filter(|range| is_likely(&word.text[range.clone()]))?,
        _ => return None,
    };
    password(word.text, range)
}

/// False for a folder, a file or the value of an option: `/var/lib/mysql`, `login.py`, `--name redis`.
fn may_be_a_program(word: Word<'_>) -> bool {
    let is_value = word.previous().is_some_and(|flag| flag.before().ends_with("--") && flag.is("name network host"));
    (!word.before().ends_with('/') || word.before().ends_with("bin/") || word.before().ends_with("./"))
        && (!word.after().starts_with(['.', '/', ':']) || word.after().starts_with(".exe"))
        && !is_value
}

/// The password that a command takes by its place, that `echo` pipes to one, or that SQL's `IDENTIFIED BY` sets.
pub(super) fn after_keyword(keyword: Word<'_>) -> Option<Finding> {
    let text = keyword.text;
    if keyword.is("identified") {
        let by = keyword.following().take(5).find(|word| word.is("by")).filter(|by| by.after().starts_with(' '))?;
        let range = fields::quoted(text, by.end + 1).filter(|_| by.after().starts_with(" '"))?;
        return password(text, range);
    }
    let arguments = || std::iter::successors(Some(keyword.end..keyword.end), |last| argument_after(text, last)).skip(1);
    if keyword.is("htpasswd") {
        let flags = keyword.next().filter(|&flags| is_flag(flags) && flags.as_str().contains('b'))?;
        // With `-n` it prints, and takes no file.
        return password(text, arguments().nth(if flags.as_str().contains('n') { 2 } else { 3 })?);
    }
    if keyword.is("sqlplus expdp impdp rman") {
        let login = arguments().take(2).find(|range| text[range.clone()].contains('/'))?;
        let (user, rest) = text[login.clone()].split_once('/').filter(|(user, _)| !user.is_empty())?;
        let start = login.start + user.len() + 1;
        return password(text, start..start + rest.find('@').unwrap_or(rest.len())).filter(|_| !user.starts_with('@'));
    }
    if keyword.is("net auth") {
        let places = match keyword.next().map(Word::as_str) {
            _ if keyword.as_str() == "AUTH" => 0..1,
            Some("user") => 2..3,
            // A drive, a share and `/user:` may come before the password.
            Some("use") if arguments().take(3).any(|range| text[range].contains(['\\', '/', '%'])) => 2..5,
            _ => return None,
        };
        let is_likely =
            |value: &str| value.len() >= 6 && is_unlike_a_word(value) && !value.contains(['/', '\\', '-', '=']);
        let mut candidates = arguments().take(places.end).skip(places.start);
        return password(text, candidates.find(|range| is_likely(&text[range.clone()]))?);
    }
    let option = keyword.next().filter(|&option| is_flag(option) && option.is("n e"));
    let range = argument(text, option.unwrap_or(keyword).end)?;
    let piped = text[range.end..].trim_start_matches(['"', '\'']).strip_prefix(' ').unwrap_or(&text[range.end..]);
    let piped = piped.strip_prefix('|')?;
    let reader = &piped[..run_len(piped, MAX_READER_BYTES, |c| !"\n;|&".contains(c))];
    password(text, range).filter(|_| READERS.iter().any(|name| reader.contains(name)))
}

/// The argument after `last` on the same line, be it a flag or not.
fn argument_after(text: &str, last: &Range<usize>) -> Option<Range<usize>> {
    let rest = text[last.end..].strip_prefix(['"', '\'']).unwrap_or(&text[last.end..]).strip_prefix(' ')?;
    let start = text.len() - rest.len();
    argument(text, start + usize::from(rest.starts_with('-')))
}

fn password(text: &str, range: Range<usize>) -> Option<Finding> {
    let value = &text[range.clone()];
    let is_variable = value.strip_prefix('$').is_some_and(|name| count_digits(name) == 0 || name.len() == 1);
    (!is_variable && !is_placeholder(value)).then_some((DataKind::Password, range))
}

/// Those of `words` that are in the same command as `flag`. A line that starts with a flag continues the one before.
fn command_words<'t>(flag: Word<'t>, words: impl Iterator<Item = Word<'t>>) -> impl Iterator<Item = Word<'t>> {
    let mut last = flag;
    words.take(MAX_COMMAND_WORDS).take_while(move |&word| {
        let gap = if word.start < last.start { word.gap_to(last) } else { last.gap_to(word) };
        last = word;
        gap.len() <= 32
            && !gap.contains(['|', ';'])
            && !gap.contains("&&")
            && (!gap.contains('\n') || gap.ends_with('-'))
    })
}
