//! A memory that is forgotten after a summary has mentioned it.

use super::*;

const MENTION: &str = "They said that they live in Porto.";

#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    Asking,
    Api,
    Command,
}

#[tokio::test]
async fn the_summary_leaves_the_store_and_the_brief_on_every_replica() {
    for way in [Way::Asking, Way::Api, Way::Command] {
        let upstream = Upstream::start().await;
        summariser(&upstream, |_| notes(&format!("{SUMMARY} {MENTION}"), json!([]), json!([])));
        let tersa = Tersa::before(&upstream, GENEROUS).await;
        let (replica, messages) = (tersa.home.serve().await, small_talk(40, &[(0, "I live in Porto.")]));
        let ana = tersa.user("ana").with("x-tersa-session", "s");
        assert!(converse(&ana, &upstream, Format::Chat, &messages[..41]).await.contains(MENTION));

        let id = tersa.get("/_tersa/v1/memories?user=ana").await.json()["memories"][0]["id"].clone();
        let id = id.as_str().unwrap();
        match way {
            Way::Asking => drop(replica.user("ana").says("Forget that I live in Porto.").await),
            Way::Api => drop(replica.delete(&format!("/_tersa/v1/memories/{id}")).await),
            Way::Command => assert_eq!(tersa.home.run(&["memories", "delete", id]).await.code, Some(0)),
        }
        replica.flush().await;
        assert!(tersa.get("/_tersa/v1/sessions/s").await.json()["summary"].is_null(), "{way:?}");
        let exported = tersa.get("/_tersa/v1/users/ana").await.text();
        assert!(exported.contains("checkpoint") && !exported.contains(MENTION), "{way:?}");

        // One process has the thread's brief in memory, and the other reads it from the store.
        for client in [&ana, &replica.user("ana").with("x-tersa-session", "s")] {
            client.ask(Format::Chat, &messages[..41]).await;
            let prompt = upstream.received().iter().rfind(|call| !is_background(call)).unwrap().prompt();
            assert!(prompt.contains("<tersa-brief>") && !prompt.contains("## Summary"), "{way:?}: {prompt}");
        }
        let prompt = converse(&ana, &upstream, Format::Chat, &messages).await;
        assert!(prompt.contains(SUMMARY) && !prompt.contains(MENTION), "{way:?}: {prompt}");
    }
}
