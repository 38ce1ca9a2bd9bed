//! `tersa replay`, through the real binary.

mod logs;

use std::fs;
use std::io::Read;

use serde_json::{Value, json};

use crate::harness::*;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/conversation.json");
const TURNS: usize = 14;

async fn home_with(files: &[(&str, &[u8])]) -> Home {
    let home = Home::new(&Upstream::start().await.url, "");
    files.iter().for_each(|(name, bytes)| fs::write(home.path().join(name), bytes).unwrap());
    home
}

async fn figures(home: &Home, arguments: &[&str]) -> Value {
    let ran = home.run(&[&["replay", "--json"], arguments].concat()).await;
    assert_eq!(ran.code, Some(0), "{ran:?}");
    serde_json::from_str(&ran.stdout).unwrap()
}

fn body(format: Format) -> String {
    // The last character has a line feed's byte in UTF-16.
    request(format, &small_talk(TURNS, &[(0, "Mi pedido es el ZX-48213 🙂 上")])).to_string()
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packed = Vec::new();
    flate2::read::GzEncoder::new(bytes, flate2::Compression::fast()).read_to_end(&mut packed).unwrap();
    packed
}

#[tokio::test]
async fn the_sample_shows_a_saving_and_policies_stand_side_by_side() {
    let home = home_with(&[("plain.toml", b"distill.model = 'none'"), ("off.toml", b"context.mode = 'off'")]).await;

    let figures = figures(&home, &[SAMPLE, "--config", "plain.toml", "--config", "off.toml"]).await;

    let [uncached, cached, off, off_cached] = &figures["results"].as_array().unwrap()[..] else { panic!("{figures}") };
    let money = |result: &Value| ["direct_cost_usd", "actual_cost_usd"].map(|key| result[key].as_f64().unwrap());
    assert_eq!(
        (&figures["calls"], &off["policy"], &cached["billing"]),
        (&json!(36), &json!("off.toml"), &json!("cached"))
    );
    assert!(money(uncached)[1] < 0.8 * money(uncached)[0] && uncached["folded"]["no_cache"].is_u64(), "{uncached}");
    assert!(money(cached)[0] < 0.5 * money(uncached)[0] && cached["folded"]["no_cache"].is_null(), "{cached}");
    assert_eq!(off["not_folded"], json!({"off": 36}));
    assert_eq!(off["forwarded_input_tokens"], uncached["original_input_tokens"]);
    for (with, without) in [(uncached, off), (cached, off_cached)] {
        assert!((money(with)[0] / money(without)[1] - 1.0).abs() < 0.01, "the direct cost is that of `off`: {figures}");
    }
    assert!(!home.path().join("data").exists(), "it opens no store");
}

#[tokio::test]
async fn what_a_policy_loses_stands_beside_what_it_saves() {
    let mut talk = small_talk(30, &[]);
    let listing = "Berth one is taken. ".repeat(100) + "Berth KX-48213 is free. " + &"So is no other. ".repeat(100);
    talk.splice(1..1, [tool_call("1", "list_berths", json!({})), tool_result("1", &listing)]);
    talk.extend([tool_call("2", "book", json!({"berth_id": "KX-48213", "note": "NEW-1"})), tool_result("2", "Done.")]);
    let files: [(_, &[u8]); 3] = [
        ("talk.json", &request(Format::Chat, &talk).to_string().into_bytes()),
        ("off.toml", b"context.mode = 'off'"),
        ("tight.toml", b"context.max_tokens = 500\ncontext.journal_tokens = 0"),
    ];
    let (home, arguments) = (home_with(&files).await, ["talk.json", "--config", "off.toml", "--config", "tight.toml"]);

    let figures = figures(&home, &arguments).await;

    let (whole, tight) = (&figures["results"][0]["kept"], &figures["results"][2]["kept"]);
    assert_eq!(whole["next_call_values"], json!({"kept": 1, "of": 1}), "only the berth was copied");
    assert_eq!(tight["next_call_values"], json!({"kept": 0, "of": 1}));
    assert_eq!([&whole["answers_replied_to"], &tight["answers_replied_to"]], [&json!({"kept": 30, "of": 30}); 2]);
    let share =
        |kept: &Value| kept["user_words"]["kept"].as_f64().unwrap() / kept["user_words"]["of"].as_f64().unwrap();
    assert!(share(whole) == 1.0 && (0.1..0.9).contains(&share(tight)), "{tight}");
    fs::write(home.path().join("lean.toml"), "context = { mode = 'always', journal_tokens = 0, keep_turns = 1 }")
        .unwrap();
    let summarised = self::figures(&home, &[SAMPLE, "--config", "lean.toml"]).await;
    assert!(share(&summarised["results"][0]["kept"]) < 1.0, "a summary takes the place of the words that it read");
    let table = home.run(&[&["replay"], &arguments[..]].concat()).await.stdout;
    let row = table.lines().find(|line| line.contains("values used next")).unwrap();
    assert_eq!(row.split_whitespace().skip(3).collect::<Vec<_>>(), ["100%", "100%", "0%", "0%"]);
}

#[tokio::test]
async fn a_remark_before_a_tool_call_is_not_an_answer_that_the_user_replied_to() {
    let call = json!({"id": "1", "type": "function", "function": {"name": "sail", "arguments": "{}"}});
    let talk = json!([
        {"role": "user", "content": "Take the boat out."},
        {"role": "assistant", "content": "Casting off.", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "Interrupted."},
        {"role": "user", "content": "Wait, check the tide first."},
        {"role": "assistant", "content": "It is low. Shall I wait?"},
        {"role": "user", "content": "Yes."},
    ]);
    let home = home_with(&[("talk.json", talk.to_string().as_bytes())]).await;

    let figures = figures(&home, &["talk.json"]).await;

    assert_eq!(figures["results"][0]["kept"]["answers_replied_to"], json!({"kept": 1, "of": 1}));
}

#[tokio::test]
async fn a_recording_counts_the_same_however_it_was_saved() {
    let line = body(Format::Chat).replacen('{', r#"{"tools":[{"function":{"name":"a b","parameters":{}}}],"#, 1);
    let pretty = serde_json::to_string_pretty(&serde_json::from_str::<Value>(&line).unwrap()).unwrap();
    let files = [
        ("windows", format!("\u{feff}\r\n{line}\r\n\r\n").into_bytes()),
        ("pretty", pretty.replace('\n', "\r\n").into_bytes()),
        ("list", format!("[\n{line}\n]").into_bytes()),
        ("packed", gzip(line.as_bytes())),
        ("powershell", utf16(&format!("\u{feff}{pretty}\r\n"), u16::to_le_bytes)),
        ("big-endian", gzip(&utf16(&format!("\u{feff}{pretty}"), u16::to_be_bytes))),
    ];
    let home = home_with(&files.each_ref().map(|(name, bytes)| (*name, bytes.as_slice()))).await;
    fs::write(home.path().join("lines"), format!("{line}\n").repeat(files.len())).unwrap();
    let stdin = fs::File::open(home.path().join("lines")).unwrap();

    let piped = home.command(&["replay", "--json", "-"]).stdin(stdin).output().await.unwrap();

    let piped: Value = serde_json::from_slice(&piped.stdout).unwrap();
    assert_eq!(figures(&home, &files.map(|(name, _)| name)).await, piped);
    assert_eq!((&piped["conversations"], &piped["calls"]), (&json!(6), &json!(6 * TURNS)));
}

#[tokio::test]
async fn geminis_and_ollamas_requests_are_read_with_their_tool_calls() {
    let mut talk = small_talk(TURNS, &[]);
    talk.extend([tool_call("c1", "wind", json!({"at": "sea"})), tool_result("c1", "12 knots")]);
    let [gemini, ollama] = NATIVE_FORMATS.map(|format| request(format, &talk));
    for recording in [&gemini, &gemini["contents"], &ollama, &ollama["messages"]] {
        let home = home_with(&[("talk", recording.to_string().as_bytes())]).await;
        let shown = home.run(&["replay", "talk", "--show", "15"]).await;
        assert!(shown.stdout.contains("wind {\"at\":\"sea\"}\n\n[tool]\n12 knots"), "{shown:?}");
    }
}

#[tokio::test]
async fn every_format_is_read_as_a_body_or_a_bare_list_and_assumptions_are_stated() {
    let mut talk = small_talk(TURNS, &[]);
    talk.extend([tool_call("c1", "wind", json!({})), tool_result("c1", "12 knots")]);
    let lines = FORMATS.map(|format| {
        let mut body = request(format, &talk);
        body["model"] = "house-model".into();
        format!("{body}\n{}\n", body.get("input").unwrap_or(&body["messages"]))
    });
    let home = home_with(&[("all", lines.concat().as_bytes()), ("claude", lines[2].as_bytes())]).await;

    let ran = home.run(&["replay", "all", "--model", "gpt-5.5"]).await;
    let claude = figures(&home, &["claude"]).await;

    assert_eq!(ran.code, Some(0), "{ran:?}");
    let stated = [
        "6 conversations, 90 calls",
        "no model is named, gpt-5.5 is assumed",
        "\"house-model\" has no price, so those of gpt-5.5",
        "no cache markers",
    ];
    stated.iter().for_each(|text| assert!(ran.stdout.contains(text), "{text} is not in {}", ran.stdout));
    let direct = |column: usize| claude["results"][column]["direct_cost_usd"].as_f64().unwrap();
    assert!(direct(1) < direct(0), "{claude}");
}

#[tokio::test]
async fn a_bad_line_is_named_by_its_number_and_the_rest_still_count() {
    let good = body(Format::Chat);
    let text = format!(
        "{}\n{good}\n\nhunter2\n{{\"messages\": [{{\"role\": \"hunter2\"}}]}}\n{{\"hunter2\": 1}}\n",
        &good[..20]
    );
    let lines = [text.as_bytes(), b"hunter2\xff\n", good.as_bytes()].concat();
    let packed = gzip(good.as_bytes());
    let files =
        [("lines", &lines[..]), ("pretty", b"{\n\n \"messages\": [\n hunter2"), ("cut", &packed[..40]), ("empty", b"")];
    let home = home_with(&files).await;

    let ran = home.run(&["replay", "--json", "missing", "lines", "pretty", "cut", "empty"]).await;

    let faults = [
        "cannot open missing",
        "lines, line 1: the JSON is cut short",
        "lines, line 4: not valid JSON",
        "lines, line 5: entry 0 of the history has no known role",
        "lines, line 6: expected a list of messages",
        "lines, line 7: binary or not UTF-8",
        "pretty, line 4: not valid JSON",
        "cannot read cut",
        "empty is empty",
    ];
    faults.iter().for_each(|fault| assert!(ran.stderr.contains(fault), "{fault} is not in {}", ran.stderr));
    assert!(ran.code == Some(1) && !ran.stderr.contains("hunter2"), "{ran:?}");
    let figures: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!((&figures["conversations"], &figures["unreadable"]), (&json!(2), &json!(faults.len())));
}

#[tokio::test]
async fn show_prints_the_body_that_the_proxy_forwards() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "context.mode = 'always'\ncontext.journal_tokens = 200").await;
    let talk = small_talk(24, &[(0, "My order is ZX-48213."), (19, "Which order was it? \u{1b}[2J")]);
    tersa.play(Format::Chat, &talk[..39]).await;
    let lines = format!("{}\n{}", json!([user("Hello.")]), request(Format::Chat, &talk));
    fs::write(tersa.home.path().join("lines"), lines).unwrap();

    let body = figures(&tersa.home, &["lines", "--show", "21"]).await;
    let page = tersa.home.run(&["replay", "lines", "--show", "21"]).await.stdout;

    assert_eq!(body, upstream.last().json());
    assert!(
        page.contains("[user]\n<tersa-brief>\n") && page.contains("ZX-48213") && !page.contains('\u{1b}'),
        "{page}"
    );
}

#[tokio::test]
async fn the_summariser_is_paid_for_once_a_fold_and_within_its_budget() {
    let talk = request(Format::Chat, &small_talk(80, &[])).to_string();
    let files = [
        ("talk", talk.as_bytes()),
        ("none", b"distill.model = 'none'"),
        ("usual", b""),
        ("rich", b"distill.budget = 1"),
    ];
    let home = home_with(&files).await;

    let figures = figures(&home, &["talk", "-c", "none", "-c", "usual", "-c", "rich", "--model", "gpt-5.5"]).await;

    let [none, usual, rich] = [0, 2, 4].map(|column| &figures["results"][column]);
    let number = |of: &Value, key: &str| of[key].as_f64().unwrap();
    assert_eq!((number(none, "summaries"), &rich["summaries"]), (0.0, &rich["folded"]["no_cache"]));
    assert!((1.0..number(rich, "summaries")).contains(&number(usual, "summaries")), "{usual}");
    assert!(number(usual, "summary_cost_usd") <= 0.05 * number(usual, "direct_cost_usd"));
    let added = number(usual, "actual_cost_usd") - number(none, "actual_cost_usd");
    assert!((added - number(usual, "summary_cost_usd")).abs() < 1e-9);
    assert!(figures["assumptions"].to_string().contains("one summary for each fold, within 5%"));
}

#[tokio::test]
async fn a_wrong_flag_names_the_cause() {
    let home = home_with(&[]).await;
    for (arguments, cause) in [
        (&["replay", SAMPLE, "--show", "37"][..], "there is no call 37; the files have 36"),
        (&["replay", SAMPLE, "--model", "house-model"], "--model house-model has no price"),
        (&["replay", SAMPLE, "--show", "1", "-c", "tersa.toml", "-c", "tersa.toml"], "--show takes one --config"),
        (&["report", "-c", "tersa.toml", "-c", "tersa.toml"], "only `tersa replay` takes more than one"),
    ] {
        let ran = home.run(arguments).await;
        assert!(ran.code == Some(1) && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[tokio::test]
async fn the_manual_shows_what_the_sample_prints() {
    let manual = include_str!("../../docs/replay.md");
    let (_, shown) = manual.split_once("$ tersa replay examples/conversation.json\n").unwrap();

    let home = home_with(&[]).await;
    let ran = Ran::from(home.command(&["replay", SAMPLE]).env_remove("TERSA_CONFIG").output().await.unwrap());

    assert_eq!(shown.split("```").next().unwrap(), ran.stdout, "paste the new output into docs/replay.md");
}
