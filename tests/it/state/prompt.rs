//! The application's facts on their way to the model.

use super::*;

/// The messages that the provider got last.
pub(super) fn forwarded(upstream: &Upstream) -> Vec<Value> {
    let body = upstream.last().json();
    body.get("messages").unwrap_or(&body["input"]).as_array().unwrap().clone()
}

#[tokio::test]
async fn a_change_reaches_the_next_call_and_leaves_the_earlier_prompt_as_it_was() {
    let upstream = Upstream::start().await;
    let one = Tersa::before(&upstream, "").await;
    let other = one.home.serve().await;
    let steps = [
        (json!({"contact": "ana@example.com", "seat": {"row": 2}}), vec![user("Hello.")], r#"seat: {"row":2}"#),
        (json!({"contact": "bo@example.com"}), vec![assistant("Hello."), user("Go on.")], "contact: bo@example.com"),
        (json!({"seat": null}), vec![tool_call("one", "look", json!({})), tool_result("one", "ok")], "(withdrawn)"),
    ];
    for format in FORMATS {
        let name = format!("{format:?}");
        let (mut talk, mut before) = (Vec::new(), Vec::new());
        for ((facts, added, expected), replica) in steps.iter().zip([&one, &one, &other]) {
            Task::new(&other, &name).patch(json!({"facts": facts, "private": {"floor": "LOWEST"}})).await.expect(200);
            talk.extend(added.clone());
            Task::new(replica, &name).ask(format, &talk).await;
            replica.flush().await;

            let (now, prompt) = (forwarded(&upstream), upstream.last().prompt());
            assert!(now.starts_with(&before) && text_of(now.last().unwrap()).contains(expected), "{prompt}");
            assert!(prompt.contains("contact: ana@example.com") && !prompt.contains("LOWEST"), "{prompt}");
            before = now;
        }
    }
    assert!(!one.home.has_on_disk("ana@example.com"));
}

#[tokio::test]
async fn a_fold_keeps_the_facts_in_force_and_no_private_one() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "context.max_tokens = 1200").await;
    let task = Task::new(&tersa, "s");
    task.patch(json!({"facts": {"contact": "ana@example.com"}, "private": {"floor": "LOWEST"}})).await.expect(200);
    task.play(Format::Chat, &small_talk(20, &[])).await;
    let prompt = upstream.last().prompt();
    assert!(prompt.contains("<tersa-brief>") && prompt.matches("ana@example.com").count() == 1, "{prompt}");
    assert!(upstream.received().iter().all(|received| !received.prompt().contains("LOWEST")));
}

#[tokio::test]
async fn facts_reach_no_other_user_tenant_or_session() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    task.patch(json!({"user": "ana", "facts": {"plan": "gold"}})).await.expect(200);
    task.patch(json!({"user": "bo"})).await.refuses(409, "another user");
    let ana = task.with("x-tersa-user", "ana");
    let sees = async |caller: &Task| {
        caller.says("Hello.").await;
        upstream.last().prompt().contains("gold")
    };
    assert!(sees(&ana).await);
    let strangers =
        [("x-tersa-user", "bo"), ("x-tersa-user", ""), ("authorization", "Bearer two"), ("x-tersa-session", "t")];
    for (header, value) in strangers {
        assert!(!sees(&ana.with(header, value)).await, "{header}: {value}");
    }
    assert_eq!(tersa.delete("/_tersa/v1/users/ana").await.status, 200);
    assert!(!sees(&ana).await);
    assert_eq!(task.read("").await.status, 404);
}

#[tokio::test]
async fn a_deleted_sessions_facts_leave_the_prompt() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    for (name, new_facts) in [("left", None), ("made-anew", Some(json!({"seat": 2})))] {
        let task = Task::new(&tersa, name);
        task.patch(json!({"facts": {"plan": "gold"}})).await.expect(200);
        task.says("Hello.").await;
        tersa.delete(&task.path).await;
        if let Some(facts) = new_facts {
            task.patch(json!({"facts": facts})).await.expect(200);
        }
        task.ask(Format::Chat, &[user("Hello."), assistant("Noted."), user("Go on.")]).await;
        assert!(!upstream.last().prompt().contains("plan"), "{}", upstream.last().prompt());
    }
}
