//! Writing and reading back.

use tersa::internal::domain::Period;
use tersa::internal::privacy::VaultEntry;
use tersa::internal::store::{OwnerKind, Page, StoreError};

use super::rig::*;

#[tokio::test]
async fn what_was_queued_is_there_after_a_restart_and_only_for_its_tenant() {
    on_each(async |rig| {
        let ((store, tenant), ana) = (rig.open().await, user("ana"));
        let chat = session("chat", Some(&ana));
        let (mut batch, call) = (rig.jot(&chat, 1, "it's ? $1 \0 é"), rig.call(&chat));
        batch.vault(entry("<EMAIL_00000001>", "ana@example.com"), None);
        batch.call(call.clone());
        tenant.queue(batch);
        let hash = store.hasher().hash("test", &[]);
        store.close().await;

        let (store, tenant) = rig.open().await;
        assert_eq!(store.hasher().hash("test", &[]), hash);
        assert_eq!(texts(&tenant, &chat).await, ["it's ? $1 \0 é"]);
        assert_eq!(tenant.owner(chat.id).await.unwrap().unwrap().owner, chat);
        assert_eq!(lines_of(&tenant, chat.id).await, [call]);
        let values = tenant.resolve(chat.id, ["<EMAIL_00000001>", "<EMAIL_00000002>"]).await.unwrap();
        assert_eq!(Vec::from_iter(values.values()), ["ana@example.com"]);
        assert!(tenant.resolve(ana.id, ["<EMAIL_00000001>"]).await.unwrap().is_empty());
        assert!(tenant.get::<VaultEntry>(&[id(1)]).await.unwrap().is_empty());
        assert_eq!(store.tenants().await.unwrap(), [TENANT]);

        let other = store.for_tenant(OTHER_TENANT);
        assert!(other.get::<Jotting>(&[id(1)]).await.unwrap().is_empty());
        assert!(other.owners(&[chat.id]).await.unwrap().is_empty());
        assert!(other.vault(chat.id).await.unwrap().is_empty());
        assert!(lines_of(&other, chat.id).await.is_empty());
    })
    .await;
}

#[tokio::test]
async fn older_work_never_undoes_newer_work() {
    on_each(async |rig| {
        let ((store, tenant), ana) = (rig.open().await, user("ana"));
        let (oldest, older, stale) = (rig.jot(&ana, 1, "oldest"), rig.jot(&ana, 1, "older"), rig.jot(&ana, 2, "gone"));
        let mut newest = rig.jot(&ana, 1, "newest");
        newest.delete(id(2));
        tenant.queue(newest);
        tenant.queue(older);
        store.flush().await.unwrap();
        tenant.queue(oldest);
        tenant.queue(stale);
        store.flush().await.unwrap();
        assert_eq!(texts(&tenant, &ana).await, ["newest"]);
    })
    .await;
}

#[tokio::test]
async fn many_records_come_back_by_id_and_by_page() {
    on_each(async |rig| {
        let ((store, tenant), ana) = (rig.open().await, user("ana"));
        (0..699).for_each(|number| tenant.queue(rig.jot(&ana, number, &number.to_string())));
        store.flush().await.unwrap();
        assert_eq!(tenant.get::<Jotting>(&Vec::from_iter((0..800).map(id))).await.unwrap().len(), 699);
        for (page, expected) in [(Page::oldest(2).skip(10), [10, 11]), (Page::newest(2), [698, 697])] {
            let listed = tenant.list::<Jotting>(ana.id, page).await.unwrap();
            assert_eq!(Vec::from_iter(listed.iter().map(|stored| stored.id)), expected.map(id));
        }
    })
    .await;
}

#[tokio::test]
async fn a_session_takes_one_user_and_no_other() {
    on_each(async |rig| {
        let ((store, tenant), ana, bo) = (rig.open().await, user("ana"), user("bo"));
        for (number, user, text) in [(1, None, "nobody's"), (2, Some(&ana), "ana's"), (3, Some(&bo), "bo's")] {
            tenant.queue(rig.jot(&session("chat", user), number, text));
        }
        tenant.queue(rig.batch(&session("later", None)));
        store.flush().await.unwrap();
        assert_eq!(texts(&tenant, &session("chat", None)).await, ["nobody's", "ana's"]);
        assert_eq!(store.stats().dropped, 1);
        let refused = tenant.commit(rig.batch(&session("chat", Some(&bo))), 0).await;
        assert!(matches!(refused, Err(StoreError::OtherUser)));
        for (parent, expected) in [(None, &["later", "chat"][..]), (Some(ana.id), &["chat"]), (Some(bo.id), &[])] {
            let listed = tenant.list_owners(OwnerKind::Session, parent, Page::all()).await.unwrap();
            assert_eq!(Vec::from_iter(listed.iter().map(|stored| &*stored.owner.name)), expected);
        }
    })
    .await;
}

#[tokio::test]
async fn a_commit_needs_the_stored_version_and_then_always_takes_effect() {
    on_each(async |rig| {
        let ((store, tenant), task) = (rig.open().await, session("task", None));
        let slow = rig.jot(&task, 1, "began first, committed last");
        assert_eq!(tenant.commit(rig.jot(&task, 1, "first"), 0).await.unwrap(), 1);
        tenant.queue(rig.batch(&task));
        store.flush().await.unwrap();
        let stale = tenant.commit(rig.jot(&task, 2, "stale"), 0).await;
        assert!(matches!(stale, Err(StoreError::Conflict { current: 1 })));
        assert_eq!(tenant.commit(slow, 1).await.unwrap(), 2);
        assert_eq!(texts(&tenant, &task).await, ["began first, committed last"]);
    })
    .await;
}

#[tokio::test(flavor = "multi_thread")]
async fn two_stores_start_at_once_and_racing_commits_have_one_winner() {
    on_each(async |rig| {
        let key = rig.policy.url.as_ref().and(secret('a'));
        let (one, other) = tokio::join!(rig.open_with(key.clone()), rig.open_with(key));
        let tenants = [one, other].map(|store| store.unwrap().for_tenant(TENANT));
        let task = session("task", None);
        for version in 0..10 {
            let mut racers = tokio::task::JoinSet::new();
            for (number, tenant) in (0..4).zip(tenants.iter().cycle().cloned()) {
                let batch = rig.jot(&task, version * 4 + number, "claim");
                racers.spawn(async move { tenant.commit(batch, version.into()).await });
            }
            let outcomes = racers.join_all().await;
            assert_eq!(outcomes.iter().filter(|outcome| outcome.is_ok()).count(), 1, "{outcomes:?}");
            assert!(outcomes.iter().all(|outcome| matches!(outcome, Ok(_) | Err(StoreError::Conflict { .. }))));
        }
        assert_eq!(texts(&tenants[0], &task).await.len(), 10);
    })
    .await;
}

#[tokio::test]
async fn a_vault_entrys_expiry_only_grows() {
    on_each(async |rig| {
        let ((store, tenant), ana) = (rig.open().await, user("ana"));
        let hours = |count| Some(rig.clock.now() + Period::hours(count));
        let writes = [("a", [hours(1), hours(5), hours(1)]), ("b", [hours(1), None, hours(1)]), ("c", [hours(1); 3])];
        for (label, expiries) in writes {
            for expires in expiries {
                let mut batch = rig.batch(&ana);
                batch.vault(entry(label, "value"), expires);
                tenant.queue(batch);
                store.flush().await.unwrap();
            }
        }
        for expected in [&["a", "b"][..], &["b"]] {
            rig.clock.advance(Period::hours(3));
            let mut labels = Vec::from_iter(tenant.vault(ana.id).await.unwrap().into_keys());
            labels.sort();
            assert_eq!(labels, expected);
        }
    })
    .await;
}
