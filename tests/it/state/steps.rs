//! Events, approvals and action claims.

use tokio::task::JoinSet;

use super::*;

#[tokio::test]
async fn an_approval_holds_the_session_and_is_delivered_once() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    task.expect("manager", json!({"kind": "approval", "timeout_seconds": 600})).await.expect(200);
    task.says("Any news?").await;
    assert_eq!(task.view().await["status"], "waiting_for_event");
    task.patch(json!({"status": "completed"})).await.refuses(409, "from waiting_for_event to completed");

    let yes = json!({"approved": true, "data": {"by": "boss@example.com"}});
    task.deliver("manager", "", yes.clone()).await.refuses(400, "Idempotency-Key");
    task.deliver("manager", "k1", json!({})).await.refuses(400, "`approved`");
    task.deliver("owner", "k1", yes.clone()).await.refuses(404, "no such event");
    let delivered = task.deliver("manager", "k1", yes.clone()).await.expect(200);
    assert!(delivered["state"] == "approved" && delivered["data"]["by"].as_str().unwrap().starts_with("<EMAIL_"));
    assert_eq!(task.deliver("manager", "k1", yes).await.expect(200), delivered);
    task.deliver("manager", "k1", json!({"approved": false})).await.refuses(422, "another body");
    task.deliver("manager", "k2", json!({"approved": false})).await.refuses(409, "from approved to rejected");
    assert_eq!(task.expect("manager", json!({"kind": "approval"})).await.expect(200), delivered);

    assert_eq!(task.view().await["status"], "running");
    let audit = task.read("/versions").await.expect(200);
    assert_eq!(column(&audit["versions"], "change"), json!(["event_delivered", "event_expected"]));
}

#[tokio::test]
async fn cancelling_a_session_cancels_what_it_waits_for() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    task.expect("late", json!({"deadline": "2001-01-01T00:00:00Z"})).await.refuses(400, "future");
    for event in ["paid", "shipped"] {
        task.expect(event, Value::Null).await.expect(200);
    }
    task.deliver("paid", "k1", Value::Null).await.expect(200);
    assert_eq!(task.view().await["status"], "waiting_for_event");
    let view = task.patch(json!({"status": "cancelled"})).await.expect(200);
    assert_eq!(column(&view["events"], "state"), json!(["delivered", "cancelled"]));
    task.deliver("shipped", "k2", Value::Null).await.refuses(409, "from cancelled to delivered");
}

#[tokio::test]
async fn only_an_action_that_failed_can_be_claimed_again() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    task.patch(json!({})).await.expect(200);
    assert_eq!(task.read("/actions/book").await.expect(200)["state"], "not_run");
    task.conclude("book", json!({"state": "done"})).await.refuses(409, "from not_run to done");
    task.claim("book").await.expect(201);
    assert_eq!(task.claim("book").await.expect(409)["action"]["state"], "running");
    task.conclude("book", json!({"state": "failed"})).await.expect(200);
    assert_eq!(task.claim("book").await.expect(201)["tries"], 2);
    task.conclude("book", json!({"state": "failed", "tries": 1})).await.refuses(409, "try 2");
    task.conclude("book", json!({"state": "failed"})).await.refuses(409, "`tries`");
    task.claim("book").await.expect(409);

    task.patch(json!({"status": "cancelled"})).await.expect(200);
    let done = task.conclude("book", json!({"state": "done", "result": "R-77", "tries": 2})).await.expect(200);
    task.conclude("book", json!({"state": "failed"})).await.refuses(409, "from done to failed");
    let tersa = tersa.restart().await;
    assert_eq!(Task::new(&tersa, "s").claim("book").await.expect(409)["action"], done);
}

#[tokio::test]
async fn racing_replicas_have_one_winner_and_lose_no_patch() {
    const RACERS: usize = 12;
    let upstream = Upstream::start().await;
    let one = Tersa::before(&upstream, "").await;
    let other = one.home.serve().await;
    Task::new(&one, "s").expect("paid", Value::Null).await.expect(200);
    let mut racers = JoinSet::new();
    for (number, replica) in [&one, &other].into_iter().cycle().take(RACERS).enumerate() {
        let (task, key) = (Task::new(replica, "s"), format!("racer{number}"));
        racers.spawn(async move {
            let claimed = task.claim("book").await.status;
            task.patch(json!({"facts": {&key: true}})).await.expect(200);
            (claimed, task.deliver("paid", &key, Value::Null).await.status)
        });
    }
    let (claims, deliveries): (Vec<_>, Vec<_>) = racers.join_all().await.into_iter().unzip();
    for (mut statuses, won) in [(claims, 201), (deliveries, 200)] {
        statuses.sort_unstable();
        assert_eq!(statuses, [&[won][..], &[409; RACERS - 1]].concat());
    }
    assert_eq!(Task::new(&other, "s").view().await["facts"].as_object().unwrap().len(), RACERS);
}

#[tokio::test]
async fn a_second_report_fills_an_empty_result_and_changes_no_other() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    task.claim("book").await.expect(201);
    for (sent, kept) in [(None, None), (Some("R-77"), Some("R-77")), (Some("R-77"), Some("R-77")), (None, Some("R-77"))]
    {
        assert_eq!(
            task.conclude("book", json!({"state": "done", "result": sent})).await.expect(200)["result"],
            json!(kept)
        );
    }
    task.conclude("book", json!({"state": "done", "result": "R-78"})).await.refuses(409, "another result");
}

#[tokio::test]
async fn a_claim_waits_for_the_approval_that_it_requires() {
    let tersa = Tersa::before(&Upstream::start().await, "").await;
    let task = Task::new(&tersa, "s");
    let claim =
        async |approval: &str| task.keyed("pay").route(Method::POST, "/actions", json!({"requires": approval})).await;
    claim("manager").await.refuses(409, "not declared");
    for (name, kind) in [("manager", "approval"), ("owner", "approval"), ("paid", "event")] {
        task.expect(name, json!({"kind": kind})).await.expect(200);
    }
    task.deliver("owner", "k", json!({"approved": false})).await.expect(200);
    task.deliver("paid", "k", Value::Null).await.expect(200);
    for (name, state) in [("manager", "waiting"), ("owner", "rejected"), ("paid", "another kind")] {
        claim(name).await.refuses(409, state);
    }
    assert_eq!(task.read("/actions/pay").await.expect(200)["state"], "not_run");
    task.deliver("manager", "k", json!({"approved": true})).await.expect(200);
    claim("manager").await.expect(201);
}

#[tokio::test]
async fn sessions_are_listed_by_status_a_page_at_a_time() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    for name in ["a", "b", "c"] {
        Task::new(&tersa, name).expect("manager", json!({"kind": "approval"})).await.expect(200);
        Task::new(&tersa, &format!("chat-{name}")).says("Hello.").await;
    }
    tersa.flush().await;
    let list = async |query: &str| tersa.get(&format!("{SESSIONS}?{query}")).await;
    let first = list("status=waiting_for_event&limit=2").await.expect(200);
    assert_eq!((column(&first["sessions"], "name"), &first["next_offset"]), (json!(["c", "b"]), &json!(2)));
    assert_eq!(column(&list("status=waiting_for_event&offset=2").await.expect(200)["sessions"], "name"), json!(["a"]));
    list("status=pending").await.refuses(400, "waiting_for_event");
    let printed = tersa.home.run(&["sessions", "list", "--status", "waiting_for_user"]).await.stdout;
    assert_eq!((printed.matches("chat-").count(), printed.lines().count()), (3, 4), "{printed}");
}
