//! The rules, on everyday sentences. Each table reports all of its misses at once.

mod forgetting;
mod keeping;
mod relations;

use super::*;
use crate::config::MemoryPolicy;
use crate::domain::Topic;

fn verdicts(text: &str) -> Vec<Verdict> {
    judge(text, &MemoryPolicy::default()).into_iter().map(|judgement| judgement.verdict).collect()
}

fn kept(text: &str) -> Vec<MemoryCandidate> {
    let candidate = |verdict| if let Verdict::Keep(candidate) = verdict { Some(candidate) } else { None };
    verdicts(text).into_iter().filter_map(candidate).collect()
}

fn shown(text: &str) -> Vec<String> {
    let show = |verdict| match verdict {
        Verdict::Keep(candidate) => format!("{:?} {}", candidate.reach, candidate.text),
        Verdict::Forget(_) => "Forget".to_owned(),
        Verdict::Refuse(refusal) => format!("{refusal:?}"),
    };
    verdicts(text).into_iter().map(show).collect()
}

/// Rows are separated by ` | ` or by line breaks, and `\n` stands for a line break inside one.
#[track_caller]
fn check(table: &str, holds: impl Fn(&str) -> bool) {
    let rows = table.lines().flat_map(|line| line.split(" | ")).map(|row| row.trim().replace("\\n", "\n"));
    let misses: Vec<_> =
        rows.filter(|row| !row.is_empty() && !holds(row)).map(|row| format!("{row} => {:?}", shown(&row))).collect();
    assert!(misses.is_empty(), "\n{}", misses.join("\n"));
}

#[track_caller]
fn check_reach(reach: Reach, table: &str) {
    check(table, |row| matches!(&kept(row)[..], [one] if one.reach == reach));
}

#[track_caller]
fn check_refused(refusal: Refusal, table: &str) {
    check(table, |row| kept(row).is_empty() && verdicts(row).contains(&Verdict::Refuse(refusal)));
}

#[track_caller]
fn check_relation(relation: Relation, table: &str) {
    let relate = |old: &str, new: &str| Proposition::of(new).relation(&Proposition::of(old));
    check(table, |row| row.split_once(" > ").is_some_and(|(old, new)| relate(old, new) == relation));
}

/// Each row is what was said, ` > `, and the one thing that is kept of it.
#[track_caller]
fn check_kept(table: &str) {
    check(table, |row| {
        row.split_once(" > ").is_some_and(|(said, text)| matches!(&kept(said)[..], [one] if one.text == text))
    });
}

#[test]
fn any_text_is_judged_without_a_panic_and_in_its_own_words() {
    let pieces: Vec<_> = "I my I'm don't forget that live in and , . ? ¿ : \" ' ( ) — \n é ñ 我 🙂 no ya soy me 12 \
        instead of if which mention sold from to trying $ the ayer if always as a ``` <a> </a> > thanks prefer it is have \u{301} İ"
        .split(' ')
        .collect();
    let mut random = fastrand::Rng::with_seed(11);
    for _ in 0..5000 {
        let words =
            (0..random.usize(..14)).map(|_| [pieces[random.usize(..pieces.len())], [" ", " ", ""][random.usize(..3)]]);
        let text: String = words.flatten().collect();
        assert!(kept(&text).iter().all(|kept| !kept.text.is_empty() && text.contains(&kept.text)), "{text:?}");
        assert_ne!(Proposition::of(&text).relation(&Proposition::of(&text)), Relation::Replaces, "{text:?}");
    }
}
