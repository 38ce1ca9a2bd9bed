//! Opening with the right key and the wrong one, and rotation.

use std::fs;

use tersa::internal::store::{Store, StoreError};

use super::rig::*;

#[tokio::test]
async fn a_wrong_short_or_missing_key_is_refused() {
    on_each(async |rig| {
        rig.open().await.0.close().await;
        assert!(matches!(rig.open_with(secret('b')).await, Err(StoreError::WrongKey { .. })));
        assert!(matches!(rig.open_with(Some("short".into())).await, Err(StoreError::ShortKey { .. })));
        assert!(matches!(rig.open_with(None).await, Err(StoreError::MissingKey { .. } | StoreError::KeyRequired)));
        rig.open().await.0.ping().await.unwrap();
    })
    .await;
}

#[tokio::test]
async fn a_refused_start_changes_no_file() {
    let rig = Rig::sqlite();
    rig.open().await.0.close().await;
    let before = rig.files();
    assert!(rig.open_with(secret('b')).await.is_err() && rig.open_with(None).await.is_err());
    // Readers leave an empty log and its index beside the file.
    assert!(rig.files().starts_with(&before) && !rig.policy.dir.join("master.key").exists());
}

#[cfg(unix)]
#[tokio::test]
async fn only_their_owner_can_read_the_files() {
    use std::os::unix::fs::PermissionsExt;
    let rig = Rig::sqlite();
    let _store = rig.open_with(None).await.unwrap();
    let mode = |name| fs::metadata(rig.policy.dir.join(name)).unwrap().permissions().mode() & 0o777;
    assert_eq!([".", "master.key", "tersa.db", "tersa.db-wal"].map(mode), [0o700, 0o600, 0o600, 0o600]);
}

#[tokio::test]
async fn rotation_keeps_the_data_and_stops_a_process_with_the_old_key() {
    on_each(async |rig| {
        let ((old, tenant), ana) = (rig.open().await, user("ana"));
        tenant.queue(rig.jot(&ana, 1, "before"));
        (0..1100).for_each(|number| tenant.queue(rig.batch(&session(&number.to_string(), None))));
        old.flush().await.unwrap();
        assert!(matches!(
            Store::rotate_key(&rig.policy, secret('c'), secret('b')).await,
            Err(StoreError::WrongKey { .. })
        ));
        assert_eq!(Store::rotate_key(&rig.policy, secret('a'), secret('b')).await.unwrap(), 1101);

        assert!(matches!(tenant.commit(rig.batch(&user("bo")), 0).await, Err(StoreError::Rotated)));
        assert!(matches!(old.ping().await, Err(StoreError::Rotated)));
        assert!(matches!(rig.open_with(secret('a')).await, Err(StoreError::WrongKey { .. })));
        let new = rig.open_with(secret('b')).await.unwrap();
        assert_eq!(texts(&new.for_tenant(TENANT), &ana).await, ["before"]);
        assert_eq!(new.hasher().hash("test", &[]), old.hasher().hash("test", &[]));
    })
    .await;
}

#[tokio::test]
async fn a_crash_on_either_side_of_a_rotation_loses_no_key() {
    let (rig, ana) = (Rig::sqlite(), user("ana"));
    let (file, pending) = (rig.policy.dir.join("master.key"), rig.policy.dir.join("master.key.new"));
    let read = async |key| texts(&rig.open_with(key).await.unwrap().for_tenant(TENANT), &ana).await;
    rig.open_with(None).await.unwrap().for_tenant(TENANT).commit(rig.jot(&ana, 1, "kept"), 0).await.unwrap();
    let old = fs::read(&file).unwrap();

    fs::write(&pending, "b".repeat(64)).unwrap();
    assert_eq!(read(None).await, ["kept"]);

    Store::rotate_key(&rig.policy, None, None).await.unwrap();
    fs::rename(&file, &pending).unwrap();
    fs::write(&file, &old).unwrap();
    assert_eq!(read(None).await, ["kept"]);
    assert!(!pending.exists() && fs::read(&file).unwrap() != old);

    Store::rotate_key(&rig.policy, None, secret('a')).await.unwrap();
    assert!(!file.exists());
    assert_eq!(read(secret('a')).await, ["kept"]);
}
