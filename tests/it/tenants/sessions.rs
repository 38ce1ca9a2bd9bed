//! Within one tenant, no caller's words end up in another's session.

use serde_json::Value;

use crate::harness::*;
use crate::store::rig::on_each;

/// The session of a call in which the user has said `turns`, and every answer was the same.
async fn session_of(client: &Client, turns: &[&str]) -> String {
    let messages: Vec<Value> = turns.iter().flat_map(|turn| [assistant("Noted."), user(turn)]).skip(1).collect();
    client.ask(Format::Chat, &messages).await.header("x-tersa-session").to_owned()
}

/// Makes the calls in order, each as its caller and turns, and returns how many sessions each caller had.
async fn check_apart(calls: &[(usize, &[&str])]) -> [usize; 2] {
    let upstream = Upstream::start().await;
    let tersa = Tersa::before(&upstream, "").await;
    let mut sessions = [Vec::new(), Vec::new()];
    for &(caller, turns) in calls {
        sessions[caller].push(session_of(&tersa, turns).await);
    }
    assert!(!sessions[0].iter().any(|name| sessions[1].contains(name)), "{calls:?} gave {sessions:?}");
    sessions.map(|mut names| {
        names.dedup();
        names.len()
    })
}

#[tokio::test]
async fn callers_who_open_alike_never_share_a_session() {
    let (hola, red, blue): (&[_], &[_], &[_]) = (&["hola"], &["hola", "red"], &["hola", "blue"]);
    let (two_red, six_red): (&[_], &[_]) = (&["hola", "red", "two"], &["hola", "red", "six"]);
    assert_eq!(check_apart(&[(0, hola), (1, hola), (0, red), (1, blue), (0, two_red)]).await, [2, 2]);
    // The first caller goes back and changes their second message.
    check_apart(&[(0, hola), (0, red), (1, hola), (0, blue)]).await;
    // Their second messages are alike too.
    check_apart(&[(0, hola), (1, hola), (0, red), (1, red), (0, two_red), (1, six_red)]).await;
    check_apart(&[(0, hola), (0, red), (0, two_red), (1, hola), (1, red), (1, six_red)]).await;
    // Every conversation starts with the same example turn.
    check_apart(&[(0, red), (1, red), (0, two_red), (1, six_red)]).await;
    // The client adds context to its newest message only.
    check_apart(&[(0, &["hola", "[1] red"]), (1, &["hola", "[2] blue"]), (0, &["hola", "red", "[3] two"])]).await;
    // One caller's retries stay in their session.
    assert_eq!(check_apart(&[(0, hola), (0, red), (0, red), (0, two_red), (0, two_red)]).await, [1, 0]);
}

#[tokio::test]
async fn callers_who_open_alike_on_two_replicas_never_share_a_session() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let home = rig.home(&upstream, "");
        let (one, other) = tokio::join!(home.serve(), home.serve());
        let mut sessions = Vec::new();
        for (replica, turns) in
            [(&one, &["hola"][..]), (&other, &["hola"]), (&other, &["hola", "red"]), (&one, &["hola", "blue"])]
        {
            let name = session_of(replica, turns).await;
            assert!(!sessions.contains(&name), "{turns:?}");
            sessions.push(name);
            replica.flush().await;
        }
    })
    .await;
}

#[tokio::test]
async fn a_stranger_who_names_a_users_session_in_an_outage_leaves_nothing_in_it() {
    on_each(async |rig| {
        let upstream = Upstream::start().await;
        let home = rig.home(&upstream, "");
        let (knowing, unknowing) = tokio::join!(home.serve(), home.serve());
        knowing.user("ana").with("x-tersa-session", "trip").says("I need 2 tickets for ferry 4410.").await;
        knowing.flush().await;

        // With the table gone, every read and write fails.
        let mut direct = rig.direct().await;
        direct.run("ALTER TABLE owners RENAME TO away").await;
        for (replica, caller) in [(&knowing, ""), (&knowing, "bo"), (&unknowing, ""), (&unknowing, "bo")] {
            let stranger = replica.user(caller).with("x-tersa-session", "trip");
            let answer = stranger.says("I need 7 crates for order 90517.").await;
            assert_eq!(answer.header("x-tersa-session").starts_with("trip~"), replica.url == knowing.url);
        }
        direct.run("ALTER TABLE away RENAME TO owners").await;
        for replica in [&knowing, &unknowing] {
            while replica.post("/_tersa/v1/flush", &Value::Null).await.status != 204 {}
        }

        let export = knowing.get("/_tersa/v1/users/ana").await.text();
        assert!(export.contains("4410") && !export.contains("90517"), "{export}");
        assert_eq!(knowing.report().await["calls"], 5);
        assert_eq!(knowing.get("/_tersa/v1/sessions/trip").await.json()["usage"]["calls"], 1);
    })
    .await;
}

#[tokio::test]
async fn a_stranger_whose_write_overtakes_the_users_first_one_leaves_nothing_either() {
    crate::store::rig::on_postgres(async |rig| {
        let upstream = Upstream::start().await;
        let home = rig.home(&upstream, "");
        let (first, second) = tokio::join!(home.serve(), home.serve());
        let mut direct = rig.direct().await;
        let is_users = "NEW.kind = 'said' AND NEW.at < (SELECT at FROM turning)";
        direct.run("CREATE TABLE turning AS SELECT 9e18::int8 AS at").await;
        direct.refuse_records(is_users).await;
        first.user("ana").with("x-tersa-session", "trip").says("I need 2 tickets for ferry 4410.").await;
        direct
            .run("UPDATE turning SET at = extract(epoch FROM clock_timestamp()) * 1000 + 1; SELECT pg_sleep(0.01)")
            .await;
        second.with("x-tersa-session", "trip").says("I need 7 crates for order 90517.").await;
        second.flush().await;
        direct.run("DELETE FROM turning").await;
        while first.post("/_tersa/v1/flush", &Value::Null).await.status != 204 {}

        let export = first.get("/_tersa/v1/users/ana").await.text();
        assert!(export.contains("4410") && !export.contains("90517"), "{export}");
    })
    .await;
}
