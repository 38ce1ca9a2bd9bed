//! What the API does with memories.

use tersa::internal::domain::{MemoryKind, Period, TenantId};
use tersa::internal::memory::{Include, Listing, MemoryError, NewMemory, explain};

use super::rig::{Rig, TENANT};

#[tokio::test]
async fn shared_scopes_reach_those_who_are_in_them() {
    let rig = Rig::start().await;
    let everyone = rig.scopes(None, None);
    assert!(rig.snapshot(&everyone).await.is_empty());
    let holiday = rig.add(&everyone, "The office closes in August.").await;
    rig.add(&rig.scopes(None, Some("atlas")), "The office for Atlas is in Graz.").await;

    assert_eq!(rig.recalled(&everyone, "office").await.len(), 1);
    assert_eq!(rig.recalled(&rig.scopes(Some("ana"), Some("atlas")), "office").await.len(), 2);
    rig.replica().delete(TENANT, &rig.rules, holiday.id).await.unwrap();
    rig.clock.advance(Period::seconds(1));
    assert!(rig.snapshot(&everyone).await.is_empty());
}

#[tokio::test]
async fn a_correction_keeps_labels_and_a_deletion_takes_history_and_vault_with_it() {
    let rig = Rig::start().await;
    let ana = rig.user("ana");
    let first = rig.add(&ana, "Send bills to ana@example.com").await;
    let second =
        rig.memories.correct(TENANT, &rig.rules, first.id, &first.text.replace("bills", "news")).await.unwrap();
    assert_eq!(rig.recalled(&ana, "send").await, ["Send news to ana@example.com"]);
    assert!(matches!(rig.memories.correct(TENANT, &rig.rules, first.id, "x").await, Err(MemoryError::Superseded)));
    assert!(matches!(rig.memories.get(TenantId([2; 16]), second.id).await, Err(MemoryError::NotFound)));

    rig.memories.delete(TENANT, &rig.rules, second.id).await.unwrap();
    assert!(rig.listed(&ana, Include::Superseded).await.is_empty() && rig.vault(&ana).await.is_empty());
    rig.add(&ana, "Send bills to ana@example.com").await;
    assert_eq!(rig.vault(&ana).await, ["ana@example.com"]);
}

#[tokio::test]
async fn a_procedure_of_several_lines_is_confirmed_by_its_repeat() {
    let rig = Rig::start().await;
    let (ana, kind) = (rig.user("ana"), Some(MemoryKind::Procedural));
    let new = NewMemory { text: "To publish:\n  build, then upload".into(), kind, ..NewMemory::default() };
    let first = rig.memories.add(&ana, &rig.rules, &new).await.unwrap();
    assert_eq!(rig.memories.add(&ana, &rig.rules, &new).await.unwrap().id, first.id);
}

#[tokio::test]
async fn bad_text_is_refused_with_its_cause() {
    let rig = Rig::start().await;
    let long = "a ".repeat(2000);
    for (text, cause) in [
        (" ", "needs some text"),
        (&long, "2000 bytes"),
        ("Pays with 4242 4242 4242 4242", "secret"),
        ("Is <EMAIL_00000000>", "label"),
    ] {
        let new = NewMemory { text: text.into(), ..NewMemory::default() };
        let error = rig.memories.add(&rig.user("ana"), &rig.rules, &new).await.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[tokio::test]
async fn pages_cover_all_of_a_users_projects_and_search_ranks() {
    let rig = Rig::start().await;
    let ana = rig.user("ana");
    rig.says(&ana, "I own a kayak. I teach Latin.").await;
    rig.says(&rig.scopes(Some("ana"), Some("work")), "I manage the Graz warehouse.").await;

    let page = |offset| rig.memories.list(&ana, Listing { include: Include::InForce, offset, limit: 2 });
    let (first, second) = (page(0).await.unwrap(), page(2).await.unwrap());
    assert_eq!((first.total, first.next_offset, second.memories.len(), second.next_offset), (3, Some(2), 1, None));
    let found = rig.memories.search(&ana, "warehouses", 0, 10).await.unwrap().memories;
    assert_eq!(found, first.memories[..1]);
    assert_eq!((found[0].project.as_deref(), found[0].source.session.as_deref()), (Some("work"), Some("s1")));
}

#[tokio::test]
async fn an_export_imports_with_its_values_history_and_projects() {
    let rig = Rig::start().await;
    let (ana, copy) = (rig.user("ana"), rig.user("copy"));
    rig.says(&ana, "I live in Cork.").await;
    rig.says(&ana, "I live in Derry.").await;
    rig.says(&rig.scopes(Some("ana"), Some("work")), "My email is ana@example.com.").await;
    let exported = serde_json::to_string(&rig.memories.export(&ana).await.unwrap()).unwrap();
    let mut memories: Vec<NewMemory> = serde_json::from_str(&exported).unwrap();
    memories.push(NewMemory::default());

    let imported = rig.memories.import(&copy, &rig.rules, &memories).await.unwrap();
    assert_eq!((imported.added, imported.skipped[0].index), (3, 3));
    assert_eq!(rig.memories.import(&copy, &rig.rules, &memories).await.unwrap().already_there, 3);
    assert_eq!(rig.recalled(&copy, "live email").await, ["I live in Derry"]);
    assert_eq!(rig.recalled(&rig.scopes(Some("copy"), Some("work")), "email").await, ["My email is ana@example.com"]);
}

#[test]
fn the_gate_explains_each_clause() {
    let explained =
        serde_json::to_value(explain("I own a kayak, but maybe I'll sell it.", &Default::default())).unwrap();
    assert_eq!((&explained[0]["verdict"], &explained[0]["text"]), (&"keep".into(), &"I own a kayak".into()));
    assert_eq!(explained[1]["reason"], "it is a guess");
}
