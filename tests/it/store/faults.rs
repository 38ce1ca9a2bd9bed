//! A store that is newer, locked, damaged or not there, and a queue that is full.

use tersa::internal::store::{QueueStats, StoreError};

use super::rig::*;

#[tokio::test]
async fn a_store_from_a_newer_version_is_neither_opened_nor_written() {
    on_each(async |rig| {
        let ((_, tenant), mut direct) = (rig.open().await, rig.direct().await);
        direct.run("UPDATE meta SET schema_version = 999").await;
        assert!(matches!(rig.open_with(secret('a')).await, Err(StoreError::Newer { found: 999, .. })));
        assert!(matches!(tenant.commit(rig.batch(&user("ana")), 0).await, Err(StoreError::Newer { .. })));
        assert_eq!(direct.count("meta WHERE schema_version = 999").await, 1);
    })
    .await;
}

#[tokio::test]
async fn a_store_that_cannot_be_opened_names_the_cause_and_no_password() {
    let mut rig = Rig::sqlite();
    let failure = async |rig: &Rig| rig.open_with(secret('a')).await.err().unwrap().to_string();
    std::fs::create_dir(&rig.policy.dir).unwrap();
    std::fs::write(rig.policy.dir.join("tersa.db"), "some other program's file").unwrap();
    let message = failure(&rig).await;
    assert!(message.contains("tersa.db") && message.contains("not a database"), "{message}");
    assert_eq!(rig.files(), b"some other program's file");

    let server = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = server.local_addr().unwrap().to_string();
    rig.policy.url = Some(format!("postgres://ana:hunter2@{address}/tersa").into());
    let (message, ()) = tokio::join!(failure(&rig), async { drop(server.accept().await) });
    assert!(message.contains(&address) && !message.contains("hunter2"), "{message}");

    rig.policy.url = Some(format!("mysql://ana:hunter2@{address}/tersa").into());
    let message = failure(&rig).await;
    assert!(message.contains("store.url") && !message.contains("hunter2"), "{message}");
}

#[tokio::test]
async fn while_the_database_is_locked_reads_go_on_and_writes_wait_up_to_the_queues_bound() {
    on_each(async |rig| {
        rig.policy.queue = 3;
        let ((store, tenant), ana, mut direct) = (rig.open().await, user("ana"), rig.direct().await);
        tenant.commit(rig.jot(&ana, 0, "before"), 0).await.unwrap();
        direct.lock().await;
        (1..=5).for_each(|number| tenant.queue(rig.jot(&ana, number, &number.to_string())));
        assert!(matches!(store.flush().await, Err(StoreError::Stalled)));
        assert!(matches!(store.stats(), QueueStats { queued: 3, dropped: 2, .. }));
        assert_eq!(texts(&rig.open().await.1, &ana).await, ["before"]);

        direct.run("ROLLBACK").await;
        store.flush().await.unwrap();
        assert_eq!(texts(&tenant, &ana).await, ["before", "1", "2", "3"]);
        assert_eq!(store.stats().queued, 0);
    })
    .await;
}

#[tokio::test]
async fn a_write_that_fails_halfway_is_kept_and_later_made_once() {
    on_each(async |rig| {
        let ((store, tenant), chat, mut direct) = (rig.open().await, session("chat", None), rig.direct().await);
        direct.run("ALTER TABLE records RENAME TO away").await;
        let mut batch = rig.jot(&chat, 1, "kept");
        batch.call(rig.call(&chat));
        tenant.queue(batch);
        let mend = async {
            while store.stats().failed_writes == 0 {
                tenant.owners(&[chat.id]).await.unwrap();
            }
            direct.run("ALTER TABLE away RENAME TO records").await;
        };
        tokio::join!(store.flush(), mend).0.unwrap();
        assert_eq!(texts(&tenant, &chat).await, ["kept"]);
        assert_eq!((direct.count("calls").await, store.stats().dropped), (1, 0));
    })
    .await;
}

#[tokio::test]
async fn one_bad_batch_does_not_hold_back_the_rest() {
    on_each(async |rig| {
        let ((store, tenant), ana, damaged) = (rig.open().await, user("ana"), session("damaged", None));
        tenant.commit(rig.batch(&damaged), 0).await.unwrap();
        rig.direct().await.run("UPDATE owners SET wrapped_key = sealed_name").await;
        for number in 0..9 {
            let mut batch = rig.jot(if number == 4 { &damaged } else { &ana }, number, "text");
            batch.call(tersa::internal::domain::CallRecord { model: "é\0".repeat(500), ..rig.call(&damaged) });
            tenant.queue(batch);
        }
        store.flush().await.unwrap();
        assert_eq!((texts(&tenant, &ana).await.len(), store.stats().dropped), (8, 1));
        assert_eq!(lines_of(&tenant, damaged.id).await.len(), 9, "its ledger line is kept");
    })
    .await;
}

#[tokio::test]
async fn the_queue_is_bounded_by_bytes_too() {
    let rig = Rig::sqlite();
    let (store, tenant) = rig.open().await;
    let mut batch = rig.batch(&user("ana"));
    batch.vault(entry("label", &"x".repeat(65 << 20)), None);
    tenant.queue(batch);
    assert_eq!(store.stats(), QueueStats { dropped: 1, overflowed: 1, ..QueueStats::default() });
}

/// A full disk does the same.
#[tokio::test]
async fn writing_goes_on_after_sqlite_itself_rolls_a_transaction_back() {
    let (rig, ana) = (Rig::sqlite(), user("ana"));
    let ((_, tenant), mut direct) = (rig.open().await, rig.direct().await);
    direct.run("CREATE TRIGGER refuse BEFORE INSERT ON records BEGIN SELECT RAISE(ROLLBACK, 'no'); END").await;
    assert!(matches!(tenant.commit(rig.jot(&ana, 1, "refused"), 0).await, Err(StoreError::Database(_))));
    direct.run("DROP TRIGGER refuse").await;
    tenant.commit(rig.jot(&ana, 2, "kept"), 0).await.unwrap();
    assert_eq!(texts(&tenant, &ana).await, ["kept"]);
}
