//! PostgreSQL that is far away, shared by busy replicas, or behind PgBouncer.

use std::process::Stdio;

use secrecy::ExposeSecret;
use tersa::internal::billing::{DateRange, build};
use tersa::internal::domain::{CallRecord, TenantId};
use tersa::internal::store::Store;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

use super::cable::{Cable, Line};
use crate::harness::{Format, Upstream, small_talk};
use crate::store::rig::*;

/// Counts those who wait for this connection's locks.
const WAITING: &str = "pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))";
const PGBOUNCER: &str = "/usr/sbin/pgbouncer";

fn queue_call_of(rig: &Rig, store: &Store, tenant: u32) {
    let chat = session(&format!("chat {tenant}"), Some(&user(&format!("user {tenant}"))));
    let mut batch = rig.jot(&chat, tenant, "text");
    batch.call(rig.call(&chat));
    store.for_tenant(TenantId(u128::from(tenant).to_le_bytes())).queue(batch);
}

#[tokio::test]
async fn the_calls_of_hundreds_of_tenants_take_as_few_round_trips_as_one() {
    on_postgres(async |rig| {
        let mut direct = rig.direct().await;
        let cable = Cable::before(rig.policy.url.as_mut().unwrap()).await;
        let (store, _) = rig.open().await;
        let round_trips = async |tenants: std::ops::Range<u32>| {
            cable.take_round_trips();
            tenants.for_each(|tenant| queue_call_of(rig, &store, tenant));
            store.flush().await.unwrap();
            cable.take_round_trips()
        };
        let (one, many) = (round_trips(0..1).await, round_trips(1..500).await);
        assert!(one <= 4 && many == one, "{one} for one, {many} for many");
        assert_eq!((direct.count("calls").await, direct.count("records").await), (500, 500));
    })
    .await;
}

#[tokio::test]
async fn a_replica_that_waits_for_one_owner_holds_up_no_write_to_another() {
    on_postgres(async |rig| {
        let ((store, here), (_replica, there)) = (rig.open().await, rig.open().await);
        let (held, free, mut direct) = (session("held", None), session("free", None), rig.direct().await);
        here.commit(rig.batch(&held), 0).await.unwrap();
        direct.run("BEGIN; SELECT 1 FROM owners FOR UPDATE").await;
        here.queue(rig.jot(&held, 1, "waits"));
        while direct.count(WAITING).await == 0 {}

        let version = there.commit(rig.jot(&free, 2, "from there"), 0).await.unwrap();
        here.commit(rig.jot(&free, 3, "from here"), version).await.unwrap();
        assert_eq!((store.stats().queued, store.stats().failed_writes), (1, 0));
        direct.run("ROLLBACK").await;
        store.flush().await.unwrap();
        assert_eq!(texts(&there, &held).await, ["waits"]);
    })
    .await;
}

#[tokio::test]
async fn replicas_that_write_the_same_owners_in_opposite_orders_never_deadlock() {
    on_postgres(async |rig| {
        let ((one, _), (other, _)) = (rig.open().await, rig.open().await);
        for _ in 0..10 {
            (0..100).for_each(|tenant| queue_call_of(rig, &one, tenant));
            (0..100).rev().for_each(|tenant| queue_call_of(rig, &other, tenant));
            tokio::try_join!(one.flush(), other.flush(), one.sweep(|_| 0)).unwrap();
        }
        assert_eq!((one.stats(), other.stats()), Default::default());
        assert_eq!(rig.direct().await.count("calls").await, 2000);
    })
    .await;
}

#[tokio::test]
async fn an_erasure_waits_for_a_write_in_flight_and_then_takes_it_too() {
    on_postgres(async |rig| {
        let ((store, here), (_replica, there), mut direct) = (rig.open().await, rig.open().await, rig.direct().await);
        let (ana, record) = (user("ana"), hex::encode(id(1).0));
        let chat = session("new to the store", Some(&ana));
        // The write gets as far as its record, whose id this holds, after it has found that nobody is erased.
        let tenant = hex::encode(TENANT.0);
        direct.run(&format!("BEGIN; INSERT INTO records VALUES ('\\x{tenant}', '\\x{record}', '', '', 0)")).await;
        let mut batch = rig.jot(&chat, 1, "in flight");
        batch.call(rig.call(&chat));
        here.queue(batch);
        while direct.count(WAITING).await == 0 {}

        let release = async {
            let behind =
                format!("pg_locks WHERE NOT granted AND pg_blocking_pids(pid) && ARRAY(SELECT pid FROM {WAITING})");
            while direct.count(&behind).await == 0 {}
            direct.run("ROLLBACK").await;
        };
        tokio::join!(there.erase(ana.id), release).0.unwrap();
        store.flush().await.unwrap();
        assert_eq!(direct.count("records").await + direct.count("owners WHERE wrapped_key IS NOT NULL").await, 0);
        assert_eq!(direct.count("calls WHERE user_id IS NULL AND session_id IS NULL").await, 1);
    })
    .await;
}

#[tokio::test]
async fn a_write_that_keeps_failing_is_set_aside_and_the_rest_get_through() {
    on_postgres(async |rig| {
        let ((store, tenant), ana, mut direct) = (rig.open().await, user("ana"), rig.direct().await);
        direct.refuse_records(&format!("NEW.id = '\\x{}'", hex::encode(id(4).0))).await;
        (0..20).for_each(|number| tenant.queue(rig.jot(&ana, number, "text")));
        while texts(&tenant, &ana).await.len() < 19 {}
        tenant.queue(rig.jot(&ana, 20, "later"));
        while texts(&tenant, &ana).await.len() < 20 {}

        direct.run("DROP TRIGGER refuse ON records").await;
        store.flush().await.unwrap();
        assert_eq!((texts(&tenant, &ana).await.len(), store.stats().dropped), (21, 0));
    })
    .await;
}

#[tokio::test]
async fn reports_that_wait_leave_the_other_reads_their_connections() {
    on_postgres(async |rig| {
        rig.policy.connections = 8;
        let ((store, tenant), ana, mut direct) = (rig.open().await, user("ana"), rig.direct().await);
        tenant.commit(rig.jot(&ana, 1, "at hand"), 0).await.unwrap();
        let others = "SELECT 'LOCK ' || string_agg(tablename, ',') FROM pg_tables \
                      WHERE schemaname = current_schema() AND tablename NOT IN ('meta', 'owners', 'records')";
        direct.run(&format!("BEGIN; DO $$BEGIN EXECUTE ({others}); END$$")).await;
        let mut reports = tokio::task::JoinSet::new();
        for store in std::iter::repeat_n(store, 8) {
            reports.spawn(async move { build(&store, None, &DateRange::default()).await.map(drop) });
        }
        while direct.count(WAITING).await < 2 {}
        assert_eq!(texts(&tenant, &ana).await, ["at hand"]);
        assert_eq!(direct.count(WAITING).await, 2);
        direct.run("ROLLBACK").await;
        assert!(reports.join_all().await.iter().all(Result::is_ok));
    })
    .await;
}

#[tokio::test]
async fn connections_that_the_server_closed_meanwhile_fail_no_read_or_commit() {
    on_postgres(async |rig| {
        let cable = Cable::before(rig.policy.url.as_mut().unwrap()).await;
        let ((_store, tenant), ana) = (rig.open().await, user("ana"));
        cable.set(Line::Down);
        assert!(tenant.owners(&[ana.id]).await.is_err());
        cable.set(Line::Up);
        tenant.commit(rig.jot(&ana, 1, "kept"), 0).await.unwrap();
        assert_eq!(texts(&tenant, &ana).await, ["kept"]);
    })
    .await;
}

#[tokio::test]
async fn text_and_numbers_of_any_kind_come_back_as_they_were() {
    on_each(async |rig| {
        let ((store, tenant), chat) = (rig.open().await, session("chat", None));
        let models = ["", "'); DROP TABLE calls; --", "\\'\\\\x41 ? $1 $$ \"", "模型 é\n\u{7f}"];
        let mut calls = models.map(|model| CallRecord { model: model.into(), ..rig.call(&chat) });
        calls[0].cost.as_mut().unwrap().actual = -(0.1 + 0.2) * 1e-9;
        calls.iter().for_each(|call| tenant.queue_call(call.clone()));
        store.flush().await.unwrap();
        assert_eq!(lines_of(&tenant, chat.id).await, calls);
    })
    .await;
}

/// Starts PgBouncer with its default settings but the mode, and changes the rig's URL to lead through it.
async fn pgbouncer(rig: &mut Rig, mode: &str, folder: &std::path::Path) -> Child {
    let server: url::Url = rig.policy.url.as_ref().unwrap().expose_secret().parse().unwrap();
    let schema = server.query().unwrap().rsplit("%3D").next().unwrap();
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (host, user, database) = (server.host_str().unwrap(), server.username(), &server.path()[1..]);
    let password = server.password().map(|password| format!("password={password}")).unwrap_or_default();
    // With few backends, one connection's transactions do land on different ones.
    let size = if mode == "session" { 64 } else { 3 };
    let settings = format!(
        "[databases]\ntersa = host={host} port={} dbname={database} user={user} {password} \
         connect_query='SET search_path = {schema}'\n\
         [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\nauth_type = any\n\
         server_reset_query = DEALLOCATE ALL\nserver_round_robin = 1\npool_mode = {mode}\ndefault_pool_size = {size}\n",
        server.port().unwrap_or(5432),
    );
    std::fs::write(folder.join("pgbouncer.ini"), settings).unwrap();
    let mut command = Command::new(PGBOUNCER);
    if rustix::process::geteuid().is_root() {
        command.args(["-u", "nobody"]);
    }
    let mut process =
        command.arg(folder.join("pgbouncer.ini")).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();
    let mut log = BufReader::new(process.stderr.as_mut().unwrap()).lines();
    while !log.next_line().await.unwrap().expect("PgBouncer did not start").contains("process up") {}
    rig.policy.url = Some(format!("postgres://{user}@127.0.0.1:{port}/tersa").into());
    process
}

#[tokio::test]
async fn replicas_work_behind_pgbouncer_in_session_and_transaction_mode() {
    if !std::path::Path::new(PGBOUNCER).exists() {
        return eprintln!("PgBouncer is not installed");
    }
    for mode in ["session", "transaction"] {
        on_postgres(async |rig| {
            let (folder, upstream) = (tempfile::tempdir().unwrap(), Upstream::start().await);
            let _pooler = pgbouncer(rig, mode, folder.path()).await;
            let home = rig.home(&upstream, "context.max_tokens = 1200");
            let (one, other) = tokio::join!(home.serve(), home.serve());
            let chat = small_talk(12, &[(1, "I prefer my reports as PDF.")]);
            let (ana, luis) = (one.user("ana"), other.user("luis"));
            tokio::join!(ana.play(Format::Chat, &chat), luis.play(Format::Chat, &chat));
            one.flush().await;
            assert_eq!(other.report().await["calls"], 24);
            assert_eq!(other.memories("user=ana").await.len(), 1);
            assert!(other.delete("/_tersa/v1/users/ana").await.status < 300);
            assert!(one.memories("user=ana").await.is_empty() && one.store_is_healthy().await);
            assert_eq!(one.metric("store_failures_total").await + other.metric("store_failures_total").await, 0);
        })
        .await;
    }
}
