//! What the coding agents send, under `tersa serve` too: their paths, their names and their folders.

use http::Method;
use serde_json::{Value, json};

use crate::harness::*;

const DEVICE: &str = "5e1f09c2d7b84a3c9e6f0b1a2d3c4e5f60718293a4b5c6d7e8f9012345678abc";

fn system(text: &str) -> Value {
    json!({"role": "system", "content": text})
}

/// A call in `folder` by each of Claude Code, Codex and opencode, with the header that names its session.
fn openings(folder: &str, text: &str) -> [(&'static str, Format, Value); 3] {
    let claude =
        format!("You have been invoked in the following environment: \n - Primary working directory: {folder}\n");
    let codex = format!("<environment_context>\n  <cwd>{folder}</cwd>\n</environment_context>");
    let mut opencode = request(Format::Messages, &[user(text)]);
    opencode["system"] =
        format!("<env>\n  Working directory: {folder}/src\n  Workspace root folder: {folder}\n</env>").into();
    [
        (
            "x-claude-code-session-id",
            Format::Messages,
            json!({"model": MODEL, "messages": [user(text), system(&claude)]}),
        ),
        ("thread-id", Format::Responses, request(Format::Responses, &[user(&codex), user(text)])),
        ("x-opencode-session-id", Format::Messages, opencode),
    ]
}

#[tokio::test]
async fn an_announced_folder_is_the_project_unless_a_header_or_the_policy_names_one() {
    let upstream = Upstream::start().await;
    for (policy, header, wanted) in
        [("", "", "Lyon"), ("", "named", "Graz"), ("memory.default_project = 'named'", "", "Graz")]
    {
        let tersa = Tersa::before(&upstream, policy).await;
        tersa.remember("project=/code/shop", "The warehouse is in Lyon.").await;
        tersa.remember("project=named", "The warehouse is in Graz.").await;
        tersa.remember("user=ana", "I am allergic to walnuts.").await;
        for (session, format, body) in openings("/code/shop", "Where is the warehouse?") {
            tersa.user("ana").with(session, session).with("x-tersa-project", header).post(path(format), &body).await;

            let prompt = upstream.last().prompt();
            let shown: Vec<_> = ["Lyon", "Graz", "walnuts"].into_iter().filter(|word| prompt.contains(word)).collect();
            assert_eq!(shown, [wanted, "walnuts"], "{session}");
        }
    }
}

#[tokio::test]
async fn what_is_personal_follows_the_user_to_another_folder_and_the_rest_stays() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "memory.default_folder = '/code/shop'").await;
    let says_in = async |folder: &str, text: &str| {
        let [(session, format, body), ..] = openings(folder, text);
        tersa.user("ana").with(session, folder).post(path(format), &body).await;
        tersa.flush().await;
        let prompt = upstream.last().prompt();
        ["Lisbon", "pnpm", "Spanish"].map(|word| prompt.contains(word))
    };
    let question = "Where do I live, and what do we use for packages?";

    says_in("/code/shop", "I live in Lisbon. We use pnpm for packages. Always answer in Spanish.").await;

    assert_eq!(says_in("/code/shop/src", question).await, [true, true, true]);
    assert_eq!(says_in("/code/shopping", question).await, [true, false, false]);
}

#[tokio::test]
async fn a_chats_user_cannot_type_their_way_into_a_project() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    tersa.remember("project=/code/shop", "The warehouse is in Lyon.").await;
    let [_, (_, format, body), _] = openings("/code/shop", "Where is the warehouse?");

    tersa.user("ana").post(path(format), &body).await;

    assert!(!upstream.last().prompt().contains("Lyon"));
}

#[tokio::test]
async fn an_opencode_subagent_shares_its_parents_session_and_teaches_nothing() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let parent = tersa.user("ana").with("x-opencode-session-id", "ses_1");
    let subagent = parent.with("x-opencode-session-id", "ses_2").with("x-opencode-parent-session-id", "ses_1");

    let calls = [parent.says("I prefer my reports as PDF.").await, subagent.says("I live in Lisbon.").await];
    tersa.flush().await;

    assert!(calls.iter().all(|call| call.header("x-tersa-session") == "ses_1"));
    assert_eq!(tersa.memories("user=ana").await, ["I prefer my reports as PDF"]);
}

#[tokio::test]
async fn each_clients_path_reaches_its_own_upstream() {
    let [openai, anthropic, chatgpt] = [Upstream::start().await, Upstream::start().await, Upstream::start().await];
    let policy = format!(
        "upstreams.anthropic.url = '{}'\nupstreams.chatgpt.url = '{}/backend-api/codex'",
        anthropic.url, chatgpt.url
    );
    let (tersa, hello) = (Tersa::before(&openai, &policy).await, [user("Hello.")]);

    tersa.post("/messages?beta=true", &request(Format::Messages, &hello)).await;
    Client::new(&tersa.url).send(Method::HEAD, "/api/hello", "").await;
    tersa.with("chatgpt-account-id", "account").ask(Format::Responses, &hello).await;

    let paths: Vec<_> = anthropic.received().into_iter().map(|request| request.path).collect();
    assert_eq!(paths, ["/v1/messages?beta=true", "/api/hello"]);
    assert_eq!(chatgpt.last().path, "/backend-api/codex/responses");
    assert!(openai.received().is_empty());
}

#[tokio::test]
async fn a_lone_user_needs_no_flag_and_a_device_has_an_alias() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let command = async |line: &str| tersa.home.run(&line.split(' ').collect::<Vec<_>>()).await;
    assert_eq!(command("memories list").await.stdout, "No memories.\n");

    tersa.user(DEVICE).says("I prefer my reports as PDF.").await;
    tersa.flush().await;
    assert!(command("memories list").await.stdout.contains("PDF"));
    assert!(command("memories search reports").await.stdout.contains("PDF"));
    assert_eq!(command("memories add Vegetarian").await.code, Some(1));

    tersa.remember("user=bea", "I like tea.").await;
    assert!(command("memories list").await.stderr.contains("choose one with --user: device-5e1f09c2, bea"));
    assert!(command("memories list --user device-5e1f09c2").await.stdout.contains("PDF"));
    assert!(command("sessions list --user device-5e1f09c2").await.stdout.contains(" device-5e1f09c2 "));

    let twin = format!("{}0", &DEVICE[..63]);
    tersa.remember(&format!("user={twin}"), "I like coffee.").await;
    assert!(command("users erase device-5e1f09c2").await.stderr.contains("give the whole id"));
    command(&format!("users erase {twin}")).await;
    assert_eq!(command("users erase device-5e1f09c2").await.stdout, "Erased in 1 tenant.\n");
    assert!(command("memories list").await.stdout.contains("tea"));
}
