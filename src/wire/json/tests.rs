//! The scanner, held against serde_json.

use fastrand::Rng;
use serde_json::{Value, json};

use super::*;

fn random_text(rng: &mut Rng) -> String {
    let alphabet = ['a', ' ', '!', '#', '[', ']', '"', '\\', '/', '\n', '\u{1}', '\u{7f}', 'é', '¢', '漢', '🙂'];
    if rng.u8(..4) > 0 {
        return (0..rng.usize(..24)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect();
    }
    // Long, and mostly with common escapes, so that whole blocks are skipped.
    let code = ['n', 'x', ' ', '"', '\n', '\t', 'é'];
    let pick = |rng: &mut Rng, from: &[char]| from[rng.usize(..from.len())];
    (0..rng.usize(..300))
        .map(|_| if rng.u8(..16) == 0 { pick(rng, &alphabet[4..9]) } else { pick(rng, &code) })
        .collect()
}

fn random_json(rng: &mut Rng, depth: usize) -> Value {
    match rng.usize(..if depth == 0 { 5 } else { 9 }) {
        0 => json!(rng.bool().then(|| rng.bool())),
        1 => json!(rng.i32(..)),
        2 => json!(f64::from(rng.i16(..)) / 8.0),
        3 | 4 => json!(random_text(rng)),
        5 | 6 => (0..rng.usize(..4)).map(|_| random_json(rng, depth - 1)).collect(),
        _ => (0..rng.usize(..4)).map(|_| (random_text(rng), random_json(rng, depth - 1))).collect(),
    }
}

fn random_document(rng: &mut Rng) -> String {
    let json = random_json(rng, 3);
    let text = if rng.bool() { format!("{json}") } else { format!(" {json:#}\r\n") };
    if rng.bool() {
        return text;
    }
    let ascii = |unit: u16| if unit < 0x7f { char::from(unit as u8).to_string() } else { format!("\\u{unit:04x}") };
    text.encode_utf16().map(ascii).collect()
}

fn rebuild(value: JsonRef) -> Value {
    match value.kind() {
        JsonKind::Array => value.items().map(rebuild).collect(),
        JsonKind::Object => value.members().map(|(key, value)| (key.decode(), rebuild(value))).collect(),
        JsonKind::String => {
            assert_eq!(value.decode().len(), value.text_len());
            json!(value.decode())
        }
        _ => serde_json::from_str(value.raw()).unwrap(),
    }
}

#[test]
fn a_tape_holds_what_serde_json_reads() {
    let (mut rng, mut tape) = (Rng::with_seed(1), Tape::default());
    for _ in 0..1500 {
        let text = random_document(&mut rng);
        let (root, expected) = (tape.scan(&text).unwrap(), serde_json::from_str::<Value>(&text).unwrap());
        let mut sorted = String::new();
        root.write_sorted(&mut sorted);
        assert_eq!((rebuild(root), root.raw()), (expected.clone(), text.trim()), "{text}");
        assert_eq!(serde_json::from_str::<Value>(&sorted).unwrap(), expected);
    }
}

#[test]
fn a_damaged_document_passes_only_if_serde_json_agrees() {
    let (mut rng, mut tape) = (Rng::with_seed(2), Tape::default());
    let noise: Vec<char> = "{}[],:\"\\u0e-+.t \n\u{0}".chars().collect();
    for _ in 0..6000 {
        let mut text: Vec<char> = random_document(&mut rng).chars().collect();
        let at = rng.usize(..text.len());
        match rng.usize(..4) {
            0 => text.truncate(at),
            1 => drop(text.remove(at)),
            2 => text.insert(at, noise[rng.usize(..noise.len())]),
            _ => text[at] = noise[rng.usize(..noise.len())],
        }
        let text = String::from_iter(text);
        assert_eq!(tape.scan(&text).is_ok(), serde_json::from_str::<serde::de::IgnoredAny>(&text).is_ok(), "{text}");
    }
}

#[test]
fn half_a_surrogate_pair_and_an_escaped_key_are_read() {
    let mut tape = Tape::default();
    let value = tape.scan(r#"{"a":1,"\u0061":"\ud83d!"}"#).unwrap().get("a");
    assert_eq!((value.decode().as_ref(), value.text_len()), ("\u{fffd}!", 4));
}

#[test]
fn depth_and_size_are_bounded() {
    let mut tape = Tape::default();
    let nested = |depth: usize| "[".repeat(depth) + &"]".repeat(depth);
    assert!(tape.scan(&nested(MAX_DEPTH)).is_ok());
    assert_eq!(tape.scan(&nested(MAX_DEPTH + 1)).err(), Some(ScanError::TooDeep));
    assert_eq!(tape.scan(&format!("[{}null]", "null,".repeat(MAX_NODES))).err(), Some(ScanError::TooLarge));
}
