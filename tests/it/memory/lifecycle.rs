//! From a user's words to recall, and on to replacement, expiry and forgetting.

use serde_json::json;
use tersa::internal::domain::{Period, TenantId};
use tersa::internal::memory::{Include, ScopeSet};

use super::rig::{Rig, TENANT, asking};

#[tokio::test]
async fn a_value_is_stored_as_a_label_and_recalled_as_itself_by_its_user_alone() {
    let rig = Rig::start().await;
    let ana = rig.user("ana");
    rig.says(&ana, "My email is ana@example.com and my card is 4242 4242 4242 4242.").await;

    assert!(matches!(&rig.texts(&ana).await[..], [text] if text.starts_with("My email is <EMAIL_")));
    assert_eq!(rig.recalled(&ana, "Which email do you have?").await, ["My email is ana@example.com"]);
    let elsewhere = ScopeSet::new(rig.store.hasher(), TenantId([2; 16]), Some("ana"), None, None);
    for other in [rig.user("bo"), rig.scopes(None, None), elsewhere] {
        assert!(rig.snapshot(&other).await.is_empty());
    }
}

#[tokio::test]
async fn a_change_supersedes_and_the_old_line_stays_readable() {
    let rig = Rig::start().await;
    let ana = rig.user("ana");
    rig.says(&ana, "I live in Cork.").await;
    let (before, early) = (rig.snapshot(&ana).await, rig.clock.now());
    let old = before.recall(&asking("Where do I live?")).relevant[0];
    rig.says(&ana, "Actually, I live in Derry now.").await;
    rig.said_at(&ana, "I live in Sligo.", early).await;

    assert_eq!(rig.recalled(&ana, "Where do I live?").await, ["I live in Derry now"]);
    assert_eq!(rig.snapshot(&ana).await.line(old), before.line(old));
    let all = rig.listed(&ana, Include::Superseded).await;
    assert_eq!((all.len(), all[1].superseded_by), (2, Some(all[0].id)));
    rig.clock.advance(Period::days(91));
    assert_eq!(rig.snapshot(&ana).await.line(old), None);
}

#[tokio::test]
async fn a_repeat_renews_a_memory_and_its_vault_entry_but_resent_history_does_not() {
    let rig = Rig::start().await;
    let (ana, said) = (rig.user("ana"), "My email is ana@example.com.");
    rig.says(&ana, said).await;
    rig.says(&ana, "I play the oboe.").await;
    rig.clock.advance(Period::days(300));
    let resent = json!([
        {"role": "user", "content": "I play the oboe."},
        {"role": "assistant", "content": "I play the harp."},
        {"role": "user", "content": said},
    ]);
    rig.call(&rig.memories, &ana, resent, "Noted.", rig.clock.now()).await;

    rig.clock.advance(Period::days(300));
    assert_eq!((rig.texts(&ana).await.len(), rig.vault(&ana).await.len()), (1, 1));
    assert!(rig.recalled(&ana, "oboe").await.is_empty());
    rig.clock.advance(Period::days(66));
    assert_eq!((rig.texts(&ana).await.len(), rig.vault(&ana).await.len()), (0, 0));
}

#[tokio::test]
async fn a_full_scope_loses_its_oldest_plain_fact_first() {
    let mut rig = Rig::start().await;
    rig.rules.memory.max_per_scope = 3;
    let ana = rig.user("ana");
    for text in ["I'm allergic to sesame.", "I play the oboe.", "I own a kayak.", "I teach Latin."] {
        rig.says(&ana, text).await;
    }
    assert_eq!(rig.texts(&ana).await, ["I own a kayak", "I teach Latin", "I'm allergic to sesame"]);
}

#[tokio::test]
async fn standing_memories_come_constraints_first_and_then_by_relevance() {
    let rig = Rig::start().await;
    let ana = rig.user("ana");
    for text in ["I'm allergic to sesame.", "I avoid night trains.", "I hate musicals.", "I own a kayak."] {
        rig.says(&ana, text).await;
    }
    let snapshot = rig.snapshot(&ana).await;
    let lines: Vec<_> = snapshot
        .recall(&asking("Find a train to Linz"))
        .standing
        .into_iter()
        .map(|id| &snapshot.line(id).unwrap()[13..])
        .collect();
    assert_eq!(lines, ["I'm allergic to sesame", "I avoid night trains", "I hate musicals", "I own a kayak"]);
}

#[tokio::test]
async fn forgetting_reaches_every_project_and_only_later_words_undo_it() {
    let rig = Rig::start().await;
    let (ana, at_work) = (rig.user("ana"), rig.scopes(Some("ana"), Some("work")));
    rig.says(&at_work, "I own a kayak and I play the oboe.").await;
    let early = rig.clock.now();
    rig.says(&ana, "Forget that I own a kayak.").await;
    for who in [&ana, &at_work, &rig.scopes(Some("ana"), Some("club"))] {
        rig.said_at(who, "I own a kayak.", early).await;
    }
    assert_eq!(rig.texts(&ana).await, ["I play the oboe"]);

    rig.says(&ana, "I own a kayak.").await;
    assert_eq!(rig.texts(&ana).await.len(), 2);
    rig.says(&ana, "Forget everything you know about me.").await;
    assert!(rig.listed(&ana, Include::Superseded).await.is_empty());
}

#[tokio::test]
async fn forgetting_one_persons_allergy_leaves_anothers() {
    let rig = Rig::start().await;
    let english = ["I'm allergic to figs", "My lodger is allergic to figs"];
    let spanish = ["Tengo alergia al kiwi", "Mi nieta tiene alergia al kiwi"];
    for (held, request, stays) in [
        (english, "forget that I'm allergic to figs", 1),
        (english, "forget my fig allergy", 1),
        (english, "please don't save that I'm allergic to figs", 1),
        (english, "forget my lodger's fig allergy", 0),
        (spanish, "olvida mi alergia al kiwi", 1),
        (spanish, "no guardes que tengo alergia al kiwi", 1),
        (spanish, "olvida la alergia al kiwi de mi nieta", 0),
    ] {
        let who = rig.user(request);
        for words in held.into_iter().chain([request]) {
            rig.says(&who, words).await;
        }
        assert_eq!(rig.texts(&who).await, [held[stays]], "{request}");
    }
}

#[tokio::test]
async fn what_was_just_said_can_be_taken_back() {
    let rig = Rig::start().await;
    let ana = rig.user("ana");
    rig.says(&ana, "I teach Latin.").await;
    rig.says(&ana, "I own a kayak.").await;
    let messages = json!([
        {"role": "user", "content": "I own a kayak."},
        {"role": "assistant", "content": "Nice."},
        {"role": "user", "content": "Please forget what I just said."},
    ]);
    rig.call(&rig.memories, &ana, messages, "Done.", rig.clock.now()).await;
    assert_eq!(rig.texts(&ana).await, ["I teach Latin"]);
}

#[tokio::test]
async fn a_change_within_a_project_holds_only_there() {
    let rig = Rig::start().await;
    let (ana, at_work) = (rig.user("ana"), rig.scopes(Some("ana"), Some("work")));
    rig.says(&ana, "I prefer invoices as PDF.").await;
    rig.says(&at_work, "I prefer invoices as CSV.").await;
    assert_eq!(rig.recalled(&at_work, "invoices").await, ["I prefer invoices as CSV"]);
    assert_eq!(rig.recalled(&ana, "invoices").await, ["I prefer invoices as PDF"]);
}

#[tokio::test]
async fn replicas_see_each_others_writes_and_erasures() {
    let rig = Rig::start().await;
    let (ana, other, early) = (rig.scopes(Some("ana"), Some("work")), rig.replica(), rig.clock.now());
    let message = |text| json!([{"role": "user", "content": text}]);
    tokio::join!(
        rig.call(&rig.memories, &ana, message("I own a kayak."), "", early),
        rig.call(&other, &ana, message("I own a tandem."), "", early),
    );
    assert_eq!(rig.recalled(&ana, "kayak or tandem").await.len(), 2);
    assert!(!rig.memories.cached_snapshot(&ana).is_empty());

    other.erase(TENANT, ana.subject()).await.unwrap();
    rig.said_at(&ana, "I teach Latin.", early).await;
    for snapshot in [other.cached_snapshot(&ana), rig.snapshot(&ana).await] {
        assert!(snapshot.is_empty());
    }
    rig.says(&ana, "I play the oboe.").await;
    assert_eq!(rig.texts(&ana).await, ["I play the oboe"]);
}

#[tokio::test]
async fn with_no_user_or_with_memory_off_nothing_is_learned() {
    let mut rig = Rig::start().await;
    rig.says(&rig.scopes(None, Some("work")), "I own a kayak.").await;
    rig.rules.memory.enabled = false;
    rig.says(&rig.user("ana"), "I own a kayak.").await;
    assert!(rig.store.tenants().await.unwrap().is_empty());
}

#[tokio::test]
async fn callers_that_come_during_a_load_share_it() {
    let rig = Rig::start().await;
    let (ana, cold) = (rig.user("ana"), rig.replica());
    rig.says(&ana, "I own a kayak.").await;
    let (one, other) = tokio::join!(cold.snapshot(&ana, &rig.rules.memory), cold.snapshot(&ana, &rig.rules.memory));
    let (one, other) = (one.unwrap(), other.unwrap());
    let id = one.recall(&asking("kayak")).relevant[0];
    assert!(std::ptr::eq(one.line(id).unwrap(), other.line(id).unwrap()));

    rig.says(&ana, "I teach Latin.").await;
    let reloaded = cold.snapshot(&ana, &rig.rules.memory).await.unwrap();
    assert_eq!(reloaded.recall(&asking("kayak or Latin")).relevant.len(), 2);
    assert!(std::ptr::eq(one.line(id).unwrap(), reloaded.line(id).unwrap()), "an unchanged entry is built again");
}
