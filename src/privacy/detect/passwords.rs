//! Passwords and secrets that are known by the word before them, as in `password=…` or "mi clave es …".

use std::ops::Range;

use super::fields::{self, is_flag};
use super::lexicon::Roles;
use super::normalised::MASK;
use super::span::Finding;
use super::word::{Word, count_digits, run_len, run_len_back};
use crate::privacy::DataKind;
use crate::text::is_listed;

const MAX_VALUE_BYTES: usize = 4096;
/// The cues whose value is a few digits.
const NUMERIC_CUES: &str = "pin cvv cvc otp code verificacion seguridad";
/// Those of them that name a one-time code.
const CODE_CUES: &str = "code verificacion seguridad";
/// As keys, in which `2FA` is `FA`.
const ONE_TIME_KINDS: &str = "verification security authentication fa mfa otp sms";
const LINKS: &str = "is was be to es era sera sea por a e est ist lautet";
const ADJECTIVE_ENDINGS: [&str; 19] = [
    "ed", "ing", "ble", "ory", "ive", "al", "ent", "ant", "own", "ken", "ada", "ida", "eta", "ata", "ect", "ée", "ig",
    "sch", "ich",
];
const KEY_KINDS: &str = "api access secret private auth license licence encryption signing master account app client
    subscription service openai anthropic stripe aws";
/// What stands where a value would, in code, schemas and talk about passwords.
const NOT_VALUES: &str = "none null nil undefined true false str string text bytes int bool optional option required
    password passwd pwd pass secret token self any the a an not no my your too very also still now just in on at being
    incorrect wrong invalid correct expired weak strong empty missing blank same different changed reset stored saved
    hidden redacted secure safe valid long short case set used sent that this what something what please if and or for
    el la un una mi tu su muy que incorrecta correcta segura obligatoria nueva otra demasiado fraca forte
    faible trop pas nicht";

/// How plainly the text says that a value comes next.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ValueLead {
    /// `password: x`
    Assigned,
    /// "my password is x"
    Stated,
    /// "password x"
    Adjacent,
}

pub(super) fn after(cue: Word<'_>) -> Option<Finding> {
    let qualifier = fields::qualifier(cue);
    if cue.is("key") && !qualifier.is_some_and(|word| word.is(KEY_KINDS)) && !cue.before().ends_with(['?', '&'])
        || cue.is("token") && qualifier.is_some_and(|word| word.is("next page continuation pad eos bos unk"))
        || cue.is("clave") && qualifier.is_some_and(|word| word.is("palabra palabras punto factor"))
        || cue.as_str() == "PASS" && !cue.before().ends_with('_') && !cue.after().starts_with('=')
        || cue.is("passe") && !qualifier.is_some_and(|word| word.is("de palavra"))
        || cue.is("code") && !qualifier.is_some_and(is_one_time_kind)
        || cue.is("verificacion seguridad")
            && !qualifier.is_some_and(|of| of.is("de") && of.previous().is_none_or(|word| word.is("codigo")))
        || cue.is("ordine") && !cue.previous().is_some_and(|word| word.is("d"))
        || cue.is("sshpass") && !cue.after().starts_with('=')
        || cue.is("basic") && !cue.previous().is_some_and(|word| word.is("authorization"))
    {
        return None;
    }
    let kind = if cue.has(Roles::SECRET) { DataKind::Secret } else { DataKind::Password };
    let accept = |start: usize, lead: ValueLead| {
        let (range, is_value) = match fields::quoted(cue.text, start) {
            Some(range) => (range.clone(), is_quoted_value(cue, &cue.text[range], lead)),
            None => {
                let range = bare(cue, start);
                (range.clone(), is_bare_value(cue, range, lead))
            }
        };
        (is_value && !is_placeholder(&cue.text[range.clone()])).then_some((kind, range))
    };
    if let Some(start) = fields::value_start(cue) {
        return accept(start, ValueLead::Assigned);
    }
    if let Some(range) = flag_value(cue) {
        let value = &cue.text[range.clone()];
        let is_value = if kind == DataKind::Secret { is_random(value) } else { value.len() >= 4 && !is_code(value) };
        return (is_value && !is_placeholder(value)).then_some((kind, range));
    }
    if let Some(range) = stated_before(cue) {
        return Some((kind, range));
    }
    if !cue.after().starts_with(' ') {
        return None;
    }
    let after_spaces = |word: Word<'_>| word.end + run_len(word.after(), 4, |c| c == ' ');
    accept(after_spaces(cue), ValueLead::Adjacent).or_else(|| {
        // "the password for the guest wifi is x"
        let mut last = cue;
        cue.following()
            .take(7)
            .take_while(|&word| {
                matches!(std::mem::replace(&mut last, word).gap_to(word), " " | "  " | "-" | "." | "@" | "'" | "’")
            })
            .take_while(|word| !word.is("and but or so because y pero porque"))
            .find_map(|word| match fields::value_start(word) {
                Some(start) => accept(start, ValueLead::Stated),
                None if word.after().starts_with(' ') && word.is(LINKS) => {
                    accept(after_spaces(word), ValueLead::Stated)
                }
                None => None,
            })
    })
}

fn is_one_time_kind(word: Word<'_>) -> bool {
    word.is(ONE_TIME_KINDS) || word.is("time") && word.previous().is_some_and(|one| one.is("one"))
}

/// The value of "x is my password", but not of "x is my password manager".
fn stated_before(cue: Word<'_>) -> Option<Range<usize>> {
    if cue.next().is_some_and(|next| cue.gap_to(next) == " " && !next.is("for and para y")) {
        return None;
    }
    // "…is your verification code" has its kind between the owner and the cue.
    let (reach, owners) = if cue.is(CODE_CUES) { (3, "my mi your tu su") } else { (1, "my mi") };
    let link =
        cue.preceding().take(reach).find(|owner| owner.is(owners))?.previous().filter(|link| link.is("is es"))?;
    let said = link.before().strip_suffix(' ')?;
    let range = said.len() - run_len_back(said, 64, |c| !c.is_whitespace() && c != '"')..said.len();
    (is_unlike_a_word(&said[range.clone()]) && !said[range.clone()].contains(MASK)).then_some(range)
}

/// The argument of a flag such as `--password`, unless the text only talks about the flag.
fn flag_value(cue: Word<'_>) -> Option<Range<usize>> {
    let flag = Some(cue)
        .filter(|&cue| is_flag(cue))
        .or_else(|| fields::qualifier(cue).filter(|&word| is_flag(word) && !word.is("no ask")))?;
    let is_mentioned = flag.previous().is_none_or(|word| word.is("the a use with or and el con"));
    let is_whole = cue.after().starts_with([' ', '"', '\'']) && !cue.is("pin");
    fields::argument(cue.text, cue.end).filter(|_| is_whole && !is_mentioned)
}

/// An unquoted value runs to the next space, less the punctuation of the sentence or structure around it.
fn bare(cue: Word<'_>, start: usize) -> Range<usize> {
    let rest = &cue.text[start..];
    let limit = if cue.is(NUMERIC_CUES) { 16 } else { MAX_VALUE_BYTES };
    let in_query = cue.text[..start].ends_with('=');
    // A quote that never closes: the text was clipped inside the value.
    let open = usize::from(rest.starts_with(['"', '\'']));
    let mut value = &rest[open..open + run_len(&rest[open..], limit, |c| !c.is_whitespace() && c != '"')];
    let with_digits = rest[open + value.len()..]
        .strip_prefix(' ')
        .map(|next| &rest[open..open + value.len() + 1 + run_len(next, 4, |c| c.is_ascii_digit())]);
    value = with_digits.filter(|code| cue.is(NUMERIC_CUES) && is_in_halves(code)).unwrap_or(value);
    value = value.split_once("</").map_or(value, |(element, _)| element);
    if in_query && let Some(next_field) = value.find(['&', ';', ',']).filter(|&at| value[at..].contains('=')) {
        value = &value[..next_field];
    }
    start + open..start + open + value.trim_end_matches(['.', ',', ';', ':', ')', '}', ']', '\'', '`']).len()
}

/// A code as it is often shown: `318 275`.
fn is_in_halves(value: &str) -> bool {
    count_digits(value) == 6 && matches!(value.as_bytes(), [_, _, _, b' ' | b'-', _, _, _])
}

fn is_quoted_value(cue: Word<'_>, value: &str, lead: ValueLead) -> bool {
    if cue.has(Roles::SECRET) {
        return is_random(value)
            || lead == ValueLead::Assigned && !cue.is("token") && value.len() >= 6 && !value.contains(' ');
    }
    if cue.is(CODE_CUES) {
        return value.len() >= 3 && count_digits(value) == value.len();
    }
    let is_weak_cue = cue.is("pass pin clave pwd");
    let is_one_word = !value.contains(['/', ' ']);
    let is_plain = lead == ValueLead::Assigned || count_digits(value) > 0 && !cue.is("pass");
    !value.contains('\n') && (!is_weak_cue || is_one_word && is_plain)
}

fn is_bare_value(cue: Word<'_>, range: Range<usize>, lead: ValueLead) -> bool {
    let (value, after) = (&cue.text[range.clone()], &cue.text[range.end..]);
    if value.len() < 3 || is_code(value) {
        return false;
    }
    let digits = count_digits(value);
    if cue.has(Roles::SECRET) {
        let in_header = cue.is("bearer basic") && value.len() >= 16;
        let in_environment = cue.text[..range.start].ends_with('=') && cue.as_str().ends_with(char::is_uppercase);
        return is_random(value) || in_header || in_environment && value.len() >= 6;
    }
    if cue.is(NUMERIC_CUES) {
        return digits == value.len() && digits <= 8 || is_in_halves(value);
    }
    let unlike_a_word = is_unlike_a_word(value);
    // OpenSSL's `-passin pass:x`.
    let follows_flag = cue.previous().is_some_and(is_flag) && cue.after().starts_with(':');
    if cue.is("pass passwords") && !follows_flag || cue.is("clave") && lead == ValueLead::Adjacent {
        return lead != ValueLead::Adjacent && unlike_a_word && value.len() >= 6 || cue.is("clave") && unlike_a_word;
    }
    let ends_clause = !after.starts_with(' ')
        || [" and ", " but ", " so ", " if ", " for ", " y ", " pero ", " para "]
            .iter()
            .any(|word| after.starts_with(word));
    match lead {
        ValueLead::Adjacent => unlike_a_word && (value.len() >= 6 || digits == value.len()),
        _ if unlike_a_word || follows_flag => true,
        // `password=user_password` and `password = hashed` pass a variable on.
        ValueLead::Assigned => {
            let is_variable =
                value.contains('_') || cue.after().starts_with(" =") && cue.before().ends_with([' ', '.', '_']);
            !is_variable && (ends_clause || !cue.after().starts_with(':'))
        }
        ValueLead::Stated => {
            let is_owned = cue
                .preceding()
                .take(3)
                .any(|word| word.is("my our mi nuestra wifi admin minha meva mon mia mein mijn"));
            let is_link = |link: Word<'_>| link.is("is es lautet") || matches!(link.as_str(), "é" | "è");
            let is_direct =
                !cue.is("clave") && cue.next().is_some_and(|link| is_link(link) && link.end + 1 == range.start);
            let describes = ADJECTIVE_ENDINGS.iter().any(|ending| value.ends_with(ending));
            ends_clause && (is_owned || is_direct) && value.len() >= 5 && !describes
        }
    }
}

pub(super) fn is_unlike_a_word(value: &str) -> bool {
    let has_symbol = value.trim_end_matches(['!', '?']).contains(|c| "!@#$%^&*+?".contains(c));
    value.len() >= 4 && (count_digits(value) > 0 || has_symbol)
}

/// Long enough, and mixed enough, not to be a word or an identifier.
pub(super) fn is_random(value: &str) -> bool {
    let digits = count_digits(value);
    let capitals = value.bytes().filter(u8::is_ascii_uppercase).count();
    let is_mixed = digits > 0 || value.len() >= 20 && (value.len() / 4..value.len() * 3 / 4).contains(&capitals);
    value.len() >= 8 && is_mixed && !value.contains(char::is_whitespace)
}

/// A call, an index, an attribute or a path.
fn is_code(value: &str) -> bool {
    let name = run_len(value, MAX_VALUE_BYTES, |c| c.is_ascii_alphabetic() || c == '_' || c == '.');
    let rest = &value[name..];
    let is_dotted = value[..name].contains('.') && (rest.is_empty() || value.starts_with("self."));
    is_dotted
        || rest.starts_with(['(', '[', '<', '{'])
        || rest.starts_with("::")
        || value.starts_with(['/', '~', '=', '&'])
}

pub(super) fn is_placeholder(value: &str) -> bool {
    let is_variable =
        value.strip_prefix('$').is_some_and(|name| name.chars().all(|c| c.is_ascii_uppercase() || c == '_'));
    is_variable
        || ["${", "$(", "{", "<", "%(", "%s", "your", "YOUR"].iter().any(|start| value.starts_with(start))
        || value.chars().all(|c| "*•.…- ".contains(c))
        || value.starts_with(MASK)
        || is_listed(NOT_VALUES, value)
}
