//! Erasing a user, and removing one owner.

use tersa::internal::domain::Period;
use tersa::internal::store::StoreError;

use super::rig::*;

#[tokio::test]
async fn erasure_takes_all_of_a_user_and_work_on_another_replica_does_not_bring_it_back() {
    on_each(async |rig| {
        let ((store, tenant), (replica, there)) = (rig.open().await, rig.open().await);
        let (ana, bo) = (user("ana"), user("bo"));
        let (chat, unseen) = (session("chat", Some(&ana)), session("unseen", Some(&ana)));
        let version = tenant.commit(rig.jot(&ana, 1, "ana's"), 0).await.unwrap();
        tenant.queue(rig.jot(&chat, 2, "ana's chat"));
        tenant.queue(rig.jot(&bo, 3, "bo's"));
        tenant.queue_call(rig.call(&chat));
        store.flush().await.unwrap();
        let mut late = [&ana, &chat, &unseen, &session("chat", None)].map(|owner| rig.jot(owner, 4, "late"));
        late[2].call(rig.call(&unseen));
        let late_commit = rig.jot(&ana, 5, "late");

        tenant.erase(ana.id).await.unwrap();
        late.into_iter().for_each(|batch| there.queue(batch));
        replica.flush().await.unwrap();
        assert!(matches!(there.commit(late_commit, version).await, Err(StoreError::Erased)));

        let mut direct = rig.direct().await;
        assert_eq!(direct.count("records").await, 1);
        assert_eq!(direct.count("owners WHERE wrapped_key IS NOT NULL OR sealed_name IS NOT NULL").await, 1);
        assert_eq!(direct.count("calls WHERE user_id IS NULL AND session_id IS NULL").await, 2);
        assert_eq!(texts(&there, &bo).await, ["bo's"]);
        assert!(there.owner(ana.id).await.unwrap().is_none());
        let tombstone = there.owners(&[ana.id]).await.unwrap()[0];
        assert!(tombstone.erased_at.is_some() && tombstone.version > version);

        assert!(there.commit(rig.jot(&ana, 6, "a new start"), tombstone.version).await.unwrap() > tombstone.version);
        assert_eq!(texts(&tenant, &ana).await, ["a new start"]);
    })
    .await;
}

#[tokio::test]
async fn nothing_is_readable_in_the_files_and_erasure_leaves_not_even_sealed_bytes() {
    let rig = Rig::sqlite();
    let ((store, tenant), ana) = (rig.open().await, user("ana lopez"));
    let mut batch = rig.jot(&ana, 1, "prefers window seats");
    batch.vault(entry("<EMAIL_00000001>", "ana@example.com"), None);
    tenant.queue(batch);
    store.flush().await.unwrap();
    let query = "SELECT sealed FROM records UNION SELECT wrapped_key FROM owners UNION SELECT sealed_name FROM owners";
    let (sealed, files) = (rig.direct().await.blobs(query).await, rig.files());
    assert!(sealed.len() == 4 && sealed.iter().all(|bytes| holds(&files, bytes)));
    assert!(!["ana lopez", "window", "example.com"].iter().any(|text| holds(&files, text.as_bytes())));

    tenant.erase(ana.id).await.unwrap();
    store.scrub().await.unwrap();
    let files = rig.files();
    assert!(!sealed.iter().any(|bytes| holds(&files, bytes)));
}

#[tokio::test]
async fn a_removed_session_leaves_its_user_and_its_tombstone_goes_in_the_end() {
    on_each(async |rig| {
        let ((store, tenant), ana) = (rig.open().await, user("ana"));
        let chat = session("chat", Some(&ana));
        tenant.commit(rig.jot(&ana, 1, "stays"), 0).await.unwrap();
        tenant.commit(rig.jot(&chat, 2, "goes"), 0).await.unwrap();
        let late = rig.jot(&chat, 3, "late");
        tenant.remove_owner(chat.id).await.unwrap();
        tenant.commit(rig.jot(&chat, 4, "anew"), 0).await.unwrap();
        assert_eq!([texts(&tenant, &ana).await, texts(&tenant, &chat).await], [["stays"], ["anew"]]);

        rig.clock.advance(Period::days(2));
        store.sweep(|_| 10).await.unwrap();
        assert!(matches!(tenant.commit(late, 0).await, Err(StoreError::Erased)));
        rig.clock.advance(Period::days(90));
        store.sweep(|_| 10).await.unwrap();
        assert_eq!(rig.direct().await.count("owners").await, 0);
    })
    .await;
}
