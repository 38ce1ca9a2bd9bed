//! `tersa run`. The program is a shell that tells its base URLs and waits, while the test makes its calls.

mod agents;
mod callers;

use std::process::Stdio;

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use crate::harness::*;

const TELL_AND_WAIT: &str = "echo $OPENAI_BASE_URL $OPENAI_API_BASE $ANTHROPIC_BASE_URL $NO_PROXY; read line; exit 0";

struct Run {
    process: Child,
    /// The words of the program's first line.
    told: Vec<String>,
}

impl Run {
    async fn start(mut command: Command) -> Self {
        command.env_remove("TERSA_LOG").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().unwrap();
        let line = BufReader::new(process.stdout.as_mut().unwrap()).lines().next_line().await.unwrap();
        let Some(line) = line else {
            panic!("it did not start: {:?}", Ran::from(process.wait_with_output().await.unwrap()))
        };
        Self { process, told: line.split(' ').map(str::to_owned).collect() }
    }

    fn client(&self) -> Client {
        Client::new(&self.told[2])
    }

    async fn end(mut self) -> Ran {
        drop(self.process.stdin.take());
        self.process.wait_with_output().await.unwrap().into()
    }
}

fn shell(home: &Home, script: &str) -> Command {
    home.command(&["run", "--", "/bin/sh", "-c", script])
}

#[tokio::test]
async fn each_run_tells_its_own_saving_and_leaves_standard_output_to_the_program() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "");
    let long = Run::start(shell(&home, TELL_AND_WAIT)).await;
    let short = Run::start(shell(&home, TELL_AND_WAIT)).await;
    let root = &long.told[2];
    assert_eq!(long.told, [format!("{root}/v1"), format!("{root}/v1"), root.clone(), "127.0.0.1".to_owned()]);

    long.client().play(Format::Chat, &small_talk(30, &[])).await;
    short.client().says("Hello.").await;
    let (long, short) = (long.end().await, short.end().await);

    assert_eq!((long.code, &*long.stdout), (Some(0), ""));
    assert!(long.stderr.starts_with("tersa: Over 30 calls, Tersa saved $"), "{long:?}");
    assert_eq!(long.stderr.lines().count(), 1, "{long:?}");
    assert!(short.stderr.starts_with("tersa: Over 1 call, Tersa saved nothing.\ntersa: Why: "), "{short:?}");
    assert!(home.run(&["report"]).await.stdout.contains("Over 31 calls"));
}

#[tokio::test]
async fn base_urls_that_are_set_already_become_the_upstreams() {
    let [unused, newer, older, anthropic] =
        [Upstream::start().await, Upstream::start().await, Upstream::start().await, Upstream::start().await];
    let home = Home::new(&unused.url, "")
        .with_env("OPENAI_BASE_URL", &format!("{}/api/v1", newer.url))
        .with_env("OPENAI_API_BASE", &format!("{}/v1", older.url))
        .with_env("ANTHROPIC_BASE_URL", &anthropic.url)
        .with_env("no_proxy", "intranet.test");
    let run = Run::start(shell(&home, TELL_AND_WAIT)).await;

    for base in &run.told[..2] {
        Client::new(base).post("/chat/completions", &request(Format::Chat, &[user("Hello.")])).await;
    }
    run.client().ask(Format::Messages, &[user("Hello.")]).await;

    assert_eq!(newer.last().path, "/api/v1/chat/completions");
    assert_eq!(older.last().path, "/v1/chat/completions");
    assert_eq!(anthropic.last().path, "/v1/messages");
    assert!(unused.received().is_empty());
    assert_eq!(run.told[3], "intranet.test,127.0.0.1");
    run.end().await;

    let refused = home.with_env("ANTHROPIC_BASE_URL", "nonsense").run(&["run", "--", "/bin/echo", "ran"]).await;
    assert_eq!((refused.code, &*refused.stdout), (Some(1), ""));
    assert!(refused.stderr.contains("ANTHROPIC_BASE_URL must be a URL"), "{refused:?}");
}

#[tokio::test]
async fn the_environments_http_proxy_is_used_unless_no_proxy_exempts_the_upstream() {
    let (upstream, gateway) = (Upstream::start().await, Upstream::start().await);
    let home = Home::new(&upstream.url, "").with_env("HTTP_PROXY", &gateway.url);
    for home in [home.clone(), home.with_env("NO_PROXY", "127.0.0.1")] {
        let run = Run::start(shell(&home, TELL_AND_WAIT)).await;
        run.client().says("Hello.").await;
        run.end().await;
    }

    assert_eq!(gateway.last().path, format!("{}/v1/chat/completions", upstream.url));
    assert_eq!((gateway.received().len(), upstream.received().len()), (1, 1));
}

#[tokio::test]
async fn memory_follows_the_user_and_the_project_across_keys_and_reaches_nobody_else() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "").with_env("USER", "ana");
    for folder in ["shop/.git", "shop/src", "blog/.git"] {
        std::fs::create_dir_all(home.path().join(folder)).unwrap();
    }
    let recalls = async |folder: &str, own_key: &str, callers_key: &str, text: &str| {
        let mut command = shell(&home, TELL_AND_WAIT);
        command.current_dir(home.path().join(folder)).env("TERSA_CONFIG", home.path().join("tersa.toml"));
        command.env("OPENAI_API_KEY", own_key);
        let run = Run::start(command).await;
        run.client().with_key(callers_key).says(text).await;
        run.end().await;
        upstream.last().prompt().contains("PDF")
    };
    let (rotated, task) = ("provider-key-two", "Prepare the sales report.");

    recalls("shop", KEY, KEY, "I prefer my reports as PDF.").await;

    assert!(recalls("shop/src", rotated, rotated, task).await);
    assert!(!recalls("blog", rotated, rotated, task).await);
    assert!(home.run(&["memories", "list", "--user", "ana"]).await.stdout.contains("PDF"));
    assert!(!recalls("shop", rotated, "the-key-of-another-local-user", task).await);
}

#[tokio::test]
async fn it_exits_as_the_program_does() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "");

    assert_eq!(home.run(&["run", "/bin/sh", "-c", "exit 7"]).await.code, Some(7));
    assert_eq!(home.run(&["run", "--", "/bin/sh", "-c", "kill -KILL $$"]).await.code, Some(128 + 9));
    assert_eq!(home.run(&["run", "--", "./tersa.toml"]).await.code, Some(126));
    let missing = home.run(&["run", "--", "./no-such-program"]).await;
    assert_eq!(missing.code, Some(127));
    assert!(missing.stderr.contains("cannot run ./no-such-program: No such file"), "{missing:?}");
}

#[tokio::test]
async fn signals_reach_the_program() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "");
    for (name, code) in [("TERM", 128 + 15), ("INT", 128 + 2), ("HUP", 128 + 1)] {
        let mut command = shell(&home, TELL_AND_WAIT);
        // Out of the terminal's foreground, if the tests have one.
        command.process_group(0);
        let mut run = Run::start(command).await;
        let _open_input = run.process.stdin.take();
        assert_eq!(run.client().get("/_tersa/ready").await.status, 200);

        send_signal(&run.process, name).await;

        assert_eq!(run.end().await.code, Some(code), "{name}");
    }
}

#[tokio::test]
async fn after_run_and_serve_a_user_a_name_or_the_start_of_an_id_chooses_the_tenant() {
    let upstream = Upstream::start().await;
    let home = Home::new(&upstream.url, "").with_env("USER", "ana").with_env("OPENAI_API_KEY", KEY);
    let run = Run::start(shell(&home, TELL_AND_WAIT)).await;
    run.client().says("I prefer my reports as PDF.").await;
    run.end().await;
    let tersa = home.serve().await;
    tersa.user("bea").says("I prefer my reports as CSV.").await;
    tersa.flush().await;
    let sessions = tersa.get("/_tersa/v1/sessions").await.json();
    let short_id = &sessions["sessions"][0]["tenant"].as_str().unwrap()[..8];
    let prints = async |line: &str, expected: &str| {
        let ran = home.run(&line.split(' ').collect::<Vec<_>>()).await;
        assert!(ran.code == Some(0) && ran.stdout.contains(expected), "{line}: {ran:?}");
    };

    prints("memories list --user ana", "PDF").await;
    prints("memories add --user ana Vegetarian", "Vegetarian").await;
    prints("users export bea", "CSV").await;
    prints(&format!("users audit --tenant {short_id}"), "bea").await;
    prints("sessions --tenant local", "local").await;
    assert!(tersa.admin().get("/_tersa/v1/users/ana").await.text().contains("PDF"));
    assert_eq!(tersa.admin().memories("user=bea").await.len(), 1);

    tersa.remember("user=ana", "I like tea.").await;
    let unsure = home.run(&["memories", "list", "--user", "ana"]).await;
    assert!(unsure.code == Some(1) && unsure.stderr.contains(&format!("local, {short_id}")), "{unsure:?}");
    assert_eq!(tersa.admin().memories("user=ana&tenant=local").await.len(), 2);
    assert_eq!(tersa.admin().memories(&format!("user=ana&tenant={short_id}")).await, ["I like tea."]);
    for (client, tenant, status) in [
        (tersa.admin(), &short_id[..3], 404),
        (tersa.with_key(KEY), "local", 403),
        (tersa.with_key(KEY), short_id, 200),
    ] {
        assert_eq!(client.get(&format!("/_tersa/v1/report?tenant={tenant}")).await.status, status, "{tenant}");
    }
}

#[tokio::test]
async fn a_base_url_that_points_at_tersa_serve_is_no_upstream() {
    let (usual, other) = (Upstream::start().await, Upstream::start().await);
    let tersa = Tersa::before(&usual, &format!("upstreams.other.url = '{}/v1'", other.url)).await;
    let home = tersa.home.clone().with_env("TERSA_SERVER__LISTEN", tersa.url.trim_start_matches("http://"));
    let home = home
        .with_env("OPENAI_BASE_URL", &format!("{}/u/other/v1", tersa.url))
        .with_env("ANTHROPIC_BASE_URL", &tersa.url.replace("127.0.0.1", "localhost"));
    let run = Run::start(shell(&home, TELL_AND_WAIT)).await;

    Client::new(&run.told[0]).post("/chat/completions", &request(Format::Chat, &[user("Hello.")])).await;
    run.client().ask(Format::Messages, &[user("Hello.")]).await;
    let ran = run.end().await;

    assert_eq!(ran.stderr.matches("_BASE_URL points at server.listen").count(), 2, "{ran:?}");
    assert_eq!((usual.received().len(), other.received().len()), (1, 1));
    assert!(home.run(&["report"]).await.stdout.contains("Over 2 calls"));
}

#[tokio::test]
async fn a_run_within_a_run_sends_no_call_through_two_proxies() {
    let (usual, other) = (Upstream::start().await, Upstream::start().await);
    let inner = [env!("CARGO_BIN_EXE_tersa"), "run", "--", "/bin/sh", "-c", TELL_AND_WAIT];
    let changed = format!("OPENAI_BASE_URL={}/v1", other.url);
    for (between, chat, told) in [
        (&[][..], &usual, ["already within `tersa run`", "Over 2 calls"]),
        (&["/usr/bin/env", &changed], &other, ["Over 1 call,"; 2]),
    ] {
        let home = Home::new(&usual.url, "");
        let run = Run::start(home.command(&[&["run", "--"], between, &inner].concat())).await;

        Client::new(&run.told[0]).post("/chat/completions", &request(Format::Chat, &[user("Hello.")])).await;
        assert_eq!(chat.last().path, "/v1/chat/completions");
        run.client().ask(Format::Messages, &[user("Hello.")]).await;
        let ran = run.end().await;

        assert_eq!((ran.code, &*usual.last().path), (Some(0), "/v1/messages"));
        assert!(told.iter().all(|words| ran.stderr.contains(words)), "{ran:?}");
        assert!(home.run(&["report"]).await.stdout.contains("Over 2 calls"));
    }
}

#[tokio::test]
async fn calls_that_failed_are_told_from_calls_that_never_came() {
    let upstream = Upstream::start().await;
    upstream.then(Reply::json(401, serde_json::json!({"error": {"message": "wrong key"}})));
    // Bound but not listening, so that it refuses connections and stays ours.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let away = format!("http://{}", closed.local_addr().unwrap());
    for (url, status, expected) in [(&upstream.url, 401, "answered no model call"), (&away, 502, "could not reach")] {
        let home = Home::new(url, "");
        let run = Run::start(shell(&home, TELL_AND_WAIT)).await;
        assert_eq!(run.client().says("Hello.").await.status, status);
        let ran = run.end().await;
        assert!(ran.stderr.contains(expected) && !ran.stderr.contains("base URL"), "{ran:?}");
    }
    assert!(Home::new(&upstream.url, "").run(&["run", "/bin/echo"]).await.stderr.contains("base URL"));
}

#[tokio::test]
async fn each_platforms_variable_leads_through_the_proxy_to_where_it_led_before() {
    const TELL: &str = "echo $GOOGLE_GEMINI_BASE_URL $OLLAMA_HOST $ANTHROPIC_BEDROCK_BASE_URL; read line; exit 0";
    let (usual, own) = (Upstream::start().await, Upstream::start().await);
    let home = Home::new(&usual.url, &format!("upstreams.gemini.url = '{}'", usual.url))
        .with_env("OLLAMA_HOST", own.url.trim_start_matches("http://"))
        .with_env("ANTHROPIC_BEDROCK_BASE_URL", &own.url);
    let signing = Run::start(shell(&home, TELL)).await;
    assert_eq!(signing.told[2], own.url, "a signed call cannot come through");
    signing.end().await;

    let run = Run::start(shell(&home.with_env("AWS_BEARER_TOKEN_BEDROCK", KEY), TELL)).await;
    for (base, format) in run.told.iter().zip(NATIVE_FORMATS) {
        Client::new(base).ask(format, &[user("Hello.")]).await;
    }
    run.client().post("/model/claude/invoke", &request(Format::Messages, &[user("Hello.")])).await;

    assert_eq!(usual.last().path, path(Format::Gemini));
    assert!(own.received().iter().map(|received| &received.path).eq(["/api/chat", "/model/claude/invoke"]));
    assert!(run.end().await.stderr.contains("Over 3 calls"));
}
