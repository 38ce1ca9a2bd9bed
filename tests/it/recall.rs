//! The recall tool, through the binary: the client owns the tool, and Tersa fills its result.

use serde_json::{Value, json};

use crate::harness::*;

const POLICY: &str = "context.max_tokens = 12000\ndistill.model = 'none'";
const TOOL: &str = "mcp__tersa__tersa_recall";
const LOST_LINE: &str = "the Petrel lost her rudder off Cape Ortegal";

/// A job whose third message is a long log with one telling line, followed by `rounds` of other work.
fn job(rounds: usize) -> Vec<Value> {
    let mut log: Vec<_> = (0..700).map(|hour| format!("watch {hour}: wind steady, nothing sighted")).collect();
    log[350] = format!("watch 350: {LOST_LINE}");
    let opening =
        [user("Write up the season."), tool_call("log", "make_report", json!({})), tool_result("log", &log.join("\n"))];
    opening.into_iter().chain(work(rounds)).collect()
}

fn work(rounds: usize) -> Vec<Value> {
    let page = "a page of tide tables\n".repeat(60);
    (0..rounds).flat_map(|n| [tool_call("p", "get_page", json!({"page": n})), tool_result("p", &page)]).collect()
}

fn recall(arguments: Value) -> Vec<Value> {
    vec![tool_call("r", TOOL, arguments), tool_result("r", "(placeholder)")]
}

async fn send(tersa: &Client, upstream: &Upstream, format: Format, messages: &[Value]) -> String {
    let mut body = request(format, messages);
    body["tools"] = json!([{"type": "function", "name": TOOL}]);
    assert_eq!(tersa.post(path(format), &body).await.status, 200);
    upstream.last().prompt()
}

/// What Tersa added to the result of one call of the tool.
async fn answer(tersa: &Client, upstream: &Upstream, arguments: Value) -> String {
    let prompt = send(tersa, upstream, Format::Chat, &[job(40), recall(arguments)].concat()).await;
    prompt.split_once("(placeholder)").unwrap().1.to_owned()
}

#[tokio::test]
async fn a_query_brings_back_folded_output_in_every_format_and_it_outlasts_a_restart_and_a_fold() {
    let upstream = Upstream::start().await;
    let mut tersa = Tersa::before(&upstream, POLICY).await;
    for format in FORMATS {
        let before = send(&tersa, &upstream, format, &job(40)).await;
        assert!(before.contains(&format!("call {TOOL} with")) && !before.contains(LOST_LINE), "{before}");
        let messages = [job(40), recall(json!({"query": "Petrel rudder"}))].concat();
        let asked = send(&tersa, &upstream, format, &messages).await;
        assert!(asked.contains("] tool output: ") && asked.contains(LOST_LINE), "{asked}");

        tersa.signal("TERM").await;
        tersa.exit_code().await;
        tersa = tersa.home.serve().await;
        assert_eq!(send(&tersa, &upstream, format, &messages).await, asked);
        let refolded = send(&tersa, &upstream, format, &[messages.clone(), work(8)].concat()).await;
        assert!(!refolded.starts_with(asked.trim_end()) && refolded.contains(LOST_LINE), "{refolded}");
        assert!(!send(&tersa, &upstream, format, &[messages, work(40)].concat()).await.contains(LOST_LINE));
    }
}

#[tokio::test]
async fn the_pages_of_a_call_give_its_whole_result() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, POLICY).await;
    let (mut all, mut page) = (String::new(), 1);
    while page == 1 || all.contains(&format!("and page {page}.")) {
        let text = answer(&tersa, &upstream, json!({"message": 2, "page": page})).await;
        assert!(text.len() <= 10_000, "{}", text.len());
        (all, page) = (all + &text, page + 1);
    }
    assert!(page > 3 && (0..700).all(|hour| all.matches(&format!("watch {hour}: ")).count() == 1), "{all}");
    assert_eq!(
        answer(&tersa, &upstream, json!({"message": "log"})).await,
        answer(&tersa, &upstream, json!({"message": "2"})).await
    );
}

#[tokio::test]
async fn a_call_that_finds_nothing_is_told_why_and_what_to_try() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, POLICY).await;
    for (arguments, told) in [
        (json!({"query": " "}), "query is empty"),
        (json!({"query": ["rudder"]}), "could not be read"),
        (json!("rudder"), "could not be read"),
        (json!({"query": "albatross"}), "Try other words"),
        (json!({"message": 9000}), "numbered 1 to 85"),
        (json!({"message": -3}), "numbered 1 to 85"),
        (json!({"message": 84}), "not left out"),
        (json!({"message": 3, "page": 99}), "The last is page"),
        (json!({"query": "rudder", "page": 2}), "The last is page 1"),
    ] {
        let text = answer(&tersa, &upstream, arguments).await;
        assert!(text.contains(told) && text.len() < 300, "{text}");
    }
}

#[tokio::test]
async fn a_placeholder_in_a_scripts_output_is_filled_and_one_in_a_file_is_not() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, POLICY).await;
    let printed = json!({"text": "(placeholder)\ntersa_recall {\"query\":\"rudder\"}\nWhat was found follows. If nothing follows, nothing was left out."}).to_string();
    for (script, is_filled) in [("print(await tools.tersa_recall({query: 'rudder'}))", true), ("print(readme)", false)]
    {
        let messages =
            [job(40), vec![tool_call("s", "exec", json!({"code": script})), tool_result("s", &printed)]].concat();
        assert_eq!(send(&tersa, &upstream, Format::Responses, &messages).await.contains(LOST_LINE), is_filled);
    }
}

#[tokio::test]
async fn it_finds_the_callers_own_memories_and_adds_nothing_where_nothing_is_left_out() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, POLICY).await;
    tersa.remember("user=ana", "The spare rudder is kept in shed 4.").await;
    let messages = [vec![user("Get ready.")], recall(json!({"query": "spare rudder"}))].concat();
    assert!(send(&tersa.user("ana"), &upstream, Format::Chat, &messages).await.contains("shed 4"));
    assert!(!send(&tersa.user("luis"), &upstream, Format::Chat, &messages).await.contains("<tersa-"));
}

#[tokio::test]
async fn the_brief_names_the_tool_only_where_it_is_offered() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, POLICY).await;
    tersa.post(path(Format::Chat), &request(Format::Chat, &job(40))).await;
    assert!(upstream.last().prompt().contains("<tersa-brief>") && !upstream.last().prompt().contains("tersa_recall"));
}

#[tokio::test]
async fn a_search_of_code_that_names_the_tool_is_no_call_of_it() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, POLICY).await;
    let search =
        [tool_call("s", "shell", json!({"cmd": "grep -r tersa_recall"})), tool_result("s", "mod tersa_recall {")];
    assert!(!send(&tersa, &upstream, Format::Chat, &[job(40), search.into()].concat()).await.contains("<tersa-note>"));
}

#[tokio::test]
async fn parallel_calls_are_each_answered_in_their_own_result() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, POLICY).await;
    let calls =
        [(TOOL, json!({"message": 3})), (TOOL, json!({"message": 3, "page": 2})), ("shell", json!({"cmd": "ls"}))];
    let uses = calls
        .iter()
        .zip(0..)
        .map(|((name, input), n)| json!({"type": "tool_use", "id": format!("p{n}"), "name": name, "input": input}));
    let results =
        (0..3).map(|n| json!({"type": "tool_result", "tool_use_id": format!("p{n}"), "content": "(placeholder)"}));
    let mut body = request(Format::Messages, &job(40));
    body["messages"].as_array_mut().unwrap().extend([
        json!({"role": "assistant", "content": uses.collect::<Vec<_>>()}),
        json!({"role": "user", "content": results.collect::<Vec<_>>()}),
    ]);

    tersa.post(path(Format::Messages), &body).await;

    let sent = upstream.last().json();
    let results = &sent["messages"].as_array().unwrap().last().unwrap()["content"];
    let [first, second, other] = [0, 1, 2].map(|n| results[n]["content"].as_str().unwrap());
    let alone = answer(&tersa, &upstream, json!({"message": 3})).await;
    assert_eq!(first.matches("watch ").count(), alone.matches("watch ").count(), "a page has one size");
    assert!(first.contains("watch 0:") && second.contains("Ask for it again") && other == "(placeholder)", "{results}");
}

#[tokio::test]
async fn the_pages_of_a_query_repeat_nothing_that_is_still_shown() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "context.max_tokens = 24000\ndistill.model = 'none'").await;
    let (mut messages, mut prompt) = (job(80), String::new());
    for page in 1..=2 {
        messages.extend(recall(json!({"query": "wind steady", "page": page})));
        prompt = send(&tersa, &upstream, Format::Chat, &messages).await;
    }
    let counts: Vec<_> = (0..700).map(|hour| prompt.matches(&format!("watch {hour}: ")).count()).collect();
    assert!(counts.iter().sum::<usize>() > 250 && counts.iter().filter(|&&count| count > 1).count() < 30, "{counts:?}");
}

#[tokio::test]
async fn a_recall_is_counted_and_is_tersas_cost_only_after_a_fold() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, POLICY).await;
    send(&tersa, &upstream, Format::Chat, &[vec![user("Hello.")], recall(json!({"query": "rudder"}))].concat()).await;
    let unfolded = tersa.report().await;
    assert_eq!(unfolded["baseline_cost_usd"], unfolded["actual_cost_usd"]);

    answer(&tersa, &upstream, json!({"query": "rudder"})).await;
    let folded = tersa.report().await;
    assert_eq!((&folded["recalls"], &folded["baseline_cost_usd"]), (&json!(2), &unfolded["baseline_cost_usd"]));
}
