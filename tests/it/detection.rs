//! What detection finds and what it leaves readable.

use std::collections::BTreeMap;
use std::ops::Range;

use regex::Regex;
use tersa::internal::privacy::{DataKind, Hasher, Key, Pattern, PrivacyPolicy, Redactor, Treatment, detect};

/// A text, and the label and place of each value in it.
type Sample = (String, Vec<(&'static str, Range<usize>)>);

fn samples() -> Vec<Sample> {
    let lines = include_str!("../data/personal_data.txt").lines();
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(sample).collect()
}

fn sample(line: &'static str) -> Sample {
    let (mut text, mut values) = (String::new(), Vec::new());
    for (index, piece) in line.split(['⟦', '⟧']).enumerate() {
        let marked = piece.split_once(' ').filter(|_| index % 2 == 1);
        let start = text.len();
        text.push_str(&marked.map_or(piece, |(_, value)| value).replace('⏎', "\n").replace('␛', "\u{1b}"));
        values.extend(marked.map(|(label, _)| (label, start..text.len())));
    }
    (text, values)
}

/// The text with each value replaced by its label's name in brackets.
fn shown(text: &str, policy: &PrivacyPolicy) -> String {
    let mut shown = text.to_owned();
    for span in detect(text, policy).into_iter().rev() {
        shown.replace_range(span.range, &format!("[{}]", span.name));
    }
    shown
}

fn pattern(name: &str, regex: &str, treatment: Treatment) -> Result<Pattern, regex::Error> {
    Ok(Pattern { name: name.to_owned(), regex: Regex::new(regex)?, treatment })
}

#[derive(Default)]
struct Score {
    values: u32,
    /// Values that one span of the right kind covers whole.
    found: u32,
    spans: u32,
    /// Spans that lie within a value.
    right: u32,
}

/// `cargo test --test it detection::recall -- --nocapture` prints the table and every miss.
#[test]
fn recall_and_precision_by_kind() {
    let policy = PrivacyPolicy::default();
    let within = |inner: &Range<usize>, outer: &Range<usize>| outer.start <= inner.start && inner.end <= outer.end;
    let mut scores = BTreeMap::<&str, Score>::new();
    for (text, values) in samples() {
        let spans = detect(&text, &policy);
        for (label, range) in &values {
            let found = spans.iter().any(|span| span.name == *label && within(range, &span.range));
            for row in [label, "all"] {
                let score = scores.entry(row).or_default();
                (score.values, score.found) = (score.values + 1, score.found + u32::from(found));
            }
            if !found {
                println!("missed {label}: {text:?}");
            }
        }
        for span in spans {
            let right = values.iter().any(|(_, range)| within(&span.range, range));
            for row in [span.name, "all"] {
                let score = scores.entry(row).or_default();
                (score.spans, score.right) = (score.spans + 1, score.right + u32::from(right));
            }
            if !right {
                println!("wrong {}: {:?}", span.name, &text[span.range]);
            }
        }
    }
    println!("{:<12} {:>12} {:>12}", "kind", "recall", "precision");
    for (kind, Score { values, found, spans, right }) in scores {
        let (recall, precision) = (f64::from(found) / f64::from(values), f64::from(right) / f64::from(spans));
        println!("{kind:<12} {recall:.2} {found:>3}/{values:<3} {precision:.2} {right:>3}/{spans:<3}");
        let floor = match kind {
            "CARD" | "IBAN" | "IP" | "NATIONAL_ID" | "SECRET" => 1.0,
            "PASSWORD" => 0.98,
            "all" => 0.88,
            _ => 0.8,
        };
        assert!(recall >= floor && precision >= floor, "{kind} fell below {floor}");
    }
}

#[test]
fn redacting_twice_changes_nothing() {
    let patterns = vec![pattern("HEX", "[0-9a-f]{8}", Treatment::Label).unwrap()];
    let hasher = Hasher::new(Key::from_secret("test"));
    for policy in [PrivacyPolicy::default(), PrivacyPolicy { patterns, ..PrivacyPolicy::default() }] {
        for (text, _) in samples() {
            let mut redactor = Redactor::new(&policy, &hasher, b"");
            let once = redactor.redact(&text);
            assert_eq!(redactor.redact(once.as_str()), once);
        }
    }
}

#[test]
fn json_escaping_hides_nothing() {
    let policy = PrivacyPolicy::default();
    let names = |text: &str| detect(text, &policy).iter().map(|span| span.name).collect::<Vec<_>>();
    for (text, _) in samples() {
        let escaped = serde_json::to_string(&format!("\n{text}\n")).unwrap();
        assert_eq!(names(&escaped), names(&text), "{escaped}");
    }
}

#[test]
fn colours_odd_spaces_and_invisible_characters_hide_nothing() {
    let policy = PrivacyPolicy::default();
    let names = |text: &str| detect(text, &policy).iter().map(|span| span.name).collect::<Vec<_>>();
    for (text, _) in samples().into_iter().filter(|(text, _)| !text.contains(['\\', '\u{1b}', '^', '<', '%', '&'])) {
        let between = |mark: &str| text.chars().map(|c| format!("{mark}{c}")).collect::<String>();
        for disguised in
            [between("\u{1b}[1;31m"), between("\\u001b[0m"), between("\u{200b}"), text.replace(' ', "\u{a0}")]
        {
            assert_eq!(names(&disguised), names(&text), "{disguised:?}");
        }
    }
}

#[test]
fn the_policy_keeps_allows_and_adds() {
    let policy = PrivacyPolicy {
        kinds: BTreeMap::from([(DataKind::Phone, Treatment::Keep)]),
        patterns: vec![
            pattern("STAFF", r"EMP-\d+", Treatment::Label).unwrap(),
            pattern("LOGIN", r"CORP\\\w+", Treatment::Label).unwrap(),
        ],
        allow: vec!["Help@Example.com".to_owned(), "Casa de Ana".to_owned()],
    };
    assert_eq!(
        shown(r"EMP-42 (CORP\tkent, +34 612 345 678) told help@example.com and t@example.com", &policy),
        "[STAFF] ([LOGIN], +34 612 345 678) told help@example.com and [EMAIL]"
    );
    assert_eq!(shown("Cena en casa de Ana con Ana", &policy), "Cena en casa de Ana con [PERSON]");
}

#[test]
fn a_card_or_secret_takes_over_whatever_overlaps_it() {
    let patterns = vec![pattern("REF", r"ref \d{4}", Treatment::Label).unwrap()];
    let policy = PrivacyPolicy { patterns, ..PrivacyPolicy::default() };
    assert_eq!(shown("ref 4111 1111 1111 1111.", &policy), "[CARD].");
    assert_eq!(shown("password: ana@example.com", &policy), "password: [PASSWORD]");
}

#[test]
fn spliced_text_gives_ordered_spans_on_character_boundaries() {
    let (policy, samples, mut random) = (PrivacyPolicy::default(), samples(), fastrand::Rng::with_seed(5));
    let glue = [
        "",
        "",
        " ",
        "é",
        "\\",
        "\\u00",
        "\"",
        "«",
        "\u{a0}",
        "😀",
        ":",
        "@",
        "º",
        "<",
        "\n",
        "İ",
        "\u{301}",
        "\u{1b}[0m",
        "\u{200b}",
        "|",
        ",",
        "?",
        " -",
    ];
    for _ in 0..3_000 {
        let mut text = String::new();
        for _ in 0..4 {
            let source = &samples[random.usize(..samples.len())].0;
            text.extend(source.chars().skip(random.usize(..source.len())).take(random.usize(..40)));
            text.push_str(glue[random.usize(..glue.len())]);
        }
        let mut at = 0;
        for span in detect(&text, &policy) {
            assert!(at <= span.range.start && text.get(span.range.clone()).is_some_and(|v| !v.is_empty()), "{text:?}");
            at = span.range.end;
        }
    }
}

/// A recogniser that reread the run from each of its words would make this take minutes.
#[test]
fn a_value_is_found_after_a_long_run_of_anything() {
    let policy = PrivacyPolicy::default();
    for unit in [
        "a",
        " ",
        "1",
        "é",
        "a@",
        "1 ",
        "\\",
        "sk-",
        "A. ",
        "a:",
        "<A",
        "pin=",
        " -p",
        "cookie:a=",
        "your name?",
        "phone,a\n",
        "phone\n--\n",
        "\u{1b}[",
        "echo ",
        "(pin,",
        "(pin) values ('",
        "<tr><th>pin</th>",
        "<tr><th>pin</th><th>a</th>",
        "<tr><td>1</td><th>pin</th>",
    ] {
        let text = format!("{} ana@example.com", unit.repeat(50_000 / unit.len()));
        assert_eq!(detect(&text, &policy).last().map(|span| span.range.end), Some(text.len()), "{unit:?}");
    }
}

#[test]
fn without_a_cue_only_the_checksum_makes_a_value() {
    let policy = PrivacyPolicy::default();
    for (valid, invalid, label) in [
        ("4111 1111 1111 1111", "4111 1111 1111 1112", "[CARD]"),
        ("GB82WEST12345698765432", "GB83WEST12345698765432", "[IBAN]"),
        ("12345678Z", "12345678A", "[NATIONAL_ID]"),
        ("X1234567L", "X1234567M", "[NATIONAL_ID]"),
        ("28/12345678/40", "28/12345678/41", "[NATIONAL_ID]"),
        ("HEGG560427MVZRRL04", "HEGG560427MVZRRL05", "[NATIONAL_ID]"),
        ("GODE561231GR8", "GODE561231GR9", "[NATIONAL_ID]"),
        ("12.345.678-5", "12.345.678-6", "[NATIONAL_ID]"),
        ("20-12345678-6", "20-12345678-7", "[NATIONAL_ID]"),
        ("123.456.789-09", "123.456.789-10", "[NATIONAL_ID]"),
        ("1.234.567-2", "1.234.567-3", "[NATIONAL_ID]"),
    ] {
        assert_eq!(shown(valid, &policy), label);
        assert_eq!(shown(invalid, &policy), invalid);
    }
}
