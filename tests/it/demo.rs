//! `tersa demo`, as a newcomer runs it.

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};

use crate::harness::*;

fn number_after(text: &str, words: &str) -> u32 {
    let (_, rest) = text.split_once(words).unwrap_or_else(|| panic!("no `{words}` in:\n{text}"));
    rest.split_whitespace().next().unwrap().replace(',', "").parse().unwrap()
}

#[tokio::test]
async fn it_shows_a_fold_memories_labels_and_the_saving_and_touches_nothing_of_the_users() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "context.mode = 'off'");
    let scratch = tempfile::TempDir::new().unwrap();
    let home = home
        .with_env("TMPDIR", scratch.path().to_str().unwrap())
        .with_env("TERSA_UPSTREAMS__OPENAI__URL", &upstream.url)
        .with_env("TERSA_STORE__DIR", "data")
        .with_env("TERSA_KEY", "too short")
        .with_env("HTTP_PROXY", &upstream.url)
        .with_env("COLUMNS", "80");

    let Ran { code, stdout, stderr } = home.run(&["demo"]).await;

    assert_eq!((code, &*stderr), (Some(0), ""));
    for expected in ["scripted", "<tersa-brief>", "FRY-7765", "kept      I am allergic", "(it is a guess)", "<EMAIL_"] {
        assert!(stdout.contains(expected), "no `{expected}` in:\n{stdout}");
    }
    assert_eq!(stdout.matches("\nfound ").count(), 2, "{stdout}");
    let (_, next_conversation) = stdout.split_once("next conversation").unwrap();
    assert!(next_conversation.contains("I am allergic"), "{stdout}");
    assert!(number_after(&stdout, "\nwith Tersa") < number_after(&stdout, "\nwithout Tersa") * 3 / 4, "{stdout}");
    assert!(stdout.lines().all(|line| line.chars().count() <= 80), "{stdout}");

    assert!(upstream.received().is_empty());
    assert_eq!(std::fs::read_dir(home.path()).unwrap().count(), 1, "only the policy");
    assert_eq!(std::fs::read_dir(scratch.path()).unwrap().count(), 0);
}

#[tokio::test]
async fn with_keep_it_serves_until_it_is_stopped() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "").with_env("COLUMNS", "50");
    let mut command = home.command(&["demo", "--keep"]);
    let mut demo = command.env("TMPDIR", home.path()).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(demo.stdout.take().unwrap()).lines();
    let link = loop {
        let line = lines.next_line().await.unwrap().unwrap();
        match line.strip_prefix("Dashboard: ") {
            Some(link) => break link.to_owned(),
            None => assert!(line.chars().count() <= 50, "{line}"),
        }
    };

    let (root, sign_in) = link.split_at(link.find("/_tersa").unwrap());
    let client = Client::new(root);
    assert!(client.with("authorization", "").get(sign_in).await.headers.contains_key("set-cookie"));
    assert!(client.says("Hello?").await.text().contains("scripted provider"));

    send_signal(&demo, "INT").await;
    assert_eq!(demo.wait().await.unwrap().code(), Some(0));
    assert_eq!(std::fs::read_dir(home.path()).unwrap().count(), 1, "only the policy");
}
