//! `tersa redact`, through the real binary.

use std::io::{self, BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};

use serde_json::{Value, json};

fn command(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tersa"));
    command.env_clear().env("HOME", folder).current_dir(folder).arg("redact");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// Runs the command on a file that holds `input`.
fn redact(flags: &[&str], input: &[u8]) -> io::Result<Output> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("input.txt"), input)?;
    command(folder.path()).args(flags).arg("input.txt").output()
}

#[test]
fn plain_text_keeps_its_line_endings_and_a_value_its_label() {
    let key = "-----BEGIN PRIVATE KEY-----\nbm90IGEga2V5\n-----END PRIVATE KEY-----";
    let output = redact(&[], format!("\u{feff}ana@example.com\r\n\n{key}\nana@example.com").as_bytes()).unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    let label = text.lines().next().unwrap();
    assert!(output.status.success() && label.starts_with("<EMAIL_"), "{text}");
    assert_eq!(text, format!("{label}\r\n\n<SECRET>\n{label}"));
}

#[test]
fn json_offsets_count_code_points() {
    let input = "\u{feff}{\"text\": \"😀 é 4111111111111111\", \"id\": 1}\r\n\n{\"text\": \"\"}";
    let output = redact(&["--json"], input.as_bytes()).unwrap();
    let answers: Vec<Value> = output.stdout.lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
    let card = json!({"text": "😀 é <CARD>", "spans": [{"start": 4, "end": 20, "kind": "card"}]});
    assert_eq!(answers, [card, json!({"text": "", "spans": []})]);
}

#[test]
fn bad_input_is_named_but_not_quoted() {
    for (input, cause, lines_written) in [
        (&b"{\"text\": \"a\"}\n\nhunter2\n"[..], "input.txt, line 3: not valid JSON", 1),
        (b"\"hunter2\"\n", "line 1: expected an object", 0),
        (b"{\"text\": \"a\"}\nhunter2\xff\n", "line 2: binary or not UTF-8", 1),
        (b"\xff\xfe{\0}\0", "line 1: expected an object", 0),
        (b"{\0}\0", "line 1: binary or not UTF-8 text; save the file as UTF-8", 0),
    ] {
        let output = redact(&["--json"], input).unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success() && message.contains(cause) && !message.contains("hunter2"), "{message}");
        assert_eq!(output.stdout.lines().count(), lines_written);
    }
}

#[test]
fn it_answers_as_lines_arrive_and_stops_quietly_when_the_reader_leaves() {
    let folder = tempfile::tempdir().unwrap();
    let mut child = command(folder.path()).spawn().unwrap();
    let (mut input, mut answer) = (child.stdin.take().unwrap(), String::new());
    input.write_all(b"password: hunter2\n").unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut answer).unwrap();
    assert_eq!(answer, "password: <PASSWORD>\n");

    input.write_all(b"nobody reads this\n").unwrap();
    drop(input);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0, "it needs no store");
}

#[test]
fn a_tables_header_holds_to_the_end_of_a_large_file() {
    let rows: String = (0..5_000).map(|row| format!("{row},{},marmalade\r\n", "x".repeat(60))).collect();
    let output = redact(&[], format!("id,note,password\r\n{rows}").as_bytes()).unwrap();
    let expected = format!("id,note,password\r\n{}", rows.replace("marmalade", "<PASSWORD>"));
    assert!(output.stdout == expected.as_bytes());
}
