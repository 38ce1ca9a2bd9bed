//! What the application writes, and who can read it.

use super::*;

#[tokio::test]
async fn patches_merge_outlive_a_kill_and_leave_every_version_readable() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    // The store's versions now start above 1.
    let task = Task::new(&tersa, "s");
    task.patch(json!({"task": "Gone"})).await.expect(200);
    assert_eq!(tersa.delete(&task.path).await.status, 204);
    task.read("").await.refuses(404, "no such session");

    let first =
        task.patch(json!({"task": "Book", "facts": {"seat": {"row": 1, "side": "left"}, "meal": "fish"}})).await;
    let second = task.patch(json!({"step": "pay", "facts": {"seat": {"row": 2}, "meal": null}})).await.expect(200);
    assert_eq!(task.patch(json!({"step": "pay"})).await.expect(200)["version"], second["version"]);
    task.patch(json!({"task": null, "private": {"margin": 0.2}})).await.expect(200);

    let tersa = tersa.restart().await;
    let task = Task::new(&tersa, "s");
    let view = task.view().await;
    assert_eq!(view["facts"], json!({"seat": {"row": 2, "side": "left"}}));
    assert_eq!(json!([view["task"], view["step"], view["private"]]), json!([null, "pay", {"margin": 0.2}]));
    let oldest = first.json()["version"].as_u64().unwrap();
    assert_eq!(task.read(&format!("/versions/{oldest}")).await.expect(200)["facts"], first.json()["facts"]);
    for unknown in [0, oldest - 1, oldest + 3, u64::MAX] {
        task.read(&format!("/versions/{unknown}")).await.refuses(404, "no such version");
    }
    let page = task.read("/versions?limit=2").await.expect(200);
    assert_eq!(column(&page["versions"], "version"), json!([oldest + 2, oldest + 1]));
    let rest = task.read(&format!("/versions?before={}", page["next_before"])).await.expect(200);
    assert_eq!(json!([column(&rest["versions"], "task"), rest["next_before"]]), json!([["Book"], null]));
}

#[tokio::test]
async fn a_stale_tag_is_refused_even_after_the_session_is_made_anew() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    let patch_at = async |tag: &str, step: &str| task.with("if-match", tag).patch(json!({"step": step})).await;
    assert_eq!(patch_at("*", "a").await.status, 412);
    let first = patch_at("\"0\"", "a").await;
    task.says("Traffic does not move the tag.").await;
    task.flush().await;
    assert_eq!(task.read("").await.header("etag"), first.header("etag"));
    patch_at(first.header("etag"), "b").await.expect(200);
    for stale in [first.header("etag"), "\"0\"", "nonsense"] {
        patch_at(stale, "c").await.refuses(412, "If-Match");
    }
    tersa.delete(&task.path).await;
    task.patch(json!({"step": "a"})).await.expect(200);
    assert_eq!(patch_at(first.header("etag"), "c").await.status, 412);
}

#[tokio::test]
async fn an_ended_session_stays_ended() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    for status in ["failed", "running", "completed", "completed"] {
        assert_eq!(task.patch(json!({"status": status})).await.expect(200)["status"], status);
    }
    task.patch(json!({"status": "running"})).await.refuses(409, "from completed to running");
    task.patch(json!({"facts": {"late": true}})).await.refuses(409, "completed");
    task.expect("call", Value::Null).await.refuses(409, "from completed to waiting_for_event");
    task.claim("book").await.refuses(409, "completed");
    assert_eq!(task.says("Thanks.").await.status, 200);
    assert_eq!(task.view().await["status"], "completed");
}

#[tokio::test]
async fn no_shape_of_json_carries_a_personal_value_past_redaction() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    let cases = [
        (json!({"password": "test"}), "test"),
        (json!({"password": {"new": ["two words"]}}), "two words"),
        (json!({"db_password": 271828}), "271828"),
        (json!({"api_key": {"value": "q8Zr4kLm29Xv"}}), "q8Zr4kLm29Xv"),
        (json!({"n": 4111111111111111_u64}), "41111111"),
        (json!({"order": [[4.111111111111111e15]]}), "41111111"),
        (json!({"groups": [4111, 1111, "1111", 1111]}), "4111"),
        (json!({"phone": {"home": 612345678}}), "612345678"),
        (json!({"phone": [612, 345, 678]}), "612"),
        (json!({"ana@example.com": {"ana@example.com": true}}), "example.com"),
        (json!({"note": "She said \"write to ana@example.com\""}), "example.com"),
    ];
    for (fields, value) in cases {
        task.patch(json!({"facts": null, "private": null})).await.expect(200);
        let view = task.patch(json!({"facts": fields, "private": fields})).await.expect(200);
        let stored = json!([view["facts"], view["private"]]).to_string();
        let unlabelled = ::tersa::internal::privacy::resolve(&stored, |_| Some("<>"));
        assert!(stored.contains('<') && !unlabelled.contains(value), "{fields} became {stored}");
    }
    let plain = json!({"sizes": [600, 700, 800], "price": 19.5, "city": "Lugo", "note": "a \"b\"\n", "empty": ""});
    task.patch(json!({"facts": null})).await.expect(200);
    assert_eq!(task.patch(json!({"facts": plain})).await.expect(200)["facts"], plain);
}

#[tokio::test]
async fn bad_input_is_named_and_changes_nothing() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    let before = task.patch(json!({"facts": {"a": "word ".repeat(2000)}})).await.expect(200);
    let many: serde_json::Map<_, _> = (0..101).map(|n| (format!("f{n}"), json!(n))).collect();
    let deep = (0..10).fold(json!(1), |inner, _| json!({"a": inner}));
    for (patch, status, words) in [
        (json!({"fact": {}}), 400, "unknown field `fact`"),
        (json!({"status": "paused"}), 400, "waiting_for_user"),
        (json!({"facts": [1]}), 400, "expected a map"),
        (json!({"user": " "}), 400, "`user`"),
        (json!({"facts": many}), 413, "100 facts"),
        (json!({"facts": {"b": "word ".repeat(2000)}}), 413, "`facts` may have at most 16384 bytes"),
        (json!({"private": deep}), 413, "8 levels"),
        (json!({"private": {"all": vec![true; 2000]}}), 413, "2000 JSON values"),
        (json!({"task": "x".repeat(2001)}), 413, "`task`"),
    ] {
        task.patch(patch).await.refuses(status, words);
    }
    assert_eq!(task.view().await, before);
    Task::new(&tersa, "a%0Ab").patch(json!({})).await.refuses(400, "x-tersa-session");
}

#[tokio::test]
async fn a_session_is_its_tenants_alone_and_the_admin_finds_it() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let [own, other, admin, nobody] =
        [tersa.with_key(KEY), tersa.with_key("key-two"), tersa.admin(), tersa.with("authorization", "")]
            .map(|client| Task::new(&client, "s"));
    let tenant = own.patch(json!({"task": "Mine"})).await.expect(200)["tenant"].as_str().unwrap().to_owned();
    assert_eq!((other.read("").await.status, nobody.read("").await.status), (404, 401));
    assert_eq!(other.get(SESSIONS).await.json()["sessions"], json!([]));
    assert_eq!(admin.patch(json!({"step": "one"})).await.expect(200)["task"], "Mine");

    other.patch(json!({"task": "Theirs"})).await.expect(200);
    admin.read("").await.refuses(400, &tenant);
    assert_eq!(admin.read(&format!("?tenant={tenant}")).await.expect(200)["task"], "Mine");
    let page = admin.get(&format!("{SESSIONS}?limit=1&offset=1")).await.json();
    assert_eq!(json!([column(&page["sessions"], "task"), page["next_offset"]]), json!([["Mine"], null]));
}

#[tokio::test]
async fn sessions_are_listed_by_page_and_user_in_the_api_and_the_command() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    assert_eq!(tersa.home.run(&["sessions"]).await.stdout, "No sessions.\n");
    for (name, owner) in [("first", "ana"), ("second", "bo"), ("third", "ana")] {
        upstream.then(Reply::Message(tool_call("one", "look", json!({}))));
        Task::new(&tersa.user(owner), name).says("Hello.").await;
    }
    let third = Task::new(&tersa, "third");
    third.patch(json!({"task": "Red\u{1b}[31m", "facts": {"plan": "gold"}})).await.expect(200);
    let view = third.view().await;

    let page = tersa.get(&format!("{SESSIONS}?limit=2")).await.json();
    assert_eq!(json!([column(&page["sessions"], "name"), page["next_offset"]]), json!([["third", "second"], 2]));
    let listed = tersa.home.run(&["sessions", "list", "--user", "ana"]).await.stdout;
    let names: Vec<_> = listed.lines().filter_map(|line| line.split(' ').next()).collect();
    assert_eq!(names, ["session", "third", "first"]);
    let shown = tersa.home.run(&["sessions", "show", "third"]).await.stdout;
    assert!(
        ["waiting_for_tool", "ana", "gold", "look", "too_short"].iter().all(|word| shown.contains(word)),
        "{shown}"
    );
    assert!(!(listed + &shown).contains('\u{1b}'));
    let printed = tersa.home.run(&["sessions", "show", "third", "--json"]).await.stdout;
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap(), view);
    let missing = tersa.home.run(&["sessions", "show", "fourth"]).await;
    assert!(missing.code == Some(1) && missing.stderr.contains("no such session"), "{missing:?}");
}

#[tokio::test]
async fn a_patch_says_which_values_it_dropped() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    let patch =
        json!({"facts": {"order_number": "4111111111111111", "guests": 4}, "private": {"db": {"password": "x"}}});
    assert_eq!(task.patch(patch).await.expect(200)["dropped"], json!(["facts.order_number", "private.db.password"]));
    assert!(task.patch(json!({"facts": {"mail": "ana@example.com"}})).await.expect(200).get("dropped").is_none());
}

#[tokio::test]
async fn a_session_is_its_first_callers_before_the_store_has_heard_of_it() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    task.patch(json!({"facts": {"contact": "dan@example.com"}})).await.expect(200);
    // The open stream holds its call's record back.
    let (reply, _feed) = Reply::stream();
    upstream.then(reply);
    let body = request(Format::Chat, &[user("Hello.")]).to_string();
    let _answer = task.user("dan").open(Method::POST, path(Format::Chat), body).await.unwrap();
    assert!(upstream.last().prompt().contains("dan@example.com"));
    for other in [task.user("eve"), task.client.clone()] {
        other.says("Hello.").await;
        assert!(!upstream.last().prompt().contains("dan@example.com"));
    }
}

#[tokio::test]
async fn erasure_takes_a_session_that_has_only_just_become_the_users() {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let task = Task::new(&tersa, "s");
    task.patch(json!({"facts": {"contact": "cara@example.com"}})).await.expect(200);
    task.user("cara").says("Hello.").await;
    assert_eq!(tersa.delete("/_tersa/v1/users/cara").await.expect(200)["tenants"], 1);
    task.read("").await.expect(404);
}
