//! Expiry, eviction and retention, on a clock that the tests advance.

use tersa::internal::domain::Period;
use tersa::internal::store::{OwnerKind, Page, StoreError};

use super::rig::*;

#[tokio::test]
async fn what_has_expired_is_not_read_and_is_then_swept() {
    on_each(async |rig| {
        rig.policy.ledger_retention = Period::days(2);
        let ((store, tenant), chat) = (rig.open().await, session("chat", None));
        let mut batch = rig.jot(&chat, 0, "lasting");
        (1..1200).for_each(|n| batch.put(id(n), Jotting("brief".into()), Some(rig.clock.now() + Period::hours(1))));
        batch.call(rig.call(&chat));
        tenant.queue(batch);
        store.flush().await.unwrap();

        rig.clock.advance(Period::hours(20));
        assert_eq!(texts(&tenant, &chat).await, ["lasting"]);
        tenant.queue(rig.batch(&chat));
        store.flush().await.unwrap();
        rig.clock.advance(Period::hours(20));
        store.sweep(|_| 10).await.unwrap();
        let mut direct = rig.direct().await;
        assert_eq!(texts(&tenant, &chat).await, ["lasting"], "use slides the owner's expiry");
        assert_eq!((direct.count("records").await, direct.count("calls").await), (1, 1));

        rig.clock.advance(Period::hours(20));
        assert!(texts(&tenant, &chat).await.is_empty());
        assert!(tenant.owner(chat.id).await.unwrap().is_none() && tenant.owners(&[chat.id]).await.unwrap().is_empty());
        store.sweep(|_| 10).await.unwrap();
        for table in ["records", "owners", "calls"] {
            assert_eq!(direct.count(table).await, 0, "{table}");
        }
    })
    .await;
}

#[tokio::test]
async fn an_expired_owner_starts_empty_and_never_repeats_a_version() {
    on_each(async |rig| {
        let ((store, tenant), task) = (rig.open().await, session("task", None));
        let first = tenant.commit(rig.jot(&task, 1, "first life"), 0).await.unwrap();
        rig.clock.advance(Period::days(2));
        assert!(matches!(tenant.commit(rig.batch(&task), first).await, Err(StoreError::Conflict { current: 0 })));
        let second = tenant.commit(rig.jot(&task, 2, "second life"), 0).await.unwrap();
        assert_eq!(texts(&tenant, &task).await, ["second life"]);

        tenant.queue(rig.jot(&task, 3, "still the second"));
        rig.clock.advance(Period::days(2));
        tenant.queue(rig.jot(&task, 4, "third life"));
        store.flush().await.unwrap();
        assert_eq!(texts(&tenant, &task).await, ["third life"]);
        let third = tenant.commit(rig.batch(&task), 0).await.unwrap();

        rig.clock.advance(Period::days(2));
        store.sweep(|_| 10).await.unwrap();
        let fourth = tenant.commit(rig.batch(&task), 0).await.unwrap();
        assert!(first < second && second < third && third < fourth);
    })
    .await;
}

#[tokio::test]
async fn the_least_recently_used_sessions_go_first() {
    on_each(async |rig| {
        let ((store, tenant), ana) = (rig.open().await, user("ana"));
        let other = store.for_tenant(OTHER_TENANT);
        tenant.queue(rig.jot(&ana, 1000, "not a session"));
        for number in (0..300).chain([7]) {
            let chat = session(&number.to_string(), None);
            tenant.queue(rig.jot(&chat, number, "hello"));
            other.queue(rig.batch(&chat));
        }
        store.flush().await.unwrap();
        store.sweep(|tenant| if tenant == TENANT { 2 } else { 300 }).await.unwrap();
        let left = tenant.list_owners(OwnerKind::Session, None, Page::all()).await.unwrap();
        assert_eq!(Vec::from_iter(left.iter().map(|stored| &*stored.owner.name)), ["7", "299"]);
        assert_eq!(rig.direct().await.count("records").await, 3);
        assert_eq!(other.list_owners(OwnerKind::Session, None, Page::all()).await.unwrap().len(), 300);
    })
    .await;
}
