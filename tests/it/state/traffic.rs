//! What is derived from the calls themselves.

use super::*;

fn booking(id: &str) -> Value {
    tool_call(id, "book", json!({"guests": 4, "contact": "ana@example.com"}))
}

#[tokio::test]
async fn a_tool_call_goes_from_pending_to_its_outcome_in_every_format() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    for format in FORMATS {
        let task = Task::new(&tersa, &format!("{format:?}"));
        let mut talk = vec![user("Book a table.")];
        upstream.then(Reply::Message(booking("one")));
        task.ask(format, &talk).await;
        assert_eq!(task.view().await["status"], "waiting_for_tool");
        assert_eq!(task.ledger().await, json!([["book", "pending", 1]]));

        talk.extend([booking("one"), tool_result("one", "Error: the line is busy")]);
        upstream.then(Reply::Message(booking("two")));
        task.ask(format, &talk).await;
        talk.extend([booking("two"), tool_result("two", "Booked as R-77.")]);
        task.ask(format, &talk).await;

        assert_eq!(task.ledger().await, json!([["book", "failed", 1], ["book", "succeeded", 2]]));
        let view = task.view().await;
        let last = &view["tools"][1];
        assert_eq!((&view["status"], &last["result"]), (&json!("waiting_for_user"), &json!("Booked as R-77.")));
        assert!(last["arguments"].as_str().unwrap().contains("<EMAIL_"), "{last}");
        assert!(last["called_at"].is_string() && last["ended_at"].is_string());
        assert_eq!(column(&view["calls"], "reason"), json!(["too_short", "too_short", "too_short"]));
    }
}

#[tokio::test]
async fn a_call_whose_result_never_came_is_unconfirmed() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let [skipped, dropped, ended] = ["skipped", "dropped", "ended"].map(|name| Task::new(&tersa, name));
    for task in [&skipped, &dropped, &ended] {
        upstream.then(Reply::Message(booking("one")));
        task.says("Book a table.").await;
    }
    skipped.ask(Format::Chat, &[user("Book a table."), booking("one"), user("Hello?")]).await;
    dropped.ask(Format::Chat, &[user("Book a table."), user("Hello?")]).await;
    ended.patch(json!({"status": "cancelled"})).await.expect(200);
    for task in [&skipped, &dropped, &ended] {
        assert_eq!(task.ledger().await, json!([["book", "unconfirmed", 1]]));
    }
}

#[tokio::test]
async fn a_repeated_request_neither_doubles_an_entry_nor_erases_what_ran() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    let asking = [user("Hello."), assistant("Hello."), user("Book a table for 4.")];
    for id in ["one", "two", "two"] {
        upstream.then(Reply::Message(booking(id)));
        task.ask(Format::Chat, &asking).await;
    }
    assert_eq!(task.ledger().await, json!([["book", "pending", 2]]));

    let answered = [&asking[..], &[booking("two"), tool_result("two", "Booked.")]].concat();
    task.ask(Format::Chat, &answered).await;
    task.ask(Format::Chat, &answered).await;
    upstream.then(Reply::Message(booking("three")));
    task.ask(Format::Chat, &asking).await;
    assert_eq!(task.ledger().await, json!([["book", "succeeded", 2], ["book", "pending", 1]]));
    assert_eq!(task.view().await["facts"]["_conversation"], json!(["Book a table for 4."]));
}

#[tokio::test]
async fn a_result_finds_its_call_on_another_replica_and_after_the_client_trims() {
    let upstream = Upstream::start().await;
    let one = Tersa::before(&upstream, "").await;
    let other = one.home.serve().await;
    let talk = [user("Hello."), assistant("Hello."), user("Book it."), booking("one"), tool_result("one", "Booked.")];
    for (name, from) in [("whole", 0), ("trimmed", 2)] {
        upstream.then(Reply::Message(booking("one")));
        Task::new(&one, name).ask(Format::Chat, &talk[..3]).await;
        Task::new(&other, name).ask(Format::Chat, &talk[from..]).await;
        one.flush().await;
        assert_eq!(Task::new(&other, name).ledger().await, json!([["book", "succeeded", 1]]));
    }
}

#[tokio::test]
async fn a_subagent_adds_its_tools_but_neither_status_nor_facts() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    upstream.then(Reply::Message(tool_call("one", "delegate", json!({}))));
    task.says("Tidy up.").await;
    let search = [user("Always search 3 folders."), tool_call("two", "grep", json!({})), tool_result("two", "a.rs")];
    task.with("x-claude-code-agent-id", "helper").play(Format::Messages, &search).await;

    let view = task.view().await;
    assert_eq!((&view["status"], &view["facts"]), (&json!("waiting_for_tool"), &json!({})));
    assert_eq!(task.ledger().await, json!([["delegate", "pending", 1], ["grep", "succeeded", 1]]));
}

#[tokio::test]
async fn the_users_newest_words_are_the_facts_and_hold_no_secret() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let talk = [
        user("Nice weather today. Send 3 boxes of tiles. Do you ship on day 7?"),
        assistant("We have 900 in stock. Which colour?"),
        user("Blue"),
        assistant("What is your password?"),
        user("open sesame"),
        assistant("Sorry. Which colour?"),
        user("Green"),
        assistant("Fine."),
        user("Send 5 boxes of tiles."),
    ];
    for format in FORMATS {
        let task = Task::new(&tersa, &format!("{format:?}"));
        task.play(format, &talk).await;
        let settled = [r#"What is your password: "<PASSWORD>""#, r#"Which colour: "Green""#, "Send 5 boxes of tiles."];
        assert_eq!(task.view().await["facts"], json!({"_conversation": settled}));
    }
}

#[tokio::test]
async fn nothing_is_derived_with_the_mode_off() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    task.says("Hello.").await;
    upstream.then(Reply::Message(booking("one")));
    let talk = [user("Hello."), assistant("Noted."), user("Book a table for 4.")];
    task.with("x-tersa-mode", "off").ask(Format::Chat, &talk).await;

    let view = task.view().await;
    assert_eq!(json!([view["status"], view["facts"], view["tools"]]), json!(["waiting_for_user", {}, []]));
}

#[tokio::test]
async fn conversations_that_open_alike_keep_their_own_ledgers() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let mut tasks = Vec::new();
    for _ in 0..2 {
        upstream.then(Reply::Message(booking("one")));
        tasks.push(Task::new(&tersa, tersa.says("hola").await.header("x-tersa-session")));
    }
    for task in tasks {
        assert_eq!(task.ledger().await, json!([["book", "pending", 1]]));
    }
}
