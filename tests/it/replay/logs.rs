//! The logs of Claude Code and Codex.

use std::fs;

use serde_json::{Value, json};

use super::{figures, home_with};
use crate::harness::*;

/// Four calls: one with parallel tools, and two on branches of their own.
const CLAUDE_CODE: &str = include_str!("../../data/claude_code.jsonl");
const CLAUDE_CODE_TOKENS: i64 = 27_000 + 27_150 + 27_200 + 27_210;
/// Three calls, with a compaction before the last.
const CODEX: &str = include_str!("../../data/codex.jsonl");
const CODEX_TOKENS: i64 = 6000 + 6070 + 6020;

/// A Claude Code job in which each step reads a file of about 1,000 estimated tokens.
struct Job {
    steps: i64,
    seconds_apart: i64,
    model: fn(i64) -> &'static str,
    billed: fn(i64) -> i64,
}

const JOB: Job =
    Job { steps: 60, seconds_apart: 10, model: |_| "claude-sonnet-4-6", billed: |step| 30_000 + 2000 * step };

impl Job {
    fn log(&self) -> String {
        let mut records = vec![(0, "user", json!({"role": "user", "content": "Survey the charts of berth ZX-48213."}))];
        for step in 0..self.steps {
            let (id, path) = (format!("c{step}"), format!("chart{step}.txt"));
            let call = json!({"type": "tool_use", "id": id, "name": "Read", "input": {"file_path": path}});
            let usage = json!({"input_tokens": (self.billed)(step), "output_tokens": 50});
            let result = json!({"type": "tool_result", "tool_use_id": id, "content": format!("\tdepth at mark {step:03}\n").repeat(200)});
            records.push((
                step,
                "assistant",
                json!({"id": id, "model": (self.model)(step), "content": [call], "usage": usage}),
            ));
            records.push((step + 1, "user", json!({"role": "user", "content": [result]})));
        }
        let line = |(number, (step, kind, message)): (usize, (i64, &str, Value))| {
            let at = jiff::Timestamp::from_second(1_790_000_000 + step * self.seconds_apart).unwrap();
            let parent = number.checked_sub(1).map(|parent| parent.to_string());
            let record = json!({"type": kind, "uuid": number.to_string(), "parentUuid": parent, "timestamp": at, "cwd": "/srv/charts", "message": message});
            format!("{record}\n")
        };
        records.into_iter().enumerate().map(line).collect()
    }

    /// The figures with a cache.
    async fn replayed(&self, flags: &[&str]) -> Value {
        let home = home_with(&[("log", self.log().as_bytes())]).await;
        let mut figures = figures(&home, &[&["log"], flags].concat()).await;
        figures["results"][1]["assumptions"] = figures["assumptions"].to_string().into();
        figures["results"][1].take()
    }
}

fn number(of: &Value, key: &str) -> f64 {
    of[key].as_f64().unwrap_or_else(|| panic!("no {key} in {of}"))
}

#[track_caller]
fn assert_near(of: &Value, key: &str, expected: f64, share: f64) {
    assert!((number(of, key) / expected - 1.0).abs() < share, "{key} is not near {expected} in {of}");
}

fn put(home: &Home, path: &str, bytes: impl AsRef<[u8]>) {
    let path = home.path().join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

#[tokio::test]
async fn with_no_argument_it_finds_both_clients_logs_and_counts_each_call_once() {
    let home = home_with(&[]).await;
    let none = home.run(&["replay"]).await;
    assert!(
        none.code == Some(1) && none.stderr.contains(".claude/projects") && none.stderr.contains(".codex"),
        "{none:?}"
    );
    put(&home, ".claude/projects/tides/s1.jsonl", CLAUDE_CODE);
    put(&home, ".claude/projects/tides/s2-forked.jsonl", CLAUDE_CODE);
    put(&home, ".claude/projects/tides/s1/agent.meta.json", "{}");
    put(&home, ".claude/projects/tides/titles.jsonl", "{\"title\": \"Tides\"}\n");
    put(&home, ".codex/sessions/2026/11/04/rollout-1.jsonl.zst", zstd::encode_all(CODEX.as_bytes(), 0).unwrap());

    let found = figures(&home, &[]).await;
    let page = home.run(&["replay"]).await.stdout;

    assert_eq!(
        ["calls", "conversations", "other_files", "unreadable"].map(|key| number(&found, key)),
        [7.0, 4.0, 1.0, 0.0]
    );
    let projects = &found["results"][1]["by_project"];
    assert_eq!((&projects[0]["name"], &projects[1]["name"]), (&json!("/home/ana/tides"), &json!("/home/ana/charts")));
    assert_eq!(projects[0]["original_input_tokens"], CLAUDE_CODE_TOKENS);
    assert_eq!(projects[1]["original_input_tokens"], CODEX_TOKENS);
    // 27,210 tokens written at $3.75, 81,350 read at $0.30 and 130 of output at $15, each a million.
    assert_near(&projects[0], "direct_cost_usd", 0.1284, 0.01);
    for text in
        ["Against the client's own compaction", "/home/ana/charts", "compacts at 167,000", "compacts at 244,800"]
    {
        assert!(page.contains(text), "{text} is not in {page}");
    }

    fs::rename(home.path().join(".claude"), home.path().join("one")).unwrap();
    fs::rename(home.path().join(".codex"), home.path().join("two")).unwrap();
    assert_eq!(figures(&home, &["one", "two"]).await, found);
    assert_eq!(figures(&home.with_env("CLAUDE_CONFIG_DIR", "one").with_env("CODEX_HOME", "two"), &[]).await, found);
}

#[tokio::test]
async fn a_history_is_rebuilt_as_the_client_sent_it() {
    let home = home_with(&[("claude", CLAUDE_CODE.as_bytes()), ("codex", CODEX.as_bytes())]).await;

    let branch = figures(&home, &["claude", "--show", "4"]).await;
    let page = home.run(&["replay", "claude", "--show", "2"]).await.stdout;
    let opening = text_of(&figures(&home, &["codex", "--show", "1"]).await);
    let compacted = text_of(&figures(&home, &["codex", "--show", "3"]).await);

    let messages = branch["messages"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(messages.iter().map(|message| message["content"].as_array().unwrap().len())),
        [1, 1, 2, 2, 1, 1]
    );
    assert!(messages[1]["role"] == "system" && text_of(&messages[1]).contains("Times are in UTC."));
    assert_eq!(opening, "You are a coding agent.\nCount the buoys.\n");
    assert_eq!(text_of(&messages[5]), "Only fix the offset.\n");
    assert!(page.contains("def high(day):\n\treturn table[day] + OFFSET\nOFFSET = hours(2)\n"), "{page}");
    assert_eq!(compacted, "You are a coding agent.\nSo far: the chart has 40 buoys.\nAnd the lights?\n");
}

#[tokio::test]
async fn a_damaged_line_is_skipped_and_counted_and_the_history_goes_on_past_it() {
    let mut lines: Vec<_> = CLAUDE_CODE.split_inclusive('\n').map(|line| line.as_bytes().to_vec()).collect();
    lines[0] = b"hunter2\xff\n".to_vec();
    lines[2] = [&lines[2][..30], b"\n"].concat();
    lines[3].pop();
    lines.push(b"{\"type\": \"user\", \"uuid\": \"hunter2".to_vec());
    let home = home_with(&[("log", &lines.concat()), ("start", &lines[..3].concat())]).await;

    let ran = home.run(&["replay", "log"]).await;
    let counted = figures(&home, &["log"]).await;

    assert!(
        ran.code == Some(0) && ran.stdout.contains("Skipped 3 damaged lines, the first in log, line 1."),
        "{ran:?}"
    );
    let nothing = home.run(&["replay", "start"]).await;
    assert!(nothing.code == Some(1) && nothing.stderr.contains("no call to replay in start. Skipped 2"), "{nothing:?}");
    assert!(!format!("{ran:?}").contains("hunter2"));
    assert_eq!(["calls", "damaged_lines", "unreadable"].map(|key| number(&counted, key)), [4.0, 3.0, 3.0]);
    assert!(text_of(&figures(&home, &["log", "--show", "4"]).await).contains("A Coruña"));
}

#[tokio::test]
async fn usage_scales_the_history_and_shows_the_system_prompt_that_no_fold_removes() {
    let small = JOB.replayed(&[]).await;
    let large = Job { billed: |step| 40_000 + 2000 * step, ..JOB }.replayed(&[]).await;

    assert_near(&small, "original_input_tokens", (0..60).map(JOB.billed).sum::<i64>() as f64, 0.0001);
    assert!(number(&small, "baseline_saving_usd") > 0.0, "{small}");
    assert_eq!(small["baseline_cost_usd"], small["direct_cost_usd"]);
    assert_near(&large, "forwarded_input_tokens", number(&small, "forwarded_input_tokens") + 60.0 * 10_000.0, 0.05);
}

#[tokio::test]
async fn usage_that_was_recorded_behind_a_fold_is_not_taken_for_the_whole_history() {
    let behind = Job { billed: |step| 30_000 + 2000 * if step < 20 { step } else { 17 }, ..JOB }.replayed(&[]).await;
    let unbilled = Job { billed: |_| 0, ..JOB }.replayed(&[]).await;

    assert_near(&behind, "original_input_tokens", (0..60).map(JOB.billed).sum::<i64>() as f64, 0.01);
    assert!(number(&unbilled, "original_input_tokens") > 60.0 * 50_000.0, "{unbilled}");
    assert!([behind, unbilled].iter().all(|of| of["assumptions"].to_string().contains("is estimated")));
}

#[tokio::test]
async fn a_pause_or_another_model_empties_the_cache() {
    let job = Job { steps: 30, ..JOB };
    let (warm, cold) = (job.replayed(&[]).await, Job { seconds_apart: 400, ..job }.replayed(&[]).await);
    let model = |step| if step % 2 == 0 { "claude-sonnet-4-6" } else { "claude-sonnet-4-5" };
    let switching = Job { model, ..job }.replayed(&[]).await;

    assert!(warm["folded"]["cache_cold"].is_null() && cold["folded"]["cache_cold"].is_u64(), "{warm} {cold}");
    assert!(number(&cold, "direct_cost_usd") > 5.0 * number(&warm, "direct_cost_usd"));
    assert_near(&switching, "direct_cost_usd", number(&cold, "direct_cost_usd"), 0.001);
}

#[tokio::test]
async fn the_client_compacts_within_a_given_window_and_pays_for_it() {
    let compacting = JOB.replayed(&["--compact-window", "100000"]).await;
    let extended = Job { billed: |step| 30_000 + 4000 * step, ..JOB }.replayed(&[]).await;

    // From 67,000 tokens it goes back to about 42,000, so it compacts at steps 19, 31, 44 and 56.
    assert_eq!(compacting["compactions"], 4);
    assert_near(&compacting, "baseline_input_tokens", 19.0 * 48_000.0 + 41.0 * 53_500.0 + 4.0 * 67_000.0, 0.02);
    // Each compaction reads 67,000 tokens, writes a summary of 4,000, and puts 12,000 in the cache.
    let compactions = 4.0 * (67_000.0 * 0.3 + 4000.0 * 15.0 + 12_000.0 * 3.45);
    let calls = 3_105_000.0 * 0.3 + (30_000.0 + 55.0 * 2000.0) * 3.45 + 60.0 * 50.0 * 15.0;
    assert_near(&compacting, "baseline_cost_usd", (compactions + calls) / 1e6, 0.03);
    assert_eq!(extended["baseline_cost_usd"], extended["direct_cost_usd"], "its log shows that it did not compact");
}

#[tokio::test]
async fn a_client_that_compacts_before_any_fold_leaves_nothing_to_save() {
    let result = Job { steps: 12, ..JOB }.replayed(&["--compact-window", "70000"]).await;
    assert!(number(&result, "compactions") >= 1.0 && number(&result, "baseline_saving_usd").abs() < 1e-6, "{result}");
}

#[tokio::test]
async fn show_prints_a_brief_as_the_model_reads_it() {
    let home = home_with(&[("log", JOB.log().as_bytes())]).await;

    let body = figures(&home, &["log", "--show", "60"]).await;
    let page = home.run(&["replay", "log", "--show", "60"]).await.stdout;

    let read = text_of(&body);
    let brief = &read[read.find("<tersa-brief").unwrap()..read.find("</tersa-brief>").unwrap()];
    assert!(brief.lines().count() > 3 && page.contains(brief) && page.contains("ZX-48213"), "{page}");
}
