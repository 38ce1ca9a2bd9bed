//! How `tersa run` sets up the coding agents. A script with an agent's name prints its arguments and variables.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, BufReader};

use super::Run;
use crate::harness::*;

const SCRIPT: &str = "#!/bin/sh\necho \"$@\" $OPENCODE_CONFIG_CONTENT $ANTHROPIC_API_BASE; read line; exit 0\n";

fn write(home: &Home, path: &str, text: &str) {
    let file = home.path().join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, text).unwrap();
}

async fn start(home: &Home, line: &str) -> Run {
    let words: Vec<_> = line.split(' ').collect();
    let program = words.iter().find(|word| word.starts_with("./")).unwrap();
    // A child writes it, since a file that this process holds open while another test forks cannot be run.
    let written = home.program("/bin/sh", &["-c", "printf %s \"$0\" > $1", SCRIPT, program]).status().await;
    assert!(written.unwrap().success());
    fs::set_permissions(home.path().join(program), fs::Permissions::from_mode(0o755)).unwrap();
    Run::start(home.command(&[&["run"], &words[..]].concat())).await
}

#[tokio::test]
async fn the_recall_tool_is_offered_before_the_users_arguments_unless_it_is_turned_off() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "");
    for program in ["./claude", "./codex", "./opencode"] {
        let with = start(&home, &format!("-- {program} -- hello")).await;
        let without = start(&home, &format!("--no-recall-tool -- {program} -- hello")).await;

        let told = with.told.join(" ");
        assert!(told.contains(env!("CARGO_BIN_EXE_tersa")) && told.contains("-- hello"), "{told}");
        assert!(!without.told.join(" ").contains("mcp"), "{:?}", without.told);
        assert!(without.told.ends_with(&["--".to_owned(), "hello".to_owned()]));
        tokio::join!(with.end(), without.end());
    }
}

#[tokio::test]
async fn a_base_url_in_an_agents_settings_becomes_its_upstream_and_a_tersa_serve_does_not() {
    let (usual, own) = (Upstream::start().await, Upstream::start().await);
    let tersa = Tersa::before(&usual, "").await;
    let home = tersa.home.clone().with_env("TERSA_SERVER__LISTEN", tersa.url.trim_start_matches("http://"));
    let provider = |url: &str| format!("model_provider = 'ours'\nmodel_providers.ours.base_url = '{url}/v1'");
    write(&home, ".codex/config.toml", &provider(&tersa.url));
    write(&home, ".codex/work.config.toml", &provider(&own.url));
    write(&home, ".claude/settings.json", &format!(r#"{{"env": {{"ANTHROPIC_BASE_URL": "{}"}}}}"#, own.url));
    let hello = [user("Hello.")];

    for (line, upstream) in [("./codex", &usual), ("./codex --profile work", &own)] {
        let run = start(&home, line).await;
        let url = run.told[1].strip_prefix("model_providers.ours.base_url=").unwrap().trim_matches('"');
        Client::new(url).post("/responses", &request(Format::Responses, &hello)).await;
        assert!(run.end().await.stderr.contains("Over 1 call"));
        assert_eq!(upstream.last().path, "/v1/responses");
    }
    let run = start(&home, "./claude").await;
    let settings: Value = serde_json::from_str(run.told[0].strip_prefix("--settings=").unwrap()).unwrap();
    Client::new(settings["env"]["ANTHROPIC_BASE_URL"].as_str().unwrap()).ask(Format::Messages, &hello).await;
    run.end().await;

    assert_eq!(own.last().path, "/v1/messages");
    assert!(home.run(&["report"]).await.stdout.contains("Over 3 calls"));
}

#[tokio::test]
async fn litellms_own_variable_keeps_its_upstream() {
    let (usual, own) = (Upstream::start().await, Upstream::start().await);
    let home = Home::new(&usual.url, "").with_env("ANTHROPIC_API_BASE", &format!("{}/ours/v1/messages", own.url));
    let run = start(&home, "./aider").await;

    Client::new(&run.told[0]).ask(Format::Messages, &[user("Hello.")]).await;

    assert!(run.end().await.stderr.contains("Over 1 call"));
    assert_eq!(own.last().path, "/ours/v1/messages");
}

#[tokio::test]
async fn silence_is_told_with_its_reason_while_the_program_still_runs() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "").with_env("CLAUDE_CODE_USE_BEDROCK", "1");
    write(&home, ".env", "# OPENAI_BASE_URL=x\nOPENAI_API_BASE=http://127.0.0.1:1\n");
    write(&home, ".gemini/settings.json", r#"{"security": {"auth": {"selectedType": "oauth-personal"}}}"#);
    write(&home, ".config/opencode/opencode.json", r#"{"provider": {"openai": {"options": {"baseURL": "x"}}}}"#);
    for (line, reason) in [
        ("./claude", "CLAUDE_CODE_USE_BEDROCK is set"),
        ("./codex --oss", "Codex has --oss"),
        ("./codex -c openai_base_url=http://127.0.0.1:1", "the command sets openai_base_url"),
        ("./opencode", "opencode.json sets baseURL"),
        ("./gemini", "Gemini CLI is signed in with Google"),
        ("./aider", ".env sets OPENAI_API_BASE"),
        ("--warn-after 1 ./other", "No model call has come through in 1 s. The program must take its base URL"),
    ] {
        let mut run = start(&home, line).await;

        let first = BufReader::new(run.process.stderr.as_mut().unwrap()).lines().next_line().await.unwrap().unwrap();

        assert!(first.contains(reason), "{first}");
        run.end().await;
    }
}
