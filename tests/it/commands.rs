//! `tersa config`, `tersa backup`, `tersa completions` and the help.

use std::io::Write;

use crate::harness::*;

#[tokio::test]
async fn check_shows_what_is_in_force_and_no_secret() {
    let upstream = Upstream::start().await;
    let policy = format!(
        "upstreams.gateway = {{ url = '{0}/v1?key=hush', proxy = 'http://me:hush@{1}', ca_file = 'missing.pem' }}
        store.url = 'postgres://tersa:hush@{1}/tersa'
        distill.model = 'small'
        distill.upstream = 'gateway'
        distill.api_key_env = 'SUMMARY_KEY'
        tenants.acme = {{ keys = ['hush'], context.keep_turns = 7 }}",
        upstream.url,
        upstream.url.trim_start_matches("http://"),
    );
    let home = Home::new(&upstream.url, &policy).with_env("TERSA_CONTEXT__MAX_TOKENS", "9000");

    let Ran { code, stdout, stderr } = home.run(&["config", "check"]).await;

    assert_eq!(code, Some(0), "{stderr}");
    for expected in ["tersa.toml is valid", "9,000 tokens", "PostgreSQL", "upstreams.gateway", "keeping 7 turns"] {
        assert!(stdout.contains(expected), "no `{expected}` in:\n{stdout}");
    }
    for expected in ["SUMMARY_KEY, which is not set", "upstreams.gateway.ca_file", "TERSA_KEY"] {
        assert_eq!(stderr.matches(expected).count(), 1, "`{expected}` in:\n{stderr}");
    }
    assert!(!(stdout + &stderr).contains("hush"));
    assert!(!home.path().join("data").exists());
}

#[tokio::test]
async fn check_names_a_mistake() {
    let upstream = Upstream::start().await;

    let ran = Home::new(&upstream.url, "context.max_token = 9000").run(&["config", "check"]).await;

    assert_eq!((ran.code, &*ran.stdout), (Some(1), ""));
    assert!(ran.stderr.contains("max_tokens"), "{ran:?}");
}

#[tokio::test]
async fn every_file_in_config_can_be_printed_and_is_then_a_valid_policy() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "");
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/config")).unwrap() {
        let path = file.unwrap().path();

        let shown = home.run(&["config", "show", path.file_stem().unwrap().to_str().unwrap()]).await;

        assert_eq!(shown.stdout, std::fs::read_to_string(&path).unwrap(), "{}", shown.stderr);
        std::fs::write(home.path().join("saved.toml"), shown.stdout).unwrap();
        let checked = home.run(&["config", "check", "--config", "saved.toml"]).await;
        assert_eq!((checked.code, &*checked.stderr), (Some(0), ""));
    }
}

#[tokio::test]
async fn completions_know_the_flags_and_help_has_examples() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "");
    for shell in ["bash", "zsh", "fish"] {
        assert!(home.run(&["completions", shell]).await.stdout.contains("superseded"), "{shell}");
    }
    for command in ["", "run", "demo", "serve", "redact", "key", "health", "backup", "config", "config check"] {
        let arguments: Vec<_> = command.split_whitespace().chain(["--help"]).collect();
        assert!(home.run(&arguments).await.stdout.contains("Examples:\n  tersa "), "{arguments:?}");
    }
}

#[tokio::test]
async fn the_exit_code_holds_when_nobody_reads_standard_error() {
    let home = Home::new(&Upstream::start().await.url, "");
    for (arguments, code) in [(["replay", "missing.json"], 1), (["run", "./missing"], 127)] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = home.command(&arguments).env_remove("TERSA_LOG").stderr(writer).status().await.unwrap();
        assert_eq!(status.code(), Some(code), "{arguments:?}");
    }
}

#[tokio::test]
async fn the_proxy_refuses_a_policy_from_a_pipe_rather_than_serve_with_the_defaults() {
    let home = Home::new(&Upstream::start().await.url, "").with_env("TERSA_SERVER__LISTEN", "127.0.0.1:0");
    let (reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(&std::fs::read(home.path().join("tersa.toml")).unwrap()).unwrap();
    drop(writer);

    let mut command = home.command(&["run", "--config", "/dev/stdin", "/bin/echo", "ran"]);
    let ran = Ran::from(command.stdin(reader).output().await.unwrap());

    assert!(ran.code == Some(1) && ran.stdout.is_empty() && ran.stderr.contains("is a pipe"), "{ran:?}");
}

#[tokio::test]
async fn a_backup_of_a_running_store_is_private_and_restores_with_the_master_key() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    tersa.user("ana").says("I prefer my reports as PDF.").await;
    tersa.flush().await;

    let ran = tersa.home.run(&["backup", "it's a copy?.db"]).await;

    assert!(ran.code == Some(0) && ran.stdout.contains("master.key"), "{ran:?}");
    tersa.remember("user=ana", "I like tea.").await;
    let (copy, restored) = (tersa.home.path().join("it's a copy?.db"), Home::new(&upstream.url, ""));
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&copy.metadata().unwrap()) & 0o777, 0o600);
    std::fs::create_dir(restored.path().join("data")).unwrap();
    std::fs::copy(copy, restored.path().join("data/tersa.db")).unwrap();
    assert!(restored.run(&["report"]).await.stderr.contains("key is missing"));
    std::fs::copy(tersa.home.path().join("data/master.key"), restored.path().join("data/master.key")).unwrap();
    let restored = restored.serve().await;
    restored.user("ana").says("I live in Bilbao.").await;
    assert_eq!(restored.report().await["calls"], 2);
    let memories = restored.memories("user=ana").await.concat();
    assert!(memories.contains("PDF") && memories.contains("Bilbao") && !memories.contains("tea"), "{memories}");
}

#[tokio::test]
async fn a_backup_that_cannot_be_made_says_why_and_touches_nothing() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "");
    let refused = async |home: &Home, file: &str, cause: &str| {
        let ran = home.run(&["backup", file]).await;
        assert!(ran.code == Some(1) && ran.stderr.contains(cause), "{ran:?}");
    };
    refused(&home, "copy.db", "tersa.db").await;
    assert!(!home.path().join("data").exists());
    home.run(&["report"]).await;
    refused(&home, "data/tersa.db", "it exists").await;
    refused(&home, "missing/copy.db", "missing").await;
    let url = upstream.url.replace("http", "postgres");
    refused(&home.clone().with_env("TERSA_STORE__URL", &url), "copy.db", "pg_dump").await;
    std::fs::write(home.path().join("data/tersa.db"), "some other program's file").unwrap();
    refused(&home, "copy.db", "not a database").await;
    assert_eq!(home.path().read_dir().unwrap().count(), 2, "only the policy and the store are there");
}
